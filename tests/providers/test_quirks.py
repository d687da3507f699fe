"""Habits of real servers, each in a few invented events, for a clone that has no recordings."""

import json

import pytest

from py_agent.messages import Usage
from tests.providers.wire import (
    Playback,
    attempt,
    calls_of,
    chat,
    chat_call,
    framed,
    gemini,
    model_for,
    reply_to,
    split,
    thinking_of,
)

ADD = [("add", {"a": 1})]
NOW = [("now", {})]


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def output(kind, index=0, **fields):
    return {"type": f"response.{kind}", "output_index": index, **fields}


def item(index=0, **fields):
    return [output(f"output_item.{stage}", index, item=fields) for stage in ("added", "done")]


SAYS = block(9, {"type": "text", "text": ""}, {"type": "text_delta", "text": "Yes"})
SEARCH = {"id": "s1", "name": "search", "input": {}}
TOOL_USE = {"type": "tool_use", "id": "t1", "name": "add", "input": {"a": 1}}
FUNCTION = {"type": "function_call", "call_id": "c1", "name": "add"}
ENDS = {
    "openai-chat": chat("stop"),
    "openai-responses": {"type": "response.completed", "response": {}},
    "anthropic": {"type": "message_stop"},
    "gemini": gemini(finishReason="STOP"),
    "ollama": {"done": True, "done_reason": "stop"},
}

#: By format and habit: the events before the last, and the thinking, text and calls that they give.
REPLIES = {
    "openai-chat": {
        "reasoning in two fields": (
            [chat(reasoning="Hm", reasoning_details=[{"type": "reasoning.text", "text": "Hm"}])],
            ("Hm", "", []),
        ),
        "reasoning on a channel": ([chat(reasoning="Hm", channel="analysis")], ("Hm", "", [])),
        "citations": (
            [chat(content="Yes", annotations=[{"type": "url_citation", "url_citation": {}}])],
            ("", "Yes", []),
        ),
        "tools that the server ran": (
            [chat(executed_tools=[{"index": 0, "name": "search", "arguments": "{}"}])],
            ("", "", []),
        ),
        "null arguments": ([chat_call(None, "now", index=0, id="c")], ("", "", NOW)),
        "the word null as arguments": ([chat_call("null", "now", index=0, id="c")], ("", "", NOW)),
        "a first index of 3": ([chat_call('{"a": 1}', "add", index=3, id="c")], ("", "", ADD)),
        "an empty name and id on later pieces": (
            [chat_call('{"a"', "add", index=0, id="c"), chat_call(": 1}", "", index=0, id="")],
            ("", "", ADD),
        ),
        "the name and id on every piece": (
            [chat_call(piece, "add", index=0, id="c") for piece in ('{"a"', ": 1", "}")],
            ("", "", ADD),
        ),
    },
    "openai-responses": {
        "tools that the server ran": (
            [
                *item(0, type="web_search_call"),
                *item(1, type="mcp_call", name="search", arguments="{}"),
                output("output_text.delta", 2, delta="Yes"),
            ],
            ("", "Yes", []),
        ),
        "arguments only in the finished item": (
            item(**FUNCTION, arguments='{"a": 1}'),
            ("", "", ADD),
        ),
        "arguments only in their last event": (
            [
                output("output_item.added", item=FUNCTION),
                output("function_call_arguments.done", arguments='{"a": 1}'),
            ],
            ("", "", ADD),
        ),
        "reasoning in full": ([output("reasoning_text.delta", delta="Hm")], ("Hm", "", [])),
        "a new id in each event": (
            [
                output("output_item.added", item=FUNCTION | {"id": "1"}),
                output("function_call_arguments.delta", item_id="2", delta='{"a": 1}'),
                output("output_item.done", item=FUNCTION | {"id": "3", "arguments": '{"a": 1}'}),
            ],
            ("", "", ADD),
        ),
    },
    "anthropic": {
        "tools that the server ran": (
            [
                *block(0, SEARCH | {"type": "server_tool_use"}, {"partial_json": '{"q": 1}'}),
                *block(1, {"type": "web_search_tool_result", "content": [{"title": "No"}]}),
                *block(2, SEARCH | {"type": "mcp_tool_use"}, {"partial_json": "{}"}),
                *block(3, {"type": "mcp_tool_result", "content": [{"type": "text", "text": "No"}]}),
                *SAYS,
            ],
            ("", "Yes", []),
        ),
        "citations": (
            block(0, {"type": "text"}, {"citation": {"cited_text": "No"}}, {"text": "Yes"}),
            ("", "Yes", []),
        ),
        "the server's own summary": (
            [*block(0, {"type": "compaction"}, {"content": "No"}), *SAYS],
            ("", "Yes", []),
        ),
        "input at a block's start": (block(0, TOOL_USE), ("", "", ADD)),
        "content at the message's start": (
            [{"type": "message_start", "message": {"content": [TOOL_USE]}}],
            ("", "", ADD),
        ),
    },
    "gemini": {
        "tools that the server ran": (
            [
                gemini({"executableCode": {"code": "1"}}, {"codeExecutionResult": {"output": "1"}}),
                gemini({"toolCall": {"args": {}}, "thoughtSignature": "s"}, {"toolResponse": {}}),
                gemini({"text": "Yes"}, groundingMetadata={"webSearchQueries": ["No"]}),
            ],
            ("", "Yes", []),
        ),
        "a candidate with no parts": (
            [{"candidates": [{"content": {"role": "model"}}, {}]}, gemini({"text": "Yes"})],
            ("", "Yes", []),
        ),
        "a signature on empty text": (
            [gemini({"text": "Yes"}), gemini({"text": "", "thoughtSignature": "s"})],
            ("", "Yes", []),
        ),
        "a call with an id": (
            [gemini({"functionCall": {"id": "c", "name": "add", "args": {"a": 1}}})],
            ("", "", ADD),
        ),
    },
    "ollama": {
        "a closing tag that was never opened": (
            [{"message": {"content": piece}} for piece in ("Hm", "</think>", "Yes")],
            ("", "Hm</think>Yes", []),
        ),
    },
}


