"""Puts into the markup what only a page's CSS says: gaps, lines and struck-out text."""

import re
from collections.abc import Mapping

from selectolax.lexbor import LexborNode

from .nodes import HEADINGS, children
from .styles import Appearance

_BLOCK = re.compile("block|flex|grid|list-item|table.*")
_INLINE_TAGS = ("span", "a", "b", "strong", "em", "i", "small", "time", "code")


def separate_boxes(body: LexborNode, displays: Mapping[LexborNode, str]) -> None:
    """Or the prices 10 and 25, side by side, would be 1025. In code, a block is a line."""
    boxes = {node for node, display in displays.items() if _BLOCK.fullmatch(display)}
    in_code = set(body.css("pre *, code *"))
    for line in boxes & in_code:
        line.attrs["data-line"] = ""
    for node, display in displays.items():
        if display.endswith(("flex", "grid")):
            boxes.update(children(node))
    for node in boxes - in_code:
        if node.tag in _INLINE_TAGS and node.parent is not None and node.parent.tag != "pre":
            node.insert_before(" ")
            node.insert_after(" ")
    for node in {each for each in displays if displays[each].startswith("inline")} - in_code:
        if _digits_meet(node.prev, node):
            node.insert_before(" ")
        if _digits_meet(node, node.next):
            node.insert_after(" ")


def _digits_meet(left: LexborNode | None, right: LexborNode | None) -> bool:
    if left is None or right is None:
        return False
    return left.text()[-1:].isdigit() and right.text()[:1].isdigit()


def mark_styled(appearance: Appearance) -> None:
    """An old price must not read as the price, nor a listing as a sentence."""
    for node in appearance.struck_out:
        node.attrs["data-struck"] = ""
    for node in appearance.preformatted:
        is_block = node.tag == "div" or appearance.displays.get(node) == "block"
        has_lines = is_block and ("\n" in node.text().strip() or node.css_first("div div, br"))
        if has_lines and not node.css_first(f"p, li, table, pre, {HEADINGS}"):
            node.attrs["data-listing"] = ""
