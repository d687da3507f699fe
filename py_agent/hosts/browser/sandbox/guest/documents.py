"""Reads documents in a sandbox of their own, which downloads each reader when it first needs it."""

import importlib

from py_agent.errors import SandboxLost
from py_agent.hosts.browser.sandbox.guest.link import Link
from py_agent.hosts.browser.sandbox.guest.main import Runner
from py_agent.tool import ToolContext, ToolResult
from py_agent.toolkit.jsonio import JsonObject


def start() -> Runner:
    return _read


async def _read(job: JsonObject, ctx: ToolContext, link: Link) -> ToolResult:
    await link.install("reader:documents")
    reading = importlib.import_module("py_agent.documents.reading")
    data = ctx.files["document"]
    if library := reading.library_for(data):
        await link.install(f"reader:{library}")
    try:
        return ToolResult(reading.read(data, **job))
    except MemoryError:
        raise SandboxLost("ran out of memory") from None
