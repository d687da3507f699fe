"""Finds a page's main content, and leaves out the navigation around and within it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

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
HEADINGS = "h1, h2, h3, h4, h5, h6"


def main_content(page: LexborHTMLParser) -> LexborNode | None:
    """Changes the page."""
    if page.body is None:
        return None
    # In an accordion, the button is the heading.
    for button in select(page.body, "h2 button, h3 button, h4 button, h5 button, dt button"):
        button.unwrap()
    remove(page.body, f"{_NEVER_CONTENT}, button")
    if marked := page.body.css("[data-pagefind-body]:not([data-pagefind-body] *)"):
        if len(marked) == 1:
            return marked[0]
        page.body.inner_html = "".join(each.html or "" for each in marked)
        return page.body
    for selector in _MAIN:
        found = select(page.body, selector)
        if len(found) == 1 and _length(found[0]):
            # In a main element with one article, the rest is the theme's.
            articles = found[0].css("article")
            is_all = len(articles) == 1 and _length(articles[0]) * 2 > _length(found[0])
            return articles[0] if is_all and articles[0].css_first("h1") else found[0]
    _remove_furniture(page.body)
    return page.body


def select(within: LexborNode, selector: str) -> list[LexborNode]:
    """Each node once, where `css` gives it for each part of the selector that it matches."""
    return list({node.mem_id: node for node in within.css(selector)}.values())


def remove(within: LexborNode, selector: str) -> None:
    for node in reversed(select(within, selector)):
        if node.mem_id != within.mem_id:
            node.decompose(recursive=False)


def _remove_furniture(body: LexborNode) -> None:
    remove(body, "body > header:not(:has(h1)), footer, aside")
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