@pytest.mark.parametrize(("format", "habit"), [(f, habit) for f in REPLIES for habit in REPLIES[f]])
async def test_a_habit_gives_the_reply_that_was_meant(format, habit):
    events, meant = REPLIES[format][habit]
    body = framed(format, [*events, ENDS[format]])

    for pieces in ([body], split(body.replace(b"\n", b"\r\n"), 1)):
        reply = await reply_to(model_for(format), Playback(*pieces))

        assert (thinking_of(reply), reply.text, calls_of(reply)) == meant
        assert reply.stop == ("tool_use" if meant[2] else "stop")


@pytest.mark.parametrize(
    ("format", "events"),
    [
        ("openai-chat", [{"x_groq": {"usage": {"prompt_tokens": 10, "completion_tokens": 5}}}]),
        (
            "anthropic",
            [
                {"type": "message_start", "message": {"usage": {"input_tokens": 2}}},
                {"type": "message_delta", "usage": {"input_tokens": 10, "output_tokens": 5}},
            ],
        ),
        (
            "gemini",
            [
                {
                    "usageMetadata": {
                        "promptTokenCount": 4,
                        "toolUsePromptTokenCount": 6,
                        "candidatesTokenCount": 5,
                    }
                }
            ],
        ),
    ],
    ids=["in a field of Groq's", "revised at the end", "with the server's tools apart"],
)
async def test_usage_is_found_wherever_it_is_reported(format, events):
    reply = await reply_to(model_for(format), Playback(framed(format, [*events, ENDS[format]])))
    assert reply.usage == Usage(10, 5)


async def test_geminis_arguments_in_pieces_are_refused():
    event = gemini({"functionCall": {"name": "add", "partialArgs": [{"jsonPath": "$.a"}]}})
    _, error = await attempt(model_for("gemini"), Playback(framed("gemini", [event])))
    assert error.kind == "protocol" and "streamFunctionCallArguments" in error.message


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, "Your prompt is too long, by 9 tokens.", "context_overflow"),
        (400, "All the messages are too long.", "context_overflow"),
        (400, "This would exceed the model's context window.", "context_overflow"),
        (400, "An input token count of 9 exceeds our 8.", "context_overflow"),
        (400, {"message": "No.", "code": "context_length_exceeded"}, "context_overflow"),
        (400, {"message": "No.", "type": "too_many_prompt_tokens"}, "context_overflow"),
        (500, "That exceeds our context size.", "context_overflow"),
        (500, "Start the server with another flag.", "server"),
        (400, "Sorry: API key not valid.", "auth"),
        (400, "An invalid model was named.", "not_found"),
        (400, {"message": "No.", "code": "model_not_found"}, "not_found"),
        (413, "You have 8 tokens per minute.", "rate_limit"),
        (429, "You exceeded your current quota, so retry in 9s.", "rate_limit"),
        (400, {"message": "No.", "code": "tool_use_failed"}, "invalid_request"),
    ],
)
async def test_an_errors_words_count_for_more_than_its_status(status, error, kind):
    host = Playback(json.dumps({"error": error}).encode(), status=status)
    _, failure = await attempt(model_for("openai-chat"), host)
    assert failure.kind == kind
