"""Reads one HTML file of a site, and tells whether it is a page to index."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from .boxes import mark_styled, separate_boxes
from .content import main_content
from .hidden import remove_hidden
from .maths import replace_formulas
from .nodes import attribute
from .paths import file_at, resolve
from .sections import Section, one_line, sections_of
from .styles import Styles

_MOST_PAGE_BYTES = 20 * 2**20
#: At the root, or in the folder of a language.
_ERROR_NAME = re.compile(r"([a-z]{2}(-\w+)?/)?(40[0-9]|410|50[0-9x])(/index)?\.html?")
_SAYS_ERROR = re.compile(r"(?i)error|not found|forbidden|^\d{3}( |$)")
#: Sphinx's indexes and copies of source code.
_SPHINX_EXTRA = re.compile(r"(^|/)((genindex[^/]*|py-modindex)(/index)?\.html$|_modules/)")
_SEARCH_PAGE = re.compile(r"(^|/)search(/index)?\.html$")
_SCRIPTED_REDIRECT = re.compile(r"location(\.href)?\s*=[^=]|location\.replace\(")
#: Less text than this is a notice, such as "Redirecting..." or a date, and not a page's subject.
_NOTICE = 300


@dataclass(frozen=True)
class HtmlFile:
    #: Its path from the site's root.
    name: str
    #: Why it is not in the index, in a word or two. Empty if it is.
    left_out: str = ""
    #: Whether it is a page that people read at this path, and that has no chat of its own.
    takes_bubble: bool = False
    #: The `href` of its `<base>`.
    base: str = ""
    title: str = ""
    #: Its `<title>`, which often has the site's name too.
    window_title: str = ""
    #: Such as "en" or "pt-br".
    language: str = ""
    #: The `href` of its canonical link, until `with_editions` makes it the name of a file.
    canonical: str = ""
    sections: tuple[Section, ...] = ()


def read_html(path: Path, name: str, styles: Styles) -> HtmlFile:
    if path.is_symlink() or not path.is_file():
        return HtmlFile(name, "link")
    if name.encode(errors="replace").decode() != name:
        return HtmlFile(ascii(name), "name not UTF-8")
    if path.stat().st_size > _MOST_PAGE_BYTES:
        return HtmlFile(name, f"over {_MOST_PAGE_BYTES >> 20} MB")
    return _parse(name, path.read_bytes(), styles)


def _parse(name: str, data: bytes, styles: Styles) -> HtmlFile:
    # To a browser, labels such as iso-8859-1 and gb2312 mean more than Python's codecs do.
    _, html = html_to_unicode(None, data)
    page = LexborHTMLParser(html)
    title = one_line(_text(page, "head > title"))
    # The parser supplies the tags that a fragment lacks, so the source must tell.
    if not title and not re.search(r"(?i)<(!doctype|html|body)\b", html):
        return HtmlFile(name, "not a page")
    if _is_redirect(page):
        return HtmlFile(name, "redirect")
    if _is_error_page(name, page):
        return HtmlFile(name, "error page")
    file = HtmlFile(
        name,
        takes_bubble=not page.css_first("py-agent-chat:not([data-py-agent]), frameset"),
        base=_attribute(page, "base[href]", "href"),
        language=_language(page, name).strip().lower().replace("_", "-"),
        canonical=_attribute(page, "link[rel~=canonical i]", "href"),
    )
    robots = (each.attributes.get("content") or "" for each in page.css("meta[name=robots i]"))
    if re.search(r"(?i)\b(noindex|none)\b(?<!:none)", ",".join(robots).replace(": ", ":")):
        return replace(file, left_out="noindex")
    is_from_sphinx = page.css_first("script[src*=documentation_options]") is not None
    try:
        sections = _sections(page, file, styles)
    except RecursionError:
        return replace(file, left_out="nested too deeply")
    except ValueError:
        return replace(file, left_out="malformed")
    size = sum(len(section.text) for section in sections)
    is_search_form = _SEARCH_PAGE.search(name) and size < _NOTICE
    if is_search_form or (is_from_sphinx and _SPHINX_EXTRA.search(name)):
        return replace(file, left_out="generated index")
    if not size:
        return replace(file, left_out="no text")
    return _titled(file, sections, title)


def _sections(page: LexborHTMLParser, file: HtmlFile, styles: Styles) -> list[Section]:
    if page.body is None:
        return []
    replace_formulas(page.body)
    for details in page.css("details"):
        details.attrs["open"] = ""
    appearance = styles.appearance(page, resolve(file.base, file.name) or file.name)
    remove_hidden(page, page.body, appearance.displays)
    separate_boxes(page.body, appearance.displays)
    mark_styled(appearance)
    return sections_of(main_content(page.body))


def _language(page: LexborHTMLParser, name: str) -> str:
    if declared := _attribute(page, "html", "lang") or _attribute(page, "html", "xml:lang"):
        return declared
    links = page.css("link[hreflang][href]:not([hreflang=x-default])")
    own = [each for each in links if file_at(attribute(each, "href"), name, [name])]
    # A translation's URL may end as this page's does, after the folder of its language.
    own.sort(key=lambda link: len(attribute(link, "href")))
    return attribute(own[0], "hreflang") if own else ""


def _titled(file: HtmlFile, sections: list[Section], title: str) -> HtmlFile:
    """An opening `<h1>` is the better title."""
    file = replace(file, window_title=title)
    top, *rest = sections
    if rest and rest[0].level == 1 and len(top.text) < _NOTICE:
        title, text = rest[0].heading, f"{top.text}\n\n{rest[0].text}".strip()
        sections = [Section("", 0, "", text), *rest[1:]]
    return replace(file, title=title or file.name, sections=tuple(sections))


def _is_redirect(page: LexborHTMLParser) -> bool:
    refresh = _attribute(page, "meta[http-equiv=refresh i]:not(noscript *)", "content")
    if re.match(r"\s*\d\d?(\.\d*)?\s*[;, ]\s*\S", refresh):
        return True
    scripts = "".join(node.text() for node in page.css("script"))
    if not _SCRIPTED_REDIRECT.search(scripts):
        return False
    shown = len(_text(page, "body")) - sum(len(node.text()) for node in page.css("body script"))
    return shown < _NOTICE and not page.css_first("h1, h2")


def _is_error_page(name: str, page: LexborHTMLParser) -> bool:
    """Hosts know the first two names. Another, such as 405.html, may be a podcast's episode."""
    if name in ("404.html", "404/index.html"):
        return True
    said = (one_line(_text(page, selector)) for selector in ("head > title", "h1"))
    return bool(_ERROR_NAME.fullmatch(name)) and any(map(_SAYS_ERROR.search, said))


def _text(page: LexborHTMLParser, selector: str) -> str:
    node = page.css_first(selector)
    return node.text() if node else ""


def _attribute(page: LexborHTMLParser, selector: str, name: str) -> str:
    node = page.css_first(selector)
    return attribute(node, name) if node else ""
