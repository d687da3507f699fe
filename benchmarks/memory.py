"""Samples the memory of a browser's processes, on Linux."""

import os
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import BrowserContext

#: A browser that grows past this is killed, which fails the measurement and spares the machine.
_MOST_BYTES = 4 * 10**9
#: Reading a process's memory slows it, so this is done often only while measuring.
_SAMPLE_SECONDS, _WATCH_SECONDS = 0.01, 0.5
#: V8 collects what start-up left behind about 8 s after it goes idle.
_STEADY_SECONDS = 12
_STEADY_BYTES = 3 * 10**6


class Memory:
    """The proportional set size (PSS) of one browser, without the pages that files back.

    Those are mostly the program itself, whose share changes whenever another browser starts.
    """

    def __init__(self, context: BrowserContext) -> None:
        assert context.browser
        found = context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
        [self._pid] = [each["id"] for each in found["processInfo"] if each["type"] == "browser"]
        #: Empty except between `settle` and `peak_growth`.
        self._samples: list[int] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._watch, args=[stop])
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def settle(self) -> None:
        """Wait until it is steady, and count growth from there."""
        for _ in range(10):
            before = self.now()
            time.sleep(_STEADY_SECONDS)
            if abs(self.now() - before) < _STEADY_BYTES:
                self._samples = [self.now()]
                time.sleep(_WATCH_SECONDS)
                return
        raise TimeoutError("The browser's memory did not settle.")

    def growth(self) -> int:
        return self.now() - self._samples[0]

    def peak_growth(self) -> int:
        """This ends the measurement."""
        samples, self._samples = self._samples, []
        return max(*samples, self.now()) - samples[0]

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(_SAMPLE_SECONDS if self._samples else _WATCH_SECONDS):
            size = self.now()
            if samples := self._samples:
                samples.append(size)
            if size > _MOST_BYTES:
                os.kill(self._pid, signal.SIGKILL)
                return

    def now(self) -> int:
        return sum(map(_size, _family(self._pid)))


def _family(pid: int) -> list[int]:
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return [pid, *(each for child in children for each in _family(child))]


def _size(pid: int) -> int:
    try:
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    except OSError:
        return 0
    return 1024 * sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", text)))
