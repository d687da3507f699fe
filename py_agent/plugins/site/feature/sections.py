"""Finds a page's main content, and cuts it at its headings into sections of Markdown."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from typing import Any
from urllib.parse import quote

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborHTMLParser, LexborNode

_HEADINGS = "h1, h2, h3, h4, h5, h6"
#: Stands for a heading while the rest becomes Markdown. It is a noncharacter.
_MARK = "\ufdd0"
#: Sphinx gives each function and class an id, so they are headings too.
_DEFINITION = "dt.sig[id]"
#: A heading in one of these cannot end the section that it is in.
_UNDIVIDED = ("li", "td", "th", "blockquote", "pre", "code", "dt", *_HEADINGS.split(", "))
_MOST_HEADING_CHARACTERS = 200
_TABLE_PARTS = ["table", "thead", "tbody", "tr", "td", "th"]
#: The first of these that a page has exactly one of, with some text, is its content.
_MAIN = (
    ".theme-doc-markdown",
    "[role=main]:not(main)",
    "main, [role=main]",
    "article",
)
_NEVER_CONTENT = ", ".join(
    [
        "script, style, noscript, template, svg, iframe, object, canvas, dialog, py-agent-chat",
        "nav, select, textarea, rt, rp, annotation, [data-pagefind-ignore]",
        "[role=navigation], [role=search], [role=banner], [role=contentinfo]",
        # What themes put within the main element: tables of contents, permalinks, line numbers.
        ".toc, #markdown-toc, .toctree-wrapper, .contents.topic, .breadcrumbs, .breadcrumb",
        ".headerlink, .hash-link, .viewcode-link, .linenos, .lineno, .lnt, .sr-only",
        ".md-sidebar, .md-content__button, .md-source-file, .theme-edit-this-page",
        ".md-feedback, .bd-sidebar-secondary, .prev-next-area, .rouge-gutter, main > footer",
        ".material-icons, .material-symbols-outlined",
    ]
)
#: In the class or id of what is around the content, on a page that does not say where that is.
_FURNITURE = re.compile(
    r"(?i)(^|[\s_-])(nav|navbar|navigation|menu|sidebar|header|masthead|footer|cookies?)($|[\s_-])"
)


def main_content(page: LexborHTMLParser) -> LexborNode | None:
    """Without the navigation around and within it. Changes the page."""
    if page.body is None:
        return None
    # In an accordion, the button is the heading.
    for button in _select(page.body, "h2 button, h3 button, h4 button, h5 button, dt button"):
        button.unwrap()
    _remove(page.body, f"{_NEVER_CONTENT}, button")
    if marked := page.body.css("[data-pagefind-body]:not([data-pagefind-body] *)"):
        if len(marked) == 1:
            return marked[0]
        page.body.inner_html = "".join(each.html or "" for each in marked)
        return page.body
    for selector in _MAIN:
        found = _select(page.body, selector)
        if len(found) == 1 and _length(found[0]):
            # In a main element with one article, the rest is the theme's.
            articles = found[0].css("article")
            is_all = len(articles) == 1 and _length(articles[0]) * 2 > _length(found[0])
            return articles[0] if is_all and articles[0].css_first("h1") else found[0]
    _remove_furniture(page.body)
    return page.body


def _select(within: LexborNode, selector: str) -> list[LexborNode]:
    """Each node once, where `css` gives it for each part of the selector that it matches."""
    return list({node.mem_id: node for node in within.css(selector)}.values())


def _remove(within: LexborNode, selector: str) -> None:
    for node in reversed(_select(within, selector)):
        if node.mem_id != within.mem_id:
            node.decompose(recursive=False)


def _remove_furniture(body: LexborNode) -> None:
    _remove(body, "body > header:not(:has(h1)), footer, aside")
    whole = _length(body)
    for node in reversed(body.css("div, header, ul, ol, table, h1")):
        names = f"{node.attributes.get('class')} {node.id}"
        is_named = node.tag != "h1" and _FURNITURE.search(names) and not node.css_first("h1")
        # A wrapper may be named for what is beside it, as in "has-sidebar".
        if (is_named and _length(node) * 2 < whole) or _only_links_elsewhere(node):
            node.decompose(recursive=False)


def _only_links_elsewhere(node: LexborNode) -> bool:
    links = node.css("a[href]:not([href^='http']):not([href^='mailto']):not([href^='tel'])")
    if node.tag == "h1":
        links = [link for link in links if not (link.attributes["href"] or "").startswith("#")]
    return bool(links) and sum(map(_length, links)) >= 0.9 * _length(node)


def _length(node: LexborNode) -> int:
    return len(node.text(strip=True))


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
    nodes = list(filter(_starts_section, _select(content, f"{_HEADINGS}, {_DEFINITION}")))
    sections = [Section("", 0, "", ""), *map(_opened_by, nodes)]
    for number, node in enumerate(nodes, 1):
        node.inner_html = f"{_MARK}{number}{_MARK}"
    first, *rest = re.split(f"{_MARK}(\\d+){_MARK}", _Converter().convert(content.html or ""))
    texts = {0: first, **dict(zip(map(int, rest[::2]), rest[1::2], strict=True))}
    return [
        replace(section, text=textwrap.dedent(texts.get(number, "")).strip())
        for number, section in enumerate(sections)
    ]


def one_line(text: str) -> str:
    return " ".join(text.replace("\u200b", "").split())[:_MOST_HEADING_CHARACTERS]


def _starts_section(heading: LexborNode) -> bool:
    above = heading.parent
    while above is not None and above.tag not in _UNDIVIDED:
        above = above.parent
    return above is None and bool(one_line(heading.text()))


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
        if not href.startswith(("https://", "http://", "mailto:", "tel:")):
            return text
        return f"[{' '.join(text.split())}]({quote(href, safe=':/?#@&=+%,;~')})"

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self.escape(el.get("alt", ""), parent_tags)

    def convert_sup(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"^({text})" if text.strip() else ""

    def convert_label(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"{text} "

    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Within a word, as in max_retries, an underscore means nothing to Markdown."""
        escaped = super().escape(text, parent_tags)  # type: ignore[misc]
        return re.sub(r"(?<=[^\W_])\\_(?=[^\W_])", "_", escaped)

    def convert_video(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return ""

    def convert_hN(self, n: int, el: Any, text: str, parent_tags: set[str]) -> str:
        return text if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n"

    def convert_dd(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return self.convert_hN(0, el, text, parent_tags)

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        code = text.strip("\n")
        return f"\n\n{fence}\n{code}\n{fence}\n\n" if code.strip() else ""


def _tidy(content: LexborNode) -> None:
    _remove(content, "pre [style*='user-select:none'], pre .ln")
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
        for part in reversed(_select(table, ", ".join(_TABLE_PARTS))):
            part.insert_after("\n")
            part.unwrap(delete_empty=True)
