"""Runs a feature's function in a sandbox of its own, which downloads code as calls need it."""

import importlib

from py_agent.errors import SandboxLost
from py_agent.hosts.browser.sandbox.guest.link import Link
from py_agent.hosts.browser.sandbox.guest.main import Runner
from py_agent.tool import ToolContext, ToolResult
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject


def start() -> Runner:
    return _call


async def _call(job: JsonObject, ctx: ToolContext, link: Link) -> ToolResult:
    for role in job["roles"]:
        await link.install(role)
    function = getattr(importlib.import_module(job["module"]), job["function"])
    try:
        return ToolResult(jsonio.dumps(function(ctx.files["data"], **job["arguments"])))
    except MemoryError:
        raise SandboxLost("ran out of memory") from None
