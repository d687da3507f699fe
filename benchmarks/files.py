"""Measures what large files cost: in storage, memory and time. Sizes are in bytes."""

import hashlib
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import BrowserType, Page

from benchmarks.bench import wait_for_snapshot
from benchmarks.memory import Memory
from tests.support.browser import launch_options
from tests.support.photos import phone_photo

_VERSION_BYTES = 5_000_000
_CSV_ROWS, _CSV_ROW_BYTES = 1_000_000, 45
_PHOTOS, _PHOTO_BYTES = 20, 6_000_000

#: Each measure's label, its unit, what divides it to give that, and its target.
_ROWS = {
    "stored": ("Stored after a run that rewrites a 5 MB file 50 times", "MB", 1e6, 20),
    "reopen": ("Memory held by a reopened conversation with 50 versions of it", "MB", 1e6, 40),
    "reopening": ("Peak memory to reopen it", "MB", 1e6, None),
    "csv": ("Peak memory to attach a 45 MB CSV and read it, relative to the file", "×", 1, 5),
    "call": ("The next call of an unrelated tool, relative to one with no files", "×", 1, 2),
    "export": ("The export of 20 photos of 6 MB, relative to the photos", "×", 1, 1.4),
    "import": ("Peak memory to import that export", "MB", 1e6, None),
}


@dataclass
class _Tab:
    """The one page of a browser, with contenders/files.js loaded."""

    page: Page
    memory: Memory

    def call(self, name: str, *arguments: object) -> Any:
        return self.page.evaluate(f"(given) => files.{name}(...given)", list(arguments))

    def choose(self, file: Path) -> None:
        self.page.set_input_files("input", file)


def _time_next_call(tab: _Tab, csv: Path | None) -> float:
    """The milliseconds of a run with one tool call, straight after `run_python` has read a file."""
    if csv:
        tab.choose(csv)
        tab.call("ask", f"read {csv.name}", str(_CSV_ROWS))
    else:
        tab.call("ask", "read /dev/null", "0")
    return float(tab.call("ask", "add", "2"))


class FilesBench:
    """Lives for one run of the benchmark. `folder` is for its inputs and browser profiles."""

    def __init__(self, chromium: BrowserType, site_url: str, folder: Path) -> None:
        self._chromium = chromium
        self._site_url = site_url
        self._folder = folder
        self._samples: dict[str, list[float]] = defaultdict(list)

    def round(self) -> None:
        for case in (self._versions, self._csv, self._photos):
            with tempfile.TemporaryDirectory(dir=self._folder) as profile:
                with self._browser(profile) as tab:
                    wait_for_snapshot(tab.page, "files")
                case(profile)

    def report(self) -> str:
        lines = ["| Measurement | Median (range) | Target (at most) | Met |", "|---|---|---|---|"]
        for measure, (label, unit, divisor, target) in _ROWS.items():
            values = [value / divisor for value in self._samples[measure]]
            places = 2 if unit == "×" else 0
            middle, low, high = (f"{pick(values):.{places}f}" for pick in (median, min, max))
            verdict = "|"
            if target:
                verdict = f"{target} {unit} | {'yes' if median(values) <= target else 'NO'}"
            lines.append(f"| {label} | {middle} {unit} ({low}–{high}) | {verdict} |")
        return "\n".join(lines)

    def _versions(self, profile: str) -> None:
        with self._browser(profile) as tab:
            tab.call("open", "one run")
            tab.call("ask", "rewrite 50", "50")
            assert tab.call("sizes") == [_VERSION_BYTES]
            self._note("stored", tab.call("storedBytes"))
            # A branch can return to each prompt, so all of these versions stay in the store.
            tab.call("open", "many runs")
            for _ in range(50):
                tab.call("ask", "rewrite 1", "1")
            digest = tab.call("digest", "data.bin")
        with self._browser(profile) as tab:
            # Only two sandboxes start ahead of need. These take both, so none is counted.
            tab.call("open", "first")
            tab.call("open", "second")
            tab.memory.settle()
            tab.call("open", "many runs")
            tab.page.wait_for_timeout(1000)
            self._note("reopen", tab.memory.growth())
            self._note("reopening", tab.memory.peak_growth())
            assert tab.call("digest", "data.bin") == digest
            assert tab.call("storedBytes") > 50 * _VERSION_BYTES

    def _csv(self, profile: str) -> None:
        csv = self._folder / "rows.csv"
        rows = (f"{n},{n * 7919 % 10007},".ljust(_CSV_ROW_BYTES - 1, "x") for n in range(_CSV_ROWS))
        csv.write_text("\n".join(rows) + "\n")
        with self._browser(profile) as tab:
            tab.call("open", "csv")
            for _ in range(10):
                _time_next_call(tab, None)
            tab.choose(csv)
            tab.memory.settle()
            tab.call("ask", "read rows.csv", str(_CSV_ROWS))
            tab.call("ask", "add", "2")
            self._note("csv", tab.memory.peak_growth() / csv.stat().st_size)
            without, after = [], []
            for _ in range(9):
                tab.call("deleteFile", csv.name)
                tab.call("ask", "add", "2")
                without.append(_time_next_call(tab, None))
                after.append(_time_next_call(tab, csv))
            self._note("call", median(after) / median(without))

    def _photos(self, profile: str) -> None:
        export, digests = self._folder / "export.json", {}
        picture = phone_photo((3400, 2550))
        assert len(picture) < _PHOTO_BYTES
        with self._browser(profile) as tab:
            tab.call("open", "photos")
            for number in range(_PHOTOS):
                photo = self._folder / f"{number}.jpg"
                photo.write_bytes(picture.ljust(_PHOTO_BYTES, bytes([number])))
                digests[photo.name] = hashlib.sha256(photo.read_bytes()).hexdigest()
                tab.choose(photo)
                tab.call("ask", "look", "Seen.")
            with tab.page.expect_download() as download:
                tab.call("download")
            download.value.save_as(export)
            self._note("export", export.stat().st_size / (_PHOTOS * _PHOTO_BYTES))
        with self._browser(profile) as tab:
            tab.choose(export)
            tab.memory.settle()
            id = tab.call("importInput")
            self._note("import", tab.memory.peak_growth())
            tab.call("open", id)
            assert {name: tab.call("digest", name) for name in digests} == digests

    @contextmanager
    def _browser(self, profile: str) -> Iterator[_Tab]:
        # Playwright's flag would put shared memory in files, where it is not counted.
        options = {**launch_options(), "ignore_default_args": ["--disable-dev-shm-usage"]}
        with self._chromium.launch_persistent_context(profile, **options) as context:
            tab = _Tab(context.pages[0], Memory(context))
            with tab.memory.watching():
                tab.page.goto(f"{self._site_url}/index.html")
                tab.page.evaluate("async () => { files = await import('/contenders/files.js') }")
                yield tab

    def _note(self, measure: str, value: float) -> None:
        print(f"{measure}: {value:,.2f}", file=sys.stderr)
        self._samples[measure].append(value)
