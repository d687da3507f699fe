"""Makes the functions through which model-written Python calls the tools of `Code(tools=)`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from py_agent.errors import ToolError
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject

CallTool = Callable[[str, JsonObject], Awaitable[Any]]


def tool_functions(tools: JsonObject, call: CallTool) -> dict[str, Any]:
    """`tools` has, by each function's name, its tool's `name` and its `parameters` in order."""
    functions = {name: _function(call, **tool) for name, tool in tools.items()}
    return {**functions, "ToolError": ToolError} if functions else {}


def _function(call: CallTool, name: str, parameters: Sequence[str]) -> Callable[..., Any]:
    async def function(*args: Any, **keywords: Any) -> Any:
        if len(args) > len(parameters):
            raise TypeError(f"{name}() takes {len(parameters)} arguments, not {len(args)}")
        by_position = dict(zip(parameters, args, strict=False))
        for repeated in by_position.keys() & keywords.keys():
            raise TypeError(f"{name}() got two values for {repeated!r}")
        try:
            arguments = jsonio.round_trip(by_position | keywords)
        except ValueError as error:
            raise TypeError(f"{name}() takes JSON values: {error}") from None
        return await call(name, arguments)

    function.__name__ = function.__qualname__ = name
    return function
