"""Ranks a site's pages for a query: by words, and by meaning where the site has embeddings."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from py_agent.plugins.site.index import MOST_WEIGHT, Page, Passage, SiteIndex
from py_agent.plugins.site.query import MOST_CHARACTERS, is_word, query_terms

_T = TypeVar("_T")

_MOST_HITS = 5
#: What another form of a word counts for.
_OTHER_FORM = 0.5
#: What a page earns for having the query's words in any of its passages.
_ELSEWHERE_ON_PAGE = 0.5
_NEAREST_PASSAGES = 200
#: The usual constant of reciprocal rank fusion.
_FUSION = 60
#: Cosines: below the first a passage is unrelated, and from the second it is about the query.
_RELATED, _SIMILAR = 0.15, 0.4
#: The share of the best possible score that makes a passage about the query. One that mentions
#: half of its words in passing has less, and one with half of them in its heading has more.
_ENOUGH_WORDS = 0.3


@dataclass(frozen=True)
class Hit:
    page: Page
    passage: Passage
    #: False if it only happens to be the nearest that the site has.
    fits: bool


@dataclass(frozen=True)
class _Ranking:
    """One way's scores, and the passages that it takes to be about the query."""

    passages: Mapping[int, float]
    pages: Mapping[Page, float]
    fitting: set[int]


async def search(index: SiteIndex, query: str) -> list[Hit]:
    """The best passage of each of the best pages."""
    rankings = await asyncio.gather(_by_words(index, query), _by_meaning(index, query))
    pages = _fused(each.pages for each in rankings)[:_MOST_HITS]
    best = [_best_passage(page, rankings) for page in pages]
    passages = await index.passages(best)
    return [
        Hit(page, passages[number], any(number in each.fitting for each in rankings))
        for page, number in zip(pages, best, strict=True)
    ]


async def _by_words(index: SiteIndex, query: str) -> _Ranking:
    """BM25, of which the index has each term's weight in a passage."""
    passages: dict[int, float] = defaultdict(float)
    matched: dict[int, float] = defaultdict(float)
    pages: dict[Page, float] = defaultdict(float)
    total, whole_query = index.pages[-1].end, 0.0
    for term, forms in (await index.postings(query_terms(query, index.languages))).items():
        weights = _weights(term, forms)
        # A word that the site lacks counts as one of its rarest.
        having = max(1, len(forms.get(term) or weights))
        rarity = math.log(1 + (total - having + 0.5) / (having + 0.5))
        share = rarity if is_word(term) else 0
        whole_query += share
        for number, weight in weights.items():
            passages[number] += rarity * weight
            matched[number] += share * weight / MOST_WEIGHT
        for page, weight in _best_by_page(index, weights).items():
            pages[page] += _ELSEWHERE_ON_PAGE * rarity * weight
    for page, score in _best_by_page(index, passages).items():
        pages[page] += score
    fitting = {n for n, share in matched.items() if share >= _ENOUGH_WORDS * whole_query}
    return _Ranking(passages, pages, fitting)


def _weights(term: str, forms: Mapping[str, Mapping[int, int]]) -> dict[int, float]:
    weights: dict[int, float] = {}
    for form, postings in forms.items():
        factor = 1 if form == term else _OTHER_FORM
        for number, weight in postings.items():
            weights[number] = max(weights.get(number, 0), factor * weight)
    return weights


async def _by_meaning(index: SiteIndex, query: str) -> _Ranking:
    nearest = await index.source.nearest(query[:MOST_CHARACTERS], _NEAREST_PASSAGES)
    passages = {number: cosine for number, cosine in nearest if cosine >= _RELATED}
    fitting = {number for number, cosine in nearest if cosine >= _SIMILAR}
    return _Ranking(passages, _best_by_page(index, passages), fitting)


def _best_by_page(index: SiteIndex, scores: Mapping[int, float]) -> dict[Page, float]:
    best: dict[Page, float] = {}
    for number, score in scores.items():
        page = index.page_of(number)
        best[page] = max(best.get(page, 0), score)
    return best


def _best_passage(page: Page, rankings: Iterable[_Ranking]) -> int:
    numbers = range(page.first, page.end)
    on_page = [{n: each.passages[n] for n in numbers if n in each.passages} for each in rankings]
    return _fused(on_page)[0]


def _fused(scorings: Iterable[Mapping[_T, float]]) -> list[_T]:
    """The best first. It goes by ranks, as scores by words and by meaning have no common scale."""
    fused: dict[_T, float] = defaultdict(float)
    for scores in scorings:
        for rank, each in enumerate(_best_first(scores), 1):
            fused[each] += 1 / (_FUSION + rank)
    return _best_first(fused)


def _best_first(scores: Mapping[_T, float]) -> list[_T]:
    return sorted(scores, key=scores.__getitem__, reverse=True)
