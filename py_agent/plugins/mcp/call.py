"""One tool call, as a session sees it."""

import asyncio
from collections.abc import Mapping
from contextvars import copy_context
from typing import Any

from py_agent.errors import Declined, ToolError, UsageError
from py_agent.plugins.mcp.transport import Json
from py_agent.tool import ToolContext

_NO_FIELDS: Json = {"properties": {}}
#: The protocol has no patterns or other formats, such as "password", so a server checks its own.
_FORMATS = ("email", "uri", "date", "date-time")


class Call:
    """Takes what the server sends for the visitor while a tool runs."""

    def __init__(self, ctx: ToolContext, server: str, headers: Mapping[str, str]) -> None:
        #: For revision 2026-07-28.
        self.headers = headers
        self._ctx = ctx
        self._server = server
        # It has the call's clock, which must stop for a question from any stream.
        self._context = copy_context()

    def progress(self, params: Json) -> None:
        self._ctx.progress({k: params[k] for k in ("progress", "total", "message") if k in params})

    async def answer(self, request: Any) -> Json:
        match request:
            case {"method": "elicitation/create", "params": params}:
                asking = _elicit(self._ctx, self._server, params)
                return await asyncio.create_task(asking, context=self._context.copy())
            case {"method": str(method)}:
                raise ToolError(f"{self._server} needs {method:.60}, which py-agent does not have.")
        raise ToolError(f"{self._server} asked for input in a way that is not MCP.")


async def _elicit(ctx: ToolContext, server: str, params: Any) -> Json:
    """The result of `elicitation/create`. Raises `ToolError` if the question cannot be shown."""
    try:
        text, mode = params.get("message") or "…", params.get("mode", "form")
        if mode == "url":
            await ctx.ask_json(text, _NO_FIELDS, name=server, url=str(params.get("url")))
            return {"action": "accept"}
        if mode != "form":
            raise UsageError(f"Its mode is {mode!r:.40}.")
        form = _Form(params["requestedSchema"])
        answer = await ctx.ask_json(text, form.schema, name=server)
    except Declined:
        return {"action": "decline"}
    except UsageError as error:
        raise ToolError(f"{server} asked a question that cannot be shown. {error}") from None
    except (AttributeError, LookupError, TypeError):
        raise ToolError(f"{server} asked a question that is not in MCP's form.") from None
    return {"action": "accept", "content": form.content(answer)}


class _Form:
    """A requested schema, in which each choice that has a title goes by it."""

    def __init__(self, requested: Json) -> None:
        #: By field, the value of each title.
        self._values: dict[str, Json] = {}
        # PHP writes an empty object as [].
        asked = requested.get("properties") or {}
        self._fields = {name: self._field(name, field) for name, field in asked.items()}
        required = [name for name in requested.get("required") or () if name in asked]
        self.schema = requested | {"properties": self._fields, "required": required}

    def content(self, answer: Json) -> Json:
        content = {}
        for name, field in self._fields.items():
            value = answer.get(name, field.get("default"))
            if value is not None:
                content[name] = _translated(value, self._values.get(name, {}))
        return content

    def _field(self, name: str, asked: Json) -> Json:
        field = {key: value for key, value in asked.items() if key != "pattern"}
        if field.get("format") not in _FORMATS:
            field.pop("format", None)
        if not (titles := _titles(field.get("items", field))):
            return field
        self._values[name] = {title: value for value, title in titles.items()}
        choices = {"type": "string", "enum": [*titles.values()]}
        field = {k: v for k, v in field.items() if k not in ("oneOf", "anyOf", "enumNames")}
        if "default" in field:
            field["default"] = _translated(field["default"], titles)
        return field | ({"items": choices} if "items" in field else choices)


def _titles(field: Json) -> dict[Any, str]:
    """By value. Choices that share a title show their values too."""
    options = field.get("oneOf") or field.get("anyOf") or ()
    if options and all("const" in each for each in options):
        titles = {each["const"]: str(each.get("title", each["const"])) for each in options}
    elif len(names := field.get("enumNames") or ()) == len(field.get("enum") or ()):
        titles = dict(zip(field.get("enum") or (), map(str, names), strict=True))
    else:
        return {}
    if len(set(titles.values())) == len(titles):
        return titles
    return {value: f"{title} ({value})" for value, title in titles.items()}


def _translated(value: Any, table: dict[Any, Any]) -> Any:
    if isinstance(value, list):
        return [_translated(each, table) for each in value]
    return table.get(value, value) if table else value
