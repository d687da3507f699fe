"""Calls that wait for the user."""

import asyncio

import pytest

from py_agent import Agent, Conversation, MemoryStore, UsageError, tool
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
    [lambda amount: amount > 10, lambda a: a["amount"] > 10, lambda **a: a["amount"] > 10, _large],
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
