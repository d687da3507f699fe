"""What each format tells a model of a tool whose schema someone else wrote."""

import json

import pytest
from jsonschema import Draft202012Validator

from py_agent.model import ToolSpec
from tests.providers.wire import FORMATS, model_for, sent


def form(action, **fields):
    properties = {"action": {"const": action}, **fields}
    return {"type": "object", "properties": properties, "required": list(properties)}


FORMS = [form("show"), form("rename", to={"type": "string"}), form("move", to={"type": "integer"})]
CALLS = [{"action": "show"}, {"action": "rename", "to": "a"}, {"action": "move", "to": 1}]
DEFINED = {"$defs": {f"F{n}": each for n, each in enumerate(FORMS)}}
REFERENCES = [{"$ref": f"#/$defs/F{n}"} for n in range(3)]
UNIONS = {
    "oneOf": {"type": "object", "oneOf": FORMS},
    "anyOf of references": {"anyOf": REFERENCES, **DEFINED},
    "nested": {"anyOf": [FORMS[0], {"oneOf": FORMS[1:]}, {"type": "null"}]},
    "in allOf": {"allOf": [{"properties": {"action": {"type": "string"}}}, {"oneOf": FORMS}]},
    "behind a reference": {"$ref": "#/$defs/All", "$defs": {"All": {"oneOf": FORMS}}},
    "beside properties": {"properties": {"action": {"type": "string"}}, "oneOf": FORMS},
}
every_format = pytest.mark.parametrize("format", FORMATS)


async def offered(format, schema):
    [tool] = (await sent(model_for(format), tools=[ToolSpec("page", "Pages.", schema)]))["tools"]
    tool = tool.get("function") or tool.get("functionDeclarations", [tool])[0]
    fields = ("parameters", "input_schema", "parametersJsonSchema")
    return tool["description"], next(tool[name] for name in fields if name in tool)


@every_format
@pytest.mark.parametrize("kind", UNIONS)
async def test_every_branch_of_a_union_is_offered_with_its_own_fields(format, kind):
    description, schema = await offered(format, UNIONS[kind])
    assert schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf", "$ref"}
    assert schema["properties"]["action"]["enum"] == ["show", "rename", "move"]
    assert all(map(Draft202012Validator(schema).is_valid, CALLS))
    assert schema["required"] == ["action"]
    assert description.startswith("Pages.") and 'action = "rename", to.' in description


@every_format
@pytest.mark.parametrize("shape", ["allOf", "$ref"])
async def test_the_parts_of_an_intersection_all_count(format, shape):
    first = {"properties": {"a": {"type": "string"}}, "required": ["a"]}
    second = {"properties": {"a": {"maxLength": 3}, "b": {"type": "integer"}}, "required": ["b"]}
    given = {"allOf": [first, second]}
    if shape == "$ref":
        given = {"$ref": "#/$defs/Second", "$defs": {"Second": second}, **first}
    _, schema = await offered(format, given)
    assert schema["properties"] == {
        "a": {"type": "string", "maxLength": 3},
        "b": {"type": "integer"},
    }
    assert schema["required"] == ["a", "b"]


@every_format
async def test_a_reference_into_a_branch_does_not_dangle(format):
    forms = [FORMS[1], form("copy", to={"$ref": "#/anyOf/0/properties/to"})]
    _, schema = await offered(format, {"anyOf": forms})
    assert schema["properties"]["to"] == {"type": "string"}


@every_format
@pytest.mark.parametrize(
    "field",
    [
        {"type": "string", "nullable": True},
        {"$ref": "#/$defs/Day", "nullable": True},
        {"anyOf": [{"type": "string", "enum": ["soon"]}, {"type": "null"}]},
    ],
)
async def test_a_nullable_field_is_offered_as_taking_null(format, field):
    given = {"properties": {"due": field}, "$defs": {"Day": {"type": "string"}}}
    _, schema = await offered(format, given)
    assert Draft202012Validator(schema).is_valid({"due": None})
    assert "nullable" not in json.dumps(schema)


@every_format
async def test_the_fields_of_every_condition_are_offered(format):
    text, number = {"type": "string"}, {"type": "integer"}
    conditions = [
        {"if": form("rename"), "then": {"properties": {"to": text}, "required": ["to"]}},
        {
            "if": form("move"),
            "then": {"properties": {"to": number, "by": number}},
            "else": {"properties": {"why": text}},
        },
    ]
    given = {"properties": {"action": text}, "allOf": conditions}
    description, schema = await offered(format, given)
    assert list(schema["properties"]) == ["action", "to", "by", "why"]
    assert all(map(Draft202012Validator(schema).is_valid, CALLS))
    assert '"move"' in description and "by (optional)" in description
