"""Tool calls for a model whose chat template has none: its reply is held to a schema.

The reply is either `{"tool": name, "arguments": {...}}` or `{"answer": ...}`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from py_agent.messages import Message, Text, UserMessage
from py_agent.model import Chunk, Delta, Request
from py_agent.providers import schemas
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject

_HOW_TO_REPLY = (
    'Reply in JSON. To call a tool: {"tool": "its name", "arguments": {...}}\n'
    'To answer the user: {"answer": ...}'
)
_AFTER_A_RESULT = 'If that is enough, reply with {"answer": ...}.'

# llama.cpp's grammar keeps the schema's order of keys. The match ends where the value begins.
_OPENING = re.compile(
    r'\{\s*(?:"tool"\s*:\s*(?P<name>"(?:[^"\\]|\\.)*")\s*,\s*"arguments"|"(?P<key>answer|result)")'
    r"\s*:\s*(?=\S)"
)
# Up to a string's end, or to an escape or a surrogate pair that has only partly arrived.
_WHOLE_CHARACTERS = re.compile(
    r'(?:[^"\\]|\\[^u]|\\u(?![dD][89abAB])\w{4}|\\u\w{4}(?:\\u\w{4}|(?=[^\\]|\\[^u])))*'
)
_MAY_BE_THE_END = re.compile(r"\s*\}?\s*\Z")


def involves_tools(request: Request) -> bool:
    return bool(request.tools) or any(each.role == "tool" for each in request.messages)


def with_tools_as_schema(request: Request) -> Request:
    """The same request with no tools, calls or results, which such a template would drop."""
    has_output = request.output_schema is not None
    key = None if not request.tools else "result" if has_output else "answer"
    messages = [each.memo((_in_words, key), _in_words, each, key) for each in request.messages]
    if key is None:
        return replace(request, messages=messages)

    arguments = {spec.name: schemas.adapt(spec.parameters) for spec in request.tools}
    listing = "\n".join(
        f"{spec.name}: {spec.description} Arguments: {jsonio.dumps(arguments[spec.name])}"
        for spec in request.tools
    )
    rules = _HOW_TO_REPLY.replace('"answer"', f'"{key}"')
    system = f"{request.system}\n\nYou have these tools:\n{listing}\n\n{rules}".lstrip()
    if _is_going_in_circles(request.messages):
        arguments = {}
    schema = _reply_schema(arguments, key, request.output_schema or {"type": "string"})
    return replace(request, system=system, messages=messages, tools=(), output_schema=schema)


class CallReader:
    """Turns one such reply, as it streams, into a tool call or plain text."""

    def __init__(self) -> None:
        self._held = ""
        #: What the value is. None until its key has arrived.
        self._value: str | None = None

    def read(self, chunk: Chunk) -> list[Chunk]:
        if not (isinstance(chunk, Delta) and chunk.kind == "text"):
            return [chunk]
        self._held += chunk.text
        chunks: list[Chunk] = []
        if self._value is None:
            opening = _OPENING.search(self._held)
            if opening is None:
                return []
            self._value = opening["key"] or "arguments"
            self._held = self._held[opening.end() :]
            if self._value == "arguments":
                chunks.append(Delta("tool_call", name=jsonio.loads(opening["name"])))
            elif self._value == "answer":
                self._held = self._held.removeprefix('"')
        text = self._take_string() if self._value == "answer" else self._take_json()
        if text:
            chunks.append(Delta("tool_call" if self._value == "arguments" else "text", text))
        return chunks

    def _take_string(self) -> str:
        whole = _WHOLE_CHARACTERS.match(self._held)
        assert whole
        self._held = self._held[whole.end() :]
        text: str = jsonio.loads(f'"{whole[0]}"')
        return text

    def _take_json(self) -> str:
        """All but what may be the brace that closes the whole reply."""
        end = _MAY_BE_THE_END.search(self._held)
        assert end
        text, self._held = self._held[: end.start()], end[0]
        return text


def _in_words(message: Message, key: str | None) -> Message:
    """A message as such a model would have written or read it. `key` is that of its answers."""
    if message.role == "tool":
        reminder = _AFTER_A_RESULT.replace('"answer"', f'"{key}"') if key else ""
        text = f"The result of {message.name}: {message.text}\n\n{reminder}".rstrip()
        return UserMessage((Text(text), *(part for part in message.parts if part.type == "file")))
    if message.role != "assistant":
        return message
    lines = [jsonio.dumps({"tool": c.name, "arguments": c.arguments}) for c in message.tool_calls]
    if message.text.strip() and not lines:
        value = jsonio.dumps(message.text) if key == "answer" else message.text
        lines = [f'{{"{key}":{value}}}' if key else value]
    return replace(message, parts=(Text("\n".join(lines)),))


def _is_going_in_circles(messages: Sequence[Message]) -> bool:
    """Whether the last two calls, and their results, were the same. Small models do that."""
    said = [m for m in messages[-8:] if m.role != "user" or m.source is None][-4:]
    if [message.role for message in said] != ["assistant", "tool"] * 2:
        return False
    first, second = ([_in_words(m, None).text for m in pair] for pair in (said[:2], said[2:]))
    return first == second


def _reply_schema(arguments: dict[str, JsonObject], key: str, answer: JsonObject) -> JsonObject:
    """Each schema becomes a definition, so that the references in it stay its own."""
    definitions = {f"tool{n}": schema for n, schema in enumerate(arguments.values())}
    definitions["answer"] = answer
    choices = [
        _object(tool={"const": name}, arguments={"$ref": f"#/$defs/tool{n}"})
        for n, name in enumerate(arguments)
    ]
    return {
        "anyOf": [*choices, _object(**{key: {"$ref": "#/$defs/answer"}})],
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
