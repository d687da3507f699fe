"""Has a feature's functions run in a sandbox, which ends when it is left idle."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.hosts.browser.features import feature_of
from py_agent.hosts.browser.sandbox.kinds import Restarting
from py_agent.loop.calls.fetch import restricted_fetch
from py_agent.tool import CallServices, ToolContext
from py_agent.toolkit import jsonio
from py_agent.toolkit.clocks import downloading
from py_agent.toolkit.jsonio import JsonObject
from py_agent.workspace import Workspace

_MEMORY = 512 * 2**20
_IDLE_SECONDS = 30


class BrowserFunctionSandbox:
    """One conversation's. It starts with the first call, and ends when it is left idle."""

    def __init__(self, host: Host, module: str) -> None:
        self._host = host
        self._module = module
        self._sandbox: Restarting | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def call(
        self,
        function: str,
        data: bytes,
        arguments: JsonObject,
        ctx: ToolContext,
        *,
        packages: Sequence[str] = (),
    ) -> Any:
        roles: dict[str, list[str]] = feature_of(self._module)["roles"]
        needs = [self._module, *(re.sub(r"[-_.]+", "-", name).lower() for name in packages)]
        for name in needs:
            if name not in roles:
                raise ToolError(f"this site was built without {name} for a sandbox")
        job: JsonObject = {"module": self._module, "function": function, "arguments": arguments}
        job["roles"] = [role for name in needs for role in roles[name]]
        if self._idle:
            self._idle.cancel()
        allowed = [role for each in roles.values() for role in each]
        self._sandbox = sandbox = self._sandbox or Restarting("function", _MEMORY, allowed)
        # It gets the one file, and no network.
        services = CallServices(ctx.services.progress, restricted_fetch(self._host, ()))
        bare = ToolContext(Workspace({"data": data}), None, services)
        try:
            with downloading():
                await sandbox.ready()
            result = await sandbox.connection.call(job, bare)
        finally:
            self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, sandbox.release)
        if result.status != "ok":
            raise ToolError(result.content)
        return jsonio.loads(result.content)

    async def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self._sandbox:
            await self._sandbox.close()
