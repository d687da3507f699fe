"""Asks a tool's `approval=` function, or else the visitor if the function does not fit the call."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from py_agent.errors import UsageError
from py_agent.schema.approval import bind_approval, check_approval
from py_agent.tool import Tool


async def needs_approval(
    tool: Tool[..., Any], values: dict[str, Any], call: Callable[..., Awaitable[Any]]
) -> Any:
    """False, True or "propose". `call` calls the author's function, sync or async."""
    if not callable(tool.approval):
        return tool.approval
    properties = tool._parameters.schema.get("properties") or {}
    names = dict.fromkeys([*properties, *values])
    try:
        check_approval(tool.approval, tool.name, names)
    except UsageError as error:
        # The schema came after the function was written, as an MCP server's does.
        logging.getLogger("py_agent").warning("%s Until then, each call needs approval.", error)
        return True
    defaults = {
        name: each["default"]
        for name, each in properties.items()
        if isinstance(each, dict) and "default" in each
    }
    function = bind_approval(tool.approval, defaults | values, names)
    return await call(function) if function else True
