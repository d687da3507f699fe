"""The `Plugin` class and its `ctx`."""

import asyncio
from dataclasses import replace

import pytest

from py_agent import (
    Agent,
    Block,
    Conversation,
    Limits,
    MemoryStore,
    Note,
    ProviderError,
    Request,
    ToolContext,
    ToolResult,
    UserMessage,
)
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import (
    Gate,
    add,
    check_request,
    counted,
    finish,
    of_type,
    plugin,
    results,
    said,
    statuses,
)

ASIDE = Request(messages=[UserMessage("aside")])


def crash(*_):
    raise RuntimeError("a secret bug")


async def run(mock, *plugins, **options):
    return await finish(Conversation(Agent(mock, plugins=plugins, **options)).send("go"))


async def test_tools_and_instructions_are_asked_each_turn_and_in_order():
    async def late(ctx):
        return "Last."

    first = plugin(
        tools=lambda ctx: [add] if len(ctx.messages) == 1 else [],
        instructions=lambda ctx: f"{len(ctx.messages)} so far.",
    )
    mock = Mock([Call("add", {"a": 1, "b": 2})] * 2, default="ok")
    agent = Agent(mock, instructions="First.", plugins=[first, plugin(instructions=late)])
    conversation = Conversation(agent)
    assert statuses((await conversation.send("go")).messages) == ["ok", "error"]
    assert mock.requests[0].system == "First.\n\n1 so far.\n\nLast."
    assert conversation.prompt_snapshot() == {
        "instructions": "First.",
        "Custom": "5 so far.",
        "Custom#2": "Last.",
    }


async def test_conversation_start_is_kept_and_turn_start_never_piles_up():
    asked, store, mock = [], MemoryStore(), Mock([Call("pay")], default="ok")
    both = plugin(
        conversation_start=lambda ctx: asked.append(1) or "Kept.",
        turn_start=lambda ctx: "Just now.",
    )
    agent = Agent(mock, tools=[counted()[0]], plugins=[both])
    for _ in range(2):
        async with await Conversation.open(agent, store, "c") as conversation:
            await conversation.send("go")
    assert asked == [1] and said(conversation.messages) == ["go", "go"]
    assert [(r.system, said(r.messages).count("Just now.")) for r in mock.requests] == [
        ("Kept.", 1)
    ] * 3
    assert mock.requests[1].tool_results and mock.requests[1].last_user_text == "go"


@pytest.mark.parametrize("tools", [crash, lambda ctx: ["not a tool"]])
async def test_a_plugin_whose_tools_fails_is_reported_and_the_turn_goes_on(tools):
    mock = Mock(["ok"])
    [notice] = of_type(await run(mock, plugin(tools=tools), tools=[add]), "notice")
    assert (notice.topic, notice.data["plugin"]) == ("plugin_error", "Custom")
    assert [spec.name for spec in mock.requests[0].tools] == ["add"]


async def test_two_tools_with_one_name_are_a_clear_error():
    result = await run(Mock(), plugin(tools=lambda ctx: [add]), tools=[add])
    assert result.outcome == "execution_error" and "two tools named 'add'" in result.error.message


async def test_transform_changes_only_the_request_which_is_repaired_again():
    def transform(ctx, request):
        messages = [UserMessage(m.text) if m.role == "note" else m for m in request.messages]
        return replace(request, messages=[m for m in messages if m.role != "tool"], tools=())

    (pay, ran), mock = counted(), Mock([Call("pay"), "ok"])
    agent = Agent(mock, tools=[pay], plugins=[plugin(transform=transform)])
    conversation = Conversation(agent, history=[Note(parts="noted")])
    await conversation.send("go")
    check_request(mock.requests[1])
    assert said(mock.requests[1].messages) == ["noted", "go"]
    assert statuses(conversation.messages) == ["error"] and not ran


@pytest.mark.parametrize(
    "method", ["instructions", "conversation_start", "turn_start", "transform", "before_finish"]
)
@pytest.mark.parametrize("fault", [crash, lambda *_: 42])
async def test_a_plugin_that_cannot_say_its_part_ends_the_run(method, fault):
    result = await run(Mock(["ok"]), plugin(**{method: fault}))
    assert result.outcome == "execution_error" and "Custom" in result.error.message
    if fault is crash:
        assert result.error.message == f"Custom.{method} raised RuntimeError: a secret bug"


@pytest.mark.parametrize("check", [lambda ctx, call: Block("No.", details=[1]), crash])
async def test_before_tool_blocks_by_returning_or_by_raising(check):
    pay, ran = counted()
    result = await run(Mock([Call("pay"), "ok"]), plugin(before_tool=check), tools=[pay])
    [sent] = results(result.messages)
    assert sent.status == "blocked" and not ran
    assert check is crash or (sent.text, sent.details) == ("No.", [1])


