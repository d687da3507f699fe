"""One round of measurements. Times are in milliseconds."""

import json
import tempfile
import time
import traceback
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from playwright.sync_api import BrowserContext, BrowserType, Page

from benchmarks import chat
from tests.support.browser import launch_options

OURS, PLAIN, STOCK = "py-agent", "plain fetch", "stock Pyodide"
WLLAMA = "wllama"
#: Each contender's module in contenders/, and the argument for its `start`.
CONTENDERS = {
    OURS: ("ours", "ours"),
    STOCK: ("pyodide", None),
    PLAIN: ("plain", None),
    "openai-agents": ("pyodide", "openai_agents"),
    "pydantic-ai": ("pyodide", "pydantic_ai"),
    "ai": ("ai", None),
    "pi-agent-core": ("pi", None),
}

_HAS_SNAPSHOT = """async (folder) => {
    const cache = await caches.open(`py-agent:${location.origin}/${folder}/`);
    return (await cache.keys()).some(({url}) => url.includes("snapshot-"));
}"""


def wait_for_snapshot(page: Page, folder: str) -> None:
    deadline = time.monotonic() + 60
    while not page.evaluate(_HAS_SNAPSHOT, folder):
        assert time.monotonic() < deadline, "No snapshot was made"
        page.wait_for_timeout(200)


