"""Calls that wait for the user."""

import asyncio
from functools import partial

import pytest

from py_agent import (
    Agent,
    Conversation,
    Limits,
    MemoryStore,
    Tool,
    ToolContext,
    ToolResult,
    UsageError,
    tool,
)
from py_agent.providers import Call, Mock
from tests.support.runs import Gate, add, counted, finish, of_type, plugin, results, statuses

PAY = Call("pay", {"amount": 5}, id="c1")


async def test_a_run_pauses_once_its_other_calls_finish_and_goes_on_when_approved():
    pay, ran = counted(approval=True)
    mock = Mock([[PAY, Call("add", {"a": 1, "b": 2})], "done"])
    conversation, heard = Conversation(Agent(mock, tools=[pay, add])), []
    result = await finish(conversation.send("go"))
    assert result.outcome == "paused" and statuses(result.messages) == ["ok"] and not ran
    assert of_type(result, "approval_requested")[0].arguments == {"amount": 5}
    assert [(p.call_id, p.name, p.to_json()["arguments"]) for p in conversation.pending] == [
        ("c1", "pay", {"amount": 5})
    ]
    assert not conversation.unfinished and (await conversation.resume()).outcome == "paused"
    conversation.subscribe(heard.append)
    await conversation.decide("c1", approve=True)
    assert [(e.type, e.approved) for e in heard] == [("approval_resolved", True)]
    assert conversation.unfinished and not conversation.pending and not ran
    assert (await finish(conversation.resume())).text == "done" and ran == [5]
    assert [m.text for m in mock.requests[1].tool_results] == ["paid 5", "3"]


async def test_a_denials_reason_reaches_the_model():
    pay, ran = counted(approval=True)
    mock = Mock([PAY, "sorry"])
    conversation = Conversation(Agent(mock, tools=[pay]))
    await conversation.send("go")
    await conversation.decide("c1", approve=False, reason="Too dear.")
    await conversation.decide("c1", approve=True)
    await finish(conversation.resume())
    [sent] = mock.requests[1].tool_results
    assert sent.status == "blocked" and "Too dear." in sent.text and not ran


async def test_a_new_prompt_denies_what_the_run_waits_for():
    pay, ran = counted(approval=True)
    conversation = Conversation(Agent(Mock([PAY, "fine"]), tools=[pay]))
    await conversation.send("go")
    result = await finish(conversation.send("never mind"))
    assert [m.role for m in result.messages] == ["tool", "user", "assistant"]
    assert statuses(result.messages) == ["blocked"] and not ran
    assert not of_type(result, "approval_resolved")[0].approved


async def _large(amount):
    return amount > 10


@pytest.mark.parametrize(
    "rule",
    [
        lambda amount: amount > 10,
        lambda amount, /: amount > 10,
        lambda arguments: arguments["amount"] > 10,
        lambda **a: a["amount"] > 10,
        lambda amount, **rest: amount > 10,
        partial(lambda amount, most: amount > most, most=10),
        _large,
    ],
)
async def test_a_function_of_the_validated_arguments_decides(rule):
    pay, ran = counted(approval=rule)
    calls = [Call("pay"), Call("pay", {"amount": "50"})]
    conversation = Conversation(Agent(Mock([calls]), tools=[pay]))
    assert (await conversation.send("go")).outcome == "paused"
    assert ran == [1] and len(conversation.pending) == 1


async def test_an_approval_function_that_raises_blocks_the_call():
    pay, ran = counted(approval=lambda amount: 1 / 0)
    result = await Conversation(Agent(Mock([PAY, "ok"]), tools=[pay])).send("go")
    assert statuses(result.messages) == ["blocked"] and not ran


async def test_a_proposal_lets_the_model_carry_on_and_its_result_enters_by_the_inbox():
    pay, ran = counted(approval="propose")
    shout = plugin(after_tool=lambda ctx, call, result: result.content.upper())
    mock = Mock([PAY, "proposed", "it went through"])
    conversation = Conversation(Agent(mock, tools=[pay], plugins=[shout]))
    result = await finish(conversation.send("go"))
    assert (result.outcome, statuses(result.messages)) == ("success", ["awaiting_user_approval"])
    assert not ran and conversation.pending[0].proposed
    await conversation.decide("c1", approve=True)
    assert (await finish(conversation.resume())).text == "it went through" and ran == [5]
    last = mock.requests[2].messages[-1]
    assert last.source == "approval" and "PAID 5" in last.text
    assert len(results(conversation.messages)) == 1


