"""Reads an Excel workbook by sheet, with openpyxl. Each row is one line of CSV."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from functools import cache
from itertools import repeat
from typing import Any
from zipfile import ZipFile

import openpyxl

from py_agent.plugins.files.readers.document import Document, Unreadable, main_part, parse, related

_FORMULA_WITHOUT_VALUE = re.compile(
    rb'<c (?![^>]*t="str")[^>]*>\s*<f[^<]*</f>\s*(<v\s*/>|<v></v>)?\s*</c>'
)
_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
#: More of a sheet than is ever read.
_CHECKED_BYTES = 20 * 2**20

# These are about what would be lost if the workbook were saved.
warnings.filterwarnings("ignore", module=r"openpyxl\.(reader|worksheet\._read|styles)")


def open_workbook(data: bytes, archive: ZipFile) -> Document:
    @cache
    def sheets(*, with_formulas: bool) -> list[Any]:
        options = {"read_only": True, "data_only": not with_formulas, "keep_links": False}
        return list(openpyxl.load_workbook(io.BytesIO(data), **options).worksheets)

    def lines(index: int) -> Iterator[str]:
        sheet = sheets(with_formulas=False)[index]
        formulas: Iterator[Any] = repeat(())
        # A program that writes formulas seldom works out their values, as Excel does.
        if _lacks_values(archive, sheet.title):
            formulas = _rows(sheets(with_formulas=True)[index])
        for row, written in zip(_rows(sheet), formulas, strict=False):
            yield _line([w if v is None else v for v, w in zip(row, written or row, strict=True)])

    every = sheets(with_formulas=False)
    if not every:
        raise Unreadable(
            "it has no sheet of cells, or was saved as Strict Open XML. Ask the user to save it "
            "as an ordinary .xlsx"
        )
    names = [s.title if s.sheet_state == "visible" else f"{s.title} (hidden)" for s in every]
    return Document("sheet", names, lines)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    return sheet.iter_rows(values_only=True)  # type: ignore[no-any-return]


def _lacks_values(archive: ZipFile, title: str) -> bool:
    main = main_part(archive)
    paths = related(archive, main, "worksheet")
    sheets = parse(archive, main).iterfind("{*}sheets/{*}sheet")
    ids = {each.get("name"): each.get(_RELATIONSHIP, "") for each in sheets}
    if not (path := paths.get(ids.get(title, ""))):
        return False
    with archive.open(path) as part:
        return bool(_FORMULA_WITHOUT_VALUE.search(part.read(_CHECKED_BYTES)))


def _line(row: list[Any]) -> str:
    while row and row[-1] is None:
        row.pop()
    return ",".join(_quoted(_text(value)) for value in row)


def _text(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float):
        # Excel keeps 15 digits, and shows 0.1 + 0.2 as 0.3.
        return f"{value:.15g}"
    # An array formula is an object.
    return "" if value is None else str(getattr(value, "text", value))


def _quoted(text: str) -> str:
    """With no line break in it, so that a line's number is its row's."""
    text = re.sub(r"(_x000D_|\r)\n?|\n", " ", text)
    return '"' + text.replace('"', '""') + '"' if re.search('[,"]', text) else text
