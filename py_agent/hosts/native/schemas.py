"""Checks a value against someone else's JSON Schema."""

import re
from typing import Any

from py_agent.errors import ToolError
from py_agent.schema.nullable import nullable_as_null
from py_agent.toolkit.jsonio import JsonObject


def problems(schema: JsonObject, value: Any) -> list[str]:
    # Here, as this module is also imported in Pyodide, which is given no jsonschema.
    from jsonschema.validators import Draft202012Validator, extend, validator_for
    from referencing import Registry

    try:
        kind = extend(validator_for(schema, Draft202012Validator), {"pattern": _pattern})  # type: ignore[no-untyped-call]
        # An empty registry keeps a `$ref` from being fetched.
        errors = kind(nullable_as_null(schema), registry=Registry()).iter_errors(value)
        return [f"{error.json_path}: {error.message}" for error in errors]
    except Exception as error:
        raise ToolError(f"The tool's own schema cannot be used: {error!s:.200}") from None


def _pattern(*arguments: Any) -> list[Any]:
    """Patterns are in JavaScript's dialect. One that Python cannot read is left to the tool."""
    from jsonschema import Draft202012Validator

    try:
        return list(Draft202012Validator.VALIDATORS["pattern"](*arguments))
    except re.error:
        return []
