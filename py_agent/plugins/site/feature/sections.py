"""Cuts a page's content at its headings into sections of Markdown."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from .listings import plain_listings
from .markdown import HEADING_MARK, to_markdown
from .nodes import HEADINGS, ancestors, select

#: Sphinx gives each function and class an id, so they are headings too.
_DEFINITION = "dt.sig[id]"
#: A heading in one of these cannot end the section that it is in.
_UNDIVIDED = ("li", "td", "th", "blockquote", "pre", "code", "dt", *HEADINGS.split(", "))
_MOST_HEADING_CHARACTERS = 200
_TABLE_PARTS = "table, thead, tbody, tr, td, th"


@dataclass(frozen=True)
class Section:
    #: Escaped for a URL.
    anchor: str
    #: 0 for what comes before the first heading.
    level: int
    heading: str
    text: str
    #: Whether its heading is a link to another page, as in a blog's list of posts.
    is_linked: bool = False


def sections_of(content: LexborNode) -> list[Section]:
    """Changes the content."""
    _tidy(content)
    nodes = list(filter(_starts_section, select(content, f"{HEADINGS}, {_DEFINITION}")))
    sections = [Section("", 0, "", ""), *map(_opened_by, nodes)]
    for number, node in enumerate(nodes, 1):
        node.inner_html = f"{HEADING_MARK}{number}{HEADING_MARK}"
    first, *rest = re.split(f"{HEADING_MARK}(\\d+){HEADING_MARK}", to_markdown(content.html or ""))
    texts = {0: first, **dict(zip(map(int, rest[::2]), rest[1::2], strict=True))}
    return [
        replace(section, text=textwrap.dedent(texts.get(number, "")).strip())
        for number, section in enumerate(sections)
    ]


def one_line(text: str) -> str:
    return " ".join(text.replace("\u200b", "").split())[:_MOST_HEADING_CHARACTERS]


def _starts_section(heading: LexborNode) -> bool:
    is_inside = any(each.tag in _UNDIVIDED for each in ancestors(heading))
    return not is_inside and bool(one_line(heading.text()))


def _opened_by(heading: LexborNode) -> Section:
    text, link = one_line(heading.text()), heading.css_first("a[href]:not([href^='#'])")
    level = 6 if heading.tag == "dt" else int(str(heading.tag)[1])
    name = next(filter(None, map(_id, _anchors(heading))), None)
    # With no id to go to, a browser can still find the heading's text.
    anchor = quote(name, safe=":") if name else ":~:text=" + quote(text, "").replace("-", "%2D")
    return Section(anchor, level, text, "", link is not None and one_line(link.text()) == text)


def _anchors(heading: LexborNode) -> Iterator[LexborNode]:
    """Itself, what is inside it, the section that it opens, and what is just before it."""
    yield heading
    yield from heading.css("[id], a[name]")
    before, empty = heading.prev, []
    while before is not None and (before.is_comment_node or not before.text(strip=True)):
        empty.append(before)
        before = before.prev
    if before is None and heading.parent is not None and heading.parent.tag != "body":
        yield heading.parent
    yield from empty


def _id(node: LexborNode) -> str | None:
    if not node.is_element_node:
        return None
    return node.id or (node.attributes.get("name") if node.tag == "a" else None)


def _tidy(content: LexborNode) -> None:
    plain_listings(content)
    for table in reversed(content.css("table")):
        _untangle(table)
    for box in content.css("input[type=checkbox]"):
        if box.parent is not None and box.parent.tag in ("li", "td", "p", "label"):
            box.replace_with("☑ " if "checked" in box.attributes else "☐ ")
    for link in content.css("a"):
        if link.text(strip=True).strip("\u200b") in ("#", "¶", "§", "🔗"):
            link.decompose(recursive=False)
    # Spans say nothing, and would take most of the time to convert.
    for span in content.css("span:not([id], [role], [data-struck])"):
        span.unwrap(delete_empty=True)
    content.merge_text_nodes()


def _untangle(table: LexborNode) -> None:
    """A table may only put line numbers beside code, or lay out a page."""
    code = table.css("pre")
    is_headed = sum(bool(each.text(strip=True)) for each in table.css("th")) > 1
    is_listing = bool(code) and len(table.css("td")) <= 2 and not is_headed
    if is_listing and len(code) == 2 and "".join(code[0].text().split()).isdigit():
        code[0].decompose(recursive=False)
    is_layout = not is_headed and table.css_first("h1, h2")
    if is_listing or is_layout or table.attributes.get("role") == "presentation":
        for part in reversed(select(table, _TABLE_PARTS)):
            part.insert_after("\n")
            part.unwrap(delete_empty=True)
