"""The agent worker's event loop.

Pyodide's own makes one browser task of each callback, and holds on to a cancelled timer until it
would have fired. This one runs callbacks in bursts and keeps its own timers.
"""

import asyncio
import heapq
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any

from pyodide.webloop import WebLoop

from py_agent.hosts.browser.javascript import bridge

_LONGEST_BURST = 0.01


class BurstLoop(WebLoop):  # type: ignore[misc]
    def __init__(self, after_burst: Callable[[], None]) -> None:
        super().__init__()
        self._after_burst = after_burst
        #: Whether callbacks run on a stack that JSPI can suspend. That costs a task a burst.
        self.may_block = False
        self._ready: deque[asyncio.Handle] = deque()
        self._timers: list[asyncio.TimerHandle] = []
        self._cancelled = 0
        self._alarm: float | None = None
        self._is_awake = False
        self._install_running_loop()
        self._install_asyncgen_hooks()

    # Pyodide's own futures each cost an extra callback, for a count that only its console uses.
    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Coroutine[Any, Any, Any], **options: Any) -> asyncio.Task[Any]:
        return asyncio.Task(coro, loop=self, **options)

    def call_soon(
        self, callback: Callable[..., Any], *args: Any, context: Context | None = None
    ) -> asyncio.Handle:
        handle = asyncio.Handle(callback, args, self, context)
        self._ready.append(handle)
        self.wake()
        return handle

    def call_later(
        self, delay: float, callback: Callable[..., Any], *args: Any, context: Context | None = None
    ) -> asyncio.TimerHandle:
        return self.call_at(self.time() + delay, callback, *args, context=context)

    def call_at(
        self, when: float, callback: Callable[..., Any], *args: Any, context: Context | None = None
    ) -> asyncio.TimerHandle:
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        heapq.heappush(self._timers, timer)
        self.wake()
        return timer

    def _timer_handle_cancelled(self, handle: asyncio.TimerHandle) -> None:
        self._cancelled += 1

    def wake(self) -> None:
        if not self._is_awake:
            self._is_awake = True
            bridge.tick_soon()

    def go_on_without_this_burst(self) -> None:
        """For a callback that is about to suspend its stack."""
        self._is_awake = False
        self.wake()

    def tick(self, has_rung: bool) -> None:
        if self.may_block:
            super().call_later(0, self._burst, has_rung)
        else:
            self._burst(has_rung)

    def _burst(self, has_rung: bool) -> None:
        self._is_awake = True
        self._install_running_loop()
        started = self.time()
        # Browsers round their clocks, so the alarm may ring before its timer looks due.
        if has_rung:
            self._alarm = None
        while self._timers and self._timers[0].when() <= started:
            self._ready.append(heapq.heappop(self._timers))
        while self._ready and self.time() - started < _LONGEST_BURST:
            handle = self._ready.popleft()
            if not handle.cancelled():
                try:
                    handle._run()  # noqa: SLF001
                except (SystemExit, KeyboardInterrupt) as error:
                    self.call_exception_handler({"message": "Ignored", "exception": error})
        self._after_burst()
        self._is_awake = False
        if self._ready:
            self.wake()
        self._set_alarm()

    def _set_alarm(self) -> None:
        if self._cancelled > 16 + len(self._timers) // 2:
            self._timers = sorted(timer for timer in self._timers if not timer.cancelled())
            self._cancelled = 0
        if self._timers and (self._alarm is None or self._timers[0].when() < self._alarm):
            self._alarm = self._timers[0].when()
            bridge.tick_after(max(0.0, self._alarm - self.time()))
