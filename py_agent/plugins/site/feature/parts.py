"""Writes a site's index, in the parts that `../index.py` describes."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter, sub
from statistics import fmean
from typing import TypeVar

from py_agent.toolkit import cut_passages

from ..index import MOST_WEIGHT, STEM_LENGTH, Head, Page, Passage, file_key, primary_language
from ..tab_labels import is_mark, label_after
from ..terms import count_terms
from .html_file import HtmlFile

_Key = TypeVar("_Key")

#: Of JSON, which is about three times what is downloaded.
_PART_BYTES = 96_000
#: What a word counts for in the page's title and in a heading, where one in the text counts for 1.
_TITLE, _HEADING = 2, 3
#: The share of that for a passage that is not the first under its heading.
_CONTINUED = 0.5
#: BM25's constants: how soon repeats stop counting, and how much length counts against.
_SATURATION, _LENGTH = 0.8, 0.5
_LONGEST_TERM = 60


@dataclass(frozen=True)
class Searchable:
    """A passage as it is searched, without its Markdown."""

    title: str
    #: Its own, and those that it is under.
    headings: str
    text: str
    #: Whether it is the first under its heading.
    is_opening: bool


def write_parts(
    files: Sequence[HtmlFile], names: Iterable[str]
) -> tuple[dict[str, bytes], list[Searchable]]:
    """The parts by name, and each passage in order. `names` has every file of the site."""
    pages, passages, searchable = list[Page](), list[Passage](), list[Searchable]()
    numbers = {file.name: number for number, file in enumerate(files)}
    for number, file in enumerate(files):
        first = len(passages)
        for passage, headings in _passages(file):
            passages.append(passage)
            is_opening = bool(passage.level) or len(passages) == first + 1
            searchable.append(Searchable(file.title, headings, _plain(passage.text), is_opening))
        path = re.sub(r"(^|(?<=/))index\.html$", "", file.name)
        canonical = numbers.get(file.canonical, number)
        pages.append(Page(path, file.title, first, len(passages), file.language, canonical))
    words = _grouped(_stems(searchable))
    texts = _grouped((number, _json(each)) for number, each in enumerate(passages))
    parts = {"index": _json(Head(pages, _languages(pages), [*words], [*texts]))}
    parts |= {f"words-{n}": f"{{{part}}}" for n, part in enumerate(words.values() or [""])}
    parts |= {f"text-{n}": f"[{part}]" for n, part in enumerate(texts.values())}
    parts["files"] = _json(sorted(set(map(file_key, names))))
    return {name: part.encode() for name, part in parts.items()}, searchable


def _languages(pages: Sequence[Page]) -> list[str]:
    counts = Counter(primary_language(page.language) for page in pages if page.language)
    home = next((primary_language(page.language) for page in pages if not page.path), "")
    return sorted(counts, key=lambda each: (each != home, -counts[each], each != "en")) or [""]


def _passages(file: HtmlFile) -> Iterator[tuple[Passage, str]]:
    above: dict[int, str] = {}
    tab = ""
    for section in file.sections:
        above = {level: each for level, each in above.items() if level < section.level}
        above[section.level] = section.heading
        headings = " > ".join(filter(None, above.values()))
        texts = [textwrap.dedent(each.text) for each in cut_passages(section.text)]
        if section.heading and not texts:
            texts = [""]  # It can still be linked to.
        for place, text in enumerate(texts):
            level = 0 if place else section.level
            whole = text if is_mark(text.partition("\n")[0]) else f"{tab}\n\n{text}".strip("\n")
            tab = label_after(whole)
            # A label at the end belongs to the next passage.
            whole = whole.removesuffix(tab).rstrip()
            yield Passage(section.anchor, level, section.heading, whole), headings


def _plain(markdown: str) -> str:
    return re.sub(r"\]\((?:http|mailto|tel)[^)]*\)|\\(?=\W|_)|`+", "", markdown)


def _stems(passages: Sequence[Searchable]) -> Iterator[tuple[str, str]]:
    """Each stem, with the JSON members for the terms that begin with it."""
    usual = fmean(len(each.text) for each in passages) or 1
    lengths = [1 - _LENGTH + _LENGTH * max(len(each.text) / usual, 0.25) for each in passages]
    rows = ((each.title, each.headings, each.text) for each in passages)
    counted = (row for row in count_terms(rows) if len(row[0]) <= _LONGEST_TERM)
    for stem, of_stem in groupby(counted, lambda row: row[0][:STEM_LENGTH]):
        members = {}
        for term, of_term in groupby(of_stem, itemgetter(0)):
            numbers, weights = [], []
            for _, number, in_title, in_headings, in_text in of_term:
                numbers.append(number)
                # A heading with no text is found through the passages under it.
                count = in_text / lengths[number]
                if passages[number].text:
                    share = 1 if passages[number].is_opening else _CONTINUED
                    count += share * (_TITLE * in_title + _HEADING * in_headings)
                weights.append(max(1, round(MOST_WEIGHT * count / (count + _SATURATION))))
            members[term] = [list(map(sub, numbers, [0, *numbers])), weights]
        yield stem, _json(members)[1:-1]


def _grouped(items: Iterable[tuple[_Key, str]]) -> dict[_Key, str]:
    """Joins JSON into parts, by the key of the first item in each."""
    parts: dict[_Key, list[str]] = {}
    size = _PART_BYTES
    for key, text in items:
        length = len(text.encode())
        if size + length > _PART_BYTES:
            part, size = parts.setdefault(key, []), 0
        part.append(text)
        size += length
    return {key: ",".join(part) for key, part in parts.items()}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
