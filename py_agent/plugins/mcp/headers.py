"""The headers in which revision 2026-07-28 repeats a call's name and some of its arguments."""

import re
from binascii import b2a_base64
from collections.abc import Iterator, Mapping
from typing import Any

#: Each header's name, and the way to its argument.
HeaderPaths = Mapping[str, tuple[str, ...]]

_KEYWORD = "x-mcp-header"
_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
#: Keywords that hold values, and those that hold schemas by name.
_DATA = ("const", "default", "enum", "examples")
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")


def header_paths(schema: dict[str, Any]) -> HeaderPaths:
    """Raises ValueError if the schema breaks the rules, which rules its tool out."""
    paths: dict[str, tuple[str, ...]] = {}
    for path, field in _annotated(schema, ()):
        name = field[_KEYWORD]
        if not (isinstance(name, str) and re.fullmatch(_TOKEN, name)):
            raise ValueError(f"{_KEYWORD} {name!r:.60} cannot be a header's name")
        if not (path and _is_primitive(field)):
            raise ValueError(f"{_KEYWORD} {name:.60} is not on a plain string, integer or boolean")
        if (header := f"mcp-param-{name.lower()}") in paths:
            raise ValueError(f"{_KEYWORD} {name:.60} is there twice")
        paths[header] = path
    return paths


def call_headers(name: str, paths: HeaderPaths, arguments: dict[str, Any]) -> dict[str, str]:
    headers = {"mcp-name": _encoded(name)}
    for header, path in paths.items():
        value: Any = arguments
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str):
            headers[header] = _encoded(value)
        elif isinstance(value, bool):
            headers[header] = str(value).lower()
        elif isinstance(value, int | float):
            headers[header] = str(int(value))
    return headers


def _annotated(
    schema: Any, path: tuple[str, ...] | None
) -> Iterator[tuple[tuple[str, ...] | None, dict[str, Any]]]:
    """The path is None once it has gone through anything but `properties`."""
    if isinstance(schema, list):
        for each in schema:
            yield from _annotated(each, None)
    if not isinstance(schema, dict):
        return
    if _KEYWORD in schema:
        yield path, schema
    for keyword, value in schema.items():
        if keyword in _NAMED and isinstance(value, dict):
            for name, each in value.items():
                inner = (*path, name) if path is not None and keyword == "properties" else None
                yield from _annotated(each, inner)
        elif keyword not in _DATA:
            yield from _annotated(value, None)


def _is_primitive(field: dict[str, Any]) -> bool:
    """It may also be null, in which case there is no header."""
    match field:
        case {"type": list(types)}:
            pass
        case {"anyOf": list(members)} if "type" not in field:
            types = [each.get("type") if isinstance(each, dict) else None for each in members]
        case _:
            types = [field.get("type")]
    others = [each for each in types if each != "null"]
    return bool(others) and all(each in ("string", "integer", "boolean") for each in others)


def _encoded(text: str) -> str:
    looks_encoded = text.startswith("=?base64?") and text.endswith("?=")
    if text.isascii() and text.isprintable() and text == text.strip() and not looks_encoded:
        return text
    return f"=?base64?{b2a_base64(text.encode(), newline=False).decode()}?="
