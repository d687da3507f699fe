"""A call's arguments as its tool will get them, for the visitor who is asked to approve it."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from enum import Enum
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from py_agent.toolkit.jsonio import JsonObject, objects_in

_SNAKE_CASE = re.compile(r"[a-z]+(_[a-z]+)+")
#: What the chat would take for a programmer's name, and split into words.
_JOINED_WORDS = re.compile(r"[a-z][a-z\d]*[_A-Z]\w*", re.ASCII)


def shown_arguments(
    arguments: JsonObject, schema: JsonObject, validate: Callable[[JsonObject], dict[str, Any]]
) -> JsonObject | None:
    """Converted, with their defaults, under their titles, and with each choice in words.

    None if they are best shown as they were given.
    """
    wording = Wording(schema)
    titles = {name: field.get("title") for name, field in _fields(schema).items()}

    def shown() -> JsonObject:
        return wording.labelled(with_defaults(validate(arguments), arguments, schema), titles)

    try:
        first = shown()
        # A value that changes from one validation to the next is not the one that will run.
        return first if first != arguments and first == shown() else None
    except ValueError:  # Such as bytes that are no text.
        return None


def defaults_of(schema: JsonObject) -> JsonObject:
    return {name: field["default"] for name, field in _fields(schema).items() if "default" in field}


def with_defaults(values: dict[str, Any], given: JsonObject, schema: JsonObject) -> dict[str, Any]:
    """A default that is not in the schema is made anew for the run. A server adds its own."""
    defaults = defaults_of(schema)
    known = {name: value for name, value in values.items() if name in given or name in defaults}
    return known | {name: value for name, value in defaults.items() if name not in known}


def members(value: Any) -> Mapping[Any, Any] | None:
    """Not a model's own dump, which its author may have told to leave a field out."""
    if hasattr(value, "model_fields_set"):
        if value.__pydantic_root_model__:
            return members(value.root)
        fields = type(value).model_fields
        made = {n for n, field in fields.items() if field.default_factory} - value.model_fields_set
        return {name: each for name, each in value if name not in made}
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return value if isinstance(value, Mapping) else None


def choice_in_words(choice: Any) -> Any:
    """For a value that an author has named as a programmer would."""
    is_name = isinstance(choice, str) and _SNAKE_CASE.fullmatch(choice)
    return choice.replace("_", " ").capitalize() if is_name else choice


def under_labels(labels: list[str], names: Iterable[Any], values: Iterable[Any]) -> JsonObject:
    """Under their names, if two would share a label."""
    keys = labels if len(set(labels)) == len(labels) else map(str, names)
    return dict(zip(keys, values, strict=True))


class Wording:
    """Gives values as JSON. Only what the schema names is put in words, and the rest is data."""

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    @cached_property
    def _choices(self) -> set[str]:
        choices = []
        for part in objects_in(self._schema):
            choices += enum if isinstance(enum := part.get("enum"), list) else []
            choices.append(part.get("const"))
        return {each for each in choices if isinstance(each, str)}

    @cached_property
    def _names(self) -> set[str]:
        listed = (part.get("properties") for part in objects_in(self._schema))
        return {name for fields in listed if isinstance(fields, dict) for name in fields}

    def labelled(self, values: Mapping[Any, Any], titles: Mapping[Any, Any]) -> JsonObject:
        labels = [str(titles.get(name) or self._label(name)) for name in values]
        return under_labels(labels, values, map(self.plain, values.values()))

    def plain(self, value: Any) -> Any:
        if isinstance(value, Enum):
            value = value.value
        if isinstance(value, str):
            return choice_in_words(value) if value in self._choices else value
        if getattr(value, "__pydantic_root_model__", False):
            return self.plain(value.root)
        if (inside := members(value)) is not None:
            fields = getattr(type(value), "model_fields", {})
            return self.labelled(inside, {name: f.title or name for name, f in fields.items()})
        if isinstance(value, list | tuple | set | frozenset):
            return [self.plain(each) for each in value]
        if isinstance(value, timedelta) and value.days >= 0:
            return str(value).removesuffix(", 0:00:00")
        return to_jsonable_python(value, inf_nan_mode="strings", fallback=str)

    def _label(self, key: Any) -> str:
        text = str(self.plain(key))
        return f"“{text}”" if text not in self._names and _JOINED_WORDS.fullmatch(text) else text


def _fields(schema: JsonObject) -> JsonObject:
    return {k: v for k, v in (schema.get("properties") or {}).items() if isinstance(v, dict)}
