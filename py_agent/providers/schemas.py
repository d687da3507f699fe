"""Rewrites a JSON Schema into the part of the language that providers understand."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from py_agent.providers.unions import as_object, combined
from py_agent.schema.nullable import NAMED, NESTED, nullable_as_null
from py_agent.toolkit.jsonio import JsonObject

# Writing references out can double a schema at each level, so past this many they are kept.
_MOST_INLINED = 300
_DEEPEST = 20

_DEFINITIONS = ("$defs", "definitions")
_UNREAD = ("$schema", "$id", "$comment", "discriminator")
_ENFORCED = (
    *("type", "description", "enum", "anyOf", "items"),
    *("properties", "required", "additionalProperties", "$defs"),
)

Step = Callable[[JsonObject], JsonObject]


def adapt(schema: JsonObject, *steps: Step) -> JsonObject:
    """An object schema with its references written out, and `steps` applied at every level.

    What is lost only loosens the schema: arguments are still checked against the original.
    """
    return as_object(written_out(schema, *steps))


def written_out(schema: JsonObject, *steps: Step) -> JsonObject:
    """Like `adapt`, for a schema of any type. Only recursive references stay."""
    schema = nullable_as_null(schema)
    inlined = 0
    has_references = False

    def visit(node: Any, path: tuple[str, ...]) -> Any:
        nonlocal inlined, has_references
        if isinstance(node, list):
            return [visit(each, path) for each in node]
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            target = _follow(schema, reference)
            has_room = inlined < _MOST_INLINED and len(path) < _DEEPEST
            if target and has_room and reference not in path:
                inlined += 1
                beside = {name: value for name, value in node.items() if name != "$ref"}
                return visit(combined(beside, target), (*path, reference))
            has_references = True
        result = {}
        for name, value in node.items():
            if name in NAMED and isinstance(value, dict):
                result[name] = {key: visit(each, path) for key, each in value.items()}
            elif name not in _UNREAD:
                result[name] = visit(value, path) if name in NESTED else value
        for step in (_with_items, *steps):
            result = step(result)
        return result

    root: JsonObject = visit(
        {key: each for key, each in schema.items() if key not in _DEFINITIONS}, ("#",)
    )
    if has_references:
        inlined = _MOST_INLINED
        root |= visit({key: schema[key] for key in _DEFINITIONS if key in schema}, ())
    return root


def closed(schema: JsonObject, *, require_all: bool = False) -> JsonObject | None:
    """The schema as OpenAI and Anthropic can enforce it: objects list every key that they allow.

    None if it has a value of any type, or an object with any keys. Bounds and formats are
    dropped, as each provider refuses some; the prompt still has them.
    """
    is_open = False

    def close(node: JsonObject) -> JsonObject:
        nonlocal is_open
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
        if node.get("type") == "object":
            is_open |= "properties" not in node or bool(node.get("additionalProperties"))
            node["additionalProperties"] = False
            if require_all:
                node["required"] = list(node.get("properties", ()))
        is_open |= not node.keys() & {"type", "anyOf", "enum", "$ref", "$defs"}
        is_open |= node.get("items") == {}
        kept = ("$ref",) if "$ref" in node else _ENFORCED
        return {name: value for name, value in node.items() if name in kept}

    result = written_out(schema, const_as_enum, close)
    return None if is_open else result


def _with_items(node: JsonObject) -> JsonObject:
    """OpenAI refuses an array with no `items`, which is how a tuple is described."""
    if node.get("type") == "array" and "items" not in node:
        listed = node.get("prefixItems") or [{}]
        kinds = [kind for place, kind in enumerate(listed) if kind not in listed[:place]]
        node["items"] = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
    return node


def const_as_enum(node: JsonObject) -> JsonObject:
    if "const" in node:
        node["enum"] = [node.pop("const")]
    return node


def optional_as_types(node: JsonObject) -> JsonObject:
    """`X | None` as `X` with null among its types, for templates that show only a field's type."""
    choices = node.get("anyOf")
    if isinstance(choices, list):
        others = [each for each in choices if each != {"type": "null"}]
        if len(others) == 1 and isinstance(others[0], dict):
            only: JsonObject = nullable_as_null(others[0] | {"nullable": len(choices) > 1})
            return only | {name: value for name, value in node.items() if name != "anyOf"}
    return node


def true_as_any(node: JsonObject) -> JsonObject:
    """Both `true` and `{}` allow any value, but llama.cpp refuses the first."""
    if isinstance(properties := node.get("properties"), dict):
        node["properties"] = {k: {} if each is True else each for k, each in properties.items()}
    if node.get("items") is True:
        node["items"] = {}
    return node


def _follow(schema: JsonObject, reference: str) -> JsonObject | None:
    node: Any = schema if reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        name = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(node, list):
            node = {str(place): each for place, each in enumerate(node)}
        node = node.get(name) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else None
