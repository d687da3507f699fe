"""`Code(tools=...)`: the calls that code makes go through the loop. The code here is the test's."""

import asyncio
from typing import Literal

import pytest
from pydantic import BaseModel

from py_agent import (
    Agent,
    Block,
    Conversation,
    Limits,
    MemoryStore,
    NativeHost,
    ToolError,
    ToolResult,
    UsageError,
    tool,
)
from py_agent.hosts.native.sandbox import InProcess
from py_agent.plugins import Code
from py_agent.providers import Call, Mock
from tests.support.runs import Gate, add, counted, finish, of_type, plugin, results, statuses


class Interpreter(NativeHost):
    """Its code sandbox runs a coroutine function, which is handed the way to call a tool."""

    def __init__(self, code):
        super().__init__()
        self._code = code

    def code_sandbox(self, **_):
        async def run(language, code, ctx):
            return ToolResult(await self._code(ctx.call_tool))

        sandbox = InProcess()
        sandbox.run = run
        return sandbox


def agent_with(tools, *plugins, timeout=30, **options):
    def model(request):
        return Call("run_python", {"code": ""}) if request.messages[-1].text == "Go" else "Done."

    return Agent(Mock(model), plugins=[Code(tools=tools, timeout=timeout), *plugins], **options)


def talk(code, tools, *plugins, **options):
    return Conversation(agent_with(tools, *plugins, **options), host=Interpreter(code))


def inner(conversation):
    return results(conversation.sub_messages(results(conversation.messages)[0].call_id))


async def attempt(call):
    try:
        return await call
    except ToolError as error:
        return f"! {error}"


async def until_asked(run, count=1):
    async for event in run:
        if event.type == "approval_requested" and not (count := count - 1):
            return event
    raise AssertionError("The run ended without asking")


async def test_code_loops_over_a_tool_and_the_model_sees_only_its_result():
    async def code(call):
        return await asyncio.gather(*(call("add", {"a": n, "b": 1}) for n in range(100)))

    conversation = talk(code, [add])
    result = await finish(conversation.send("Go"))

    [outer] = results(result.messages)
    assert outer.text == str(list(range(1, 101))).replace(" ", "")
    ends = [event for event in of_type(result, "tool_end") if event.name == "add"]
    assert len(ends) == 100 and {event.parent_call_id for event in ends} == {outer.call_id}
    assert statuses(inner(conversation)) == ["ok"] * 100
    assert len(conversation.scope.team["agent"].model.requests[-1].messages) == 3


@pytest.mark.parametrize("value", ["12", 12, "[1]", [1], None, "null", {"a": "b"}])
async def test_a_value_keeps_its_type(value):
    async def code(call):
        return repr(await call("give", {}))

    result = await talk(code, [tool(name="give")(lambda: value)]).send("Go")

    assert results(result.messages)[0].text == repr(value)


async def test_each_call_is_validated_passes_the_plugins_and_counts():
    pay, ran = counted()
    guard = plugin(
        before_tool=lambda ctx, call: (
            Block("Too much") if call.arguments.get("amount") == 9 else None
        ),
        after_tool=lambda ctx, call, result: result.content.replace("paid", "sent"),
    )

    async def code(call):
        said = [await attempt(call("pay", {"amount": n})) for n in ("x", 9, 1, 2, 3)]
        return "\n".join([*said, await attempt(call("run_python", {"code": ""}))])

    result = await finish(talk(code, [pay], guard, limits=Limits(tool_calls=3)).send("Go"))

    text = results(result.messages)[0].text
    assert (
        text.startswith("! Invalid arguments:\n- amount") and "! Too much\nsent 1\nsent 2\n" in text
    )
    assert "the run may make 3 calls" in text and "only these tools: pay" in text
    assert ran == [1, 2] and result.outcome == "limit_reached"


@pytest.mark.parametrize("approval", [True, "propose"])
async def test_an_approval_keeps_the_run_active_and_stops_the_clocks(approval):
    pay, ran = counted(approval=approval)

    async def code(call):
        return await asyncio.gather(*(attempt(call("pay", {"amount": n})) for n in (1, 2)))

    conversation = talk(code, [pay], timeout=1, limits=Limits(seconds=1))
    run = conversation.send("Go")
    await until_asked(run, 2)
    await asyncio.wait([asyncio.ensure_future(run)], timeout=1.2)
    first, second = conversation.pending
    assert conversation.running and ran == [] and not first.proposed

    await conversation.decide(second.call_id, approve=True)
    await conversation.decide(first.call_id, approve=False, reason="No")

    assert (
        results((await run).messages)[0].text
        == '["! The user denied this call. Reason: No","paid 2"]'
    )
    assert ran == [2] and conversation.pending == []


