"""Selects and changes the nodes of a parsed page."""

from collections.abc import Iterator
from html import escape

from selectolax.lexbor import LexborNode, create_tag

HEADINGS = "h1, h2, h3, h4, h5, h6"


def select(within: LexborNode, selector: str) -> list[LexborNode]:
    """Each node once, where `css` gives it for each part of the selector that it matches."""
    return list({node.mem_id: node for node in within.css(selector)}.values())


def remove(within: LexborNode, selector: str) -> None:
    for node in reversed(select(within, selector)):
        if node.mem_id != within.mem_id:
            node.decompose(recursive=False)


def attribute(node: LexborNode, name: str) -> str:
    return (node.attributes.get(name) or "") if node.is_element_node else ""


def length(node: LexborNode) -> int:
    return len(node.text(strip=True))


def children(node: LexborNode) -> list[LexborNode]:
    return [child for child in node.iter() if child.is_element_node]


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    above = node.parent
    while above is not None and above.is_element_node:
        yield above
        above = above.parent


def previous(node: LexborNode) -> LexborNode | None:
    """The nearest earlier sibling that has any text."""
    before = node.prev
    while before is not None and (before.is_comment_node or not length(before)):
        before = before.prev
    return before


def element(tag: str, text: str) -> LexborNode:
    node = create_tag(tag)
    node.inner_html = escape(text)
    return node
