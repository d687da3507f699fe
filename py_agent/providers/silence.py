"""Gives up on a connection that has gone silent."""

import asyncio
from types import TracebackType
from typing import Any

from py_agent.toolkit.clocks import Watchdog


class SilenceLimit:
    """Each `with` block may wait this long, and then raises TimeoutError.

    Unlike `asyncio.timeout`, it shares one timer among all the blocks: in a browser a timer for
    each network chunk would cost more than decoding the chunk.
    """

    def __init__(self, seconds: float) -> None:
        self._waiter: asyncio.Task[Any] | None = None
        self._expired = False
        self._watchdog = Watchdog(seconds, self._expire)
        self._watchdog.pause()

    def __enter__(self) -> None:
        self._waiter = asyncio.current_task()
        self._watchdog.resume()

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._watchdog.pause()
        # If someone else has cancelled the task too, theirs is the one that counts.
        if self._expired and self._waiter and self._waiter.uncancel() == 0:
            raise TimeoutError from None

    def close(self) -> None:
        self._watchdog.close()

    def _expire(self) -> None:
        self._expired = True
        if self._waiter:
            self._waiter.cancel()
