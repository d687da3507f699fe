"""Rewrites a JSON Schema into the part of the language that providers understand."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from py_agent.schema.nullable import NAMED, NESTED, nullable_as_null
from py_agent.toolkit import jsonio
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
    return _as_object(written_out(schema, *steps))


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
                return visit(_combined(beside, target), (*path, reference))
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


def _as_object(schema: JsonObject) -> JsonObject:
    """One object for a schema with a union at its top, which OpenAI and Anthropic refuse.

    It allows all that any branch does. Its description says which fields go together.
    """
    root = dict(schema)
    cases = _cases(root)
    for branch in _branches(root, "allOf"):
        root = _combined(root, branch)
    for keyword in ("anyOf", "oneOf"):
        if branches := _branches(root, keyword):
            root = _combined(root, _pooled(branches))
    if cases:
        root = _with_cases(root, cases)
    return root | {"type": "object", "properties": root.get("properties") or {}}


def _combined(first: JsonObject, second: JsonObject) -> JsonObject:
    """One schema for a value that must meet both. Where they disagree, the first counts."""
    both = second | first
    for name in first.keys() & second.keys():
        match name, first[name], second[name]:
            case "properties", dict(own), dict(other):
                both[name] = own | other
                for key in own.keys() & other.keys():
                    are_objects = isinstance(own[key], dict) and isinstance(other[key], dict)
                    both[name][key] = _combined(own[key], other[key]) if are_objects else own[key]
            case "required", list(own), list(other):
                both[name] = _distinct([*own, *other])
            case "description", str(own), str(other):
                both[name] = "\n".join(_distinct([own, other]))
    return both


def _branches(root: JsonObject, keyword: str) -> list[JsonObject]:
    """Takes them out of `root`. One that is no object can match no call."""
    listed = root.pop(keyword, None)
    return [
        _as_object(each)
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, dict) and "object" in (each.get("type") or "object")
    ]


def _pooled(branches: list[JsonObject]) -> JsonObject:
    if len(branches) == 1:
        return branches[0]
    first, *others = (branch.get("required") or [] for branch in branches)
    forms = "\n".join(f"- {_form(branch)}" for branch in branches)
    pooled = {
        "description": f"The arguments take one of these forms:\n{forms}",
        "properties": _fields(branches),
    }
    required = [name for name in first if all(name in each for each in others)]
    return pooled | {"required": required} if required else pooled


def _cases(root: JsonObject) -> list[tuple[str, JsonObject]]:
    """Takes each `then` and `else` out of `root` and its `allOf`, with when it applies."""
    cases = []
    condition = jsonio.dumps(root.pop("if", None))
    for keyword, word in (("then", "If"), ("else", "Unless")):
        if isinstance(branch := root.pop(keyword, None), dict):
            cases.append((f"{word} the arguments match {condition}", _as_object(branch)))
    if isinstance(root.get("allOf"), list):
        root["allOf"] = [dict(each) for each in root["allOf"] if isinstance(each, dict)]
        cases += [case for each in root["allOf"] for case in _cases(each)]
    return cases


def _with_cases(root: JsonObject, cases: list[tuple[str, JsonObject]]) -> JsonObject:
    """A case adds fields, and must not narrow one that the others share."""
    own = root.get("properties") or {}
    fields = _fields([branch for _, branch in cases])
    added = {name: field for name, field in fields.items() if name not in own}
    description = "\n".join(f"{when}: {_form(branch)}" for when, branch in cases)
    return _combined(root, {"description": description, "properties": added})


def _fields(branches: list[JsonObject]) -> JsonObject:
    choices: dict[str, list[Any]] = {}
    for branch in branches:
        for name, field in branch["properties"].items():
            choices.setdefault(name, []).append(field)
    return {name: _any_of(_distinct(fields)) for name, fields in choices.items()}


def _any_of(fields: list[Any]) -> Any:
    if len(fields) == 1:
        return fields[0]
    if not all(map(_values, fields)):
        return {"anyOf": fields}
    # Many chat templates show a field's `enum`, and not its `anyOf`.
    values = _distinct([value for field in fields for value in _values(field)])
    merged: JsonObject = {"enum": values}
    if all(isinstance(value, str) for value in values):
        merged["type"] = "string"
    if said := _distinct([str(each["description"]) for each in fields if "description" in each]):
        merged["description"] = "\n".join(said)
    return merged


def _form(branch: JsonObject) -> str:
    """Such as `action = "add", text, tags (optional). Adds a note.`"""
    fields, required = branch["properties"], branch.get("required") or []
    words = []
    for name in _distinct([*fields, *required]):
        values = " or ".join(map(jsonio.dumps, _values(fields.get(name))))
        word = f"{name} = {values}" if values else str(name)
        words.append(word if name in required else f"{word} (optional)")
    about = str(branch.get("description") or "").replace("\n", "\n  ")
    return f"{', '.join(words) or 'No others'}. {about}".rstrip()


def _values(field: Any) -> list[Any]:
    """Those that a field lists. Empty if it lists none."""
    match field:
        case {"const": value}:
            return [value]
        case {"enum": list(values)}:
            return values
    return []


def _distinct(items: list[Any]) -> list[Any]:
    return list({jsonio.dumps(item): item for item in items}.values())