async def test_a_new_message_denies_what_the_code_waits_for():
    pay, ran = counted(approval=True)
    conversation = talk(lambda call: attempt(call("pay", {})), [pay])
    run = conversation.send("Go")
    await until_asked(run)

    await conversation.steer("Never mind")

    assert "sent a new message" in results((await run).messages)[0].text and ran == []


@pytest.mark.parametrize("end", ["abort", "return"])
async def test_when_the_code_ends_so_do_its_calls(end):
    (pay, ran), gate, may_return = counted(approval=True), Gate(), asyncio.Event()

    async def code(call):
        tasks = [asyncio.ensure_future(attempt(call(name, {}))) for name in ("wait", "pay")]
        await may_return.wait()
        return len(tasks)

    conversation = talk(code, [gate.tool, pay])
    run = conversation.send("Go")
    await until_asked(run)
    await gate.reached.wait()

    conversation.abort() if end == "abort" else may_return.set()
    await finish(run)

    assert {each.name: each.status for each in inner(conversation)} == {
        "wait": "interrupted",
        "pay": "skipped",
    }
    assert conversation.pending == [] and ran == []
    told = results(conversation.messages)[0].text
    assert "wait interrupted (1)" in told and "pay skipped (1)" in told


async def test_a_call_that_the_code_gives_up_on_can_no_longer_be_approved():
    pay, ran = counted(approval=True)
    is_asked = asyncio.Event()

    async def code(call):
        first = asyncio.ensure_future(call("pay", {"amount": 1}))
        await is_asked.wait()
        first.cancel()
        return await call("pay", {"amount": 2})

    conversation = talk(code, [pay])
    run = conversation.send("Go")
    async for event in run:
        if event.type == "approval_requested" and not is_asked.is_set():
            is_asked.set()
        elif event.type == "approval_requested":
            for call_id in [*conversation.scope.journal.state.asked]:
                await conversation.decide(call_id, approve=True)

    assert ran == [2] and statuses(inner(conversation)) == ["skipped", "ok"]


async def test_code_that_times_out_has_its_calls_counted_for_the_model():
    async def code(call):
        for _ in range(3):
            await call("add", {"a": 1, "b": 1})
        await asyncio.Event().wait()

    result = await talk(code, [add], timeout=1).send("Go")

    assert results(result.messages)[0].text.endswith("[This code's calls of tools: add ok (3).]")


async def test_after_a_reload_the_code_is_interrupted_and_nothing_runs():
    (pay, ran), gate = counted(approval=True), Gate()

    async def code(call):
        await call("add", {"a": 1, "b": 1})
        await asyncio.gather(call("wait", {}), call("pay", {}))

    agent = agent_with([add, gate.tool, pay])
    first = Conversation(agent, host=Interpreter(code))
    asked = await until_asked(first.send("Go"))
    await gate.reached.wait()
    again = await Conversation.restore(agent, MemoryStore(), first.export(), host=Interpreter(code))
    await first.close()
    assert again.pending == [] and again.unfinished

    await again.decide(asked.call_id, approve=True)
    result = await finish(again.resume())

    assert statuses(result.messages) == ["interrupted"] and result.text == "Done."
    assert statuses(inner(again)) == ["ok", "interrupted", "skipped"] and ran == []


class Item(BaseModel):
    sku: str
    """As on the label."""
    size: Literal["S", "L"] = "S"


class Quote(BaseModel):
    total: float


async def test_the_model_is_shown_signatures_and_is_not_offered_the_tools():
    @tool(name="get-quote")
    def quote(items: list[Item], note: str | None = None) -> Quote:
        """Price an order.

        Args:
            note: For the packer.
        """

    conversation = talk(None, [quote])
    await conversation.send("Hello")

    request = conversation.scope.team["agent"].model.requests[0]
    assert [spec.name for spec in request.tools] == ["run_python", "run_javascript"]
    assert request.system.partition("```python\n")[2].splitlines() == [
        "class Item(TypedDict):",
        "    sku: str  # As on the label.",
        "    size: NotRequired[Literal['S', 'L']]",
        "class GetQuoteResult(TypedDict):",
        "    total: float",
        "async def get_quote(items: list[Item], note: str | None = None) -> GetQuoteResult:",
        '    """Price an order.',
        '    note: For the packer."""',
        "```",
    ]


def test_a_name_means_one_function():
    def price() -> int: ...

    assert Agent(Mock(), tools=[price], plugins=[Code(tools=[price])])
    with pytest.raises(UsageError, match="two tools named 'add'"):
        Agent(Mock(), tools=[add], plugins=[Code(tools=[tool(name="add")(price)])])
    with pytest.raises(UsageError, match="a list of functions"):
        Code(tools=["add"])
