"""A call's arguments as its tool will get them, for the visitor who is asked to approve it."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

from pydantic_core import to_jsonable_python

from py_agent.toolkit.jsonio import JsonObject

_SNAKE_CASE = re.compile(r"[a-z]+(_[a-z]+)+")


def shown_arguments(
    arguments: JsonObject, schema: JsonObject, validate: Callable[[JsonObject], dict[str, Any]]
) -> JsonObject | None:
    """Converted, with their defaults, under their titles, and with each choice in words.

    None if they are best shown as they were given.
    """
    choices = set(_choices(schema))
    fields = {k: v for k, v in (schema.get("properties") or {}).items() if isinstance(v, dict)}
    titles = {name: field.get("title") for name, field in fields.items()}
    defaults = {name: field["default"] for name, field in fields.items() if "default" in field}

    def shown() -> JsonObject:
        # A default that is not in the schema is made anew for the run. A server adds its own.
        values = {n: v for n, v in validate(arguments).items() if n in arguments or n in defaults}
        left_out = {name: value for name, value in defaults.items() if name not in values}
        return _labelled(values | left_out, titles, choices)

    try:
        first = shown()
        # A value that changes from one validation to the next is not the one that will run.
        return first if first != arguments and first == shown() else None
    except ValueError:  # Such as bytes that are no text.
        return None


def choice_in_words(choice: Any) -> Any:
    """For a value that an author has named as a programmer would."""
    is_name = isinstance(choice, str) and _SNAKE_CASE.fullmatch(choice)
    return choice.replace("_", " ").capitalize() if is_name else choice


def _labelled(
    values: Mapping[Any, Any], titles: Mapping[Any, Any], choices: set[str]
) -> JsonObject:
    labels = [str(titles.get(name) or _plain(name, set())) for name in values]
    if len(set(labels)) < len(labels):
        labels = list(map(str, values))
    return {label: _plain(v, choices) for label, v in zip(labels, values.values(), strict=True)}


def _plain(value: Any, choices: set[str]) -> Any:
    """Not a model's own dump, which its author may have told to leave a field out."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return choice_in_words(value) if value in choices else value
    if hasattr(value, "model_fields_set"):
        if value.__pydantic_root_model__:
            return _plain(value.root, choices)
        fields = type(value).model_fields
        made = {n for n, field in fields.items() if field.default_factory} - value.model_fields_set
        titles = {name: field.title for name, field in fields.items()}
        return _labelled({n: each for n, each in value if n not in made}, titles, choices)
    if dataclasses.is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return _labelled(value, {}, choices)
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each, choices) for each in value]
    return to_jsonable_python(value, inf_nan_mode="strings", fallback=str)


def _choices(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        listed = enum if isinstance(enum := schema.get("enum"), list) else []
        yield from (each for each in [*listed, schema.get("const")] if isinstance(each, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for each in schema:
            yield from _choices(each)
