"""Reads the HTML files of a built site, and decides which of them to index."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, TypeVar

from selectolax.lexbor import LexborHTMLParser

from py_agent.agent_file.earlier_builds import BUILD_MARKER
from py_agent.errors import UsageError
from py_agent.indexing.content import main_content
from py_agent.indexing.sections import Section, one_line, sections_of

_T = TypeVar("_T")

MOST_PAGE_BYTES = 20 * 2**20
_ERROR_PAGE = re.compile(r"(^|/)(40[0-9]|410|50[0-9x])(/index)?\.html?$")
_SAYS_ERROR = re.compile(r"(?i)error|not found|\b[45]0\d\b")
#: Sphinx's indexes, search page and copies of source code, and the search page of MkDocs.
_GENERATED = re.compile(r"(^|/)((genindex[^/]*|py-modindex)(/index)?\.html$|_modules/)")
_SEARCH_PAGE = re.compile(r"(^|/)search(/index)?\.html$")
_SCRIPTED_REDIRECT = re.compile(r"location(\.href)?\s*=[^=]|location\.replace\(")
_SHORT = 300


class Track(Protocol):
    """Shows progress through some items, as they are taken."""

    def __call__(self, items: Sequence[_T], label: str, /) -> Iterable[_T]: ...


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
    language: str = ""
    sections: tuple[Section, ...] = ()


def html_names(folder: Path) -> list[str]:
    """Those nearest the root first, so that of two pages that are alike, that one is kept."""
    if not folder.is_dir():
        raise UsageError(
            f"There is no folder {folder}. Build your site first, and name its output."
        )
    return sorted(_walk(folder), key=lambda name: (name.count("/"), name))


def read_site(folder: Path, names: Sequence[str], track: Track) -> list[HtmlFile]:
    """Raises `UsageError` unless there is a page to index."""
    files, seen = [], set()
    for name in track(names, "Reading pages"):
        file = _read(folder.absolute() / name, name)
        if not file.left_out and (file.title, file.sections) in seen:
            file = replace(file, left_out="duplicate")
        if not file.left_out:
            seen.add((file.title, file.sections))
        files.append(file)
    if not seen:
        why = f"Every page is left out: {reasons(files)}." if files else "It has no HTML files."
        raise UsageError(
            f"{folder} has nothing to index. {why} Name the built site, not its source."
        )
    return sorted(files, key=lambda file: file.name)


def reasons(files: Iterable[HtmlFile]) -> str:
    """Such as "2 noindex (a.html, ...), 1 redirect (b.html)"."""
    names: dict[str, list[str]] = {}
    for file in files:
        if file.left_out:
            names.setdefault(file.left_out, []).append(file.name)
    return ", ".join(
        f"{len(each):,} {reason} ({each[0]}{', ...' if each[1:] else ''})"
        for reason, each in sorted(names.items())
    )


def _walk(folder: Path) -> Iterator[str]:
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if _is_of_site(Path(place, name))]
        for name in files:
            if name.lower().endswith((".html", ".htm")) and not name.startswith("."):
                yield Path(place, name).relative_to(folder).as_posix()


def _is_of_site(folder: Path) -> bool:
    is_hidden = folder.name.startswith(".") or folder.name == "node_modules"
    return not (is_hidden or (folder / BUILD_MARKER).exists())


def _read(path: Path, name: str) -> HtmlFile:
    if path.is_symlink() or not path.is_file():
        return HtmlFile(name, "link")
    if name.encode(errors="replace").decode() != name:
        return HtmlFile(ascii(name), "name not UTF-8")

    if path.stat().st_size > MOST_PAGE_BYTES:
        return HtmlFile(name, f"over {MOST_PAGE_BYTES >> 20} MB")
    return _parse(name, path.read_bytes())


def _parse(name: str, data: bytes) -> HtmlFile:
    page = LexborHTMLParser(data, encoding=True)
    title = one_line(_text(page, "head > title"))
    # The parser supplies the tags that a fragment lacks, so the bytes must tell.
    if not title and not re.search(rb"(?i)<(!doctype|html|body)\b", data.replace(b"\0", b"")):
        return HtmlFile(name, "not a page")
    if _is_redirect(page):
        return HtmlFile(name, "redirect")
    if _ERROR_PAGE.search(name) and (
        "/" not in name.removesuffix("/index.html") or _is_error(page)
    ):
        return HtmlFile(name, "error page")
    file = HtmlFile(
        name,
        takes_bubble=not page.css_first("py-agent-chat:not([data-py-agent]), frameset"),
        base=_attribute(page, "base[href]", "href"),
        language=_attribute(page, "html", "lang").lower().partition("-")[0],
    )
    robots = (each.attributes.get("content") or "" for each in page.css("meta[name=robots i]"))
    if re.search(r"(?i)\b(noindex|none)\b(?<!:none)", ",".join(robots).replace(": ", ":")):
        return replace(file, left_out="noindex")
    content = main_content(page)
    try:
        sections = sections_of(content) if content else []
    except RecursionError:
        return replace(file, left_out="nested too deeply")
    size = sum(len(section.text) for section in sections)
    if _GENERATED.search(name) or (_SEARCH_PAGE.search(name) and size < _SHORT):
        return replace(file, left_out="generated index")
    if not size:
        return replace(file, left_out="no text")
    return _titled(file, sections, title)


def _titled(file: HtmlFile, sections: list[Section], title: str) -> HtmlFile:
    """An opening `<h1>` is the better title, as `<title>` often has the site's name too."""
    top, *rest = sections
    if rest and rest[0].level == 1 and len(top.text) < _SHORT:
        title, text = rest[0].heading, f"{top.text}\n\n{rest[0].text}".strip()
        sections = [Section("", 0, "", text), *rest[1:]]
    return replace(file, title=title or file.name, sections=tuple(sections))


def _is_redirect(page: LexborHTMLParser) -> bool:
    refresh = _attribute(page, "meta[http-equiv=refresh i]:not(noscript *)", "content")
    if re.match(r"\s*\d+(\.\d*)?\s*[;, ]\s*\S", refresh):
        return True
    scripts = "".join(node.text() for node in page.css("script"))
    if not _SCRIPTED_REDIRECT.search(scripts):
        return False
    shown = len(_text(page, "body")) - sum(len(node.text()) for node in page.css("body script"))
    return shown < _SHORT // 2 and not page.css_first("h1, h2")


def _is_error(page: LexborHTMLParser) -> bool:
    """For a name such as fr/404.html, which might also be issue 404 of a newsletter."""
    said = f"{_text(page, 'head > title')} {_text(page, 'h1')}"
    return bool(_SAYS_ERROR.search(said)) and len(_text(page, "main, [role=main]")) < _SHORT


def _text(page: LexborHTMLParser, selector: str) -> str:
    node = page.css_first(selector)
    return node.text() if node else ""


def _attribute(page: LexborHTMLParser, selector: str, name: str) -> str:
    node = page.css_first(selector)
    return (node.attributes.get(name) or "") if node else ""
