"""Runs the author's tools in the tool sandbox."""

import os
import traceback
from functools import partial
from typing import Any

from py_agent.agent import roster
from py_agent.errors import ToolError, UsageError
from py_agent.hosts.browser.app import agents, app, is_isolated, shows_output
from py_agent.hosts.browser.sandbox.guest.link import Detector, Link, send
from py_agent.hosts.browser.sandbox.guest.main import Runner
from py_agent.schema.parameters import Signature
from py_agent.tool import Tool, ToolContext, ToolResult, describe_failure
from py_agent.toolkit.failures import advice_on_threads, log_failure
from py_agent.toolkit.jsonio import JsonObject

_NEED_SOCKETS = {"urllib3", "httpcore", "aiohttp", "http", "socket", "ssl"}
_USE_FETCH = (
    "A sandboxed tool has no sockets. Use httpx, requests or `await ctx.fetch(url)`, and list the "
    'origin: @tool(network=["https://api.example.com"]).'
)


def start() -> Runner:
    try:
        team = roster(agents())
    except UsageError as error:
        if shows_output():
            send(
                "output", text=f"Importing the agent file in the sandbox failed:\n{error}", place=""
            )
        raise
    tools = {(agent.name, tool.name): tool for agent in team.values() for tool in agent.own_tools}
    detector = Detector()
    # Not sooner: the agent worker has shown what importing the file prints.
    if shows_output():
        from py_agent.hosts.browser import output

        output.capture(partial(send, "output"))

    async def run(job: JsonObject, ctx: ToolContext, link: Link) -> ToolResult:
        tool = tools.get((job["agent"], job["tool"]))
        if tool is None:
            raise ToolError(
                f"The sandbox imported the agent file and found no tool {job['tool']}. "
                "A tool that is made at run time needs sandbox=False."
            )
        if (app()["reads_text"] or is_isolated()) and _takes_context(tool):
            await detector.download(link)
        try:
            return await tool.run(job["arguments"], ctx)
        except ToolError as error:
            if error.__cause__ and shows_output():
                log_failure(f"The tool {tool.name}", error)
            raise
        except Exception as error:
            log_failure(f"The tool {tool.name}", error)
            if advice := _advice(error) or advice_on_threads(error):
                raise ToolError(f"{describe_failure(error)[:300]}\n{advice}") from None
            raise

    return run


def _takes_context(tool: Tool[..., Any]) -> bool:
    return not isinstance(tool.signature, Signature) or tool.signature.takes_context


def _advice(error: Exception) -> str | None:
    """For what works under CPython and not here."""
    if _wanted_the_network(error):
        return _USE_FETCH
    if isinstance(error, ModuleNotFoundError) and error.name in ("httpx", "requests"):
        return f'Add "{error.name}" to `dependencies` in the script block, or use ctx.fetch.'
    name = error.filename if isinstance(error, FileNotFoundError) else None
    if isinstance(name, str) and os.path.isfile(f"/app/{name}"):
        return (
            "The working directory holds the conversation's files. Find an included file through "
            f"__file__: Path(__file__).parent / {name!r}."
        )
    return None


def _wanted_the_network(error: Exception) -> bool:
    modules = [f.f_globals.get("__name__", "") for f, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, ImportError):
        modules.append(error.name or "")
    return any(
        name.partition(".")[0] in _NEED_SOCKETS
        or name.startswith(("urllib.request", "pyodide.http"))
        for name in modules
    )
