"""Adds the chat bubble to a site's pages, and changes no other byte of them."""

import codecs
import posixpath
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urljoin, urlsplit

from py_agent.errors import UsageError

from .html_file import HtmlFile
from .indexer import IndexedSite

_BUBBLE = '<py-agent-chat mode="bubble" data-py-agent></py-agent-chat>'
_SCRIPT = '<script type="module" src="{}"></script>'
#: An end tag in a comment or a script ends nothing, so those are matched and passed over.
_MARKUP = re.compile(
    rf"(?P<bubble>(?:{_SCRIPT.format('[^ <>]*')})+{_BUBBLE})"
    r"|(?P<body></body\b)|(?P<html></html\b)"
    r"|<!--(?:.*?-->)?"
    r"|<(?P<raw>script|style|textarea|title)\b(?:.*?</(?P=raw))?",
    re.DOTALL | re.IGNORECASE,
)
#: Latin-1 takes any other page's bytes there and back, and the bubble is ASCII.
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def pages_with_bubble(site: IndexedSite, *scripts: str) -> Iterator[tuple[str, bytes, bytes]]:
    """Each page's name, old bytes and new bytes. The scripts' paths are from the site's root."""
    for file in site.files:
        if file.takes_bubble:
            tags = (_SCRIPT.format(quote(_path_from(file, script))) for script in scripts)
            old = (site.folder / file.name).read_bytes()
            yield file.name, old, _with(old, "".join(tags) + _BUBBLE)


def add_bubble(site: IndexedSite, script: str) -> int:
    """Returns how many pages have it."""
    for name, old, new in pages_with_bubble(site, script):
        if new != old:
            _replace(site.folder / name, new)
    return sum(file.takes_bubble for file in site.files)


def _with(page: bytes, bubble: str) -> bytes:
    codec = _WIDE.get(page[:2], "latin-1")
    # A wide page that was cut short may end in half a character.
    whole = len(page) - len(page) % 2 if codec != "latin-1" else len(page)
    text = page[:whole].decode(codec, "surrogatepass")
    last = {match.lastgroup: match for match in _MARKUP.finditer(text)}
    if earlier := last.get("bubble"):
        start, end = earlier.span()
    else:
        end_tag = last.get("body") or last.get("html")
        start = end = end_tag.start() if end_tag else len(text)
    return (text[:start] + bubble + text[end:]).encode(codec, "surrogatepass") + page[whole:]


def _path_from(file: HtmlFile, path: str) -> str:
    """Relative, so that it works under any sub-path."""
    # Under enough folders for a path that leads out of the site.
    root = "/_" * path.count("../")
    return posixpath.relpath(f"{root}/{path}", f"{root}/{_base_folder(file)}")


def _base_folder(file: HtmlFile) -> str:
    """The folder of the site that the page's relative URLs start from."""
    base = f"/{quote(file.name)}"
    with suppress(ValueError):  # A browser too ignores one that is no URL.
        base = urlsplit(urljoin(base, file.base)).path
    folder = unquote(posixpath.dirname(base))
    if not re.match(r"/|\w+://", file.base):
        return folder.lstrip("/")
    # Such a `<base>` starts with the site's sub-path, which is not known. It names the page's
    # own folder, one above it, or else the root.
    parents = map(str, PurePosixPath(file.name).parents)
    return next((parent for parent in parents if folder.endswith(f"/{parent}")), "")


def _replace(page: Path, data: bytes) -> None:
    """In one step, so that a build which is cut short loses no page."""
    partial = page.with_name(".py-agent-partial")
    try:
        partial.write_bytes(data)
        shutil.copymode(page, partial)
        partial.replace(page)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise UsageError(f"Cannot add the bubble to {page}: {error.strerror}.") from None
