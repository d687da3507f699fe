"""Tool calls by a constrained reply: the request that is made, and how the reply is read."""

import json
import random

import jsonschema
import pytest

from py_agent import AssistantMessage, Delta, Request, ToolCall, ToolMessage, Usage, UserMessage
from py_agent.model import ToolSpec
from py_agent.providers.schema_calls import CallReader, with_tools_as_schema

ADD = ToolSpec("add", "Add.", {"properties": {"a": {"type": "integer"}}, "required": ["a"]})
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
WALK = ToolSpec(
    "walk", "Walk.", {"properties": {"start": {"$ref": "#/$defs/Node"}}, "$defs": {"Node": NODE}}
)
ALPHABET = ['"', "\\", "}", "{", " ", "\n", "u", "é", "😀", "d83d", "\x01", "answer"]


def read(text, draw):
    reader, chunks, at = CallReader(), [], 0
    while at < len(text):
        size = draw.randint(1, 5)
        chunks += reader.read(Delta("text", text[at : at + size]))
        at += size
    return chunks


def exchange(number, result="3"):
    call = ToolCall(f"call{number}", "add", {"a": 1})
    return [AssistantMessage([call]), ToolMessage(result, call_id=call.id, name="add")]


def fits(request, reply):
    return jsonschema.Draft202012Validator(request.output_schema).is_valid(reply)


@pytest.mark.parametrize("seed", range(100))
def test_any_reply_split_anywhere_is_read_exactly(seed):
    draw = random.Random(seed)
    text = "".join(draw.choices(ALPHABET, k=draw.randint(0, 20)))
    value = {"text": text, "inner": {"empty": {}}}
    style = {"ensure_ascii": draw.random() < 0.5, "indent": draw.choice([None, 2])}

    answer = read(json.dumps({"answer": text}, **style) + "\n", draw)
    start, *call = read(json.dumps({"tool": "a-b", "arguments": value}, **style) + "\n", draw)
    result = read(json.dumps({"result": value}, **style), draw)

    assert "".join(each.text for each in answer) == text
    assert (start.kind, start.name) == ("tool_call", "a-b")
    assert json.loads("".join(each.text for each in call)) == value
    assert json.loads("".join(each.text for each in result)) == value
    assert {each.kind for each in answer + result} == {"text"}


def test_an_answer_is_shown_as_it_arrives_and_other_chunks_pass():
    reader, others = CallReader(), [Delta("thinking", "Hmm"), Usage(1, 2)]

    assert [reader.read(each) for each in others] == [[each] for each in others]
    assert reader.read(Delta("text", '{"answer": "Par')) == [Delta("text", "Par")]


def test_the_schema_allows_only_valid_calls_or_an_answer():
    request = with_tools_as_schema(Request(messages=[UserMessage("Hi")], tools=[ADD, WALK]))

    assert request.tools == ()
    assert "add: Add." in request.system
    assert fits(request, {"tool": "add", "arguments": {"a": 1}})
    assert fits(request, {"tool": "walk", "arguments": {"start": {"next": {"next": {}}}}})
    assert fits(request, {"answer": "Hello"})
    assert not fits(request, {"tool": "walk", "arguments": {"start": {"next": {"next": 1}}}})
    assert not fits(request, {"tool": "add", "arguments": {"a": "one"}})
    assert not fits(request, {"tool": "other", "arguments": {}})


def test_structured_output_takes_the_place_of_the_answer():
    request = Request(messages=[UserMessage("Hi")], tools=[ADD], output_schema={"type": "integer"})

    assert fits(with_tools_as_schema(request), {"result": 1})
    assert not fits(with_tools_as_schema(request), {"answer": "one"})


@pytest.mark.parametrize("tools", [[ADD], []])
def test_calls_and_results_reach_the_model_as_text(tools):
    history = [UserMessage("Hi"), *exchange(1), AssistantMessage("It is 3.")]

    _, call, result, answer = with_tools_as_schema(Request(messages=history, tools=tools)).messages

    assert json.loads(call.text) == {"tool": "add", "arguments": {"a": 1}}
    assert (result.role, result.text[:20]) == ("user", "The result of add: 3")
    assert answer.text == ('{"answer":"It is 3."}' if tools else "It is 3.")


@pytest.mark.parametrize(("second_result", "may_call"), [("3", False), ("4", True)])
def test_a_model_that_repeats_itself_can_only_answer(second_result, may_call):
    history = [UserMessage("Hi"), *exchange(1), *exchange(2, second_result)]

    request = with_tools_as_schema(Request(messages=history, tools=[ADD]))

    assert fits(request, {"tool": "add", "arguments": {"a": 1}}) is may_call
