"""Cuts a page's main content at its headings, into sections of Markdown."""

import re
import textwrap
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborNode

from py_agent.indexing.content import HEADINGS, select

#: Stands for a heading while the rest becomes Markdown. It is a noncharacter.
_MARK = "\ufdd0"
#: Sphinx gives each function and class an id, so they are headings too.
_DEFINITION = "dt.sig[id]"
#: A heading in one of these cannot end the section that it is in.
_UNDIVIDED = ("li", "td", "th", "blockquote", "pre", "code", "dt", *HEADINGS.split(", "))
_MOST_HEADING_CHARACTERS = 200


@dataclass(frozen=True)
class Section:
    #: Escaped for a URL.
    anchor: str
    #: 0 for what comes before the first heading.
    level: int
    heading: str
    text: str


def sections_of(content: LexborNode) -> list[Section]:
    """Changes the content."""
    headings = [("", 0, "")]
    nodes = list(filter(_starts_section, select(content, f"{HEADINGS}, {_DEFINITION}")))
    for node in nodes:
        heading = one_line(node.text()).strip("#¶ ")
        level = 6 if node.tag == "dt" else int(str(node.tag)[1])
        headings.append((_anchor(node, heading), level, heading))
    for number, node in reversed(list(enumerate(nodes, 1))):
        node.inner_html = f"{_MARK}{number}{_MARK}"
    # Highlighted code is mostly spans, which would take most of the time.
    content.unwrap_tags(["span"], delete_empty=True)
    content.merge_text_nodes()
    first, *rest = re.split(f"{_MARK}(\\d+){_MARK}", _Converter().convert(content.html or ""))
    texts = {0: first, **dict(zip(map(int, rest[::2]), rest[1::2], strict=True))}
    return [Section(*heading, _tidy(texts.get(n, ""))) for n, heading in enumerate(headings)]


def one_line(text: str) -> str:
    return " ".join(text.replace("\u200b", "").split())[:_MOST_HEADING_CHARACTERS]


def _starts_section(heading: LexborNode) -> bool:
    above = heading.parent
    while above is not None and above.tag not in _UNDIVIDED:
        above = above.parent
    return above is None and bool(one_line(heading.text()))


def _tidy(text: str) -> str:
    return textwrap.dedent(text).strip()


def _anchor(heading: LexborNode, text: str) -> str:
    """Its own id, one inside it, that of the section which it opens, or one just before it."""
    holders = [heading, *heading.css("[id], a[name]")]
    before = heading.prev
    while before is not None and not before.text(strip=True) and not _id(before):
        before = before.prev
    parent = heading.parent
    is_first = parent is not None and parent.text(strip=True).startswith(heading.text(strip=True))
    if parent is not None and is_first and parent.tag != "body":
        holders.append(parent)
    if before is not None and not before.text(strip=True):
        holders.append(before)
    if name := next(filter(None, map(_id, holders)), None):
        return quote(name, safe=":")
    # With no id to go to, a browser can still find the heading's text.
    return ":~:text=" + quote(text, safe="").replace("-", "%2D")


def _id(node: LexborNode) -> str | None:
    if not node.is_element_node:
        return None
    return node.id or (node.attributes.get("name") if node.tag == "a" else None)


class _Converter(MarkdownConverter):
    """Keeps only the links that work from any page, and no images."""

    def __init__(self) -> None:
        super().__init__(
            bullets="-", escape_misc=True, table_infer_header=True, wrap=True, wrap_width=None
        )

    def convert_a(self, el: Any, text: str, parent_tags: set[str]) -> str:
        href = el.get("href", "")
        if "_noformat" in parent_tags or _MARK in text or not text.strip():
            return text
        if not href.startswith(("https://", "http://", "mailto:")):
            return text
        return f"[{' '.join(text.split())}]({quote(href, safe=':/?#@&=+%,;~')})"

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return str(self.escape(el.get("alt", ""), parent_tags))  # type: ignore[attr-defined]

    def convert_video(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_hN(self, n: int, el: Any, text: str, parent_tags: set[str]) -> str:
        return text if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n"

    def convert_dd(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self.convert_hN(0, el, text, parent_tags)

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        code = text.replace("  \n", "\n").strip("\n")
        return f"\n\n{fence}\n{code}\n{fence}\n\n" if code.strip() else ""
