"""What each format makes of a server's answer."""

import json

import pytest

from py_agent.errors import NetworkError
from py_agent.messages import Usage, UserMessage
from py_agent.model import Delta, Request
from py_agent.toolkit.sse import MAX_SIZE
from tests.providers.wire import (
    CALLS,
    EVENTS,
    FORMATS,
    STREAMS,
    TEXT,
    WHOLE,
    Playback,
    attempt,
    calls_of,
    chat,
    chat_call,
    framed,
    gemini,
    model_for,
    reply_to,
    sent,
    split,
    sse,
    thinking_of,
)

every_format = pytest.mark.parametrize("format", FORMATS)
CACHED = {"anthropic": (4, 2), "ollama": (0, 0)}


async def read(format, *pieces):
    return await attempt(model_for(format), Playback(*pieces))


async def assert_reads_the_sample(format, body):
    for size in (len(body), 7, 1):
        reply = await reply_to(model_for(format), Playback(*split(body, size)))
        assert (thinking_of(reply), reply.text, calls_of(reply)) == ("Hmm.", TEXT, CALLS)
        assert reply.stop == "tool_use"
        assert reply.usage == Usage(10, 5, *CACHED.get(format, (4, 0)))


@every_format
async def test_a_stream_gives_thinking_text_calls_and_usage(format):
    await assert_reads_the_sample(format, STREAMS[format])


@every_format
async def test_a_last_event_needs_no_newline(format):
    await assert_reads_the_sample(format, STREAMS[format].rstrip())


@every_format
@pytest.mark.parametrize("indent", [None, 2])
async def test_one_json_body_is_read_like_a_stream(format, indent):
    await assert_reads_the_sample(format, json.dumps(WHOLE[format], indent=indent).encode())


async def test_gemini_may_answer_with_an_array():
    await assert_reads_the_sample("gemini", json.dumps(EVENTS["gemini"], indent=1).encode())


@every_format
async def test_a_body_that_stops_early_is_a_network_error(format):
    stream, whole = STREAMS[format], json.dumps(WHOLE[format]).encode()
    for body in [*(stream[:end] for end in range(0, len(stream.rstrip()), 3)), whole[:-9]]:
        _, error = await read(format, body)
        assert error.kind == "network", body


async def test_losing_the_connection_after_the_finish_reason_keeps_the_reply():
    reply, error = await read("openai-chat", STREAMS["openai-chat"], NetworkError("gone"))
    assert (reply.text, error) == (TEXT, None)


async def test_nothing_is_awaited_after_the_terminal_event():
    reply, error = await read("openai-chat", sse(chat(content="a"), "[DONE]"), AssertionError())
    assert (reply.text, error) == ("a", None)


@pytest.mark.parametrize(
    ("format", "event", "kind"),
    [
        ("openai-chat", {"error": {"message": "Slow down", "code": 429}}, "rate_limit"),
        ("openai-chat", chat("error"), "server"),
        ("openai-responses", {"type": "error", "code": "insufficient_quota"}, "quota"),
        ("openai-responses", {"type": "response.failed", "response": {}}, "server"),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error"}}, "overloaded"),
        ("gemini", {"error": {"code": 503, "message": "Busy"}}, "overloaded"),
        ("gemini", gemini(finishReason="MALFORMED_FUNCTION_CALL"), "server"),
        ("ollama", {"error": "the runner died"}, "server"),
    ],
)
async def test_an_error_in_the_stream_keeps_what_came_before(format, event, kind):
    reply, error = await read(format, framed(format, [*EVENTS[format][:-1], event]))
    assert (reply.text, error.kind) == (TEXT, kind)


def incomplete(reason):
    return {"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}}


@pytest.mark.parametrize(
    ("format", "event", "stop"),
    [
        ("openai-chat", chat("length"), "length"),
        ("openai-chat", chat("content_filter"), "refusal"),
        ("openai-chat", chat("stop", refusal="No."), "refusal"),
        ("openai-chat", chat("stop"), "tool_use"),
        ("openai-responses", incomplete("max_output_tokens"), "length"),
        ("openai-responses", incomplete("content_filter"), "refusal"),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}, "length"),
        ("anthropic", {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, "refusal"),
        ("gemini", gemini(finishReason="MAX_TOKENS"), "length"),
        ("gemini", gemini(finishReason="SAFETY"), "refusal"),
        ("gemini", {"promptFeedback": {"blockReason": "OTHER"}}, "refusal"),
        ("ollama", {"done": True, "done_reason": "length"}, "length"),
    ],
)
async def test_stop_reasons(format, event, stop):
    reply, _ = await read(format, framed(format, [*EVENTS[format][:-1], event]))
    assert reply.stop == stop