async def test_a_proposal_outlasts_a_new_prompt_and_its_denial_reaches_the_model():
    pay, ran = counted(approval="propose")
    mock = Mock([PAY], default="ok")
    conversation = Conversation(Agent(mock, tools=[pay]))
    await conversation.send("go")
    await conversation.send("meanwhile")
    await conversation.decide("c1", approve=False, reason="No budget.")
    await finish(conversation.resume())
    assert "No budget." in mock.requests[-1].messages[-1].text and not ran


@pytest.mark.parametrize("approval", [True, "propose"])
async def test_arguments_are_validated_again_on_approval(approval):
    @tool(name="pay", approval=approval)
    async def redeployed(currency: str) -> None:
        raise AssertionError

    store, mock = MemoryStore(), Mock([PAY], default="ok")
    before = Agent(mock, tools=[counted(approval=approval)[0]])
    await (await Conversation.open(before, store, "c")).send("go")
    conversation = await Conversation.open(Agent(mock, tools=[redeployed]), store, "c")
    await conversation.decide("c1", approve=True)
    await finish(conversation.resume())
    assert "currency: Field required" in mock.requests[-1].messages[-1].text


@pytest.mark.parametrize("approval", [True, "propose"])
async def test_a_call_runs_once_however_often_it_is_approved(approval):
    pay, ran = counted(approval=approval)
    agent, heard = Agent(Mock([PAY], default="ok"), tools=[pay]), []
    conversation = await Conversation.open(agent, MemoryStore(), "c")
    conversation.subscribe(lambda event: heard.append(event.type))
    await conversation.send("go")
    for _ in range(2):
        await asyncio.gather(*(conversation.decide("c1", approve=True) for _ in range(5)))
        await finish(conversation.resume())
    assert ran == [5] and heard.count("approval_resolved") == 1


async def test_a_decision_made_while_other_calls_run_saves_the_pause():
    gate, (pay, ran) = Gate(), counted(approval=True)
    conversation = Conversation(Agent(Mock([[PAY, Call("wait")], "ok"]), tools=[pay, gate.tool]))
    run = conversation.send("go")
    await gate.reached.wait()
    await conversation.decide("c1", approve=True)
    gate.open()
    assert (await finish(run)).outcome == "success" and ran == [5]


async def test_a_bad_decision_is_refused():
    conversation = Conversation(Agent(Mock([PAY]), tools=[counted(approval=True)[0]]))
    await conversation.send("go")
    with pytest.raises(UsageError, match="Pending: c1"):
        await conversation.decide("c2", approve=True)
    with pytest.raises(UsageError, match="True or False"):
        await conversation.decide("c1", approve="no")
    assert conversation.pending


@pytest.mark.parametrize(
    "approval",
    [
        lambda forse: forse is True,
        lambda forse=False: forse,
        lambda path, forse=False: forse,
        lambda forse=False, **arguments: forse,
        lambda args: args["force"],
        lambda *force: False,
        lambda ctx: False,
    ],
)
def test_an_approval_function_that_names_no_argument_is_refused_where_the_tool_is_defined(approval):
    def delete(path: str, force: bool, ctx: ToolContext) -> None: ...

    with pytest.raises(UsageError, match=r"not one of the tool's arguments \(path, force\)"):
        tool(approval=approval)(delete)
    with pytest.raises(UsageError, match="approval function of delete"):
        tool(delete).running(delete, approval=approval)


async def test_a_tools_own_argument_named_arguments_is_what_the_function_gets():
    @tool(approval=lambda arguments: arguments == "-rf")
    async def remove(arguments: str) -> None: ...

    agent = Agent(Mock([Call("remove", {"arguments": "-rf"})]), tools=[remove])
    assert (await Conversation(agent).send("go")).outcome == "paused"


