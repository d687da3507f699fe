"""One tool call, as a session sees it."""

import asyncio
from collections.abc import Mapping
from contextvars import copy_context
from typing import Any

from py_agent.errors import ToolError
from py_agent.plugins.mcp.elicitation import elicit
from py_agent.plugins.mcp.transport import Json
from py_agent.tool import ToolContext


class Call:
    """Takes what the server sends for the visitor while a tool runs."""

    def __init__(self, ctx: ToolContext, server: str, headers: Mapping[str, str]) -> None:
        #: For revision 2026-07-28.
        self.headers = headers
        self._ctx = ctx
        self._server = server
        # It has the call's clock, which must stop for a question from any stream.
        self._context = copy_context()

    def progress(self, params: Json) -> None:
        self._ctx.progress({k: params[k] for k in ("progress", "total", "message") if k in params})

    async def answer(self, request: Any) -> Json:
        match request:
            case {"method": "elicitation/create", "params": params}:
                asking = elicit(self._ctx, self._server, params)
                return await asyncio.create_task(asking, context=self._context.copy())
            case {"method": str(method)}:
                raise ToolError(f"{self._server} needs {method:.60}, which py-agent does not have.")
        raise ToolError(f"{self._server} asked for input in a way that is not MCP.")
