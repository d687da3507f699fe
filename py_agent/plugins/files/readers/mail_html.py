"""Writes an e-mail's HTML as Markdown, as its reader would see it."""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from py_agent.plugins.files.readers.tables import covered_cell

_HIDDEN = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_MOST_SPAN = 50


def html_text(html: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    for each in [*page("title"), *page(hidden=True), *page(style=_HIDDEN)]:
        each.extract()
    for each in [*page("strike"), *page("span", style=re.compile("line-through"))]:
        each.name = "del"
    for table in page("table"):
        rows = [row for row in table("tr") if row.find_parent("table") is table]
        # Most tables in mail only arrange the page.
        if table.find("table") or table.get("role") == "presentation":
            for each in [table, *rows, *(cell for row in rows for cell in _cells(row))]:
                each.name = "div"
        else:
            _fill_merged(page, rows)
    converter = MarkdownConverter(
        escape_asterisks=False,
        escape_underscores=False,
        strip=["img"],
        sup_symbol="^",
        sub_symbol="~",
        table_infer_header=True,
    )
    return str(converter.convert_soup(page)).strip()


def _cells(row: Tag) -> list[Tag]:
    return row.find_all(["td", "th"], recursive=False)


def _fill_merged(page: BeautifulSoup, rows: list[Tag]) -> None:
    """Gives each row a cell for each column."""
    covered: dict[tuple[int, int], str] = {}
    for number, row in enumerate(rows):
        cells, column = [cell.extract() for cell in _cells(row)], 0
        while cells or (number, column) in covered:
            if (number, column) in covered:
                row.append(page.new_tag("td", string=covered[number, column]))
            else:
                row.append(cell := cells.pop(0))
                text = covered_cell(cell.get_text(" ", strip=True))
                height, width = _span(cell, "rowspan"), _span(cell, "colspan")
                covered |= {(number + y, column + x): text for y in height for x in width}
            column += 1


def _span(cell: Tag, name: str) -> range:
    count = str(cell.attrs.pop(name, "1"))
    return range(min(int(count), _MOST_SPAN) if count.isdecimal() else 1)
