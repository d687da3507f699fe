"""Time limits, all of which stand still while the visitor is being asked something."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from contextvars import ContextVar
from typing import Self

_CHECKS = 10

#: The clocks that limit what this task is doing.
_running: ContextVar[tuple["Clock", ...]] = ContextVar("clocks", default=())


class Clock:
    """Calls `on_expiry` when its time is up. In a `with` block, it limits that block's task."""

    def __init__(self, on_expiry: Callable[[], object]) -> None:
        self._on_expiry = on_expiry
        self._pauses = 0
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        self._outer = _running.get()
        _running.set((*self._outer, self))
        return self

    def __exit__(self, *_: object) -> None:
        _running.set(self._outer)
        self.close()

    def pause(self) -> None:
        self._pauses += 1

    def resume(self) -> None:
        self._pauses -= 1

    def close(self) -> None:
        self.pause()
        if self._timer:
            self._timer.cancel()


class Countdown(Clock):
    """Expires once it has run for `seconds`."""

    def __init__(self, seconds: float, on_expiry: Callable[[], object]) -> None:
        super().__init__(on_expiry)
        self._left = seconds
        self._start()

    @property
    def is_due(self) -> bool:
        """For code that never waits, and so gives the timer no chance."""
        return not self._pauses and time.monotonic() - self._started >= self._left

    def pause(self) -> None:
        if self._timer and not self._pauses:
            self._timer.cancel()
            self._left -= time.monotonic() - self._started
        super().pause()

    def resume(self) -> None:
        super().resume()
        if not self._pauses:
            self._start()

    def _start(self) -> None:
        self._started = time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(self._left, self._on_expiry)


class Watchdog(Clock):
    """Expires once `heard` has stayed false for `seconds`, or up to a tenth more.

    It counts checks and never reads the time, so however long the machine sleeps, that is one
    check. Setting a flag also costs far less than a timer for each delta.
    """

    def __init__(self, seconds: float, on_expiry: Callable[[], object]) -> None:
        super().__init__(on_expiry)
        self.heard = True
        self._interval = seconds / _CHECKS
        self._silent_checks = 0
        if seconds != math.inf:
            self._check()

    def resume(self) -> None:
        self._pauses -= 1
        self.heard = True

    def _check(self) -> None:
        self._silent_checks = 0 if self.heard or self._pauses else self._silent_checks + 1
        self.heard = False
        if self._silent_checks < _CHECKS:
            self._timer = asyncio.get_running_loop().call_later(self._interval, self._check)
        else:
            self._on_expiry()


def waiting_for_visitor() -> AbstractContextManager[None]:
    """Stops the run's clock, the tool's and the model's for as long as this block waits."""
    return _paused(_running.get())


def downloading() -> AbstractContextManager[None]:
    """Likewise while a part of the site is on its way, which is no fault of the call's."""
    return _paused(_running.get())


@asynccontextmanager
async def time_limit(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but it stops for the visitor and for the site's own downloads."""
    async with asyncio.timeout(None) as wait:
        with Countdown(seconds, lambda: wait.reschedule(0)):
            yield


def before_asking_model() -> AbstractContextManager[None]:
    """Time in this block is not the model's silence. The other clocks run on."""
    return _paused([clock for clock in _running.get() if isinstance(clock, Watchdog)])


@contextmanager
def _paused(clocks: Iterable[Clock]) -> Iterator[None]:
    for clock in clocks:
        clock.pause()
    try:
        yield
    finally:
        for clock in clocks:
            clock.resume()
