"""Runs model-written Python and JavaScript in the code sandbox."""

import ast
import linecache
import os
import re
import sys
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from types import ModuleType
from typing import Any

from pyodide.code import CodeRunner
from pyodide.ffi import to_js

from py_agent.data import jsonio
from py_agent.data.jsonio import JsonObject
from py_agent.errors import SandboxLost, ToolError
from py_agent.hosts.browser.javascript import sandbox_bridge
from py_agent.hosts.browser.sandbox.guest import installer
from py_agent.hosts.browser.sandbox.guest.detector import Detector
from py_agent.hosts.browser.sandbox.guest.folder import ROOT
from py_agent.hosts.browser.sandbox.guest.output import Output, Terminal, shortened
from py_agent.hosts.browser.sandbox.guest.own_files import OpenFiles, OwnModules
from py_agent.tool import ToolContext, ToolResult


def start() -> Callable[[JsonObject, ToolContext], Awaitable[ToolResult]]:
    os.environ["MPLBACKEND"] = "agg"
    sys.path.append(ROOT)
    sys.modules["__main__"] = main = ModuleType("__main__")
    cells, terminal, files, modules = count(1), Terminal(), OpenFiles(), OwnModules()
    detector = Detector()

    async def run(job: JsonObject, ctx: ToolContext) -> ToolResult:
        output = Output(ctx)
        try:
            if job["language"] == "python":
                modules.forget_if_edited(installer.imported_by(job["code"]))
                with terminal.showing(output):
                    ending, failed = await _python(job, f"<code {next(cells)}>", vars(main), ctx)
                files.flush()
                modules.note()
            else:
                if re.search(r"\bread\b", job["code"]):
                    await detector.download(ctx)
                ending, failed = await _javascript(job["code"], output, ctx)
        finally:
            output.report()
        text = "\n".join(filter(None, [output.text().rstrip("\n"), shortened(ending)]))
        return ToolResult(text or "(no output)", status="error" if failed else "ok")

    return run


async def _python(
    job: JsonObject, name: str, namespace: dict[str, Any], ctx: ToolContext
) -> tuple[str, bool]:
    code = job["code"]
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    try:
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        runner = CodeRunner(code, filename=name, flags=flags, quiet_trailing_semicolon=False)
        _AwaitInsteadOfRun().visit(runner.ast)
        runner.compile()
        await installer.install_imports(job, ctx)
        value = await runner.run_async(namespace)
        return "" if value is None else repr(value), False
    except MemoryError:
        namespace.clear()
        raise SandboxLost("ran out of memory") from None
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return "", False
        report = _own_traceback(error)
        if isinstance(error, ModuleNotFoundError):
            report += "\n" + await installer.explain_missing(error.name or "", job, ctx)
        return report, True


class _AwaitInsteadOfRun(ast.NodeTransformer):
    """`asyncio.run` blocks, which not every browser can. At the top level, `await` does as well."""

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.FunctionDef() | ast.Lambda() | ast.ClassDef() | ast.GeneratorExp():
                return node
            case ast.Call(ast.Attribute(ast.Name("asyncio"), "run"), [coroutine], []):
                return ast.copy_location(ast.Await(coroutine), node)
        return self.generic_visit(node)


def _own_traceback(error: BaseException) -> str:
    """Only the frames of the model's code, and of the modules that it wrote."""
    report = traceback.TracebackException.from_exception(error)
    waiting = [report]
    while waiting:
        each = waiting.pop()
        each.stack[:] = [f for f in each.stack if f.filename.startswith(("<code ", ROOT))]
        waiting += filter(None, [each.__cause__, each.__context__, *(each.exceptions or ())])
    return "".join(report.format()).rstrip()


async def _javascript(code: str, output: Output, ctx: ToolContext) -> tuple[str, bool]:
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
                    with suppress(KeyError):
                        del ctx.files[path]
                case _:
                    ctx.files.write(path, data if verb == "write" else data.to_bytes())
        except (ToolError, OSError) as error:
            return to_js({"error": str(error)})
        return None

    ending = jsonio.loads(await sandbox_bridge.run_javascript(code, output.write, file))
    if ending.get("outOfMemory"):
        raise SandboxLost("ran out of memory")
    return (ending["error"], True) if "error" in ending else (ending["value"] or "", False)
