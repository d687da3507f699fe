"""Rewrites the markup that themes use for looks, so that its Markdown says what the page does."""

from html import escape

from selectolax.lexbor import LexborNode

from .content import remove, select

_TABLE_PARTS = ["table", "thead", "tbody", "tr", "td", "th"]


def tidy(content: LexborNode) -> None:
    remove(content, "pre [style*='user-select:none'], pre .ln")
    for code in content.css("pre"):
        for line_end in code.css("br"):
            line_end.replace_with("\n")
    for table in reversed(content.css("table")):
        _untangle(table)
    # The innermost first, as replacing one frees whatever is in it.
    for code in reversed(content.css("pre")):
        code.inner_html = escape(code.text())
    for box in content.css("input[type=checkbox]"):
        if box.parent is not None and box.parent.tag in ("li", "td", "p", "label"):
            box.replace_with("☑ " if "checked" in box.attributes else "☐ ")
    for link in content.css("a"):
        if link.text(strip=True).strip("\u200b") in ("#", "¶", "§", "🔗"):
            link.decompose(recursive=False)
    # Spans say nothing, and would take most of the time to convert.
    for span in content.css("span:not([id])"):
        span.unwrap(delete_empty=True)
    content.merge_text_nodes()


def _untangle(table: LexborNode) -> None:
    """A table may only put line numbers beside code, or lay out a page."""
    code = table.css("pre")
    is_listing = bool(code) and len(table.css("td")) <= 2
    if is_listing and len(code) == 2 and "".join(code[0].text().split()).isdigit():
        code[0].decompose(recursive=False)
    if is_listing or table.css_first("h1, h2"):
        for part in reversed(select(table, ", ".join(_TABLE_PARTS))):
            part.insert_after("\n")
            part.unwrap(delete_empty=True)
