"""Delivers a conversation's events in order, and keeps a listener's failure from the loop."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from py_agent.events import Event
from py_agent.toolkit.failures import log_failure
from py_agent.toolkit.tasks import TaskSet

Listener = Callable[[Event], Any]


class Publisher:
    """One conversation's subscribers. An event that a listener causes waits for its turn."""

    def __init__(self) -> None:
        self.subscribers: tuple[Listener, ...] = ()
        #: Plugins' async `on_event`s that are still at work.
        self.observing = TaskSet()
        self._listening = TaskSet()
        #: Each event, with the plugins that hear of it before the subscribers do.
        self.queue: deque[tuple[Event, Iterable[Listener]]] = deque()
        self._is_delivering = False

    def deliver(self) -> None:
        if self._is_delivering:
            return
        self._is_delivering = True
        try:
            while self.queue:
                event, observers = self.queue.popleft()
                if observers:
                    tell(observers, event, self.observing)
                if self.subscribers:
                    tell(self.subscribers, event, self._listening)
        finally:
            self._is_delivering = False


def tell(listeners: Iterable[Listener], event: Event, tasks: TaskSet) -> None:
    for listener in listeners:
        try:
            returned = listener(event)
        except (Exception, asyncio.CancelledError) as error:
            log_failure("A listener", error)
        else:
            if returned is not None and isinstance(returned, Awaitable):
                tasks.start(returned).add_done_callback(_report)


def _report(task: asyncio.Future[Any]) -> None:
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        log_failure("A listener", error)