@pytest.mark.parametrize(
    ("approval", "arguments", "outcome"),
    [
        (lambda forse: forse is True, {"force": True}, "paused"),
        (lambda forse=False: forse, {"force": True}, "paused"),
        (lambda force: force, {}, "paused"),
        (lambda force=False: force, {}, "success"),
        (lambda force: force, {"force": False}, "success"),
        (lambda deep=False: deep, {}, "paused"),
        (lambda arguments: arguments.get("deep", False), {}, "paused"),
        (lambda deep=False: deep, {"deep": False}, "success"),
    ],
)
async def test_the_visitor_is_asked_if_the_function_does_not_fit_a_later_schema(
    approval, arguments, outcome
):
    def tools(ctx):
        schema = {"type": "object", "properties": {"force": True, "deep": {"default": True}}}
        options = {"problems": lambda *_: [], "approval": approval}
        return [Tool.from_schema("delete", "", schema, lambda *_: "deleted", **options)]

    agent = Agent(Mock([Call("delete", arguments), "ok"]), plugins=[plugin(tools=tools)])
    assert (await Conversation(agent).send("go")).outcome == outcome


@pytest.mark.parametrize("then", ["approve", "send"])
async def test_sequential_calls_wait_behind_one_that_needs_approval(then):
    order = []

    @tool(approval=True)
    async def back_up() -> None:
        order.append("back_up")

    async def delete() -> None:
        order.append("delete")

    store, mock = MemoryStore(), Mock([[Call("back_up"), Call("delete")]], default="ok")
    agent = Agent(mock, tools=[back_up, delete], tool_mode="sequential")
    assert (await (await Conversation.open(agent, store, "c")).send("go")).outcome == "paused"
    conversation = await Conversation.open(agent, store, "c")
    assert not order and not conversation.unfinished

    if then == "approve":
        await conversation.decide(conversation.pending[0].call_id, approve=True)
    result = await finish(conversation.resume() if then == "approve" else conversation.send("No."))

    assert result.text == "ok" and order == (["back_up", "delete"] if then == "approve" else [])


@pytest.mark.parametrize("approval", [True, "propose"])
async def test_a_reason_given_with_an_approval_reaches_the_model(approval):
    mock = Mock([Call("pay")], default="ok")
    conversation = Conversation(Agent(mock, tools=[counted(approval=approval)[0]]))
    await conversation.send("go")
    await conversation.decide(conversation.pending[0].call_id, approve=True, reason="Only once.")
    await conversation.resume()
    assert all(text in mock.requests[-1].messages[-1].text for text in ("paid 1", "Only once."))


async def test_an_approved_proposal_keeps_its_details_and_its_whole_result():
    @tool(approval="propose")
    async def report() -> ToolResult:
        return ToolResult("x" * 5000, {"rows": 2})

    mock, store = Mock([Call("report")], default="ok"), MemoryStore()
    agent = Agent(mock, tools=[report], limits=Limits(result_chars=1000))
    conversation = await Conversation.open(agent, store, "c")
    await conversation.send("go")
    await conversation.decide(conversation.pending[0].call_id, approve=True)
    await conversation.resume()
    outcome = (await Conversation.open(agent, store, "c")).messages[-2]
    assert outcome.text.endswith("x" * 5000) and outcome.details == {"rows": 2}
    assert len(mock.requests[-1].messages[-1].text) < 1100


@pytest.mark.parametrize("approval", [False, True, "propose"])
async def test_arguments_that_a_plugin_alters_are_shown_and_run_but_stay_out_of_the_history(
    approval,
):
    def halve(ctx, call):
        call.arguments["amount"] //= 2

    pay, ran = counted(approval=approval)
    mock = Mock([Call("pay", {"amount": 100})], default="ok")
    conversation = Conversation(Agent(mock, tools=[pay], plugins=[plugin(before_tool=halve)]))
    await conversation.send("go")
    for call in conversation.pending:
        assert call.arguments == {"amount": 50}
        await conversation.decide(call.call_id, approve=True)
    await conversation.resume()
    assert ran == [50] and mock.requests[-1].messages[1].tool_calls[0].arguments == {"amount": 100}


async def test_a_long_number_that_has_lost_digits_is_refused_as_an_int():
    pay, ran = counted()
    mock = Mock([Call("pay", '{"amount": 1234567890123456789.0}'), "ok"])
    [result] = results((await Conversation(Agent(mock, tools=[pay])).send("go")).messages)
    assert "not exact" in result.text and not ran
