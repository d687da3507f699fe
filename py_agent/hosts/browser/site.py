"""Gives `Site` the index that was built for this site. Only a site that uses it has this file."""

import asyncio
import logging
from functools import cache

from py_agent.errors import UsageError
from py_agent.hosts.browser.app import app
from py_agent.hosts.browser.assets import read_asset
from py_agent.hosts.browser.javascript import bridge
from py_agent.toolkit import jsonio

#: How long a search waits for the embedding model.
_PATIENCE_SECONDS = 4


class BuiltSite:
    """The worker has one, so that its conversations share the embedding model."""

    def __init__(self) -> None:
        noted = app()["site"]
        if not noted:
            raise UsageError("Site() has no pages. Give py-agent the built site, with --site DIR.")
        self.root = bridge.resolve(bridge.folder + noted["root"])
        if (
            self.root.startswith(f"{bridge.origin}/")
            and "//" not in self.root[len(bridge.origin) :]
        ):
            self.root = self.root.removeprefix(bridge.origin)
        self._has_embedder = noted["has_embedder"]
        self._starting: asyncio.Task[bool] | None = None
        self._is_late = False

    async def part(self, name: str) -> bytes:
        return await read_asset(f"site:{name}")

    async def current_url(self) -> str:
        return await bridge.page_url()

    async def nearest(self, query: str, count: int) -> list[tuple[int, float]]:
        if not self._has_embedder:
            return []
        starting = self._starting = self._starting or asyncio.create_task(self._start_embedder())
        # On a slow connection, one wait is enough to know.
        await asyncio.wait([starting], timeout=0 if self._is_late else _PATIENCE_SECONDS)
        self._is_late = not starting.done()
        if self._is_late or not starting.result():
            return []
        try:
            found = await asyncio.shield(bridge.nearest_passages(query, count))
        except Exception as error:
            self._failed(error)
            return []
        return [(number, cosine) for number, cosine in jsonio.loads(found)]

    async def _start_embedder(self) -> bool:
        try:
            await bridge.start_embedder()
        except Exception as error:
            self._failed(error)
            return False
        return True

    def _failed(self, error: Exception) -> None:
        """The next search tries again."""
        self._starting = None
        logging.getLogger("py_agent").warning("Searching by words alone: %s", error)


built_site = cache(BuiltSite)
