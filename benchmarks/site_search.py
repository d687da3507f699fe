"""Measures `Site`: what it finds, what a first search costs, and how indexing scales."""

import gzip
import json
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any
from urllib.request import urlopen

from playwright.sync_api import BrowserContext, BrowserType, Page

from benchmarks.bench import wait_for_snapshot
from benchmarks.prepare import HERE, WORK, WWW
from benchmarks.site_corpus import copy_site, django_docs
from py_agent.cli.build import build_into_site
from py_agent.plugins.site.feature.indexer import index_site
from tests.support.browser import launch_options

_ASKED = tomllib.loads((HERE / "site_questions.toml").read_text("utf-8"))
_QUESTIONS: dict[str, list[str]] = _ASKED["questions"]
_EMBEDDINGS = '# /// script\n# [tool.py-agent]\n# embeddings = "Xenova/all-MiniLM-L6-v2"\n# ///\n'
_NEW_PAGES, _LATER_SEARCHES = 5, 5

#: Each measure's label, and its target.
_ROWS = {
    "found meaning": ("Of 40 questions, those with their page in the top five", "≥ 36"),
    "found words": ("The same, by words alone", "≥ 30"),
    "first meaning": ("Of the 40, those with their page first", ""),
    "first words": ("The same, by words alone", ""),
    "answered meaning": ("Of the 40, those for which `SiteAnswers` is sure of a passage", ""),
    "answered words": ("The same, by words alone", ""),
    "refused meaning": ("Of 10 questions on other subjects, those where it is sure of none", ""),
    "refused words": ("The same, by words alone", ""),
    "ratio words": ("A new page's first search by words, relative to a later one", "≤ 3"),
    "later words": ("A later search by words, in ms", ""),
    "run words": ("A new page's whole first run, relative to a later one", ""),
    "ratio meaning": (
        "A new page's first search with `embeddings`, relative to a later one",
        "≤ 3",
    ),
    "typed meaning": ("The same, if the visitor takes 2 s to type", "≤ 3"),
    "later meaning": ("A later search with `embeddings`, in ms", ""),
    "bytes words": ("MB fetched for a first search by words, for the worst question", "≤ 1"),
    "bytes tenfold": ("The same, at ten times the pages", "≤ 2"),
    "indexing": ("Seconds to index the site by words", ""),
    "indexing ratio": ("Indexing ten times the pages, relative to that", "≤ 12"),
}


