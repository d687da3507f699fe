"""Fills in a tool's `title`, the sentence that a visitor reads in place of its name."""

from collections.abc import Collection
from contextlib import suppress
from string import Formatter
from typing import Any

from py_agent.errors import UsageError
from py_agent.toolkit.jsonio import JsonObject

#: Of one field. An approval shows the whole of each argument under its title.
_LONGEST_VALUE = 80


def check_title(title: object, tool: str, names: Collection[str]) -> None:
    """Raise `UsageError` unless each of its fields is one of these arguments."""
    if not isinstance(title, str):
        raise UsageError(f"{tool}: title must be text, not {title!r:.60}.")
    try:
        fields = [field for _, field, _, _ in Formatter().parse(title) if field is not None]
    except ValueError as error:
        raise UsageError(f"{tool}: in its title, write a brace twice. {error}.") from None
    for field in fields:
        if field.partition(".")[0] not in names:
            raise UsageError(
                f"The title of {tool} has {{{field}}}, which is not one of the tool's arguments "
                f"({', '.join(names) or 'it has none'}). For a plain brace, write it twice."
            )


def fill_title(title: str, schema: JsonObject, arguments: JsonObject) -> str | None:
    """None if the call lacks a required argument that the title names."""
    properties, pieces = schema.get("properties") or {}, []
    for text, field, spec, _ in Formatter().parse(title):
        pieces.append(text)
        if field is None:
            continue
        name, *inner = field.split(".")
        if name not in arguments and name in (schema.get("required") or ()):
            return None
        value = arguments.get(name, _member(properties.get(name), "default"))
        for key in inner:
            value = _member(value, key)
        pieces.append(_shortened(_formatted(value, spec)))
    return " ".join("".join(pieces).split()) or None


def _member(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _formatted(value: Any, spec: str | None) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_formatted(each, spec)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(_formatted(each, spec) for each in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return ""
    # The model may have given another type than the format is for.
    with suppress(ValueError, OverflowError):
        return format(value, spec or "")
    return str(value)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"