A, B = '{"n": 1}', '{"n": 2}'
TWO_CALLS = {
    "one id": [chat_call(A, "f", index=0, id="x"), chat_call(B, "f", index=1, id="x")],
    "one index": [chat_call(A, "f", index=0, id="x"), chat_call(B, "f", index=0, id="y")],
    "one id and index": [chat_call(A, "f", index=0, id="x"), chat_call(B, "f", index=0, id="x")],
    "one id, in pieces": [chat_call(t, n, id="x") for t, n in [(A, "f"), ("", "f"), (B, None)]],
    "no id or index": [chat_call(A, "f"), chat_call(B[:3], "f"), chat_call(B[3:])],
    "objects": [chat_call({"n": 1}, "f", index=0), chat_call({"n": 2}, "f", index=1)],
    "a late name": [chat_call(A, "f", index=0), chat_call(B, index=1), chat_call("", "f", index=1)],
    "an echo": [chat_call(A, "f", index=0, id="x"), *[chat_call(B, "f", index=1, id="y")] * 2],
    "a new id for each piece": [
        chat_call(A[:3], "f", index=0, id="a"),
        chat_call(A[3:], index=0, id="b"),
        chat_call(B, "f", index=1, id="c"),
    ],
}


@pytest.mark.parametrize("events", TWO_CALLS.values(), ids=TWO_CALLS)
async def test_calls_are_told_apart_however_a_server_labels_them(events):
    reply, _ = await read("openai-chat", sse(*events, chat("stop")))
    assert calls_of(reply) == [("f", {"n": 1}), ("f", {"n": 2})]
    assert len({call.id for call in reply.tool_calls}) == len(reply.tool_calls) == 2


@pytest.mark.parametrize(
    "text", ['{"n": 1', "{'n': 1}", "[1]", '{"n": NaN}', "[" * 100_000], ids=len
)
async def test_arguments_that_are_no_json_object_are_not_repaired(text):
    reply, _ = await read("openai-chat", sse(chat_call(text, "f", index=0), chat("tool_calls")))
    assert [call.unparsed for call in reply.tool_calls] == [text]


async def test_openrouters_signed_reasoning_goes_back_whole_and_only_to_its_maker():
    detail = {"type": "reasoning.text", "index": 0}
    events = [chat(reasoning=t, reasoning_details=[detail | {"text": t}]) for t in ("a", "b")]
    events += [chat(reasoning_details=[detail | {"signature": "s"}]), chat("stop", content="c")]
    claude = model_for("openai-chat", "anthropic/claude", provider="openrouter")
    reply = await reply_to(claude, Playback(sse(*events)))
    assert thinking_of(reply) == "ab"
    [message] = (await sent(claude, [reply]))["messages"]
    assert message["reasoning_details"] == [detail | {"text": "ab", "signature": "s"}]
    other = model_for("openai-chat", "google/gemma", provider="openrouter")
    assert (await sent(other, [reply]))["messages"] == [{"role": "assistant", "content": "c"}]


async def test_mistrals_blocks_of_content_are_read():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "a"}]}
    event = chat("stop", content=[thought, {"type": "text", "text": "b"}])
    reply, _ = await read("openai-chat", sse(event))
    assert (thinking_of(reply), reply.text) == ("a", "b")


@pytest.mark.parametrize(
    ("extra", "usage"),
    [
        ({"total_tokens": 20}, Usage(10, 10)),
        ({"prompt_cache_hit_tokens": 3}, Usage(10, 5, 3)),
        ({"cost": 0.5}, Usage(10, 5, cost=0.5)),
        ({"cost": {"total_cost": 0.5}}, Usage(10, 5, cost=0.5)),
        ({"cost_in_usd_ticks": 5 * 10**9}, Usage(10, 5, cost=0.5)),
    ],
)
async def test_usage_and_cost_in_each_dialect(extra, usage):
    event = chat("stop") | {"usage": {"prompt_tokens": 10, "completion_tokens": 5, **extra}}
    reply, _ = await read("openai-chat", sse(event, {"choices": [], "usage": None}))
    assert reply.usage == usage


