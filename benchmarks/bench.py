"""What the measurements share: a browser, a visit, and the samples. Times are in milliseconds."""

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

from tests.support.browser import launch_options

OURS, PLAIN, STOCK = "py-agent", "plain fetch", "stock Pyodide"
WLLAMA = "wllama"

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

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """A failure in the block is noted, and the other measurements go on."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(f"{what} failed: {error!r:.200}")

    @contextmanager
    def profile(self) -> Iterator[BrowserContext]:
        """A new profile on disk, as a visitor has: a private window keeps its caches in memory."""
        # Playwright's flag would put shared memory in files, where it is not counted.
        options = {**launch_options(), "ignore_default_args": ["--disable-dev-shm-usage"]}
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            self.chromium.launch_persistent_context(folder, **options) as profile,
        ):
            yield profile

    def visit(
        self, profile: BrowserContext, module: str, argument: str | None, prompt: str | None
    ) -> tuple[Page, float]:
        page = profile.new_page()
        page.goto(f"{self.site_url}/index.html")
        page.wait_for_timeout(1500)  # A new browser or tab has work of its own to finish.
        self.counted()
        return page, self.start(page, module, argument, prompt)

    def start(self, page: Page, module: str, argument: str | None, prompt: str | None) -> float:
        given = {"module": module, "argument": argument, "url": self.model_url, "prompt": prompt}
        return float(page.evaluate("(given) => bench.visit(given)", given))

    def counted(self) -> dict[str, Any]:
        with urllib.request.urlopen(f"{self.site_url}/counted") as response:
            return dict(json.load(response))

    def note(self, measure: str, name: str, value: float) -> None:
        self.samples[measure][name].append(value)

    @contextmanager
    def slow_line(self, megabits: int) -> Iterator[None]:
        urllib.request.urlopen(f"{self.site_url}/line?mbit={megabits}").close()
        try:
            yield
        finally:
            urllib.request.urlopen(f"{self.site_url}/line?mbit=0").close()
