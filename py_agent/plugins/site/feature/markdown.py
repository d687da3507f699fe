"""Converts a page's content to Markdown, once its code, maths and tabs have been prepared."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote

from markdownify import MarkdownConverter

from ..tab_labels import END, without_empty_tabs
from .tables import Cell, span, table_markdown

#: Stands for a heading while the rest becomes Markdown. It is a noncharacter.
HEADING_MARK = "\ufdd0"
#: Maths that is left for a script to draw.
_TEX = re.compile(
    r"(\\\(.{1,2000}?\\\)|\\\[.{1,2000}?\\\]|\$\$.{1,2000}?\$\$|\\begin\{.*\\end\{[\w*]+\})"
)
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_TAGS_BY_ROLE = {
    "table": "table",
    "grid": "table",
    "row": "tr",
    "columnheader": "th",
    "rowheader": "th",
    "cell": "td",
    "gridcell": "td",
}
_MOST_COLUMNS = 1000
#: A browser draws them in this order, whichever comes first.
_GROUPS = {"thead": -1, "tfoot": 1}


def to_markdown(html: str) -> str:
    """Keeps only the links that work from any page, and no images."""
    return without_empty_tabs(_Converter().convert(html))


def _write_numbers(numbered: Any) -> None:
    """Markdown counts only upwards, in digits, so these become a part of each item's text."""
    items = numbered.find_all("li", recursive=False)
    step, kind = -1 if numbered.has_attr("reversed") else 1, numbered.get("type", "1")
    number = span(numbered.get("start")) or (len(items) if step < 0 else 1)
    for item in items:
        number = span(item.get("value")) or number
        label = str(number)
        if kind in ("a", "A") and 0 < number <= 26:
            label = chr(ord("a") + number - 1)
        elif kind in ("i", "I") and 0 < number < 40:
            label = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
        if first := item.find(string=re.compile(r"\S")):
            first.replace_with(f"({label.upper() if kind.isupper() else label}) {first.lstrip()}")
        number += step
    numbered.name = "ul"


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(bullets="-", escape_misc=True, wrap=True, wrap_width=None)
        #: The Markdown of each cell and caption, by its element's `id()`.
        self._texts: dict[int, str] = {}

    def convert_soup(self, soup: Any) -> str:
        for table in soup.find_all(role=["table", "grid"]):
            for part in [table, *table.find_all(role=list(_TAGS_BY_ROLE))]:
                part.name = _TAGS_BY_ROLE[part["role"]]
        for struck in soup.select("[data-struck]:not(s, del, [data-struck] *, :has(s, del))"):
            for text in struck.find_all(string=re.compile(f"^(?!{HEADING_MARK})")):
                if text.strip():
                    text.wrap(soup.new_tag("s"))
        for numbered in soup.select("ol:is([reversed], [type]:not([type='1']), :has(> [value]))"):
            _write_numbers(numbered)
        return super().convert_soup(soup)

    def escape(self, text: str, parent_tags: set[str]) -> str:
        parts = _TEX.split(text)
        parts[::2] = [self._escape_prose(part, parent_tags) for part in parts[::2]]
        return "".join(parts)

    def _escape_prose(self, text: str, parent_tags: set[str]) -> str:
        """Markdown makes nothing of the underscore in max_retries, or the stop in "It is 19."."""
        escaped = super().escape(text, parent_tags)  # type: ignore[misc]
        escaped = re.sub(r"(?<=\S)( \d+)\\(?=[.)])", r"\1", escaped)
        return re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", escaped)

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        href = el.get("href", "")
        if "_noformat" in parent_tags or HEADING_MARK in text or not text.strip():
            return text
        if href.startswith(("https://", "http://", "mailto:", "tel:")):
            text = f"[{' '.join(text.split())}]({quote(href, safe=':/?#@&=+%,;~')})"
        # CSS keeps such links apart.
        return f"{text} " if getattr(el.next_sibling, "name", None) == "a" else text

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self.escape(el.get("alt", ""), parent_tags)

    def convert_sup(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"^({text})" if text.strip() else ""

    def convert_sub(self, el: Any, text: str, parent_tags: set[str]) -> str:
        if text.isdigit():
            return text.translate(_SUBSCRIPTS)
        return f"_({text})" if text.strip() else ""

    def convert_label(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"{text} "

    def convert_video(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_tex(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return str(el.get_text())

    def convert_tab_label(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self._block(el, f"**{text}**", parent_tags)

    def convert_tab_end(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return "" if "_inline" in parent_tags else f"\n\n{END}\n\n"

    def convert_hN(self, n: int, el: Any, text: str, parent_tags: set[str]) -> str:
        return self._block(el, text, parent_tags)

    def _block(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f" {text} " if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n"

    # Those that markdownify indents, or runs into the text beside them.
    convert_dd = convert_summary = convert_details = convert_address = convert_aside = _block
    convert_header = convert_footer = convert_figure = convert_legend = _block
    convert_hgroup = convert_fieldset = convert_center = _block

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> str:
        if el.get("role") == "tabpanel":
            return self._block(el, text, parent_tags)
        return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        code = text.strip("\n")
        longest = max(map(len, re.findall("`+", code)), default=0)
        if not code.strip():
            return ""
        if "_inline" in parent_tags:
            mark, gap = "`" * (longest + 1), " " * bool(longest)
            lines = filter(str.strip, code.split("\n"))
            return f" {'<br>'.join(f'{mark}{gap}{line}{gap}{mark}' for line in lines)} "
        fence = "`" * max(3, longest + 1)
        return f"\n\n{fence}\n{code}\n{fence}\n\n"

    def convert_td(self, el: Any, text: str, parent_tags: set[str]) -> str:
        lines = filter(None, map(str.strip, text.split("\n")))
        self._texts[id(el)] = re.sub(r"(?<!\\)\|", r"\|", "<br>".join(lines))
        return text

    convert_th = convert_caption = convert_td

    def convert_br(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"  \n{text}"

    def convert_tr(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, el: Any, text: str, parent_tags: set[str]) -> str:
        rows = sorted(_own(el, "tr"), key=lambda row: _GROUPS.get(row.parent.name, 0))
        groups = [
            [[*map(self._cell, _own(row, "td", "th"))] for row in group]
            for _, group in groupby(rows, lambda row: row.parent.name != "div" and id(row.parent))
        ]
        captions = [self._texts[id(each)] for each in _own(el, "caption")]
        if "_inline" in parent_tags:
            lines = [", ".join(cell.text for cell in row) for group in groups for row in group]
            return "\n".join(["", *captions, *lines, ""])
        return "\n\n".join(["", *captions, table_markdown(groups), ""])

    def _cell(self, el: Any) -> Cell:
        rows = span(el.get("rowspan") or el.get("aria-rowspan"))
        columns = span(el.get("colspan") or el.get("aria-colspan"))
        is_head = el.name == "th" or el.parent.parent.name == "thead"
        text = self._texts[id(el)]
        return Cell(text, is_head, 1 if rows is None else rows, min(columns or 1, _MOST_COLUMNS))


def _own(holder: Any, *names: str) -> Iterator[Any]:
    """Those with these names in it, but not in a table within it."""
    for child in holder.children:
        if child.name in names:
            yield child
        elif child.name not in (None, "table", "td", "th"):
            yield from _own(child, *names)
