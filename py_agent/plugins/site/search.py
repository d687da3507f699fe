"""Ranks a site's pages for a query: by words, and by meaning where the site has embeddings.

The constants were chosen on the questions for tuning in `benchmarks/`.
"""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from operator import mul
from typing import TypeVar

from .editions import Visitor, in_language, language_of, one_edition
from .excerpt import excerpt
from .index import MOST_WEIGHT, Page, Passage, SiteIndex, primary_language
from .terms import MOST_CHARACTERS, query_terms, weight_if_absent

_T = TypeVar("_T")

_MOST_HITS = 5
_NEAREST_PASSAGES = 200
#: What another form of a word counts for.
_OTHER_FORM = 0.7
#: A visitor's rarest word is often one that the site only happens to have, so rarity is damped.
_DAMPING = 0.6
#: What a page's best passages count for, and how much its length counts against it.
_PASSAGE_SHARES, _LENGTH = (1, 0.4, 0.2), 0.05
#: What the page as a whole counts for, and BM25's constants for that.
_WHOLE_PAGE, _PAGE_SATURATION, _PAGE_LENGTH = 0.5, 2, 0.75
#: What the best match by meaning counts for, where the best by words counts for 1.
_MEANING = 2
#: Cosines: below the first a passage is unrelated, and from the second it is about the query.
_RELATED, _SIMILAR = 0.15, 0.3
#: The share of the best possible score that makes a passage about the query. One that mentions
#: half of its words in passing has less, and one with half of them in its heading has more.
_ENOUGH_WORDS = 0.3
#: The least that a mention counts for in that share, however long its passage.
_MENTION = 0.5
#: Where meaning can speak for a passage, words alone must all be there.
_ALL_WORDS = 0.49


@dataclass(frozen=True)
class Hit:
    page: Page
    passage: Passage
    #: The few lines of the passage that match best.
    excerpt: str
    #: False if it only happens to be the nearest that the site has.
    fits: bool


@dataclass(frozen=True)
class _Term:
    """One of a query's."""

    #: As the site has it.
    forms: list[str]
    #: By passage, from 0 to 1.
    weights: Mapping[int, float]
    rarity: float


@dataclass(frozen=True)
class _Ranking:
    """One way's scores."""

    passages: Mapping[int, float]
    pages: Mapping[Page, float]
    #: By passage, from 0 to 1, so that it can be compared between queries.
    closeness: Mapping[int, float]

    def reaches(self, passage: int, closeness: float) -> bool:
        return self.closeness.get(passage, 0) >= closeness

    def within(self, page: Page) -> dict[int, float]:
        return {n: self.passages[n] for n in range(page.first, page.end) if n in self.passages}


async def search(index: SiteIndex, query: str, visitor: Visitor) -> list[Hit]:
    """The best passage of each of the best pages."""
    terms, meaning = await asyncio.gather(_terms(index, query), _by_meaning(index, query))
    words = _by_words(index, terms)
    language = language_of(index, query, _found_in(index, terms), visitor)
    scores = in_language(_fused(words.pages, meaning.pages), language)
    pages = _best_first(one_edition(index, scores, query, visitor))[:_MOST_HITS]
    best = [_best_first(_fused(words.within(page), meaning.within(page)))[0] for page in pages]
    enough = _ALL_WORDS if meaning.closeness else _ENOUGH_WORDS
    passages = await index.passages(best)
    rarities = {form: term.rarity for term in terms for form in term.forms}
    return [
        Hit(
            page,
            passages[n],
            excerpt(passages[n].text, f"{page.title} {passages[n].heading}", rarities),
            words.reaches(n, enough) or meaning.reaches(n, _SIMILAR),
        )
        for page, n in zip(pages, best, strict=True)
    ]


async def _terms(index: SiteIndex, query: str) -> list[_Term]:
    """A name such as `maxRetries` is taken apart only if the site lacks a word of the query."""
    postings = await index.postings(query_terms(query.lower(), index.languages))
    if query != query.lower() and not all(term in forms for term, forms in postings.items()):
        postings = await index.postings(query_terms(query, index.languages))
    total, terms = index.pages[-1].end, []
    for term, forms in postings.items():
        weights = _weights(term, forms)
        # A word that the site lacks counts as one of its rarest.
        having = max(1, len(forms.get(term) or weights))
        rarity = math.log(1 + (total - having + 0.5) / (having + 0.5))
        terms.append(_Term([*forms], weights, rarity if forms else rarity * weight_if_absent(term)))
    return terms


def _weights(term: str, forms: Mapping[str, Mapping[int, int]]) -> dict[int, float]:
    weights: dict[int, float] = {}
    for form, postings in forms.items():
        factor = (1 if form == term else _OTHER_FORM) / MOST_WEIGHT
        for number, weight in postings.items():
            weights[number] = max(weights.get(number, 0), factor * weight)
    return weights


def _by_words(index: SiteIndex, terms: list[_Term]) -> _Ranking:
    """BM25, of passages and of whole pages."""
    scores: dict[int, float] = defaultdict(float)
    closeness: dict[int, float] = defaultdict(float)
    wholes: dict[Page, float] = defaultdict(float)
    whole_query = sum(term.rarity for term in terms)
    usual_length = index.pages[-1].end / len(index.pages)
    for term in terms:
        worth = math.pow(term.rarity, _DAMPING)
        counts: dict[Page, float] = defaultdict(float)
        for number, weight in term.weights.items():
            scores[number] += worth * weight
            closeness[number] += term.rarity * max(weight, _MENTION) / whole_query
            counts[index.page_of(number)] += weight
        for page, count in counts.items():
            length = 1 - _PAGE_LENGTH + _PAGE_LENGTH * (page.end - page.first) / usual_length
            wholes[page] += worth * count / (count + _PAGE_SATURATION * length)
    pages = {
        page: each + _WHOLE_PAGE * wholes[page] for page, each in _pages(index, scores).items()
    }
    return _Ranking(scores, pages, closeness)


async def _by_meaning(index: SiteIndex, query: str) -> _Ranking:
    nearest = await index.assets.nearest(query[:MOST_CHARACTERS], _NEAREST_PASSAGES)
    scores = {number: cosine for number, cosine in nearest if cosine >= _RELATED}
    return _Ranking(scores, _pages(index, scores), dict(nearest))


def _pages(index: SiteIndex, scores: Mapping[int, float]) -> dict[Page, float]:
    """Each page's score, from its best passages'."""
    found: dict[Page, list[float]] = defaultdict(list)
    for number in _best_first(scores):
        found[index.page_of(number)].append(scores[number])
    return {
        page: sum(map(mul, _PASSAGE_SHARES, best)) / math.pow(page.end - page.first, _LENGTH)
        for page, best in found.items()
    }


def _found_in(index: SiteIndex, terms: list[_Term]) -> Counter[str]:
    """By language, how many of the terms its pages have."""
    found: Counter[str] = Counter()
    for term in terms if index.languages[1:] else ():
        found.update({primary_language(index.page_of(n).language) for n in term.weights})
    return found


def _fused(by_words: Mapping[_T, float], by_meaning: Mapping[_T, float]) -> dict[_T, float]:
    """The two kinds of score have no common scale, so each is a share of the best of its kind."""
    fused: dict[_T, float] = defaultdict(float)
    for scores, weight in ((by_words, 1), (by_meaning, _MEANING)):
        best = max(scores.values(), default=1)
        for each, score in scores.items():
            fused[each] += weight * score / best
    return fused


def _best_first(scores: Mapping[_T, float]) -> list[_T]:
    return sorted(scores, key=scores.__getitem__, reverse=True)