class SiteBench:
    """Lives for one run of the benchmark."""

    def __init__(self, chromium: BrowserType, site_url: str) -> None:
        self._chromium = chromium
        self._site_url = site_url
        self._samples: dict[str, list[float]] = defaultdict(list)

    def run(self, rounds: int) -> str:
        for name, copies in (("words", 1), ("meaning", 1), ("tenfold", 10)):
            copy_site(django_docs(), WWW / f"site-{name}", copies)
        for _ in range(rounds):
            # One before and one after, as the machine's speed drifts.
            before, tenfold, after = map(_time_indexing, ["words", "tenfold", "words"])
            self._note("indexing", before)
            self._note("indexing ratio", tenfold / median([before, after]))
        for name in ("words", "meaning", "tenfold"):
            _build(name)
        for name in ("words", "meaning"):
            with self._profile() as context:
                self._quality(name, context)
                for first in [*_QUESTIONS][: _NEW_PAGES * rounds]:
                    self._first_search(name, context, first)
                    if name == "meaning":
                        self._typed_search(context, first)
        for name in ("words", "tenfold"):
            with self._profile() as context:
                self._note(f"bytes {name}", max(self._first_bytes(name, context)) / 1e6)
        return self._report()

    def _quality(self, name: str, context: BrowserContext) -> None:
        with self._page(name, context) as page:
            wait_for_snapshot(page, f"site-{name}/agent")
            # A first search may not wait for all of the model.
            _ask(page, "hello")
            page.wait_for_timeout(5000)
            hits = {
                each: _ask(page, each)["hits"] for each in [*_QUESTIONS, *_ASKED["unanswerable"]]
            }
        found = [
            [_page_name(hit["url"]) in pages for hit in hits[question]]
            for question, pages in _QUESTIONS.items()
        ]
        fits = {question: any(hit["fits"] for hit in each) for question, each in hits.items()}
        self._note(f"found {name}", sum(map(any, found)))
        self._note(f"first {name}", sum(any(each[:1]) for each in found))
        self._note(f"answered {name}", sum(fits[each] for each in _QUESTIONS))
        self._note(f"refused {name}", sum(not fits[each] for each in _ASKED["unanswerable"]))

    def _first_search(self, name: str, context: BrowserContext, question: str) -> None:
        with self._page(name, context) as page:
            first = _ask(page, question)
            later = [_ask(page, question) for _ in range(_LATER_SEARCHES)]
        search, run = (median(each[time] for each in later) for time in ("search", "run"))
        self._note(f"later {name}", search)
        self._note(f"ratio {name}", first["search"] / search)
        self._note(f"run {name}", first["run"] / run)

    def _typed_search(self, context: BrowserContext, question: str) -> None:
        with self._page("meaning", context) as page:
            page.wait_for_timeout(2000)
            first, *later = (_ask(page, question)["search"] for _ in range(1 + _LATER_SEARCHES))
        self._note("typed meaning", first / median(later))

    def _first_bytes(self, name: str, context: BrowserContext) -> Iterator[int]:
        """For each question, with none of the index in Cache Storage or the HTTP cache."""
        # After a first reply, the page fetches the rest of the standard library in its spare time.
        with self._page(name, context) as page:
            _ask(page, "hello")
            page.wait_for_timeout(3000)
        for question in _QUESTIONS:
            with self._page(name, context) as page:
                wait_for_snapshot(page, f"site-{name}/agent")
                page.evaluate("site.forgetIndex()")
                context.new_cdp_session(page).send("Network.clearBrowserCache")
                self._bytes_served()
                assert _ask(page, question)["hits"]
                yield self._bytes_served()

    def _bytes_served(self) -> int:
        with urlopen(f"{self._site_url}/counted") as answer:
            return int(json.load(answer)["site"])

    @contextmanager
    def _profile(self) -> Iterator[BrowserContext]:
        with (
            tempfile.TemporaryDirectory(dir=WORK) as profile,
            self._chromium.launch_persistent_context(profile, **launch_options()) as context,
        ):
            yield context

    @contextmanager
    def _page(self, name: str, context: BrowserContext) -> Iterator[Page]:
        with context.new_page() as page:
            page.goto(f"{self._site_url}/index.html")
            page.evaluate("async () => { site = await import('/contenders/site.js') }")
            page.evaluate("(folder) => site.start(folder)", f"site-{name}")
            yield page

    def _note(self, measure: str, value: float) -> None:
        print(f"{measure}: {value:,.2f}", file=sys.stderr)
        self._samples[measure].append(value)

    def _report(self) -> str:
        lines = ["| Measurement | Median (range) | Target | Met |", "|---|---|---|---|"]
        for measure, (label, target) in _ROWS.items():
            values = self._samples[measure]
            middle, verdict = median(values), ""
            spread = f" ({min(values):.3g}–{max(values):.3g})" if values[1:] else ""
            if target:
                limit = float(target[1:])
                verdict = "yes" if (middle >= limit if "≥" in target else middle <= limit) else "NO"
            lines.append(f"| {label} | {middle:.3g}{spread} | {target} | {verdict} |")
        return "\n".join(lines)


def _time_indexing(name: str) -> float:
    (WWW / f"site-{name}" / "index.html").touch()  # Or the last index would be used again.
    began = time.perf_counter()
    for part in index_site(WWW / f"site-{name}", None).parts.values():
        gzip.compress(part, 6)
    return time.perf_counter() - began


def _build(name: str) -> None:
    agent = WORK / "source" / "site_agent.py"
    agent.parent.mkdir(exist_ok=True)
    block = _EMBEDDINGS if name == "meaning" else ""
    agent.write_text(block + (HERE / "contenders" / agent.name).read_text())
    build_into_site(agent, WWW / f"site-{name}", None, with_bubble=False)


def _ask(page: Page, question: str) -> Any:
    return page.evaluate("(question) => site.ask(question)", question)


def _page_name(url: str) -> str:
    """As Sphinx names it."""
    path = url.partition("#")[0].split("/", 2)[2]
    return path.removesuffix(".html") if path.endswith(".html") else f"{path}index"
