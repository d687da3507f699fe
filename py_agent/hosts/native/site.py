"""Gives `Site` a built site's folder, which it indexes on first use."""

import asyncio
from pathlib import Path

from py_agent.agent_file.script import Script
from py_agent.indexing.site import IndexedSite, index_site


class FolderSite:
    """One conversation's. The site is taken to be at the root of its origin."""

    root = "/"

    def __init__(self, folder: Path, script: Script | None) -> None:
        self._folder = folder
        self._script = script
        self._site: IndexedSite | None = None

    async def part(self, name: str) -> bytes:
        return (await self._indexed()).parts[name]

    async def current_url(self) -> str:
        return ""

    async def nearest(self, query: str, count: int) -> list[tuple[int, float]]:
        site = await self._indexed()
        return site.model.nearest(query, site.vectors, count) if site.model else []

    async def _indexed(self) -> IndexedSite:
        self._site = self._site or await asyncio.to_thread(index_site, self._folder, self._script)
        return self._site
