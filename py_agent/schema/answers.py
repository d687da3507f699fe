"""Checks an answer against a form's schema, in words for the visitor, the same on every host."""

from collections.abc import Callable
from datetime import date, datetime, time
from functools import partial
from typing import Any

from pydantic_core import CoreSchema, SchemaError, SchemaValidator, ValidationError, core_schema

from py_agent.errors import UsageError
from py_agent.toolkit.jsonio import JsonObject

#: pydantic's names for JSON Schema's keywords.
_BOUNDS = {
    "minimum": "ge",
    "maximum": "le",
    "exclusiveMinimum": "gt",
    "exclusiveMaximum": "lt",
    "multipleOf": "multiple_of",
    "minLength": "min_length",
    "maxLength": "max_length",
    "minItems": "min_length",
    "maxItems": "max_length",
    "pattern": "pattern",
}
_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list"}
_FORMATS: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "date-time": datetime.fromisoformat,
}


def validator_for(schema: JsonObject) -> SchemaValidator:
    """For a schema from `as_form`. Raises `UsageError` if it cannot be used."""
    try:
        return SchemaValidator(_form(schema) if "properties" in schema else _field(schema))
    except SchemaError as error:
        raise UsageError(f"The question's schema cannot be used: {error!s:.300}") from None


def problems(schema: JsonObject, value: Any) -> str:
    """A line for each. Empty if the value fits."""
    try:
        validator_for(schema).validate_python(value, strict=True)
    except ValidationError as error:
        return describe(error, schema)
    return ""


def describe(error: ValidationError, schema: JsonObject) -> str:
    lines = []
    for problem in error.errors()[:5]:
        text = problem["msg"].removeprefix("Value error, ")[:300]
        if "properties" in schema and problem["loc"]:
            # As the form labels it.
            name = str(problem["loc"][0])
            label = name.replace("_", " ")
            title = schema["properties"].get(name, {}).get("title", label[:1].upper() + label[1:])
            text = f"{title!s:.100}: {text}"
        lines.append(text)
    return "\n".join(lines)


def _form(schema: JsonObject) -> CoreSchema:
    fields = {
        name: core_schema.typed_dict_field(_field(field), required=name in schema["required"])
        for name, field in schema["properties"].items()
    }
    return core_schema.typed_dict_schema(fields, extra_behavior="forbid")


def _field(field: JsonObject) -> CoreSchema:
    own: Any
    if "enum" in field:
        own = core_schema.literal_schema(field["enum"])
    else:
        own = {name: field[keyword] for keyword, name in _BOUNDS.items() if keyword in field}
        own["type"] = _TYPES[field["type"]]
    if "items" in field:
        own["items_schema"] = _field(field["items"])
    checked = core_schema.no_info_after_validator_function(partial(_check_the_rest, field), own)
    return core_schema.nullable_schema(checked) if field.get("nullable") else checked


def _check_the_rest(field: JsonObject, value: Any) -> Any:
    if field.get("uniqueItems") and len(set(value)) < len(value):
        raise ValueError("Each item should be given once")
    if field.get("format") in _FORMATS:
        try:
            _FORMATS[field["format"]](value)
        except ValueError:
            raise ValueError(f"Input should be a {field['format']} in ISO 8601 form") from None
    return value