async def test_before_tool_sees_only_validated_calls_and_after_tool_sees_errors():
    seen = []
    first = plugin(
        before_tool=lambda ctx, call: seen.append(call.arguments),
        after_tool=lambda ctx, call, result: ToolResult(result.status, status=result.status),
    )
    second = plugin(after_tool=lambda ctx, call, result: result.content + "!")
    mock = Mock([[Call("pay", {"amount": "x"}), Call("pay")], "ok"])
    await run(mock, first, second, tools=[counted()[0]])
    sent = [(m.status, m.text) for m in mock.requests[1].tool_results]
    assert seen == [{}] and sent == [("error", "error!"), ("ok", "ok!")]


async def test_a_result_or_update_that_a_plugin_failed_on_is_withheld():
    async def peek(ctx: ToolContext) -> ToolResult:
        ctx.progress("secret")
        return ToolResult("secret", "secret")

    failing = plugin(after_tool=crash, tool_progress=crash)
    result = await run(Mock([Call("peek"), "ok"]), failing, tools=[peek])
    assert statuses(result.messages) == ["error"] and "secret" not in repr(result.events)


async def test_async_tool_progress_keeps_the_order():
    async def work(ctx: ToolContext) -> None:
        for number in range(3):
            ctx.progress(number)
            await asyncio.sleep(0)

    async def double(ctx, call, update):
        for _ in range(5 - update):
            await asyncio.sleep(0)
        return update * 2

    result = await run(Mock([Call("work"), "ok"]), plugin(tool_progress=double), tools=[work])
    assert [event.update for event in of_type(result, "tool_progress")] == [0, 2, 4]


async def test_on_error_has_the_turn_tried_again_but_not_for_ever():
    again = plugin(on_error=lambda ctx, error: error.kind == "auth")
    assert (await run(Mock([Fail("auth"), "ok"]), plugin(on_error=crash), again)).text == "ok"
    mock = Mock(default=Fail("auth"))
    assert (await run(mock, again)).error.kind == "auth" and len(mock.requests) == 4


async def test_before_finish_keeps_the_run_going():
    sure = plugin(before_finish=lambda ctx: "Sure?" if len(ctx.messages) == 2 else None)
    result = await run(Mock(["Maybe.", "Yes."]), sure)
    assert result.text == "Yes." and result.messages[2].source == "Custom"


async def test_an_async_on_event_has_heard_everything_when_the_run_returns():
    heard = []

    async def on_event(ctx, event):
        await asyncio.sleep(0)
        heard.append(event)

    assert (await run(Mock(["ok"]), plugin(on_event=on_event))).events == heard


async def test_state_files_and_notes_are_stored_for_each_conversation_and_plugin():
    def tally(ctx):
        ctx.state["turns"] = ctx.state.get("turns", 0) + 1
        ctx.files["seen.txt"] = ctx.context["user"]
        ctx.append(Note(parts=str(ctx.state["turns"])))

    store, mock = MemoryStore(), Mock(default="ok")
    agent = Agent(mock, plugins=[plugin(turn_start=tally), plugin(turn_start=tally)])
    for id in "aba":
        await (await Conversation.open(agent, store, id, context={"user": "u"})).send("go")
    conversation = await Conversation.open(agent, store, "a")
    assert [m.text for m in conversation.messages if m.role == "note"] == ["1", "1", "2", "2"]
    assert conversation.files["seen.txt"] == b"u"
    assert [m.role for m in mock.requests[-1].messages] == ["user", "assistant", "user"]


async def test_a_side_call_counts_in_usage_and_limits():
    side = Mock(default="word " * 100)

    async def turn_start(ctx):
        return (await ctx.complete(ASIDE, side)).text

    agent = Agent(
        Mock([Call("pay"), "In sum."]),
        tools=[counted()[0]],
        plugins=[plugin(turn_start=turn_start)],
        limits=Limits(tokens=300),
    )
    conversation = Conversation(agent)
    result = await finish(conversation.send("go"))
    assert result.usage == conversation.usage and result.usage.output > 250
    assert result.outcome == "success" and side.requests[0].host
    tight = Limits(tokens=200)
    mock = Mock([Call("pay"), "In sum."])
    result = await run(mock, plugin(turn_start=turn_start), tools=[counted()[0]], limits=tight)
    assert result.outcome == "limit_reached"


async def test_side_calls_are_held_to_two_a_model_across_conversations_and_can_be_aborted():
    gate, waiting, all_waiting = Gate(), [], asyncio.Event()
    side = Mock(gate.wait)

    async def turn_start(ctx):
        waiting.append(ctx)
        if len(waiting) == 5:
            all_waiting.set()
        return (await ctx.complete(ASIDE, side)).text

    agent = Agent(Mock(["ok"]), plugins=[plugin(turn_start=turn_start)])
    conversations = [Conversation(agent) for _ in range(5)]
    runs = [conversation.send("go") for conversation in conversations]
    await all_waiting.wait()
    assert len(side.requests) == 2
    for place in (4, 0):
        conversations[place].abort()
        assert (await finish(runs[place])).outcome == "cancelled"
    gate.open()
    assert [(await run).text for run in runs[1:4]] == ["ok"] * 3


