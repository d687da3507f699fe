"""Chooses among a site's languages and versions, for one search."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from .index import Page, SiteIndex, primary_language
from .terms import filler_counts

#: How many times better another language or version must match, to be a hit too.
_MUCH_BETTER = 2
#: In a query or a folder's name, as in "v2", "version 2" and "1.4". A number alone may be anything.
_VERSION = re.compile(r"\b(?:v|version[ -]|(?=\d+\.[\dx]))(\d+(?:\.\d+)*?)(?:\.[0x])*\b(?!\.\d)")


@dataclass(frozen=True)
class Visitor:
    #: What they said last. A model's query may be only a keyword or two of it.
    said: str
    page: Page | None


def language_of(index: SiteIndex, query: str, found: Counter[str], visitor: Visitor) -> str:
    """That of the query, or else of what the visitor said, of their page, or of the site.

    `found` has, by language, how many of the query's terms its pages have.
    """
    in_query, in_said = (filler_counts(text, index.languages) for text in (query, visitor.said))
    here = primary_language(visitor.page.language) if visitor.page else None
    return max(
        index.languages,
        key=lambda each: (found[each] + in_query[each], in_said[each], each == here),
    )


def in_language(scores: Mapping[Page, float], language: str) -> dict[Page, float]:
    own = {
        page: each
        for page, each in scores.items()
        if primary_language(page.language) in (language, "")
    }
    best = max(own.values(), default=0)
    return own | {page: each for page, each in scores.items() if each > best * _MUCH_BETTER}


def one_edition(
    index: SiteIndex, scores: Mapping[Page, float], query: str, visitor: Visitor
) -> dict[Page, float]:
    """Of each page's editions, the one that the visitor means, with the best score of any."""
    groups: dict[int, list[Page]] = {}
    for page in sorted(scores, key=scores.__getitem__, reverse=True):
        groups.setdefault(page.canonical, []).append(page)
    versions = set(_VERSION.findall(query.lower()))
    locale = visitor.page.language if visitor.page else None

    def preference(page: Page) -> tuple[bool, ...]:
        canonical = index.pages[page.canonical]
        return _is_named(page, canonical, versions), page.language == locale, page == canonical

    chosen = {}
    for best, *others in groups.values():
        meant = max(best, *others, key=preference) if others else best
        chosen[meant] = scores[best]
        if scores[best] > scores[meant] * _MUCH_BETTER:
            chosen[best] = scores[best]
    return chosen


def _is_named(page: Page, canonical: Page, versions: set[str]) -> bool:
    folders = set(page.path.lower().split("/")[:-1]) - set(canonical.path.lower().split("/"))
    return any(versions.intersection(_VERSION.findall(folder)) for folder in folders)
