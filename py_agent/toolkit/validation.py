"""Reads stored JSON into dataclasses with pydantic, which is imported only then."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, get_args

from pydantic_core import CoreSchema, ValidationError, core_schema


@dataclass(frozen=True)
class FromString:
    """In `Annotated`: the field is any string in JSON, and `convert` makes its value."""

    convert: Callable[[str], Any]

    def __get_pydantic_core_schema__(self, *_: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self.convert, core_schema.str_schema())


@dataclass(frozen=True)
class TaggedBy:
    """In `Annotated`: this field of a union's JSON says which class it is."""

    field: str

    def __get_pydantic_core_schema__(self, union: Any, handler: Any) -> CoreSchema:
        choices = {
            tag: handler.generate_schema(each)
            for each in get_args(union)
            for tag in get_args(each.__dataclass_fields__[self.field].type)
        }
        return core_schema.tagged_union_schema(choices, self.field)


def validate(kind: Any, data: Any) -> Any:
    """The value of that type. Raises ValueError, which names the first field that is wrong."""
    try:
        return adapter(kind).validate_python(data)
    except ValidationError as error:
        problem = error.errors()[0]
    name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "it")
    if problem["type"] == "missing":
        raise ValueError(f"{name!r} is missing")
    if problem["type"] == "union_tag_invalid":
        tags = problem["ctx"]
        field = tags["discriminator"].strip("'")
        raise ValueError(f"{field} cannot be {tags['tag']!r:.40}, only {tags['expected_tags']}")
    reason = problem["msg"].replace("Input should", "it should").replace("valid string", "string")
    raise ValueError(f"{name} cannot be {problem['input']!r:.40}: {reason}")


@lru_cache(maxsize=64)
def adapter(kind: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