@dataclass
class Bench:
    chromium: BrowserType
    site_url: str
    model_url: str
    #: By measure, then by contender.
    samples: dict[str, dict[str, list[float]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    failures: list[str] = field(default_factory=list)

    def contender(self, name: str) -> None:
        """A first visit, a return visit, and then the work of a page that is running."""
        hello = None if name == STOCK else "hello"
        with self._profile() as profile:
            for visit in ("first", "return"):
                page, took = self._visit(profile, *CONTENDERS[name], hello)
                counted = self._counted()
                self._note(f"{visit} visit", name, took)
                self._note(f"{visit} bytes", name, counted["siteAtFirstRequest"] or counted["site"])
                if name == OURS:
                    wait_for_snapshot(page, "ours")
                if visit == "first":
                    page.close()
            if name == OURS:
                page.close()
                page, took = self._visit(profile, *CONTENDERS[name], "turns 1")
                self._note("first tool", name, took)
            if name != STOCK:
                self._work(page, name)

    def heap(self) -> None:
        with self._profile() as profile:
            page, _ = self._visit(profile, "ours", "probes", None)
            self._note("heap ready", OURS, self._heap(page)[0])
            wait_for_snapshot(page, "probes")
            page.close()
            page, _ = self._visit(profile, "ours", "probes", None)
            self._note("heap ready", OURS, self._heap(page)[0])
            self._memory(page)

    def search(self) -> None:
        with self._profile() as profile:
            page, _ = self._visit(profile, "ours", "search", None)
            wait_for_snapshot(page, "search")
            self._search(page)

    def element(self, rounds: int) -> None:
        url = f"{self.site_url}/ours/index.html"
        with self._profile() as profile:
            page, _ = self._visit(profile, "ours", "ours", None)
            wait_for_snapshot(page, "ours")
            history_id = chat.store_history(page)
            page.close()
            for number in range(rounds):
                with self.surviving("A long reply"):
                    lag, task = chat.long_reply(profile, url, f"reply {number}")
                    self._note("drawing lag", OURS, lag)
                    self._note("task while streaming", OURS, task)
                with self.surviving("A long history"):
                    task = chat.long_history(profile, url, f"history {number}", history_id)
                    self._note("task while opening", OURS, task)

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """A failure in the block is noted, and the other measurements go on."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(f"{what} failed: {error!r:.200}")

    def local_model(self) -> None:
        """The two take many short turns, as a shared machine's speed drifts within seconds."""
        start = """async (isOurs) => {
            window.timed = await (await import("/contenders/local.js")).start(isOurs);
            await timed();
        }"""
        with self._profile() as profile:
            pages = {name: profile.new_page() for name in (OURS, WLLAMA)}
            for name, page in pages.items():
                page.goto(f"{self.site_url}/index.html")
                page.evaluate(start, name == OURS)
            wait_for_snapshot(pages[OURS], "local")
            for number in range(16):
                for name in (OURS, WLLAMA) if number % 2 else (WLLAMA, OURS):
                    reply = pages[name].evaluate("timed()")
                    assert reply["tokens"] == 25 and reply["text"], reply
                    rate = 1000 * (reply["tokens"] - 1) / reply["writingMs"]
                    self._note("tokens a second", name, rate)
                    self._note("first token", name, reply["waitMs"])

    def _work(self, page: Page, name: str) -> None:
        def timed(measure: str, prompt: str, stored: bool = False) -> None:
            # The first call starts the conversation's sandbox, which is timed as "first tool".
            fresh = "(stored) => bench.fresh(stored).then(() => bench.ask('turns 1'))"
            with self.surviving(f"{name}: {measure}"):
                page.evaluate(fresh, stored)
                self._note(measure, name, page.evaluate("(prompt) => bench.ask(prompt)", prompt))

        page.evaluate("bench.ask('deltas 2000').then(() => bench.ask('turns 50'))")
        timed("deltas", "deltas 20000")
        timed("arguments", "arguments")
        timed("turns", "turns 50")
        if name == OURS:
            timed("turns stored", "turns 50", stored=True)
            timed("ten times the deltas", "deltas 200000")
        if name in (OURS, PLAIN):
            for messages in (100, 1000):
                self._note(f"turn at {messages}", name, page.evaluate(f"bench.turnAt({messages})"))
                self._note(f"request at {messages}", name, self._counted()["request"])

    def _memory(self, page: Page) -> None:
        runs = """async (count) => {
            while (count--) await bench.fresh(count % 2).then(() => bench.ask("turns 1"));
        }"""
        page.evaluate(runs, 100)
        before = self._heap(page)
        page.evaluate(runs, 1000)
        after = self._heap(page)
        self._note("heap growth", OURS, after[0] - before[0])
        self._note("object growth", OURS, after[1] - before[1])

    def _search(self, page: Page) -> None:
        search = """async () => {
            const began = performance.now();
            const run = conversation.send("how does a tool feed a quokka", {agent: "search"});
            const { text } = await run.result;
            if (!text.startsWith("pages/617.md")) throw new Error(text);
            return performance.now() - began;
        }"""
        self._note("index", OURS, page.evaluate(search))
        self._note("search", OURS, page.evaluate(search))
        page.close()

    def _heap(self, page: Page) -> list[int]:
        text = page.evaluate("""async () => {
            const conversation = await runtime.conversation();
            const { text } = await conversation.send("?", {agent: "heap"}).result;
            return conversation.close().then(() => text);
        }""")
        return list(json.loads(text))

    @contextmanager
    def _profile(self) -> Iterator[BrowserContext]:
        """A new profile on disk, as a visitor has: a private window keeps its caches in memory."""
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            self.chromium.launch_persistent_context(folder, **launch_options()) as profile,
        ):
            yield profile

    def _visit(
        self, profile: BrowserContext, module: str, argument: str | None, prompt: str | None
    ) -> tuple[Page, float]:
        page = profile.new_page()
        page.goto(f"{self.site_url}/index.html")
        page.wait_for_timeout(1500)  # A new browser or tab has work of its own to finish.
        self._counted()
        given = {"module": module, "argument": argument, "url": self.model_url, "prompt": prompt}
        return page, page.evaluate("(given) => bench.visit(given)", given)

    def _counted(self) -> dict[str, Any]:
        with urllib.request.urlopen(f"{self.site_url}/counted") as response:
            return dict(json.load(response))

    def _note(self, measure: str, name: str, value: float) -> None:
        self.samples[measure][name].append(value)
