"""Reads a workbook of Excel 2003 or earlier, with xlrd, as calamine gives no formats."""

import io
from collections.abc import Iterator
from functools import cache
from typing import Any

import xlrd

from py_agent.plugins.files.readers.document import (
    LOCKED,
    Content,
    Document,
    Unreadable,
    comment,
)
from py_agent.plugins.files.readers.number_formats import BUILT_IN, Format, parse_format
from py_agent.plugins.files.readers.sheet import Sheet


def open_xls(data: bytes) -> Document:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Unreadable(LOCKED) from None
        raise

    @cache
    def format_of(style: int) -> Format | None:
        id = book.xf_list[style].format_key
        code = BUILT_IN.get(id) or getattr(book.format_map.get(id), "format_str", None)
        # xlrd's codes for the built-in currencies have dollars, whatever the author saw.
        is_own = id not in (*range(5, 9), *range(41, 45))
        return parse_format(code, is_1904=bool(book.datemode)) if code and is_own else None

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        format = isinstance(cell.value, float) and format_of(cell.xf_index)
        return format(cell.value) if format else cell.value

    def read(index: int) -> Content:
        source = book.sheet_by_index(index)
        sheet = Sheet(
            merged=[(top, left, end - 1, stop - 1) for top, end, left, stop in source.merged_cells],
            hidden_rows={at for at, each in source.rowinfo_map.items() if each.hidden},
            hidden_columns={at for at, each in source.colinfo_map.items() if each.hidden},
        )
        if b"\x89PNG\r\n" in data or b"\xff\xd8\xff\xe0" in data:
            sheet.pictures.append("[The workbook has pictures, not read]")
        for (row, column), note in source.cell_note_map.items():
            sheet.add(row, column, comment(note.text))
        for (row, column), link in source.hyperlink_map.items():
            if link.type == "url":
                sheet.add(row, column, f" <{link.url_or_path}>")
        rows: Iterator[list[Any]] = ([*map(value, row)] for row in source.get_rows())
        return sheet.content(rows)

    names = [each.name + (" (hidden)" if each.visibility else "") for each in book.sheets()]
    return Document("sheet", names, read)
