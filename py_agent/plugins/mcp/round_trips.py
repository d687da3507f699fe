"""Calls a server's tool, again and again while it needs something of the visitor."""

import asyncio
from functools import partial
from typing import Any

from py_agent.errors import Declined
from py_agent.mcp_result import read_mcp_result
from py_agent.plugins.mcp.call import Call
from py_agent.plugins.mcp.client import Client
from py_agent.plugins.mcp.headers import HeaderPaths, call_headers
from py_agent.plugins.mcp.transport import Json, Refusal
from py_agent.tool import ToolContext, ToolResult

#: In revision 2025-11-25: the call can be made once the visitor has been to some URLs.
_URLS_REQUIRED = -32042
_MOST_QUESTIONS = 20
#: Before repeating a call for which the server wants time, and no input.
_PAUSE_SECONDS = 0.5


async def call_tool(
    client: Client, name: str, paths: HeaderPaths, arguments: Json, ctx: ToolContext
) -> ToolResult:
    call = Call(ctx, client.transport.name, call_headers(name, paths, arguments))
    params = first = {"name": name, "arguments": arguments}
    asked = 0

    async def answer(request: Any) -> Json:
        nonlocal asked
        if (asked := asked + 1) > _MOST_QUESTIONS:
            raise client.transport.failure(f"has asked over {_MOST_QUESTIONS} questions in a call")
        return await call.answer(request)

    while True:
        try:
            result = await client.signing_in(partial(client.request, "tools/call", params, call))
        except Refusal as refusal:
            visits = refusal.data.get("elicitations")
            if not (refusal.code == _URLS_REQUIRED and visits and isinstance(visits, list)):
                raise
            for visit in visits:
                reply = await answer({"method": "elicitation/create", "params": visit})
                if reply["action"] != "accept":
                    raise Declined("The user would not open the server's link.") from None
            continue
        kind = result.get("resultType") or "complete"
        if kind == "complete":
            return read_mcp_result(name, result)
        requests, state = result.get("inputRequests") or {}, result.get("requestState")
        if kind != "input_required" or not isinstance(requests, dict):
            raise client.transport.failure(f"gave a result that cannot be read, {kind!r:.40}")
        params = first | ({} if state is None else {"requestState": state})
        if requests:
            params["inputResponses"] = {key: await answer(each) for key, each in requests.items()}
        elif state is None:
            raise client.transport.failure("needs input, and does not say what")
        else:
            await asyncio.sleep(_PAUSE_SECONDS)
