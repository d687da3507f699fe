"""Reads an Excel workbook. calamine gives the values, and the rest is looked up in the XML."""

import io
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from html import unescape
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element, fromstring

from python_calamine import CalamineWorkbook

from py_agent.plugins.files.readers.archive import (
    Archive,
    attribute,
    plain_text,
    relationship,
    without_entities,
)
from py_agent.plugins.files.readers.charts import chart_text
from py_agent.plugins.files.readers.document import Content, Document, comment, picture, shifted
from py_agent.plugins.files.readers.number_formats import BUILT_IN, Format, parse_format
from py_agent.plugins.files.readers.sheet import MOST_CELLS, Sheet, column_name

_MOST_SHEET_BYTES = 96 * 2**20
_LAST_COLUMN = 16_384
#: The formats that calamine takes for dates by itself: built-in ones, and the plainest codes.
_KNOWN_DATES = {*range(14, 23), 45, 46, 47}
_PLAIN_DATE = re.compile(r"(?i)[dmy][-dmyhs/.,:\\ ]*")
_TRUE = ("1", "true")

# A tree of a sheet's cells would take ten times as long as calamine, so these pick out a few.
_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"')
_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"')
_PICTURE_CELL = re.compile(_CELL.pattern + rb'[^>]* vm="')
_FORMULA_WITHOUT_VALUE = re.compile(
    _CELL.pattern
    + rb'(?![^>]*t="str")[^>]*>\s*<f[^>/]*(?:/>|>([^<]*)</f>)\s*(?:<v\s*/>|<v></v>)?\s*</c>'
)


def open_xlsx(archive: Archive, main: str) -> Document:
    book, paths = archive.parse(main), archive.related(main, "worksheet|chartsheet")
    sheets = [each for each in book.iterfind("{*}sheets/{*}sheet") if relationship(each) in paths]
    is_1904 = attribute(book.find("{*}workbookPr"), "date1904") in _TRUE
    formats = cache(partial(_formats, archive, main, is_1904))
    strings = cache(partial(_marked_strings, archive, main))
    workbook = cache(lambda: _load(archive.changed(strings()) if strings() else archive.data))

    def read(index: int) -> Content:
        sheet, path = Sheet(), paths[relationship(sheets[index])]
        _add_comments(sheet, archive, path)
        _add_drawings(sheet, archive, path)
        if "chartsheet" in path:
            return sheet.content([])
        shortened = _scan(sheet, archive, path, formats())
        source = _load(archive.changed({**strings(), path: shortened})) if shortened else workbook()
        return sheet.content(_rows(source, sheets[index].get("name", "")))

    names = [
        each.get("name", "") + ("" if each.get("state", "visible") == "visible" else " (hidden)")
        for each in sheets
    ]
    return Document("sheet", names, read)


def _load(data: bytes) -> CalamineWorkbook:
    return CalamineWorkbook.from_filelike(io.BytesIO(data))


def _marked_strings(archive: Archive, main: str) -> dict[str, Element]:
    """The workbook's texts, if a part of any is raised or lowered."""
    paths = archive.related(main, "sharedStrings").values()
    trees = {path: archive.parse(path) for path in paths if b"vertAlign" in archive.read(path)}
    for run in (run for tree in trees.values() for run in tree.iterfind("{*}si/{*}r")):
        position, text = attribute(run.find("{*}rPr/{*}vertAlign"), "val"), run.find("{*}t")
        if position.endswith("script") and text is not None:
            text.text = shifted(text.text or "", is_raised=position == "superscript")
    return trees


def _rows(workbook: CalamineWorkbook, name: str) -> Iterator[list[Any]]:
    values = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if not values.start:
        return iter(())
    # It gives the empty rows at the top, but not the empty columns at the left.
    rows, margin = values.iter_rows(preserve_errors=True), [""] * values.start[1]
    return (margin + row for row in rows) if margin else rows


