"""What each format sends."""

import json
import re
from base64 import b64encode
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from py_agent.errors import UsageError
from py_agent.messages import (
    AssistantMessage,
    File,
    Note,
    Text,
    Thinking,
    ToolCall,
    ToolMessage,
    UserMessage,
    message_from_json,
)
from py_agent.model import ToolSpec
from tests.providers.sdk_types import check
from tests.providers.wire import FORMATS, SECRETS, STREAMS, Playback, model_for, reply_to, sent

every_format = pytest.mark.parametrize("format", FORMATS)

IMAGE = File("a.png", "image/png", "SU1BR0Uh")
PDF = File("a.pdf", "application/pdf", "UERGUERG")
ADD = ToolSpec("add", "Adds.", {"type": "object", "properties": {"a": {"type": "integer"}}})


def objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from objects(item)


def ids_in(body):
    """The ids of the calls, and of the results."""
    calls, results = [], []
    for each in objects(body):
        if each.get("type") in ("tool_use", "function_call") or {"id", "function"} <= each.keys():
            calls.append(each.get("call_id") or each["id"])
        elif each.get("type") == "function_call_output":
            results.append(each["call_id"])
        calls += [each[key]["id"] for key in ["functionCall"] if key in each]
        results += [each[key]["id"] for key in ["functionResponse"] if key in each]
        results += [each[key] for key in ("tool_call_id", "tool_use_id") if key in each]
    return calls, results


async def history_from(format):
    reply = await reply_to(model_for(format), Playback(STREAMS[format]))
    stored = message_from_json(json.loads(json.dumps(reply.to_json())))
    results = [ToolMessage("2", call_id=call.id, name=call.name) for call in reply.tool_calls]
    return [UserMessage("Hi"), stored, *results]


@pytest.mark.parametrize("source", FORMATS)
@every_format
async def test_a_stored_history_suits_every_format_and_signatures_go_only_home(source, format):
    body = await sent(
        model_for(format), await history_from(source), tools=[ADD], system="Be brief."
    )
    calls, results = ids_in(body)
    assert calls == results
    assert len(set(calls)) == 2
    assert all(re.fullmatch(r"[\w-]{1,40}", each) for each in calls)
    for secret in SECRETS[source]:
        assert (secret in json.dumps(body)) == (source == format)
    if source == format == "openai-chat":
        # These are DeepSeek's and Gemini's additions to the format.
        del body["messages"][2]["reasoning_content"]
        del body["messages"][2]["tool_calls"][0]["extra_content"]
    check(format, body)


@every_format
async def test_signatures_do_not_go_to_another_server_of_the_same_format(format):
    other = model_for(format, base_url="https://other.example")
    body = json.dumps(await sent(other, await history_from(format)))
    assert not any(secret in body for secret in SECRETS[format])


AWKWARD = [
    AssistantMessage("Welcome."),
    Note("never sent"),
    UserMessage([Text("Look"), IMAGE, PDF]),
    UserMessage(""),
    AssistantMessage([Thinking("cut off")], stop="aborted"),
    UserMessage("\ud83d half a pair"),
    AssistantMessage([Text(" "), ToolCall("a", "f", {}), ToolCall("b", "g.h", {}, unparsed="{x")]),
    ToolMessage([IMAGE], call_id="a", name="f", details="never sent"),
    Note("never sent"),
    ToolMessage("", call_id="b", name="g.h", status="error"),
    UserMessage("And now?"),
]


@every_format
@pytest.mark.parametrize("tools", [[], [ADD]], ids=["no tools", "tools"])
async def test_an_awkward_history_makes_a_valid_request(format, tools):
    body = await sent(model_for(format), AWKWARD, tools=tools)
    check(format, body)
    text = json.dumps(body)
    assert ids_in(body) == (["a", "b"], ["a", "b"])
    assert text.count(IMAGE.data) == 2
    assert (PDF.data in text) == (format != "ollama")
    assert not any(unwanted in text for unwanted in ("never sent", "{x", "cut off", '"text": ""'))


