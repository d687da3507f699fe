"""Fills in a tool's `title`, the sentence that a visitor reads in place of its name."""

from collections.abc import Collection
from contextlib import suppress
from string import Formatter
from typing import Any

from py_agent.errors import UsageError
from py_agent.schema.shown import Wording, members
from py_agent.toolkit import secrets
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


def fill_title(title: str, schema: JsonObject, values: dict[str, Any]) -> str | None:
    """None if the call lacks a required argument that the title names."""
    wording, pieces = Wording(schema), []
    for text, field, spec, _ in Formatter().parse(title):
        pieces.append(text)
        if field is None:
            continue
        name, *inner = field.split(".")
        if name not in values and name in (schema.get("required") or ()):
            return None
        value = values.get(name)
        for key in inner:
            value = (members(value) or {}).get(key)
        pieces.append(_shortened(secrets.scrub(_formatted(value, spec, wording))))
    return " ".join("".join(pieces).split()) or None


def _formatted(value: Any, spec: str | None, wording: Wording) -> str:
    if (inside := members(value)) is not None:
        return ", ".join(f"{key} {_formatted(each, spec, wording)}" for key, each in inside.items())
    if isinstance(value, list | tuple | set | frozenset):
        return ", ".join(_formatted(each, spec, wording) for each in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return ""
    if spec:
        # The value may be of another type than the format is for.
        with suppress(ValueError, TypeError, OverflowError):
            return format(value, spec)
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    with suppress(ValueError):  # Such as bytes that are no text.
        value = wording.plain(value)
    return str(value)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"
