"""Under CPython there is no sandbox: an author's tools run in the process, and no other code."""

import asyncio
import contextlib
import inspect
import re
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from pkgutil import resolve_name
from typing import Any

from py_agent.errors import ToolError
from py_agent.tool import CallServices, Tool, ToolContext, ToolResult, describe_failure, result_of
from py_agent.toolkit import jsonio
from py_agent.toolkit.failures import log_failure
from py_agent.toolkit.jsonio import JsonObject

_HAS_THREADS = sys.platform != "emscripten"


class InProcess:
    packages: Sequence[str] = ()

    async def ready(self) -> None:
        return None

    async def close(self) -> None:
        return None

    async def call(
        self, agent: str, tool: Tool[..., Any], arguments: JsonObject, ctx: ToolContext
    ) -> ToolResult:
        loop = asyncio.get_running_loop()

        def progress(update: Any) -> None:
            # A thread that timed out may outlive the event loop.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(ctx.progress, update)

        is_inline = inspect.iscoroutinefunction(tool.function) or not _HAS_THREADS
        services = CallServices(
            progress=ctx.services.progress if is_inline else progress,
            fetch=ctx.services.fetch,
            ask=partial(_ask_on, loop, ctx.ask_json),
        )
        own = ToolContext(ctx.files, jsonio.round_trip(ctx.context), services)
        try:
            if is_inline:
                return await tool.run(arguments, own)
            return await result_of(await _in_thread(lambda: tool.start(arguments, own)))
        except ToolError:
            raise
        except Exception as error:
            if advice := _advice(error, ctx, is_in_thread=not is_inline):
                log_failure(f"The tool {tool.name}", error)
                raise ToolError(f"{describe_failure(error)[:300]}\n{advice}") from None
            raise

    async def run(self, language: str, code: str, ctx: ToolContext) -> ToolResult:
        raise ToolError(
            "Model-written code needs a browser, where it has a sandbox. "
            "Try this agent with `py-agent dev`."
        )


class InThread:
    """A `FunctionSandbox` that calls the function in this process."""

    def __init__(self, module: str) -> None:
        self._module = module

    async def call(
        self,
        function: str,
        data: bytes,
        arguments: JsonObject,
        ctx: ToolContext,
        *,
        packages: Sequence[str] = (),
    ) -> Any:
        work = partial(resolve_name(f"{self._module}:{function}"), data, **arguments)
        try:
            return jsonio.round_trip(await _in_thread(work))
        except Exception as error:
            raise ToolError(describe_failure(error)) from error

    async def close(self) -> None:
        return None


async def _ask_on(
    loop: asyncio.AbstractEventLoop,
    ask: Callable[[str, JsonObject], Awaitable[Any]],
    question: str,
    schema: JsonObject,
) -> Any:
    if asyncio.get_running_loop() is not loop:
        raise ToolError("ctx.ask cannot go through asyncio.run. Make the tool `async def`.")
    return await ask(question, schema)


def _advice(error: Exception, ctx: ToolContext, *, is_in_thread: bool) -> str | None:
    """For what works in a browser and not here."""
    name = error.filename if isinstance(error, FileNotFoundError) else None
    if isinstance(name, str) and name in ctx.files:
        return (
            "Only in a browser does the working directory hold the conversation's files. "
            f"ctx.files.read_bytes({name!r}) works everywhere."
        )
    if is_in_thread and re.search("(same|main) thread|no (running|current) event loop", str(error)):
        return (
            "Under CPython a sync tool runs in a thread of its own. Make it `async def`, "
            "and it runs in the conversation's thread, as it does in a browser."
        )
    return None


async def _in_thread(function: Callable[[], Any]) -> Any:
    """Not `asyncio.to_thread`: a tool that never returns would keep the process from exiting."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            # To asyncio, the others mean something of its own.
            is_plain = isinstance(error, Exception) and not isinstance(error, StopIteration)
            outcome.set_exception(error if is_plain else ToolError(describe_failure(error)))

    threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    return await asyncio.wrap_future(outcome)
