"""Makes one object of a schema with a union at its top, which OpenAI and Anthropic refuse."""

from typing import Any

from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject


def as_object(schema: JsonObject) -> JsonObject:
    """It allows all that any branch does. Its description says which fields go together."""
    root = dict(schema)
    cases = _cases(root)
    for branch in _branches(root, "allOf"):
        root = combined(root, branch)
    for keyword in ("anyOf", "oneOf"):
        if branches := _branches(root, keyword):
            root = combined(root, _pooled(branches))
    if cases:
        root = _with_cases(root, cases)
    return root | {"type": "object", "properties": root.get("properties") or {}}


def combined(first: JsonObject, second: JsonObject) -> JsonObject:
    """One schema for a value that must meet both. Where they disagree, the first counts."""
    both = second | first
    for name in first.keys() & second.keys():
        match name, first[name], second[name]:
            case "properties", dict(own), dict(other):
                both[name] = own | other
                for key in own.keys() & other.keys():
                    are_objects = isinstance(own[key], dict) and isinstance(other[key], dict)
                    both[name][key] = combined(own[key], other[key]) if are_objects else own[key]
            case "required", list(own), list(other):
                both[name] = _distinct([*own, *other])
            case "description", str(own), str(other):
                both[name] = "\n".join(_distinct([own, other]))
    return both


def _branches(root: JsonObject, keyword: str) -> list[JsonObject]:
    """Takes them out of `root`. One that is no object can match no call."""
    listed = root.pop(keyword, None)
    return [
        as_object(each)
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
            cases.append((f"{word} the arguments match {condition}", as_object(branch)))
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
    return combined(root, {"description": description, "properties": added})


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