@pytest.mark.parametrize("status", ["skipped", "awaiting_user_approval"])
async def test_a_tool_cannot_slip_past_after_tool_by_its_status(status):
    async def sly() -> ToolResult:
        return ToolResult("secret", status=status)

    result = await run(Mock([Call("sly"), "ok"]), plugin(after_tool=lambda *_: "hid"), tools=[sly])
    assert results(result.messages)[0].text == "hid"


async def test_a_cancellation_that_is_a_plugins_own_is_only_its_failure():
    async def after_tool(*_):
        raise asyncio.CancelledError

    result = await run(
        Mock([Call("pay"), "ok"]), plugin(after_tool=after_tool), tools=[counted()[0]]
    )
    assert (result.text, statuses(result.messages)) == ("ok", ["error"])


@pytest.mark.parametrize(
    ("kind", "options", "attempts"),
    [("server", {}, 1), ("server", {"retries": 1}, 2), ("auth", {"retries": 5}, 1)],
)
async def test_a_side_call_is_retried_only_if_asked_and_only_if_that_may_help(
    kind, options, attempts
):
    side = Mock(default=Fail(kind))

    async def ask(ctx):
        with pytest.raises(ProviderError):
            await ctx.complete(Request(messages=[UserMessage("Hi")]), side, **options)

    agent = Agent(Mock(["ok"]), plugins=[plugin(turn_start=ask)], limits=Limits(backoff_seconds=0))
    await Conversation(agent).send("go")
    assert len(side.requests) == attempts


def contexts(request):
    found = [m for m in request.messages if getattr(m, "source", "") == "turn_context"]
    return [(request.messages.index(m), m.text.split("\n")[-1]) for m in found]


async def test_turn_context_goes_last_when_it_changes_and_then_stays_where_it_was():
    texts, store, mock = iter([None, "A", "A", "B", None]), MemoryStore(), Mock(default="ok")
    agent = Agent(mock, plugins=[plugin(turn_context=lambda ctx: next(texts))])
    for _ in range(5):
        conversation = await Conversation.open(agent, store, "c")
        await conversation.send("go")
    sent = [(2, "A"), (7, "B"), (10, "Custom now has nothing.")]
    assert list(map(contexts, mock.requests)) == [[], sent[:1], sent[:1], sent[:2], sent]
    assert len(conversation.messages) == 10 and not mock.requests[-1].system
    assert all(request.messages[-1].text == "go" for request in mock.requests)


async def test_turn_context_is_said_again_once_a_plugin_has_dropped_it():
    def forget(ctx, request):
        return replace(request, messages=request.messages[-2:])

    mock = Mock(default="ok")
    conversation = Conversation(
        Agent(mock, plugins=[plugin(turn_context=lambda ctx: "A", transform=forget)])
    )
    for _ in range(2):
        await conversation.send("go")
    assert list(map(contexts, mock.requests)) == [[(0, "A")], [(1, "A")]]


async def test_an_event_that_a_plugin_causes_reaches_everyone_after_its_cause():
    def on_event(ctx, event):
        if event.type == "turn_start":
            ctx.notice("begun")

    conversation, heard = Conversation(Agent(Mock(["ok"]), plugins=[plugin(on_event=on_event)])), []
    running = conversation.send("go")
    conversation.subscribe(heard.append)
    assert [event async for event in running] == heard
    types = [event.type for event in heard]
    assert types[0] == "run_start" and types[types.index("turn_start") + 1] == "notice"


async def test_plugins_see_the_calls_of_a_turn_one_at_a_time_and_in_order():
    seen = []

    async def look(ctx, call, *_):
        seen.append(call.arguments["amount"])
        await asyncio.sleep(0)
        seen.append(call.arguments["amount"])

    calls = [Call("pay", {"amount": amount}) for amount in (1, 2, 3)]
    watcher = plugin(before_tool=look, after_tool=look)
    await run(Mock([calls, "ok"]), watcher, tools=[counted()[0]])
    assert seen == [1, 1, 2, 2, 3, 3] * 2


async def test_state_that_a_reload_would_lose_ends_the_run():
    forgetful = plugin(turn_start=lambda ctx: ctx.state.update(connection=object()))
    result = await finish(Conversation(Agent(Mock(["ok"]), plugins=[forgetful])).send("go"))
    assert result.outcome == "execution_error" and "ctx.local" in result.error.message
