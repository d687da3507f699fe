"""Gives up on a connection that has gone silent."""

import asyncio
import math
from time import monotonic
from types import TracebackType
from typing import Any


class SilenceLimit:
    """Each `with` block may wait this long, and then raises TimeoutError.

    Unlike `asyncio.timeout`, it shares one timer among all the blocks: in a browser a timer for
    each network chunk would cost more than decoding the chunk.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._waiter: asyncio.Task[Any] | None = None
        self._since = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._expired = False

    def __enter__(self) -> None:
        self._waiter, self._since = asyncio.current_task(), monotonic()
        if self._timer is None and self._seconds != math.inf:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self._check)

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        waiter, self._waiter = self._waiter, None
        # If someone else has cancelled the task too, theirs is the one that counts.
        if self._expired and waiter and waiter.uncancel() == 0:
            raise TimeoutError from None

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _check(self) -> None:
        self._timer = None
        if self._waiter is None:
            return
        left = self._since + self._seconds - monotonic()
        if left > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check)
        else:
            self._expired = True
            self._waiter.cancel()