@pytest.mark.parametrize(
    ("format", "name", "roles"),
    [
        ("openai-chat", "m", "assistant tool tool user"),
        ("openai-chat", "mistral-small", "assistant tool tool assistant user"),
        ("ollama", "m", "assistant tool tool user"),
        ("anthropic", "m", "user assistant user"),
        ("gemini", "m", "user model user user user"),
    ],
)
async def test_results_stay_together_straight_after_their_calls(format, name, roles):
    body = await sent(model_for(format, name), AWKWARD[-5:])
    assert [turn["role"] for turn in body.get("messages") or body["contents"]] == roles.split()


@every_format
async def test_a_file_that_the_model_cannot_take_becomes_text(format):
    table = File("t.csv", "text/csv", b64encode(b"a,b").decode())
    message = UserMessage([IMAGE, table, File("x.zip", "application/zip", "WklQ")])
    text = json.dumps(await sent(model_for(format, vision=False), [message]))
    assert all(wanted in text for wanted in ("a.png", "a,b", "x.zip"))
    assert not any(data in text for data in (IMAGE.data, "WklQ"))


async def test_each_dialect_gets_what_it_insists_on_for_foreign_calls():
    history = await history_from("anthropic")
    mistral = await sent(model_for("openai-chat", provider="mistral"), history)
    calls, results = ids_in(mistral)
    assert calls == results
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", each) for each in calls)
    deepseek = await sent(model_for("openai-chat", provider="deepseek"), history)
    assert deepseek["messages"][1]["reasoning_content"] == ""
    for format in ("gemini", "openai-chat"):
        body = await sent(model_for(format, provider="gemini"), history)
        assert json.dumps(body).count("skip_thought_signature_validator") == 1


async def test_anthropic_gets_cache_marks_that_leave_out_passing_context():
    history = [*await history_from("anthropic"), UserMessage("It is 12:00.", source="turn_start")]
    model = model_for("anthropic")
    await sent(model, history[:1])
    body = await sent(model, history, tools=[ADD], system="Be brief.")
    marked = [each for each in objects(body) if "cache_control" in each]
    assert marked == [body["tools"][0], body["system"][0], body["messages"][-1]["content"][-2]]


async def test_anthropic_is_told_of_used_tools_that_it_may_no_longer_call():
    body = await sent(model_for("anthropic"), await history_from("gemini"))
    assert [tool["name"] for tool in body["tools"]] == ["add", "now"]
    assert body["tool_choice"] == {"type": "none"}


@pytest.mark.parametrize("source", ["anthropic", "gemini"])
async def test_anthropic_thinks_amid_calls_only_if_they_began_with_its_thinking(source):
    body = await sent(model_for("anthropic", thinking=True), await history_from(source))
    assert ("thinking" in body) == (source == "anthropic")


@pytest.mark.parametrize(
    ("format", "name", "wanted"),
    [
        ("openai-chat", "m", {"max_tokens": 9000, "temperature": 0, "reasoning_effort": "low"}),
        ("openai-chat", "gpt-5", {"max_completion_tokens": 9000}),
        ("openai-chat", "deepseek-chat", {"thinking": {"type": "enabled"}}),
        ("openai-responses", "m", {"max_output_tokens": 9000, "temperature": 0, "store": False}),
        ("openai-responses", "m", {"effort": "low", "summary": "auto"}),
        ("anthropic", "claude-sonnet-4-5", {"type": "enabled", "budget_tokens": 2048}),
        ("anthropic", "claude-opus-5", {"max_tokens": 9000, "output_config": {"effort": "low"}}),
        ("gemini", "gemini-2.5-pro", {"includeThoughts": True, "thinkingBudget": 2048}),
        ("gemini", "gemini-3-pro", {"includeThoughts": True, "thinkingLevel": "LOW"}),
        ("gemini", "m", {"maxOutputTokens": 9000, "temperature": 0}),
        ("ollama", "m", {"think": "low", "options": {"num_predict": 9000, "temperature": 0}}),
    ],
)
async def test_options_take_each_formats_names_and_a_requests_own_win(format, name, wanted):
    model = model_for(format, name, max_tokens=5, temperature=0, thinking="low")
    body = await sent(model, options={"max_tokens": 9000})
    assert any(wanted.items() <= each.items() for each in objects(body))


