"""Turns a page's highlighted code into plain `<pre>` elements, with a line for each line."""

from collections.abc import Iterator
from html import escape

from selectolax.lexbor import LexborNode

from .nodes import element, remove, select

#: Code that is not in a `<pre>`.
_OTHER_LISTINGS = (
    ":is(code:has(> div, > .line, > br), table:has(.blob-code), .cm-content,"
    " [data-listing]):not(pre *)"
)
_LINES = "div, p, li, tr, .line, .code-line, .token-line, [data-line]"
#: The space between their children is not drawn.
_ROWS = ("table", "tbody", "tr", "ol", "ul")
_NUMBERS = (
    ".linenos, .lineno, .lnt, .rouge-gutter, td.gutter, .line-numbers-wrapper, .blob-num,"
    " [class*=language-] > span.lang,"
    " pre :is(.ln, .gutter, .line-numbers-rows, .linenumber, .hljs-ln-numbers,"
    " [style*='user-select:none'], [style*='user-select: none'])"
)
#: Lines whose sign is drawn by CSS.
_SIGNS = {"- ": ".diff.remove, .ec-line.del", "+ ": ".diff.add, .ec-line.ins"}


def plain_listings(content: LexborNode) -> None:
    remove(content, _NUMBERS)
    for number in content.css("pre .line-number"):
        if number.text(strip=True).isdigit():  # Some give that class to the whole line.
            number.decompose(recursive=False)
    for listing in reversed(select(content, _OTHER_LISTINGS)):
        listing.replace_with(element("pre", _code(listing)))
    # The innermost first, as replacing one frees whatever is in it.
    for listing in reversed(content.css("pre")):
        listing.inner_html = escape(_code(listing))


def _code(listing: LexborNode) -> str:
    lines = set(listing.css(_LINES)) - {listing}
    if not (lines or listing.css_first("br")):
        return listing.text()
    signs = {line: sign for sign, selector in _SIGNS.items() for line in listing.css(selector)}
    return "".join(_pieces(listing, lines, signs))


def _pieces(
    node: LexborNode, lines: set[LexborNode], signs: dict[LexborNode, str]
) -> Iterator[str]:
    """A line ends once, whether by a newline in it, one after it, or by being a block."""
    follows_line, is_mid_line = False, False
    for child in node.iter(include_text=True):
        if child.is_comment_node or (child.is_empty_text_node and node.tag in _ROWS):
            continue
        text = child.text() if child.is_text_node else "".join(_pieces(child, lines, signs))
        text = "\n" if child.tag == "br" else text
        if child in lines:
            start = "\n" if is_mid_line and child.tag != "span" else ""
            line = text.removesuffix("\n") if text.strip("\n") else ""
            text = start + signs.get(child, "") + line + "\n"
        elif follows_line:
            text = text.removeprefix("\n")
        follows_line = child in lines
        is_mid_line = not text.endswith("\n") if text else is_mid_line
        yield text
