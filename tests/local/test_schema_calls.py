"""Tool calls by a constrained reply: the request that is made, and how the reply is read."""

import json
import random
from datetime import date
from itertools import pairwise
from typing import Literal

import jsonschema
import pytest

from py_agent import (
    AssistantMessage,
    Delta,
    Finish,
    ProviderError,
    Request,
    ToolCall,
    ToolMessage,
    Usage,
    UserMessage,
    tool,
)
from py_agent.model import ToolSpec
from py_agent.providers.schema_calls import CallReader, with_tools_as_schema

ADD = ToolSpec("add", "Add.", {"properties": {"a": {"type": "integer"}}, "required": ["a"]})
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
WALK = ToolSpec(
    "walk", "Walk.", {"properties": {"start": {"$ref": "#/$defs/Node"}}, "$defs": {"Node": NODE}}
)
ALPHABET = ['"', "\\", "}", "{", " ", "\n", "u", "é", "😀", "d83d", "\x01", "answer"]


def read(text, draw, output_schema=None):
    reader, chunks, at = CallReader(Request(messages=[], output_schema=output_schema)), [], 0
    while at < len(text):
        size = draw.randint(1, 5)
        chunks += reader.read(Delta("text", text[at : at + size]))
        at += size
    return chunks


def exchange(number, result="3", status="ok", a=1):
    call = ToolCall(f"call{number}", "add", {"a": a})
    return [
        AssistantMessage([call]),
        ToolMessage(result, call_id=call.id, name="add", status=status),
    ]


def sent(history, tools=(ADD,), **fields):
    return with_tools_as_schema(Request(messages=history, tools=tools, **fields))


def fits(request, reply):
    return jsonschema.Draft202012Validator(request.output_schema).is_valid(reply)


@pytest.mark.parametrize("seed", range(100))
def test_any_reply_split_anywhere_is_read_exactly(seed):
    draw = random.Random(seed)
    text = "".join(draw.choices(ALPHABET, k=draw.randint(0, 20)))
    value = {"text": text, "inner": {"empty": {}}}
    style = {"ensure_ascii": draw.random() < 0.5, "indent": draw.choice([None, 2])}

    answer = read(json.dumps({"tool": "done", "answer": text}, **style) + "\n", draw)
    start, *call = read(json.dumps({"tool": "a-b", "arguments": value}, **style) + "\n", draw)
    result = read(json.dumps({"tool": "done", "answer": value}, **style), draw, {})

    assert "".join(each.text for each in answer) == text
    assert (start.kind, start.name) == ("tool_call", "a-b")
    assert json.loads("".join(each.text for each in call)) == value
    assert json.loads("".join(each.text for each in result)) == value
    assert {each.kind for each in answer + result} == {"text"}


def test_an_answer_is_shown_as_it_arrives_and_other_chunks_pass():
    reader, others = CallReader(Request(messages=[])), [Delta("thinking", "Hmm"), Usage(1, 2)]

    assert [reader.read(each) for each in others] == [[each] for each in others]
    assert reader.read(Delta("text", '{"tool": "done", "answer": "Par')) == [Delta("text", "Par")]


@pytest.mark.parametrize(
    "text", ["Paris.", '{"answer": "Paris"}', '{"tool": "done", "answer": "\n"}']
)
def test_a_server_that_ignores_the_schema_is_named_as_the_cause(text):
    reader = CallReader(Request(messages=[]))

    with pytest.raises(ProviderError, match="did not hold the reply"):
        reader.read(Delta("text", text))
        reader.read(Finish("stop"))


def test_an_earlier_answer_has_a_name_that_it_could_have_been_given():
    history = [UserMessage("Add."), *exchange(1), AssistantMessage("3")]
    history += [UserMessage("Thanks"), AssistantMessage("Welcome.")]

    *_, aided, _, unaided = sent(history).messages

    assert [json.loads(each.text)["tool"] for each in (aided, unaided)] == ["done", "small_talk"]


def test_a_tool_that_returns_none_is_said_to_have_succeeded():
    assert sent(exchange(1, "null")).messages[-1].text.startswith("add succeeded.")


def test_the_schema_allows_only_valid_calls_or_an_answer():
    request = with_tools_as_schema(Request(messages=[UserMessage("Hi")], tools=[ADD, WALK]))

    assert request.tools == ()
    assert fits(request, {"tool": "add", "arguments": {"a": 1}})
    assert fits(request, {"tool": "walk", "arguments": {"start": {"next": {"next": {}}}}})
    assert fits(request, {"tool": "small_talk", "answer": "Hello"})
    assert not fits(request, {"tool": "done", "answer": "There is no result yet."})
    assert not fits(request, {"tool": "walk", "arguments": {"start": {"next": {"next": 1}}}})
    assert not fits(request, {"tool": "add", "arguments": {"a": "one"}})
    assert not fits(request, {"tool": "other", "arguments": {}})


