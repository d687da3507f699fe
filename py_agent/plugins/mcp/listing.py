"""Keeps a server's list of tools fresh, without letting a slow server hold up every turn."""

import asyncio
import time

from py_agent.plugins.mcp.client import Client
from py_agent.plugins.mcp.transport import Json, Refusal, Unauthorized

#: How long a turn waits for a first list, or one known to have changed; and for any other.
_LONG_WAIT, _SHORT_WAIT = 10, 0.5
_LIST_SECONDS = 60
#: For a server that does not say, and for one that says more.
_FRESH_SECONDS, _MOST_FRESH_SECONDS = 300, 3600
_MOST_PAGES = 100


class Listing:
    """One conversation's. A listing that a turn stops waiting for carries on for the next turn."""

    def __init__(self, client: Client) -> None:
        #: The last list, which stays while the server is down. None if there is none.
        self.tools: list[Json] | None = None
        #: Why the last attempt gave no list. With neither, the first is still under way.
        self.error: Exception | None = None
        self._client = client
        self._task: asyncio.Task[None] | None = None
        self._stale_at = self._wait_until = 0.0
        self._was_quick = False

    async def update(self) -> None:
        client, now = self._client, time.monotonic()
        if not self._task or client.tools_changed:
            self._start(_SHORT_WAIT if client.server.is_late else _LONG_WAIT)
            self.error = None
        elif self._task.done() and now >= self._stale_at:
            self._start(_SHORT_WAIT if self._was_quick else 0)
        # Another agent's turn may start a new one meanwhile.
        while self._task and not self._task.done() and (left := self._wait_until - now) > 0:
            await asyncio.wait([self._task], timeout=left)
            now = time.monotonic()
        if self.tools is None and self.error is None:
            client.server.is_late = True

    def clear(self) -> None:
        if self._task:
            self._task.cancel()
        self.tools = self.error = self._task = None

    def _start(self, patience: float) -> None:
        if self._task:
            self._task.cancel()
        self._client.tools_changed = False
        self._wait_until = time.monotonic() + patience
        self._task = asyncio.create_task(self._attempt())

    async def _attempt(self) -> None:
        began, self._stale_at = time.monotonic(), 0
        try:
            async with asyncio.timeout(_LIST_SECONDS):
                self.tools, fresh_seconds = await self._list()
            self.error, self._stale_at = None, time.monotonic() + fresh_seconds
        except TimeoutError:
            self.error = self._client.transport.failure(f"listed no tools in {_LIST_SECONDS} s")
        except Unauthorized as error:
            self.tools, self.error = None, error
        except Exception as error:
            self.error = error
        took = time.monotonic() - began
        self._was_quick, self._client.server.is_late = took < _SHORT_WAIT, took > _LONG_WAIT

    async def _list(self) -> tuple[list[Json], float]:
        """Also for how many seconds the list is fresh."""
        listed: dict[str, Json] = {}
        cursors: list[object] = []
        fresh_seconds: float = _MOST_FRESH_SECONDS
        for _ in range(_MOST_PAGES):
            try:
                params = {"cursor": cursors[-1]} if cursors else {}
                page = await self._client.request("tools/list", params)
            except Refusal:
                # Some older servers mean "no more" by an empty cursor. They refuse it, as here,
                # or start again, as below.
                if cursors[-1:] != [""]:
                    raise
                break
            known, ttl = len(listed), page.get("ttlMs")
            for each in page.get("tools") or ():
                match each:
                    case {"name": str(name), "inputSchema": dict()} if name:
                        listed[name] = each
            seconds = ttl / 1000 if isinstance(ttl, int | float) else _FRESH_SECONDS
            fresh_seconds = min(fresh_seconds, seconds)
            cursor = page.get("nextCursor")
            if cursor is None or (cursor in cursors and len(listed) == known):
                break
            cursors.append(cursor)
        else:
            raise self._client.transport.failure(f"has over {_MOST_PAGES} pages of tools")
        return list(listed.values()), fresh_seconds
