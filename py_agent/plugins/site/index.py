"""Reads a site's index, fetching only the parts that a call needs.

`feature/parts.py` writes it. Each part is JSON:

- `index`: the fields of `Head`.
- `words-N`: by term, the passages that have it (as differences), and then its weight in each.
- `files`: the `file_key` of each file of the site, whether it is in the index or not.
- `text-N`: a run of passages. They are numbered through the whole site, page after page.

SQLite's FTS5 splits and stems the words, but its database is not used: it could
not be fetched in parts.
"""

import asyncio
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit
from zlib import crc32

from py_agent.host import Assets
from py_agent.toolkit import parse_json

#: The weight of a term that a passage has very often.
MOST_WEIGHT = 99
#: Terms that begin with the same so many characters are in one part.
STEM_LENGTH = 4
#: How much of each of two terms may differ, for them to count as forms of one word.
_ENDING_LENGTH = 3


class Page(NamedTuple):
    #: From the site's root, not escaped, and without "index.html".
    path: str
    title: str
    first: int
    end: int
    #: Such as "en" or "pt-br", from its `lang`.
    language: str
    #: The number of its main edition, which is its own unless it is another version of a page.
    canonical: int


class Passage(NamedTuple):
    #: Escaped for a URL. Empty at the top of a page.
    anchor: str
    #: Of the heading, from 1. It is 0 where the passage carries on from the one before.
    level: int
    #: Empty at the top of a page.
    heading: str
    #: Markdown.
    text: str


class Head(NamedTuple):
    pages: Sequence[Page]
    #: Such as "en", and the site's main one first.
    languages: Sequence[str]
    #: The stem with which each `words` part starts, and the passage with which each `text` does.
    word_starts: Sequence[str]
    text_starts: Sequence[int]


class SiteIndex:
    """One conversation's. It holds the list of pages, and leaves the other parts to the host."""

    def __init__(self, assets: Assets, root: str, head: Head) -> None:
        self.assets = assets
        #: What each page's URL starts with.
        self.root = root
        self.pages = head.pages
        self.languages = head.languages
        self._head = head
        self._firsts = [page.first for page in head.pages]
        self._files: set[int] | None = None

    @classmethod
    async def open(cls, assets: Assets, root: str) -> "SiteIndex":
        pages, *rest = parse_json(await assets.read("index"))
        return cls(assets, root, Head([Page(*page) for page in pages], *rest))

    def url(self, page: Page, anchor: str = "") -> str:
        return self.root + quote(page.path) + (f"#{anchor}" if anchor else "")

    def page_of(self, passage: int) -> Page:
        return self.pages[bisect_right(self._firsts, passage) - 1]

    def find(self, url: str, base: str) -> Page | None:
        """The page that a link on the page at `base` means.

        Models also give a path from the site's own root, where that is not the origin's.
        """
        return self.page_at(url, base) or self.page_at(self.root + url.lstrip("/"), base)

    def page_at(self, url: str, base: str) -> Page | None:
        """The page that a link leads to, however hosts may spell its URL."""
        inside = self._inside(url, base)
        if inside is None:
            return None
        return self._by_path.get(inside) or self._by_name.get(_name(inside))

    async def lacks(self, url: str, base: str) -> bool:
        """Whether a link stays on the site's host, and leads to none of the site's files."""
        inside = self._inside(url, base)
        if inside is None:
            return self._inside(url, base, urljoin(self.root, "/")) is not None
        if self._files is None:
            self._files = set(parse_json(await self.assets.read("files", is_optional=True)))
        return file_key(inside) not in self._files

    def _inside(self, url: str, base: str, top: str = "") -> str | None:
        """A link's path from `top`, or else from the site's root. None if it leads elsewhere."""
        base = base or self.root
        try:
            root, target = (urlsplit(urljoin(base, each)) for each in (top or self.root, url))
        except ValueError:
            return None
        path, prefix = unquote(target.path or "/"), unquote(root.path)
        if target[:2] != root[:2] or not f"{path}/".startswith(prefix):
            return None
        return path[len(prefix) :]

    async def postings(self, terms: Iterable[str]) -> dict[str, dict[str, dict[int, int]]]:
        """For each term, by each form of it that the site has: its weight in each passage."""
        starts = self._head.word_starts
        homes = {term: max(0, bisect_right(starts, term[:STEM_LENGTH]) - 1) for term in terms}
        parts = await self._parts("words", homes.values())
        return {
            term: {
                form: dict(zip(accumulate(parts[home][form][0]), parts[home][form][1], strict=True))
                for form in _forms(term, parts[home])
            }
            for term, home in homes.items()
        }

    async def passages(self, numbers: Iterable[int]) -> dict[int, Passage]:
        starts = self._head.text_starts
        homes = {number: bisect_right(starts, number) - 1 for number in numbers}
        parts = await self._parts("text", homes.values())
        return {n: Passage(*parts[home][n - starts[home]]) for n, home in homes.items()}

    async def read(self, page: Page) -> list[Passage]:
        return list((await self.passages(range(page.first, page.end))).values())

    async def _parts(self, kind: str, numbers: Iterable[int]) -> dict[int, Any]:
        wanted = sorted(set(numbers))
        fetched = await asyncio.gather(*(self.assets.read(f"{kind}-{n}") for n in wanted))
        return dict(zip(wanted, map(parse_json, fetched), strict=True))

    @cached_property
    def _by_path(self) -> dict[str, Page]:
        return {page.path: page for page in self.pages}

    @cached_property
    def _by_name(self) -> dict[str, Page]:
        return {_name(page.path): page for page in self.pages}


def place_of(anchor: str, passages: Sequence[Passage]) -> int | None:
    """Where among a page's passages the section with this anchor begins."""
    anchors, wanted = [unquote(each.anchor) for each in passages], unquote(anchor)
    if wanted not in anchors:
        anchors, wanted = [each.lower() for each in anchors], wanted.lower()
    return anchors.index(wanted) if wanted in anchors else None


def primary_language(tag: str) -> str:
    return tag.partition("-")[0]


def file_key(path: str) -> int:
    """Tells whether the site has a path, and does not publish the names of unlisted pages."""
    return crc32(_name(path).encode(errors="replace"))


def _name(path: str) -> str:
    """The same for "a/", "a", "a.html" and "a/index.html"."""
    return re.sub(r"((^|/)index)?\.html?$|/$", "", path)


def _forms(term: str, others: Iterable[str]) -> list[str]:
    """Only English is stemmed. In other languages, most words change at their ends."""
    if len(term) < STEM_LENGTH or not term[-1].isalpha():
        return [term] if term in others else []
    stem = term[: max(STEM_LENGTH, len(term) - _ENDING_LENGTH)]
    return [
        other
        for other in others
        if other.startswith(stem)
        if len(other) - len(posixpath.commonprefix([term, other])) <= _ENDING_LENGTH
    ]
