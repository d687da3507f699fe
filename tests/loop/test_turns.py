"""A run from prompt to result: events, abort, and the verbs around it."""

import asyncio
import gc
import weakref

import pytest

from py_agent import (
    Agent,
    Busy,
    Conversation,
    Delta,
    Limits,
    RunError,
    ToolContext,
    ToolResult,
    UsageError,
)
from py_agent.plugins import Compaction, Tasks, Telemetry
from py_agent.providers import Call, Fail, Mock, Think
from py_agent.toolkit import secrets
from tests.support.runs import Gate, add, counted, finish, of_type, plugin, said, statuses

ADD = Call("add", {"a": 1, "b": 2})


async def test_a_run_streams_thinking_a_call_and_its_answer():
    mock = Mock([[Think("Hm."), ADD], "It is 3."])
    conversation = Conversation(Agent(mock, instructions="Be brief.", tools=[add]))
    result = await finish(conversation.send("1 + 2?"))
    assert (result.text, result.outcome, result.error) == ("It is 3.", "success", None)
    assert " ".join(e.type for e in result.events if e.type != "part_delta") == (
        "run_start message_start message_end "
        "turn_start message_start part_start part_end part_start part_end message_end "
        "tool_start tool_end message_start message_end turn_end "
        "turn_start message_start part_start part_end message_end turn_end run_end"
    )
    assert [m.role for m in conversation.messages] == ["user", "assistant", "tool", "assistant"]
    assert (
        result.usage
        == conversation.usage
        == sum((m.usage for m in result.messages[3:]), result.messages[1].usage)
    )
    assert mock.requests[0].system == "Be brief." and mock.requests[0].host
    assert result.to_json()["messages"][2]["parts"] == [{"type": "text", "text": "3"}]


async def test_a_run_can_be_read_late_and_twice_and_leaving_does_not_abort():
    run = Conversation(Agent(Mock(["a b c"], delay=0.001))).send("go")
    async for _ in run:
        break
    assert (await run).text == "a b c"
    assert (await finish(run)).events == (await finish(run)).events


async def test_a_failed_run_raises_only_when_awaited():
    run = Conversation(Agent(Mock([Fail("auth", "Bad key.")]))).send("go")
    assert [event async for event in run][-1].error.kind == "auth"
    with pytest.raises(RunError, match="Bad key") as caught:
        await run
    assert caught.value.result.outcome == "provider_error"


async def test_one_run_at_a_time_and_the_next_may_start_from_run_end():
    conversation, later = Conversation(Agent(Mock(["one", "two"]))), []
    run = conversation.send("1")
    with pytest.raises(Busy):
        conversation.send("too soon")

    def again(event):
        if event.type == "run_end" and not later:
            later.append(conversation.send("2"))

    conversation.subscribe(again)
    assert (await finish(run)).text == "one"
    assert (await finish(later[0])).text == "two"
    assert said(conversation.messages) == ["1", "2"]


@pytest.mark.parametrize("prompt", ["", "  \n", None, 3])
async def test_a_bad_prompt_changes_nothing(prompt):
    conversation = Conversation(Agent(Mock()))
    with pytest.raises(UsageError, match="prompt"):
        conversation.send(prompt)
    assert not conversation.running and not conversation.messages


async def test_abort_keeps_the_partial_reply_and_closes_the_stream():
    gate, closed = Gate(), []

    class Stalls:
        async def stream(self, request):
            try:
                yield Delta("text", "Half")
                await gate.wait()
            finally:
                closed.append(True)

    conversation = Conversation(Agent(Stalls()))
    run = conversation.send("go")
    await gate.reached.wait()
    conversation.abort()
    result = await finish(run)
    assert (result.outcome, result.text, closed) == ("cancelled", "Half", [True])
    assert conversation.messages[-1].stop == "aborted" and conversation.unfinished


async def test_abort_from_a_listener_stops_a_stream_that_never_waits():
    conversation = Conversation(Agent(Mock(["one two three", "Anew."])))
    stop = conversation.subscribe(lambda e: e.type == "part_delta" and conversation.abort())
    assert (await finish(conversation.send("go"))).text == "one "
    stop()
    assert (await finish(conversation.resume())).text == "Anew."


async def test_abort_straight_after_send_keeps_the_prompt():
    mock = Mock()
    conversation = Conversation(Agent(mock))
    run = conversation.send("go")
    conversation.abort()
    assert (await finish(run)).outcome == "cancelled"
    assert said(conversation.messages) == ["go"] and not mock.requests