def test_a_tool_is_listed_as_a_signature():
    @tool
    def paint(wall: Literal["north", "south"], on: date, coats: int | None = None) -> None:
        """Paint a wall.

        Args:
            on: The day.
        """

    system = sent([UserMessage("Hi")], [ToolSpec.of(paint), WALK]).system

    assert (
        'paint(wall: "north" | "south", on: date, coats?: integer | null): '
        "Paint a wall. on: The day.\n"
    ) in system
    assert '$defs: {"Node": ' in system


def test_a_signature_is_one_line_and_keeps_a_single_choice_and_the_type_of_a_lists_items():
    fields = {"mode": {"const": "dry"}, "walls": {"type": "array", "items": {"type": "string"}}}
    spec = ToolSpec("paint", "Paint.\n\nThen wait.", {"properties": fields})

    assert (
        'paint(mode?: "dry", walls?: [string, ...]): Paint. Then wait.\n' in sent([], [spec]).system
    )


def test_structured_output_takes_the_place_of_the_answer():
    request = sent(exchange(1), output_schema={"type": "integer"})

    assert fits(request, {"tool": "done", "answer": 1})
    assert not fits(request, {"tool": "done", "answer": "one"})


def test_calls_and_results_reach_the_model_as_text():
    history = [UserMessage("Hi"), *exchange(1), AssistantMessage("It is 3.")]

    call, result, answer = sent(history).messages[-3:]

    assert json.loads(call.text) == {"tool": "add", "arguments": {"a": 1}}
    assert (result.role, result.text.splitlines()[0]) == ("user", "add returned: 3")
    assert json.loads(answer.text) == {"tool": "done", "answer": "It is 3."}


def test_with_no_tools_the_model_sees_no_json_to_imitate():
    history = [UserMessage("Hi"), *exchange(1), AssistantMessage("It is 3.")]

    text = "\n".join(each.text for each in sent(history, []).messages)

    assert "add returned: 3" in text and "It is 3." in text and "{" not in text


def test_a_failed_call_is_not_shown_and_the_advice_that_was_taken_leads_back_to_it():
    failure = exchange(1, "No such number. Use walk.", "error")
    walk = ToolCall("call2", "walk", {})
    history = [
        UserMessage("Go."),
        *failure,
        AssistantMessage([walk]),
        ToolMessage("7", call_id="call2", name="walk"),
    ]

    call, error, _, result = (each.text for each in sent(history, [ADD, WALK]).messages[-4:])

    assert (call, error) == ("", "Note from add: No such number. Use walk.\nTask: Go.")
    assert result == "walk returned: 7\nUse this to call add again."


def test_a_denied_call_stays_in_view_and_is_not_urged_again():
    history = [UserMessage("Add 1."), *exchange(1, "The user denied this call.", "blocked")]

    call, result = (each.text for each in sent(history).messages[-2:])

    assert '"add"' in call and result == "add returned: The user denied this call."


@pytest.mark.parametrize("status", ["ok", "error"])
def test_a_result_reminds_it_of_the_latest_prompt_if_that_is_short(status):
    def result(prompt):
        history = [UserMessage("Hi"), AssistantMessage("Hello."), UserMessage(prompt)]
        return sent([*history, *exchange(1, status=status)]).messages[-1].text

    assert result("Add 1.").splitlines()[1] == "Task: Add 1."
    assert result("Add 1. " * 100).splitlines()[1] == "Task: what the user asked above"


def test_the_instructions_follow_all_that_is_the_same_for_any_instructions():
    one, other = (sent([UserMessage("Hi")], system=text) for text in ("Be brief.", "Be kind."))

    assert one.system == other.system
    assert [m.text for m in one.messages[:-3]] == [m.text for m in other.messages[:-3]]
    assert one.messages[-3].text.endswith("\n\nBe brief.")


def test_each_request_begins_with_the_one_before():
    history = [UserMessage("Hi"), *exchange(1, "No.", "error"), *exchange(2), *exchange(3, "4")]
    history += [AssistantMessage("It is 4."), UserMessage("Thanks")]
    requests = [sent(history[:end]) for end in (1, 3, 5, 7, 9)]

    for earlier, later in pairwise(requests):
        texts = [each.text for each in earlier.messages]
        assert texts == [each.text for each in later.messages[: len(texts)]]
        assert earlier.system == later.system


@pytest.mark.parametrize(
    ("history", "may_call"),
    [
        ([*exchange(1), *exchange(2)], False),
        ([*exchange(1), *exchange(2, "4")], True),
        ([*exchange(1), *exchange(2, a=2)], True),
        ([*exchange(1), *exchange(2, "4", a=2), *exchange(3)], False),
        ([*exchange(1, "No.", "error"), *exchange(2, "No.", "error", a=2)], False),
        ([*exchange(1), UserMessage("Again"), *exchange(2)], True),
    ],
)
def test_a_model_that_repeats_itself_can_only_answer(history, may_call):
    request = sent([UserMessage("Hi"), *history])

    assert fits(request, {"tool": "add", "arguments": {"a": 1}}) is may_call
