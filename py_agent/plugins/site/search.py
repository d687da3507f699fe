"""Ranks a site's pages for a query: by words, and by meaning where the site has embeddings.

The constants were chosen on `benchmarks/site_questions_tuning.toml`.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from .index import MOST_WEIGHT, Page, Passage, SiteIndex
from .terms import MOST_CHARACTERS, query_terms, weight_if_absent

_T = TypeVar("_T")

_MOST_HITS = 5
_MOST_PASSAGES = 200
#: What another form of a word counts for.
_OTHER_FORM = 0.5
#: What a page's best passages count for, and how much its length counts against it.
_PASSAGE_SHARES, _LENGTH = (1, 0.3, 0.1), 0.05
#: For reciprocal rank fusion. Meaning counts double, but the best page by words is still a hit.
_FUSION, _MEANING = 2, 2
#: Cosines: below the first a passage is unrelated, and from the second it is about the query.
_RELATED, _SIMILAR = 0.15, 0.3
#: The share of the best possible score that makes a passage about the query. One that mentions
#: half of its words in passing has less, and one with half of them in its heading has more.
_ENOUGH_WORDS = 0.25
#: The least that a mention counts for in that share, however long its passage.
_MENTION = 0.4
#: Where meaning can speak for a passage, words alone must all be there.
_ALL_WORDS = 0.39


@dataclass(frozen=True)
class Hit:
    page: Page
    passage: Passage
    #: False if it only happens to be the nearest that the site has.
    fits: bool


@dataclass(frozen=True)
class _Ranking:
    """One way's best passages with their scores."""

    scores: Mapping[int, float]
    #: From 0 to 1, so that it can be compared between queries.
    closeness: Mapping[int, float]

    def of_pages(self, index: SiteIndex) -> dict[Page, float]:
        found: dict[Page, list[float]] = defaultdict(list)
        for number in _best_first(self.scores)[:_MOST_PASSAGES]:
            found[index.page_of(number)].append(self.scores[number])
        return {page: _page_score(page, scores) for page, scores in found.items()}

    def reaches(self, passage: int, closeness: float) -> bool:
        return self.closeness.get(passage, 0) >= closeness

    def within(self, page: Page) -> dict[int, float]:
        return {n: self.scores[n] for n in range(page.first, page.end) if n in self.scores}


async def search(index: SiteIndex, query: str) -> list[Hit]:
    """The best passage of each of the best pages."""
    words, meaning = await asyncio.gather(_by_words(index, query), _by_meaning(index, query))
    pages = _fused(words.of_pages(index), meaning.of_pages(index))[:_MOST_HITS]
    best = [_fused(words.within(page), meaning.within(page))[0] for page in pages]
    enough = _ALL_WORDS if meaning.closeness else _ENOUGH_WORDS
    passages = await index.passages(best)
    return [
        Hit(page, passages[n], words.reaches(n, enough) or meaning.reaches(n, _SIMILAR))
        for page, n in zip(pages, best, strict=True)
    ]


async def _by_words(index: SiteIndex, query: str) -> _Ranking:
    """BM25, of which the index has each term's weight in a passage."""
    scores: dict[int, float] = defaultdict(float)
    matched: dict[int, float] = defaultdict(float)
    total, whole_query = index.pages[-1].end, 0.0
    for term, forms in (await index.postings(query_terms(query, index.languages))).items():
        weights = _weights(term, forms)
        # A word that the site lacks counts as one of its rarest.
        having = max(1, len(forms.get(term) or weights))
        rarity = math.log(1 + (total - having + 0.5) / (having + 0.5))
        whole_query += rarity if weights else rarity * weight_if_absent(term)
        for number, weight in weights.items():
            scores[number] += rarity * weight
            matched[number] += rarity * max(weight / MOST_WEIGHT, _MENTION)
    return _Ranking(scores, {n: each / (whole_query or 1) for n, each in matched.items()})


def _weights(term: str, forms: Mapping[str, Mapping[int, int]]) -> dict[int, float]:
    weights: dict[int, float] = {}
    for form, postings in forms.items():
        factor = 1 if form == term else _OTHER_FORM
        for number, weight in postings.items():
            weights[number] = max(weights.get(number, 0), factor * weight)
    return weights


async def _by_meaning(index: SiteIndex, query: str) -> _Ranking:
    nearest = await index.assets.nearest(query[:MOST_CHARACTERS], _MOST_PASSAGES)
    scores = {number: cosine for number, cosine in nearest if cosine >= _RELATED}
    return _Ranking(scores, dict(nearest))


def _page_score(page: Page, best_first: list[float]) -> float:
    total = sum(share * score for share, score in zip(_PASSAGE_SHARES, best_first, strict=False))
    return total / math.pow(page.end - page.first, _LENGTH)


def _fused(by_words: Mapping[_T, float], by_meaning: Mapping[_T, float]) -> list[_T]:
    """The best first. It goes by ranks, as the two kinds of score have no common scale."""
    fused: dict[_T, float] = defaultdict(float)
    for scores, weight in ((by_words, 1), (by_meaning, _MEANING)):
        for rank, each in enumerate(_best_first(scores), 1):
            fused[each] += weight / (_FUSION + rank)
    return _best_first(fused)


def _best_first(scores: Mapping[_T, float]) -> list[_T]:
    return sorted(scores, key=scores.__getitem__, reverse=True)