def _formats(archive: Archive, main: str, is_1904: bool) -> dict[bytes, Format]:
    """By the index of a cell's style."""
    found = {}
    for styles in archive.trees(main, "styles"):
        codes = {str(id): code for id, code in BUILT_IN.items() if id not in _KNOWN_DATES} | {
            each.get("numFmtId", ""): each.get("formatCode", "")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        parsed = {
            id: parse_format(code, is_1904=is_1904)
            for id, code in codes.items()
            if not _PLAIN_DATE.fullmatch(code)
        }
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if format := parsed.get(style.get("numFmtId", "")):
                found[b"%d" % index] = format
    return found


@cache
def _column(letters: bytes) -> int:
    return (_column(letters[:-1]) + 1) * 26 + letters[-1] - ord("A") if letters else -1


def _corners(reference: str) -> tuple[int, int, int, int]:
    """Of a cell or a range, such as B2:C9."""
    cells = re.findall(rb"([A-Z]{1,3})\$?(\d+)", reference.encode())
    (left, top), (right, bottom) = (cells[0], cells[-1]) if cells else [(b"A", 1)] * 2
    return int(top) - 1, _column(left), int(bottom) - 1, _column(right)


def _scan(sheet: Sheet, archive: Archive, path: str, formats: Mapping[bytes, Format]) -> bytes:
    """Returns the sheet's first rows, as XML, if all of it would be too much for calamine."""
    with archive.open(path) as part:
        xml, sheet.is_cut = part.read(_MOST_SHEET_BYTES), bool(part.read(1))
    has_odd_rows = xml.find(b"<row ") != xml.find(b'<row r="')
    if has_odd_rows or b"<sheetData" not in xml or xml.count(b"</c>") > xml.count(b'<c r="'):
        xml = _as_excel_writes(xml)
    if sheet.is_cut:
        xml = xml[: xml.rindex(b"<row ")] + b"</sheetData></worksheet>"
    start, end = xml.find(b"<sheetData"), xml.rfind(b"</sheetData>")
    if end < 0:
        return b""
    layout = without_entities(xml[:start]) + b"<sheetData>" + xml[end:]
    _add_layout(sheet, fromstring(layout), archive, path)

    if (stop := _first_row_beyond(xml)) is not None:
        xml, sheet.is_cut = xml[:stop] + xml[end:], True
    if formats:
        styled = re.compile(_CELL.pattern + rb'(?: \w+="\w*")*? s="(%s)"' % b"|".join(formats))
        for letters, row, style in styled.findall(xml):
            sheet.formats[int(row) - 1][_column(letters)] = formats[style]
    if b' hidden="' in xml:
        sheet.hidden_rows = {int(row) - 1 for row in _HIDDEN_ROW.findall(xml)}
    if "xl/richData/rdrichvalue.xml" in archive:
        for letters, row in _PICTURE_CELL.findall(xml):
            sheet.add(int(row) - 1, _column(letters), " [Picture or other object, not read]")
    # A program that writes formulas seldom works out their values, as Excel does.
    for letters, row, formula in _FORMULA_WITHOUT_VALUE.findall(xml) if b"</f>" in xml else ():
        text = unescape(formula.decode()) or "(as in a cell before)"
        cells, column = sheet.additions[int(row) - 1], _column(letters)
        cells[column] = f"={text}{cells.get(column, '')}"
    return xml if sheet.is_cut else b""


def _first_row_beyond(xml: bytes) -> int | None:
    """calamine fills the whole rectangle, so one stray value far away could exhaust the memory."""
    start = width = 0
    for row in re.finditer(rb"</row>", xml):
        end = xml.rfind(b"</c>", start, row.end())
        if end > 0 and (last := _CELL.match(xml, xml.rfind(b'<c r="', start, end))):
            width = max(width, _column(last[1]) + 1)
            if width * int(last[2]) > MOST_CELLS:
                return xml.rfind(b"<row ", start, end)
        start = row.end()
    return None


def _as_excel_writes(xml: bytes) -> bytes:
    """With no prefix on its tags, and with each row's and cell's place as its first attribute."""
    row = column = -1

    def placed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        given = re.search(rb"""\sr=["']([A-Z]*)(\d+)["']""", tag[2])
        rest = (tag[2].replace(given[0], b"") if given else tag[2]).replace(b"'", b'"')
        if tag[1] == b"row":
            row, column = int(given[2]) - 1 if given else row + 1, -1
            return b'<row r="%d"%s' % (row + 1, rest)
        column = _column(given[1]) if given else column + 1
        return b'<c r="%s%d"%s' % (column_name(column).encode(), row + 1, rest)

    if prefix := re.search(rb"<(\w+:)worksheet", xml[:1000]):
        xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
    return re.sub(rb"<(row|c)\b([^>]*)", placed, xml)


def _add_layout(sheet: Sheet, tree: Element, archive: Archive, path: str) -> None:
    sheet.merged = [_corners(each.get("ref", "")) for each in tree.iterfind(".//{*}mergeCell")]
    for each in tree.iterfind("{*}cols/{*}col"):
        if each.get("hidden") in _TRUE:
            last = min(int(each.get("max", 0)), _LAST_COLUMN)
            sheet.hidden_columns.update(range(int(each.get("min", 1)) - 1, last))
    addresses = archive.targets(path, "hyperlink")
    for each in tree.iterfind("{*}hyperlinks/{*}hyperlink"):
        if address := addresses.get(relationship(each)):
            sheet.add(*_corners(each.get("ref", ""))[:2], f" <{address}>")


def _add_comments(sheet: Sheet, archive: Archive, path: str) -> None:
    threaded = set()
    for each in chain.from_iterable(archive.trees(path, "threadedComment")):
        if reference := each.get("ref"):
            threaded.add(reference)
            sheet.add(*_corners(reference)[:2], comment(each.findtext("{*}text", "")))
    for tree in archive.trees(path, "comments"):
        # Excel also saves a thread as a plain comment, for its older versions.
        for each in tree.iterfind("{*}commentList/{*}comment"):
            if each.get("ref") not in threaded:
                text = "".join(run.text or "" for run in each.iterfind(".//{*}t"))
                sheet.add(*_corners(each.get("ref", ""))[:2], comment(text))


def _add_drawings(sheet: Sheet, archive: Archive, path: str) -> None:
    for drawing in archive.related(path, "drawing").values():
        tree = archive.parse(drawing)
        texts = filter(None, map(plain_text, tree.iterfind(".//{*}txBody")))
        sheet.drawings += (f"[Text box]\n{text}" for text in texts)
        sheet.drawings += map(chart_text, archive.trees(drawing, "chart|chartEx"))
        for each in tree.iterfind(".//{*}pic"):
            sheet.pictures.append(picture(attribute(each.find(".//{*}cNvPr"), "descr")))