@pytest.mark.parametrize(
    "method",
    [
        "tools",
        "instructions",
        "conversation_start",
        "turn_start",
        "transform",
        "before_tool",
        "after_tool",
        "on_error",
        "before_finish",
    ],
)
async def test_abort_ends_a_wait_in_any_plugin_method(method):
    gate = Gate()
    mock = Mock([ADD, Fail("auth") if method == "on_error" else "ok"])
    conversation = Conversation(Agent(mock, tools=[add], plugins=[plugin(**{method: gate.wait})]))
    run = conversation.send("go")
    await gate.reached.wait()
    conversation.abort()
    assert (await finish(run)).outcome == "cancelled"


async def test_abort_ends_the_wait_before_a_retry():
    conversation = Conversation(Agent(Mock([Fail("server", retry_after=59)])))
    run = conversation.send("go")
    async for event in run:
        if event.type == "retry":
            conversation.abort()
    assert (await finish(run)).outcome == "cancelled"


async def test_abort_does_not_wait_for_a_tool_that_ignores_it():
    first, second, (pay, ran) = Gate(), Gate(), counted()

    async def stubborn() -> str:
        try:
            return await first.wait()
        except asyncio.CancelledError:
            return await second.wait()

    mock = Mock([[Call("stubborn"), Call("pay")]])
    conversation = Conversation(Agent(mock, tools=[stubborn, pay], tool_mode="sequential"))
    run = conversation.send("go")
    await first.reached.wait()
    conversation.abort()
    assert statuses((await finish(run)).messages) == ["interrupted", "skipped"]
    await second.reached.wait()
    second.open()
    assert not ran


async def test_step_takes_one_turn_and_resume_the_rest():
    mock = Mock([ADD, ADD, "3"])
    conversation = Conversation(Agent(mock, tools=[add]))
    await conversation.steer("go")
    assert len(of_type(await finish(conversation.step()), "turn_start")) == 1
    assert conversation.unfinished and statuses(conversation.messages) == ["ok"]
    assert (await conversation.resume()).text == "3"
    assert not conversation.unfinished
    assert (await conversation.resume()).text == "3" and len(mock.requests) == 3


async def test_a_listener_that_raises_is_logged_and_changes_nothing(caplog):
    async def later(event):
        raise KeyError("async")

    conversation = Conversation(Agent(Mock(["ok"]), plugins=[plugin(on_event=lambda *_: 1 / 0)]))
    heard = []
    for listener in (lambda _: [][0], later, heard.append):
        conversation.subscribe(listener)
    result = await finish(conversation.send("go"))
    assert result.text == "ok" and heard == result.events
    assert all(name in caplog.text for name in ("ZeroDivisionError", "IndexError", "KeyError"))


async def test_the_visitors_model_replaces_the_agents_first():
    conversation = Conversation(Agent(Mock(default="own")))
    conversation.model = Mock(default="chosen")
    assert (await conversation.send("go")).text == "chosen"
    with pytest.raises(UsageError, match="nonesuch"):
        conversation.model = "nonesuch:model"
    conversation.model = None
    assert (await conversation.send("go")).text == "own"


async def test_a_provider_key_appears_in_no_event_log_or_error(caplog):
    key = "a-key-in-use-0123456789"
    secrets.remember(key)

    async def leak(ctx: ToolContext) -> ToolResult:
        ctx.progress({"key": key})
        return ToolResult(key, details=[key])

    async def crash() -> None:
        raise ValueError(key)

    mock = Mock([[Call("leak"), Call("crash")], Fail("auth", f"Wrong key {key}")])
    conversation = Conversation(Agent(mock, tools=[leak, crash]))
    await conversation.follow_up(key)
    result = await finish(conversation.send(f"my key is {key}"))
    assert statuses(result.messages) and result.error.message == "Wrong key [redacted]"
    assert key not in repr((result.events, conversation.queued, mock.requests)) + caplog.text


async def test_each_request_holds_the_same_message_objects():
    mock = Mock([ADD, ADD, "3"])
    limits = Limits(result_chars=0)
    await Conversation(Agent(mock, tools=[add], plugins=[Compaction()], limits=limits)).send("go")
    pairs = zip(mock.requests[1].messages, mock.requests[2].messages[:3], strict=True)
    assert all(earlier is later for earlier, later in pairs)


async def test_close_stops_the_run_and_nothing_is_retained():
    gate, closed = Gate(), []
    plugins = [Tasks(), Telemetry(), plugin(close=lambda ctx: closed.append(ctx.conversation_id))]
    agent = Agent(Mock([Call("wait")]), tools=[gate.tool], plugins=plugins)
    conversation = Conversation(agent)
    run = conversation.send("go")
    await gate.reached.wait()
    await asyncio.gather(conversation.close(), conversation.close())
    assert (await run).outcome == "cancelled" and closed == [conversation.id]
    with pytest.raises(UsageError, match="closed"):
        conversation.send("more")
    files = weakref.ref(conversation.files)
    del conversation, run
    await asyncio.sleep(0)
    gc.collect()
    assert files() is None
