"""Reads OpenAPI 3.0's `nullable`, which many tools' schemas use and JSON Schema does not have."""

from typing import Any

#: Keywords whose value is a schema or a list of schemas, and those that hold schemas by name.
NESTED = (
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
)
NAMED = ("$defs", "definitions", "properties", "patternProperties", "dependentSchemas")

_MAY_REFUSE_NULL = {"$ref", "const", "anyOf", "oneOf", "allOf", "not"}
_ANNOTATIONS = ("title", "description", "default")


def nullable_as_null(schema: Any) -> Any:
    """A copy that allows null, in JSON Schema's own terms, wherever it says `nullable: true`."""
    if isinstance(schema, list):
        return [nullable_as_null(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    node = dict(schema)
    for name, value in schema.items():
        if name in NESTED:
            node[name] = nullable_as_null(value)
        elif name in NAMED and isinstance(value, dict):
            node[name] = {key: nullable_as_null(each) for key, each in value.items()}
    if node.pop("nullable", None) is not True:
        return node
    if node.keys() & _MAY_REFUSE_NULL:
        annotations = {name: node.pop(name) for name in _ANNOTATIONS if name in node}
        return {"anyOf": [node, {"type": "null"}], **annotations}
    for name, null in (("type", "null"), ("enum", None)):
        if name in node:
            allowed = node[name] if isinstance(node[name], list) else [node[name]]
            node[name] = allowed if null in allowed else [*allowed, null]
    return node
