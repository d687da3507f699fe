"""The one limit on how often a call may report progress."""

import time
from collections.abc import Callable
from typing import Any

_SECONDS_BETWEEN_LATER_UPDATES = 0.1


class ProgressLimit:
    """Passes on one call's first `allowance` updates, then ten a second, and always the last."""

    def __init__(self, report: Callable[[Any], None], allowance: int) -> None:
        self.allowance = allowance
        self._report = report
        self._count = 0
        self._next_time = 0.0
        self._held_back: list[Any] = []
        self._is_closed = False

    def __call__(self, update: Any) -> None:
        if self._is_closed:
            return
        self._count += 1
        if self._count > self.allowance:
            if (now := time.monotonic()) < self._next_time:
                self._held_back = [update]
                return
            self._next_time, self._held_back = now + _SECONDS_BETWEEN_LATER_UPDATES, []
        self._report(update)

    def close(self) -> None:
        """The call has ended. Whatever its tool reports from now on is dropped."""
        self._is_closed = True
        if self._held_back:
            self._report(self._held_back.pop())
