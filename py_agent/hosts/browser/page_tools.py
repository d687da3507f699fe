"""The page's own tools, as tools that the loop can call."""

import asyncio
from functools import lru_cache, partial
from typing import Any

from pyodide.ffi import JsException

from py_agent.errors import ToolError, UsageError
from py_agent.hosts.browser import callbacks
from py_agent.hosts.browser.javascript import bridge, quote_big_integers
from py_agent.mcp_result import read_mcp_result
from py_agent.schema.nullable import nullable_as_null
from py_agent.tool import Tool, ToolContext, ToolResult
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject


def schema_problems(schema: JsonObject, value: Any) -> list[str]:
    standard = jsonio.dumps(nullable_as_null(schema))
    try:
        return list(jsonio.loads(bridge.schema_problems(standard, jsonio.dumps(value))))
    except JsException as error:
        raise ToolError(f"The tool's own schema cannot be used: {error.message}") from None


def _problems(schema: JsonObject, arguments: JsonObject) -> list[str]:
    if quote_big_integers(arguments) != arguments:
        return ["A whole number above 2^53 would be rounded in the page. Give it as a string."]
    return schema_problems(schema, arguments)


async def page_tools(*, with_webmcp: bool) -> list[Tool[..., Any]]:
    try:
        return _tools(await bridge.page_tools(with_webmcp))
    except JsException as error:
        raise UsageError(error.message) from None


@lru_cache(2)
def _tools(described: str) -> list[Tool[..., Any]]:
    return list(map(_tool, jsonio.loads(described)))


def _tool(described: JsonObject) -> Tool[..., Any]:
    tool = Tool.from_schema(
        described["modelName"],
        described.get("description") or "",
        described.get("inputSchema") or {"type": "object", "properties": {}},
        partial(_execute, described["name"]),
        problems=_problems,
        title=described.get("title"),
        approval=described.get("approval", False),
        timeout=described.get("timeout"),
    )
    tool.page_name = described["name"]
    return tool


async def _execute(name: str, arguments: JsonObject, ctx: ToolContext) -> ToolResult:
    def progress(update: str, _: bool) -> None:
        ctx.progress(jsonio.loads(update))

    number = callbacks.register(progress)
    try:
        answer = await bridge.run_tool(number, name, jsonio.dumps(arguments))
        return _result(name, jsonio.loads(answer))
    except JsException as error:
        raise ToolError(error.message) from None
    except asyncio.CancelledError:
        bridge.abort_tool(number)
        raise
    finally:
        callbacks.unregister(number)


def _result(name: str, value: Any) -> ToolResult:
    """A WebMCP tool may answer in that protocol's shape; any other value is the content itself."""
    match value:
        case {"content": [*blocks]} if blocks and all(map(_is_block, blocks)):
            return read_mcp_result(name, value)
    return ToolResult(value)


def _is_block(block: Any) -> bool:
    match block:
        case {"type": "text", "text": str()} | {"type": "image" | "audio", "data": str()}:
            return True
        case {"type": "resource", "resource": dict()} | {"type": "resource_link", "uri": str()}:
            return True
    return False
