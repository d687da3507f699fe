"""Work that goes on while nobody awaits it."""

import asyncio
from collections.abc import Awaitable
from typing import Any


class TaskSet(set[asyncio.Future[Any]]):
    """Holds tasks until they end, as the event loop keeps only weak references to them."""

    def start(self, work: Awaitable[Any]) -> asyncio.Future[Any]:
        task = asyncio.ensure_future(work)
        self.add(task)
        task.add_done_callback(self.discard)
        return task
