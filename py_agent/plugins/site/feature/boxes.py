"""Keeps apart the inline elements that only a page's CSS keeps apart."""

import re
from collections.abc import Mapping

from selectolax.lexbor import LexborNode

from .nodes import children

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
