"""Runs model-written Python and JavaScript in the code sandbox."""

import asyncio
import io
import linecache
import os
import sys
import time
import traceback
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from collections.abc import Awaitable, Callable
from contextlib import redirect_stderr, redirect_stdout
from itertools import count
from types import ModuleType
from typing import Any

import _py_agent_js as bridge
from pyodide.code import CodeRunner
from pyodide.ffi import to_js

from py_agent import jsonio
from py_agent.errors import SandboxLost, ToolError
from py_agent.hosts.browser.guest import installer
from py_agent.hosts.browser.guest.folder import ROOT
from py_agent.jsonio import JsonObject
from py_agent.tool import ToolContext, ToolResult

#: Characters kept from the start of a call's output, and again from its end.
_KEPT = 10_000
_REPORT_EVERY = 0.05


def start() -> Callable[[JsonObject, ToolContext], Awaitable[ToolResult]]:
    os.environ["MPLBACKEND"] = "agg"
    sys.stdin = io.StringIO()
    sys.path.append(ROOT)
    sys.modules["__main__"] = main = ModuleType("__main__")
    cells = count(1)

    async def run(job: JsonObject, ctx: ToolContext) -> ToolResult:
        output = _Output(ctx)
        try:
            if job["language"] == "python":
                with redirect_stdout(output), redirect_stderr(output):
                    ending, failed = await _python(job, f"<code {next(cells)}>", vars(main), ctx)
            else:
                ending, failed = await _javascript(job["code"], output, ctx)
        finally:
            output.report()
        text = "\n".join(filter(None, [output.text().rstrip("\n"), _shortened(ending)]))
        return ToolResult(text or "(no output)", status="error" if failed else "ok")

    return run


def _shortened(text: str) -> str:
    return _joined(text[:_KEPT], len(text) - 2 * _KEPT, text[_KEPT:][-_KEPT:])


def _joined(head: str, left_out: int, tail: str) -> str:
    return head + (f"\n[... {left_out:,} characters left out ...]\n" if left_out > 0 else "") + tail


class _Output(io.TextIOBase):
    """Keeps the start and the end of what is printed, and streams the start as progress."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx = ctx
        self._head = self._tail = ""
        self._length = self._reported = self._reports = 0
        self._reported_at = 0.0
        self._timer: asyncio.Handle | None = None

    def write(self, text: str) -> int:
        room = _KEPT - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:][-_KEPT:])[-_KEPT:]
        self._length += len(text)
        if room and "\n" in text:
            # Blocking code gives no timer a chance, so the first lines go out at once.
            if self._reports < 100 or time.monotonic() - self._reported_at > _REPORT_EVERY:
                self.report()
            elif not self._timer:
                self._timer = asyncio.get_running_loop().call_later(_REPORT_EVERY, self.report)
        return len(text)

    def report(self) -> None:
        self._timer = None
        if fresh := self._head[self._reported :]:
            self._reported, self._reported_at = len(self._head), time.monotonic()
            self._reports += 1
            self._ctx.progress({"output": fresh})

    def text(self) -> str:
        return _joined(self._head, self._length - 2 * _KEPT, self._tail)


async def _python(
    job: JsonObject, name: str, namespace: dict[str, Any], ctx: ToolContext
) -> tuple[str, bool]:
    code = job["code"]
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    try:
        runner = CodeRunner(
            code, filename=name, flags=PyCF_ALLOW_TOP_LEVEL_AWAIT, quiet_trailing_semicolon=False
        ).compile()
        await installer.install_imports(job, ctx)
        value = await runner.run_async(namespace)
        return "" if value is None else repr(value), False
    except MemoryError:
        namespace.clear()
        raise SandboxLost("ran out of memory") from None
    except BaseException as error:
        report = _own_traceback(error)
        if isinstance(error, ModuleNotFoundError):
            report += "\n" + await installer.explain_missing(error.name or "", job, ctx)
        return report, not (isinstance(error, SystemExit) and not error.code)


def _own_traceback(error: BaseException) -> str:
    """Only the frames of the model's code, and of the modules that it wrote."""
    report = traceback.TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        each = waiting.pop()
        each.stack[:] = [f for f in each.stack if f.filename.startswith(("<code ", ROOT))]
        waiting += filter(None, [each.__cause__, each.__context__, *(each.exceptions or ())])
    return "".join(report.format()).rstrip()


async def _javascript(code: str, output: _Output, ctx: ToolContext) -> tuple[str, bool]:
    def file(verb: str, path: str, data: Any = None) -> Any:
        try:
            match verb:
                case "list":
                    return jsonio.dumps(list(ctx.files))
                case "read":
                    return ctx.files.read_text(path)
                case "readBytes":
                    return to_js(ctx.files.read_bytes(path))
                case "delete":
                    ctx.files.pop(path, None)
                case _:
                    ctx.files.write(path, data if verb == "write" else data.to_bytes())
        except (ToolError, OSError) as error:
            return to_js({"error": str(error)})
        return None

    ending = jsonio.loads(await bridge.run_javascript(code, output.write, file))
    if ending.get("outOfMemory"):
        raise SandboxLost("ran out of memory")
    return (ending["error"], True) if "error" in ending else (ending["value"] or "", False)
