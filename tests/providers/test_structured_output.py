"""Each provider's own structured output, and the prompt where it has none."""

import json
from typing import Any, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from py_agent import Agent, Conversation
from tests.providers.sdk_types import check
from tests.providers.test_profiles import model
from tests.providers.test_requests import Tree, objects, schema_sent
from tests.providers.wire import FORMATS, Script, saying
from tests.support.runs import add, finish

FORMAT_OF = {kind: name for name, kind in FORMATS.items()}


class Stop(BaseModel):
    kind: Literal["city"] = "city"
    at: tuple[float, float]


class Trip(BaseModel):
    days: int = Field(gt=0)
    stops: list[Stop] = []
    note: str | None = None


class Scores(BaseModel):
    by_name: dict[str, int]


async def request_for(spec, output=Trip, **options):
    chosen, host = model(spec), Script(*[(401, {})])
    await finish(Conversation(Agent(chosen, output=output, **options), host=host).send("go"))
    check(FORMAT_OF[type(chosen)], host.bodies[0])
    assert "fitting this schema" in json.dumps(host.bodies[0])
    return host.bodies[0]


def native(body):
    """The schema that the provider is asked to enforce, "json_object", or None."""
    chat = body.get("response_format", {})
    return (
        chat.get("json_schema", {}).get("schema")
        or chat.get("type")
        or body.get("text", body.get("output_config", {})).get("format", {}).get("schema")
        or body.get("generationConfig", {}).get("responseJsonSchema")
        or body.get("format")
    )


@pytest.mark.parametrize(
    ("spec", "beside_tools"),
    [
        ("openai:gpt-6.1-terra", True),
        ("anthropic:claude-haiku-4-5", True),
        ("gemini:gemini-3.8-flash", True),
        ("gemini:gemini-2.5-flash", False),
        ("openrouter:openai/gpt-6.1-terra", True),
        ("xai:grok-4.7", True),
        ("groq:openai/gpt-oss-120b", False),
        ("ollama:qwen3", False),
    ],
)
async def test_the_schema_goes_in_the_providers_own_field(spec, beside_tools):
    is_valid = Draft202012Validator(native(await request_for(spec))).is_valid
    assert is_valid({"days": 2, "stops": [{"kind": "city", "at": [1, 2.5]}], "note": None})
    assert not is_valid({"days": 2, "stops": [{"kind": "town", "at": [1, 2]}], "note": None})
    assert bool(native(await request_for(spec, tools=[add]))) == beside_tools


async def test_a_strict_schema_closes_every_object_and_an_open_one_is_not_strict():
    format = (await request_for("openai:gpt-6.1-terra"))["text"]["format"]
    shapes = [each for each in objects(format["schema"]) if each.get("type") == "object"]
    assert format["strict"] and len(shapes) == 2 and "default" not in json.dumps(format)
    for each in shapes:
        assert (each["additionalProperties"], each["required"]) == (False, [*each["properties"]])
    assert not (await request_for("openai:gpt-6.1-terra", Scores))["text"]["format"]["strict"]


@pytest.mark.parametrize(
    ("spec", "output", "sent"),
    [
        ("deepseek:deepseek-v4-pro", Trip, "json_object"),
        ("deepseek:deepseek-v4-pro", list[int], None),
        ("openai:gpt-6.1-terra", list[int], None),
        ("anthropic:claude-haiku-4-5", Tree, None),
        ("anthropic:claude-haiku-4-5", Scores, None),
        ("anthropic:claude-haiku-4-5", list[Any], None),
        ("anthropic:claude-3-haiku", Trip, None),
    ],
)
async def test_what_a_provider_cannot_enforce_is_left_to_the_prompt(spec, output, sent):
    assert native(await request_for(spec, output)) == sent


async def test_a_server_that_refuses_the_field_is_asked_by_the_prompt_alone():
    host = Script(
        {"error": "response_format is not supported"}, saying("openai-chat", '{"days":2}')
    )
    result = await Conversation(Agent(model("lmstudio:m"), output=Trip), host=host).send("go")
    assert result.output == Trip(days=2) and native(host.bodies[1]) is None


@pytest.mark.parametrize("format", FORMATS)
async def test_every_array_in_a_tools_schema_has_items(format):
    listed = {"type": "array", "prefixItems": [{"type": "number"}, {"type": "string"}]}
    fields = {"at": Stop.model_json_schema()["properties"]["at"], "mixed": listed}
    schema = await schema_sent(format, {"properties": fields | {"any": {"type": "array"}}})
    assert [each["items"] for each in schema["properties"].values()] == [
        {"type": "number"},
        {"anyOf": listed["prefixItems"]},
        {},
    ]


async def test_a_refused_schema_is_not_sent_again_but_others_are():
    trip, scores = (saying("ollama", text) for text in ('{"days":2}', '{"by_name":{}}'))
    host, shared = (
        Script({"error": "The grammar is too large"}, trip, trip, scores),
        model("ollama:m"),
    )
    for output in (Trip, Trip, Scores):
        await Conversation(Agent(shared, output=output), host=host).send("go")
    assert [bool(native(body)) for body in host.bodies] == [True, False, False, True]
