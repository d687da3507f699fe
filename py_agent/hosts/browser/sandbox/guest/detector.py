"""Brings the encoding detector into a sandbox. Without JSPI, a read cannot wait for it."""

from functools import partial

from pyodide.ffi import can_run_sync, run_sync

from py_agent.errors import ToolError
from py_agent.hosts.browser import startup
from py_agent.hosts.browser.sandbox.file_sync import DETECTOR_URL
from py_agent.tool import ToolContext
from py_agent.toolkit import text


class Detector:
    """Holds the download, for as long as the sandbox lives. It is unpacked when a file needs it."""

    def __init__(self) -> None:
        self._archive: bytes | None = None
        self._ctx: ToolContext | None = None
        self._problem = "Only a call whose code names read_text or files.read is given it."
        text.install_detector = partial(startup.install_detector, self._downloaded)

    async def download(self, ctx: ToolContext) -> None:
        """Await this before code that may read text. A failure matters only if it is needed."""
        if self._archive is None:
            try:
                self._archive = (await ctx.fetch(DETECTOR_URL)).content
            except ToolError as error:
                self._problem = str(error)

    async def offer(self, ctx: ToolContext, *, is_likely: bool) -> None:
        """Like `download`, but where a read can wait, it is put off until one needs it."""
        self._ctx = ctx
        if is_likely and not can_run_sync():
            await self.download(ctx)

    def _downloaded(self) -> bytes:
        if self._ctx and can_run_sync():
            run_sync(self.download(self._ctx))
        if self._archive is None:
            raise ToolError(self._problem)
        return self._archive
