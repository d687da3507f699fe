"""Has documents read in a sandbox, which starts on first use and ends when it is left idle."""

import asyncio

from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.hosts.browser.app import app
from py_agent.hosts.browser.sandbox.kinds import Restarting
from py_agent.loop.calls.fetch import restricted_fetch
from py_agent.tool import CallServices, ToolContext, ToolResult
from py_agent.toolkit import jsonio
from py_agent.toolkit.clocks import downloading
from py_agent.toolkit.jsonio import JsonObject
from py_agent.workspace import Workspace

_MEMORY = 512 * 2**20
_IDLE_SECONDS = 30
_ASSETS = ("reader:documents", "reader:pypdf", "reader:openpyxl")


class _DocumentSandbox(Restarting):
    def __init__(self) -> None:
        super().__init__("documents", _MEMORY, _ASSETS)

    async def call(self, job: JsonObject, ctx: ToolContext) -> ToolResult:
        return await self._connection.call(job, ctx)


class BrowserDocumentReader:
    """One conversation's. Its caller reads one document at a time."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._sandbox: _DocumentSandbox | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def read(self, data: bytes, job: JsonObject, ctx: ToolContext) -> JsonObject:
        if not app()["reads_documents"]:
            raise ToolError("this site was built without the readers of documents")
        if self._idle:
            self._idle.cancel()
        self._sandbox = sandbox = self._sandbox or _DocumentSandbox()
        # It gets the one file, and no network.
        services = CallServices(ctx.services.progress, restricted_fetch(self._host, ()))
        bare = ToolContext(Workspace({"document": data}), None, services)
        try:
            with downloading():
                await sandbox.ready()
            result = await sandbox.call(job, bare)
        finally:
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, sandbox.let_go)
        if result.status != "ok":
            raise ToolError(result.content)
        answer: JsonObject = jsonio.loads(result.content)
        return answer

    async def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self._sandbox:
            await self._sandbox.close()
