"""Writes a tool's schemas as a Python signature, which is how a model reads them best."""

import keyword
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from py_agent.toolkit.jsonio import JsonObject

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}


def python_name(tool: str) -> str:
    name = tool.replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def stub(tool: str, description: str, parameters: JsonObject, returns: JsonObject) -> str:
    """The function, after the types that it names."""
    types = {**parameters.get("$defs", {}), **returns.get("$defs", {})}
    result = _hint(returns)
    if "properties" in returns:
        result = f"{python_name(tool).title().replace('_', '')}Result"
        types[result] = returns
    fields = parameters.get("properties", {})
    listed = []
    for name, field in fields.items():
        is_required = name in parameters.get("required", ())
        default = repr(field["default"]) if "default" in field else "..."
        listed.append(f"{name}: {_hint(field)}" + ("" if is_required else f" = {default}"))
    notes = [f"{name}: {f['description']}" for name, f in fields.items() if "description" in f]
    doc = "\n".join([description, *notes]).strip()
    lines = [line for name, schema in types.items() for line in _definition(name, schema)]
    lines.append(f"async def {python_name(tool)}({', '.join(listed)}) -> {result}:")
    lines.append(textwrap.indent(f'"""{doc}"""' if doc else "...", "    "))
    return "\n".join(lines)


def _definition(name: str, schema: JsonObject) -> Iterator[str]:
    if "properties" not in schema:
        yield f"{_type_name(name)} = {_hint(schema)}"
        return
    yield f"class {_type_name(name)}(TypedDict):"
    for key, field in schema["properties"].items():
        hint = _hint(field) if key in schema.get("required", ()) else f"NotRequired[{_hint(field)}]"
        comment = f"  # {' '.join(field['description'].split())}" if "description" in field else ""
        yield f"    {key}: {hint}{comment}"


def _type_name(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _hint(schema: Any) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return _type_name(reference.rpartition("/")[2])
        case {"const": value}:
            return f"Literal[{value!r}]"
        case {"enum": [*values]}:
            return f"Literal[{', '.join(map(repr, values))}]"
        case {"anyOf": [*choices]} | {"oneOf": [*choices]}:
            return " | ".join(dict.fromkeys(map(_hint, choices)))
        case {"type": "array", "prefixItems": [*items]}:
            return f"tuple[{', '.join(map(_hint, items))}]"
        case {"type": "array"}:
            return f"list[{_hint(schema.get('items'))}]"
        case {"type": "object"}:
            return f"dict[str, {_hint(schema.get('additionalProperties'))}]"
        case {"type": "string", "format": str(format)}:
            return f"Annotated[str, {format!r}]"
        case {"type": str(kind)} if kind in _SCALARS:
            return _SCALARS[kind]
    return "Any"
