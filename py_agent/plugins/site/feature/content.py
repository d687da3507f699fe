"""Finds a page's main content."""

import re

from selectolax.lexbor import LexborNode

from .nodes import HEADINGS, ancestors, attribute, element, length, previous, remove, select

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
        "nav, select, datalist, audio, textarea, rt, rp, button, [data-pagefind-ignore]",
        "[role=navigation], [role=search], [role=banner], [role=contentinfo]",
        # What themes put within the main element: tables of contents, permalinks.
        ".toc, #markdown-toc, .contents.topic, .breadcrumbs, .breadcrumb",
        ".headerlink, .hash-link, .viewcode-link, .footnote-backref, .sr-only:not(td *, th *)",
        ".md-sidebar, .md-content__button, .md-source-file, .theme-edit-this-page",
        ".md-feedback, .bd-sidebar-secondary, .prev-next-area, main > footer",
        ".material-icons:not(td *), .material-symbols-outlined:not(td *)",
    ]
)
#: In an accordion, the button is the heading.
_QUESTIONS = (
    "*:is(h2, h3, h4, h5, dt, th, summary) button,"
    " button:is([aria-expanded], [class*=accordion], [class*=collapsible], [class*=faq])"
    ":not([aria-haspopup])"
)
#: By what it means, the end of an icon's class, as in "fa-check" or "bi-x-circle".
_ICONS = {"✓": re.compile(r"-(check|tick)\b"), "✗": re.compile(r"-(times|xmark|x|cross|close)\b")}
#: In the class or id of what is around the content, on a page that does not say where that is.
_FURNITURE = re.compile(
    r"(?i)(^|[\s_-])(nav|navbar|navigation|menu|sidebar|header|masthead|footer|cookies?)($|[\s_-])"
)


def main_content(body: LexborNode) -> LexborNode:
    """Without the navigation around and within it. Changes the page."""
    _keep_meaning(body)
    titles = [h1.text() for h1 in body.css("h1:not(nav *, aside *, footer *)") if _is_title(h1)]
    remove(body, _NEVER_CONTENT)
    content = _marked_content(body)
    if content is None:
        _remove_furniture(body)
        content = body
    if titles and content.first_child is not None and not content.css_first("h1"):
        content.first_child.insert_before(element("h1", titles[-1]))
    return content


def _keep_meaning(body: LexborNode) -> None:
    """Of the buttons and icons that are about to go."""
    for button in select(body, _QUESTIONS):
        button.insert_after(" ")
        button.unwrap(delete_empty=True)
    for icon in reversed(select(body, "td :is(svg, i, span):not(pre *, button *)")):
        if (icon.tag == "svg" or not length(icon)) and (name := _icon_name(icon)):
            icon.replace_with(name)


def _icon_name(icon: LexborNode) -> str:
    title = icon.css_first("title")
    given = attribute(icon, "aria-label") or (title.text() if title else attribute(icon, "title"))
    signs = (sign for sign, name in _ICONS.items() if name.search(attribute(icon, "class")))
    # Beside words, it is an ornament.
    is_alone = not any(length(each) for each in ancestors(icon) if each.tag == "td")
    return given or (next(signs, "") if is_alone else "")


def _is_title(h1: LexborNode) -> bool:
    """One that links to another page is the site's name."""
    remove(h1, ".headerlink, .hash-link, svg")
    is_link = _only_links_elsewhere(h1) or any(each.tag == "a" for each in ancestors(h1))
    return bool(length(h1)) and not is_link


def _marked_content(body: LexborNode) -> LexborNode | None:
    if marked := body.css("[data-pagefind-body]:not([data-pagefind-body] *)"):
        if len(marked) == 1:
            return marked[0]
        body.inner_html = "".join(each.html or "" for each in marked)
        return body
    for selector in _MAIN:
        found = select(body, selector)
        if len(found) == 1 and length(found[0]):
            # In a main element with one article, the rest is the theme's.
            articles = found[0].css("article")
            is_all = len(articles) == 1 and length(articles[0]) * 2 > length(found[0])
            return articles[0] if is_all and articles[0].css_first("h1") else found[0]
    return None


def _remove_furniture(body: LexborNode) -> None:
    remove(body, "body > header:not(:has(h1)), footer, aside")
    whole = length(body)
    # The outermost first, so that a list of links is judged by where all of it is.
    introduced: set[LexborNode] = set()
    for node in body.css("div, header, ul, ol, table, h1"):
        names = f"{attribute(node, 'class')} {node.id}"
        is_named = node.tag != "h1" and _FURNITURE.search(names) and not node.css_first("h1")
        # A wrapper may be named for what is beside it, as in "has-sidebar".
        if is_named and length(node) * 2 < whole:
            node.decompose(recursive=False)
        elif _only_links_elsewhere(node) and introduced.isdisjoint(ancestors(node)):
            if _is_introduced(node):
                introduced.add(node)
            elif node.tag == "h1" or not node.css_first(HEADINGS):
                node.decompose(recursive=False)


def _is_introduced(links: LexborNode) -> bool:
    """A list of links in the content follows a heading or a sentence, as a menu does not."""
    before = previous(links)
    if before is None or links.tag == "h1" or any(a.tag == "header" for a in ancestors(links)):
        return False
    return before.is_text_node or before.tag in ("p", "ul", "ol", *HEADINGS.split(", "))


def _only_links_elsewhere(node: LexborNode) -> bool:
    links = node.css("a[href]:not([href^='http']):not([href^='mailto']):not([href^='tel'])")
    if node.tag == "h1":
        links = [link for link in links if not attribute(link, "href").startswith("#")]
    return bool(links) and sum(map(length, links)) >= 0.9 * length(node)
