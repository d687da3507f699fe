"""Reads an OpenDocument spreadsheet. calamine gives none of its formats or merged cells."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from itertools import repeat
from xml.etree.ElementTree import Element, iterparse

from py_agent.plugins.files.readers.archive import Archive, attribute, without_entities
from py_agent.plugins.files.readers.document import Content, Document, picture
from py_agent.plugins.files.readers.number_formats import number_text, value_text, with_unit
from py_agent.plugins.files.readers.odt import annotation_text, text_of
from py_agent.plugins.files.readers.sheet import MOST_CELLS, Sheet

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PARAGRAPH = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}p"
_LAST_COLUMN = 16_384
_SHOWN_NUMBER = re.compile(r"(\D*)(\d(?:[-\d\s.,:)'’]{0,99}\d)?)(.*)")


def open_ods(archive: Archive) -> Document:
    sheets = dict(_sheets(archive))
    contents = [*sheets.values()]
    return Document("sheet", [*sheets], contents.__getitem__)


def _sheets(archive: Archive) -> Iterator[tuple[str, Content]]:
    """All are in one part, which is read a row at a time."""
    hidden_styles, table = set(), _Table()
    with archive.open("content.xml") as part:
        without_entities(part.read(2**16))
        part.seek(0)
        for _, element in iterparse(part):
            if element.tag == f"{_TABLE}table-row":
                table.add_row(element)
                element.clear()
            elif element.tag == f"{_TABLE}table-column":
                table.add_column(element)
            elif element.tag == f"{_TABLE}table":
                for shapes in element.iterfind("{*}shapes"):
                    _add_drawings(table.sheet, shapes)
                is_hidden = attribute(element, "style-name") in hidden_styles
                name = attribute(element, "name") + " (hidden)" * is_hidden
                yield name, table.sheet.content(table.rows)
                table = _Table()
            elif element.tag.endswith("}style") and _hides_table(element):
                hidden_styles.add(attribute(element, "name"))


def _hides_table(style: Element) -> bool:
    return attribute(style.find("{*}table-properties"), "display") == "false"


class _Table:
    """One sheet, while it is read. Empty rows and cells may repeat a million times."""

    def __init__(self) -> None:
        self.sheet = Sheet()
        self.rows: list[list[str]] = []
        self._row = self._column = self._cells = 0

    def add_column(self, column: Element) -> None:
        start = self._column
        self._column = min(start + _count(column, "columns-repeated"), _LAST_COLUMN)
        if column.get(f"{_TABLE}visibility", "visible") != "visible":
            self.sheet.hidden_columns.update(range(start, self._column))

    def add_row(self, row: Element) -> None:
        cells: list[str] = []
        column, top, times = 0, self._row, _count(row, "rows-repeated")
        for cell in row:
            count = max(min(_count(cell, "columns-repeated"), _LAST_COLUMN - column), 0)
            if text := _value(cell):
                cells += [""] * (column - len(cells)) + [text] * count
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                self.sheet.merged.append((top, column, top + height - 1, column + width - 1))
            for child in cell:
                if child.tag == f"{_OFFICE}annotation":
                    self.sheet.add(top, column, annotation_text(child))
                elif child.tag != _PARAGRAPH:
                    _add_drawings(self.sheet, child)
            column += count
        self._row += times
        if not cells or self.sheet.is_cut:
            return
        self._cells += len(cells) * times + top - len(self.rows)
        self.sheet.is_cut = self._cells > MOST_CELLS
        if not self.sheet.is_cut:
            self.rows += [*repeat([], top - len(self.rows)), *repeat(cells, times)]
            if row.get(f"{_TABLE}visibility", "visible") != "visible":
                self.sheet.hidden_rows.update(range(top, self._row))


def _count(element: Element, name: str) -> int:
    return int(element.get(_attribute_name(name), 1))


@cache
def _attribute_name(name: str) -> str:
    return f"{_TABLE}number-{name}"


def _add_drawings(sheet: Sheet, drawing: Element) -> None:
    if text := "\n".join(map(text_of, drawing.iter(_PARAGRAPH))).strip():
        sheet.drawings.append(f"[Text box]\n{text}")
    if drawing.find(".//{*}object") is not None:
        sheet.pictures.append("[Chart or other object, not read]")
    elif drawing.find(".//{*}image") is not None:
        sheet.pictures.append(picture(drawing.findtext(".//{*}desc")))


def _value(cell: Element) -> str:
    """The text that a cell shows, but with a number that is not rounded, and a date as ISO's."""
    shown = " ".join(text_of(each) for each in cell if each.tag == _PARAGRAPH)
    kind = cell.get(f"{_OFFICE}value-type")
    if kind == "date":
        return value_text(datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"]))
    if kind == "boolean":
        return cell.get(f"{_OFFICE}boolean-value", "").upper()
    if kind == "time":
        length = cell.get(f"{_OFFICE}time-value", "")
        parts = re.fullmatch(r"(-?)PT(\d+)H(\d+)M([\d.]+)S", length)
        if not parts:
            return shown
        seconds = int(parts[2]) * 3600 + int(parts[3]) * 60 + float(parts[4])
        return parts[1] + value_text(timedelta(seconds=seconds))
    if kind not in ("float", "percentage", "currency"):
        return shown or cell.get(f"{_TABLE}formula", "").removeprefix("of:")
    number = float(cell.attrib[f"{_OFFICE}value"])
    if kind == "percentage":
        return with_unit("", "%", 100, 0, number)
    parts = _SHOWN_NUMBER.fullmatch(shown)
    if not parts:
        currency = cell.get(f"{_OFFICE}currency")
        words = f"{shown} ({number_text(number)})" if shown.isalpha() else ""
        return words or with_unit("", f" {currency}" if currency else "", 1, 0, number)
    prefix, figure, suffix = parts.groups()
    digits = re.sub(r"\D", "", figure)
    if re.match(r"0[^.,]|.*[-:)]", figure) and int(digits) == number:
        return shown
    # What it shows is the value, rounded, unless the format scales it.
    decimals = len(re.sub(r".*\D", "", figure)) if figure != digits else 0
    if all(abs(abs(number) * 10**places - int(digits)) > 0.51 for places in (0, decimals)):
        return f"{number_text(number)} (shown as {shown})"
    prefix = re.sub(r"^[-−(]+(?!.*\))|(?<![A-Za-z])[-−]$", "", prefix).lstrip()
    return with_unit(prefix, suffix.rstrip("-) "), 1, 0, number)
