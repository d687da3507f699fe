"""Tool calls for a model whose chat template has none: its reply is held to a schema.

The reply is `{"tool": name, "arguments": {...}}` or `{"tool": kind, "answer": ...}`. Both begin
alike, so that the model must choose a name. Given a choice between two first keys, a
small model nearly always answers. Measure any change with `benchmarks/scoreboard.sh`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from py_agent.errors import ProviderError
from py_agent.messages import Message, ToolMessage, latest_prompt
from py_agent.model import Chunk, Delta, Finish, Request
from py_agent.providers import schema_prompt, schemas
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject

#: Unless the author sets one. The choice of a tool should not be left to chance.
_TEMPERATURE = 0.1

# llama.cpp's grammar keeps the schema's order of keys. The match ends where the value begins.
_OPENING = re.compile(
    r'\{\s*"tool"\s*:\s*(?P<name>"(?:[^"\\]|\\.)*")\s*,\s*"(?P<key>arguments|answer)"\s*:\s*(?=\S)'
)
# Up to a string's end, or to an escape or a surrogate pair that has only partly arrived.
_WHOLE_CHARACTERS = re.compile(
    r'(?:[^"\\]|\\[^u]|\\u(?![dD][89abAB])\w{4}|\\u\w{4}(?:\\u\w{4}|(?=[^\\]|\\[^u])))*'
)
_MAY_BE_THE_END = re.compile(r"\s*\}?\s*\Z")


def involves_tools(request: Request) -> bool:
    return bool(request.tools) or any(each.role == "tool" for each in request.messages)


def suggested_calls(request: Request) -> list[Delta]:
    """The reply, if plugins have suggested one. A small model would guess instead of looking."""
    offered = {spec.name for spec in request.tools}
    return [
        Delta("tool_call", jsonio.dumps(arguments), key=place, name=name)
        for place, (name, arguments) in enumerate(request.suggested_calls)
        if name in offered
    ]


def with_tools_as_schema(request: Request, temperature: float | None = None) -> Request:
    """The same request with no tools, calls or results, which such a template would drop.

    `temperature` is the model's own.
    """
    messages = schema_prompt.history(request)
    if not request.tools:
        return replace(request, messages=messages)
    _, results = latest_prompt(request.messages)
    tools = () if _is_going_in_circles(request.messages, results) else request.tools
    arguments = {spec.name: schemas.adapt(spec.parameters) for spec in tools}
    kinds = schema_prompt.AIDED if results else schema_prompt.UNAIDED
    answer = request.output_schema or {"type": "string"}
    return replace(
        request,
        system=schema_prompt.system(request),
        messages=[*schema_prompt.opening(request), *messages],
        tools=(),
        options={"temperature": _TEMPERATURE if temperature is None else temperature}
        | dict(request.options),
        output_schema=_reply_schema(arguments, kinds, answer),
    )


class CallReader:
    """Turns the reply to one such request, as it streams, into a tool call or plain text."""

    def __init__(self, request: Request) -> None:
        self._is_answer_json = request.output_schema is not None
        self._held = ""
        #: That of the value. None until it has arrived.
        self._key: str | None = None

    def read(self, chunk: Chunk) -> list[Chunk]:
        if isinstance(chunk, Finish) and chunk.stop == "stop" and self._held and not self._key:
            raise _not_held_to_schema()
        if not (isinstance(chunk, Delta) and chunk.kind == "text"):
            return [chunk]
        self._held += chunk.text
        chunks: list[Chunk] = []
        if self._key is None:
            opening = _OPENING.search(self._held)
            if opening is None:
                return []
            self._key = opening["key"]
            self._held = self._held[opening.end() :]
            if self._key == "arguments":
                chunks.append(Delta("tool_call", name=jsonio.loads(opening["name"])))
            elif not self._is_answer_json:
                self._held = self._held.removeprefix('"')
        is_call = self._key == "arguments"
        if text := self._take_json() if is_call or self._is_answer_json else self._take_string():
            chunks.append(Delta("tool_call" if is_call else "text", text))
        return chunks

    def _take_string(self) -> str:
        whole = _WHOLE_CHARACTERS.match(self._held)
        assert whole
        self._held = self._held[whole.end() :]
        try:
            text: str = jsonio.loads(f'"{whole[0]}"')
        except ValueError:
            raise _not_held_to_schema() from None
        return text

    def _take_json(self) -> str:
        """All but what may be the brace that closes the whole reply."""
        end = _MAY_BE_THE_END.search(self._held)
        assert end
        text, self._held = self._held[: end.start()], end[0]
        return text


def _not_held_to_schema() -> ProviderError:
    return ProviderError(
        "protocol",
        "The server did not hold the reply to its JSON Schema, so tools cannot be called by one.",
    )


def _is_going_in_circles(messages: Sequence[Message], results: Sequence[ToolMessage]) -> bool:
    """Whether the last call repeats an earlier one's error, or its arguments and result.

    It then may only answer. If it were denied just that tool, it would try each of the others.
    """
    given = {c.id: c.arguments for m in messages if m.role == "assistant" for c in m.tool_calls}
    steps = [(r.name, r.text, r.status == "error" or given.get(r.call_id)) for r in results]
    return bool(steps) and steps[-1] in steps[:-1]


def _reply_schema(
    arguments: dict[str, JsonObject], kinds: Sequence[str], answer: JsonObject
) -> JsonObject:
    """Each schema becomes a definition, so that the references in it stay its own."""
    definitions = {f"tool{n}": schema for n, schema in enumerate(arguments.values())}
    definitions["answer"] = answer
    choices = [
        _object(tool={"const": name}, arguments={"$ref": f"#/$defs/tool{n}"})
        for n, name in enumerate(arguments)
    ]
    choices.append(_object(tool={"enum": list(kinds)}, answer={"$ref": "#/$defs/answer"}))
    return {
        "anyOf": choices,
        "$defs": {name: _moved(each, f"#/$defs/{name}") for name, each in definitions.items()},
    }


def _object(**properties: JsonObject) -> JsonObject:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _moved(node: Any, root: str) -> Any:
    if isinstance(node, list):
        return [_moved(each, root) for each in node]
    if not isinstance(node, dict):
        return node
    moved = {name: _moved(value, root) for name, value in node.items()}
    if isinstance(reference := node.get("$ref"), str):
        moved["$ref"] = root + reference.removeprefix("#")
    return moved