@every_format
@pytest.mark.parametrize(
    "pieces",
    [
        [b"<!doctype html><title>Home</title>"],
        [b'{"hello": "world"}'],
        [b"data: {oops}\n\n"],
        [b"data: " + b"[" * 100_000 + b"\n\n"],
        [b'{"a":' * 100_000],
        [b"data: ", *[b"x" * 2**20] * (MAX_SIZE // 2**20), AssertionError("read on")],
    ],
    ids=["a page", "other json", "no json", "deep event", "deep body", "endless line"],
)
async def test_an_answer_that_is_no_reply_is_a_protocol_error(format, pieces):
    _, error = await read(format, *pieces)
    assert error.kind == "protocol"


async def test_deltas_that_arrive_together_are_joined_and_keep_alives_give_nothing():
    host = Playback(b": ping\n\n", sse(*[chat(content="ab")] * 500), sse(chat()), sse("[DONE]"))
    stream = model_for("openai-chat").stream(Request(messages=[UserMessage("Hi")], host=host))
    assert [chunk async for chunk in stream][:-1] == [Delta("text", "ab" * 500)]


async def test_anthropic_blocks_that_share_an_index_stay_apart():
    events = []
    for number in (1, 2):
        thinking = {"type": "thinking", "thinking": "Hmm.", "signature": f"s{number}"}
        call = {"type": "tool_use", "id": "same", "name": "f", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": f'{{"a": {number}}}'}
        events += [
            {"type": "content_block_start", "index": 0, "content_block": thinking},
            {"type": "content_block_start", "index": 0, "content_block": call},
            {"type": "content_block_delta", "index": 0, "delta": delta},
        ]
    reply, _ = await read("anthropic", sse(*events, {"type": "message_stop"}))
    assert [call.arguments for call in reply.tool_calls] == [{"a": 1}, {"a": 2}]
    assert [p.opaque["signature"] for p in reply.parts if p.type == "thinking"] == ["s1", "s2"]


@pytest.mark.parametrize("format", ["openai-chat", "openai-responses", "anthropic", "gemini"])
async def test_missing_blank_lines_and_bare_pings_are_forgiven(format):
    await assert_reads_the_sample(format, STREAMS[format].replace(b"\n\n", b"\n"))
    await assert_reads_the_sample(format, b"data: ping\n\n" + STREAMS[format])


ADD = {"name": "add", "arguments": '{"a": 1}'}


@pytest.mark.parametrize(
    "events",
    [
        [chat(function_call=ADD)],
        [chat(content="a"), {"choices": [{"message": {"tool_calls": [{"function": ADD}]}}]}],
        [
            chat(tool_calls=[{"index": 0, "id": "1", "function": {"name": "a"}}]),
            chat(tool_calls=[{"index": 0, "function": ADD | {"name": "dd"}}]),
        ],
    ],
)
async def test_a_call_may_be_old_fashioned_late_or_named_in_pieces(events):
    reply, _ = await read("openai-chat", sse(*events, chat("stop")))
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("add", {"a": 1})]


@pytest.mark.parametrize(
    ("format", "event"),
    [
        ("openai-chat", chat("LENGTH") | {"x_groq": None, "usage": {"prompt_tokens": "3"}}),
        ("anthropic", {"stop_reason": "max_tokens", "usage": {"input_tokens": 3}}),
        (
            "gemini",
            gemini(finishReason="MAX_TOKENS")
            | {"usageMetadata": {"promptTokenCount": 3, "thoughtsTokenCount": None}},
        ),
    ],
)
async def test_loosely_typed_fields_are_read(format, event):
    reply, error = await read(format, sse(event))
    assert (error, reply.stop, reply.usage.input) == (None, "length", 3)


@pytest.mark.parametrize("size", [1, 1000])
async def test_an_emoji_cut_in_half_between_deltas_is_joined(size):
    pieces = ["a\ud83d", "\ude00b", "\ud83d"]
    events = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"

    reply, _ = await read("openai-chat", *split(body.encode(), size))

    assert reply.text == "a\U0001f600b\ufffd"


async def test_an_events_type_may_be_on_its_event_line_alone():
    events = [dict(event) for event in EVENTS["anthropic"]]
    body = "".join(f"event: {e.pop('type')}\ndata: {json.dumps(e)}\n\n" for e in events)

    await assert_reads_the_sample("anthropic", body.encode())


async def test_pieces_with_no_index_and_a_new_id_each_make_one_call():
    pieces = chat_call('{"a"', "add", id="x"), chat_call(": 1}", id="y")
    reply, error = await read("openai-chat", sse(*pieces, chat("tool_calls")))
    assert (calls_of(reply), len(reply.parts), error) == ([("add", {"a": 1})], 1, None)


async def test_the_word_null_is_no_finish_reason():
    _, error = await read("openai-chat", sse(chat("null", content="Half of")))
    assert error.kind == "network"


async def test_a_strange_sign_off_does_not_lose_a_finished_reply():
    reply, error = await read("openai-chat", sse(chat("stop", content="Hi"), "DONE"))
    assert (reply.text, reply.stop, error) == ("Hi", "stop", None)