@every_format
@pytest.mark.parametrize("name", ["m", "claude-opus-5"])
@pytest.mark.parametrize("thinking", [None, True, False, "minimal", "max", 3000])
async def test_every_way_to_ask_for_thinking_is_valid(format, name, thinking):
    check(format, await sent(model_for(format, name, thinking=thinking, max_tokens=4000)))


@pytest.mark.parametrize(
    "options", [{"thinking": "hard"}, {"max_tokens": 0}, {"temperature": "1"}, {"timeout": 0}]
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        model_for("anthropic", **options)


async def test_extra_body_merges_removes_and_adds_tools():
    extra = {"options": {"seed": 1}, "stream": None, "tools": [{"type": "search"}]}
    body = await sent(model_for("ollama", temperature=1, extra_body=extra), tools=[ADD])
    assert body["options"] == {"temperature": 1, "seed": 1}
    assert "stream" not in body
    assert [tool["type"] for tool in body["tools"]] == ["function", "search"]


class Place(BaseModel):
    kind: Literal["city"]
    discriminator: int


class Trip(BaseModel):
    stops: list[Place]
    home: Place | None = None


class Tree(BaseModel):
    children: list["Tree"]
    place: Place


async def schema_sent(format, schema, model=None):
    body = await sent(model or model_for(format), tools=[ToolSpec("f", "", schema)])
    check(format, body)
    return next(each for each in objects(body["tools"]) if each.get("type") == "object")


@every_format
async def test_nested_models_are_written_out(format):
    schema = await schema_sent(format, Trip.model_json_schema())
    assert "$" not in json.dumps(schema)
    is_valid = Draft202012Validator(schema).is_valid
    place = {"kind": "city", "discriminator": 1}
    assert is_valid({"stops": [place], "home": place})
    assert not is_valid({"stops": [place | {"kind": "town"}]})
    assert not is_valid({"stops": [], "home": place | {"discriminator": "x"}})
    assert ("anyOf" in schema["properties"]["home"]) == (format != "ollama")


@every_format
async def test_a_recursive_model_keeps_working_references(format):
    is_valid = Draft202012Validator(await schema_sent(format, Tree.model_json_schema())).is_valid
    leaf = {"children": [], "place": {"kind": "city", "discriminator": 1}}
    assert is_valid(leaf | {"children": [leaf | {"children": [leaf]}]})
    assert not is_valid(leaf | {"children": [leaf | {"children": [{}]}]})


async def test_a_schema_that_doubles_at_each_level_stays_small():
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    schema = {"properties": {"a": {"$ref": "#/$defs/d0"}}, "$defs": levels | {"d60": {}}}
    assert len(json.dumps(await schema_sent("anthropic", schema))) < 50_000


async def test_a_tool_whose_schema_changes_is_sent_anew():
    model = model_for("anthropic")
    for name in "ab":
        schema = await schema_sent("anthropic", {"oneOf": [{"properties": {name: {}}}]}, model)
        assert schema == {"type": "object", "properties": {name: {}}}


@pytest.mark.parametrize("format", ["openai-chat", "anthropic"])
@pytest.mark.parametrize("fault", [{"role": "robot"}, {"colour": 1}, {"content": [{"text": 1}]}])
async def test_the_sdk_check_notices_a_fault(format, fault):
    body = await sent(model_for(format))
    body["messages"][0] |= fault
    with pytest.raises(AssertionError):
        check(format, body)
