"""Named agents, handoffs and sub-agents."""

import asyncio

import pytest

from py_agent import Agent, Block, Conversation, Limits, UsageError
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import Gate, add, counted, finish, of_type, plugin, results, said, statuses

TASK = Call("delegate_to_helper", {"task": "Look it up."}, id="task")


def team(helper, *replies, **options):
    mock = Mock([TASK, *replies], default="all done")
    return Conversation(Agent(mock, name="boss", sub_agents=[helper], **options))


async def test_the_first_agent_answers_unless_another_is_named():
    conversation = Conversation([Agent(Mock(default=name), name=name) for name in "ab"])
    assert (await conversation.send("go")).text == "a"
    with pytest.raises(UsageError, match=r"no agent named 'c'. The agents are: a, b"):
        conversation.send("go", agent="c")
    assert (await conversation.send("go", agent="b")).text == conversation.active_agent == "b"


async def test_a_handoff_moves_the_history_and_holds_for_later_runs():
    mock = Mock(default="Billing here.")
    billing = Agent(mock, name="billing", description="Refunds.", instructions="Bill.", tools=[add])
    first = Mock([Call("transfer_to_billing")])
    conversation = Conversation([Agent(first, name="triage", handoffs=["billing"]), billing])
    result = await finish(conversation.send("refund"))
    assert "Refunds." in first.requests[0].tools[0].description
    assert [(e.agent, e.to) for e in of_type(result, "handoff")] == [("triage", "billing")]
    request = mock.requests[0]
    assert (request.system, [t.name for t in request.tools]) == ("Bill.", ["add"])
    assert request.last_user_text == "refund" and result.events[-1].agent == "billing"
    assert (await conversation.send("more")).messages[-1].agent == "billing"


async def test_only_listed_targets_can_be_reached_and_only_one_handoff_counts():
    others = [Agent(Mock(default=name), name=name) for name in "bcd"]
    names = ["transfer_to_d", "delegate_to_b", "transfer_to_b", "transfer_to_c"]
    first = Agent(Mock([[Call(name) for name in names]]), name="a", handoffs=["b", "c"])
    result = await finish(Conversation([first, *others]).send("go"))
    found = {m.name: m.status for m in results(result.messages)}
    assert [found[name] for name in names] == ["error", "error", "ok", "skipped"]
    assert result.text == "b"


async def test_a_plugin_can_block_a_handoff():
    guard = plugin(before_tool=lambda ctx, call: Block("No."))
    mock = Mock([Call("transfer_to_Head_office"), "staying"])
    agent = Agent(mock, handoffs=[Agent(Mock(), name="Head office")], plugins=[guard])
    result = await Conversation(agent).send("go")
    assert (result.text, statuses(result.messages)) == ("staying", ["blocked"])


async def test_a_sub_agent_has_a_fresh_history_and_streams_under_its_call():
    mock, heard = Mock([Call("add", {"a": 1, "b": 2}), "It is 3."]), set()
    own = plugin(on_event=lambda ctx, event: heard.add(event.agent))
    conversation = team(Agent(mock, name="helper", tools=[add]), plugins=[own])
    result = await finish(conversation.send("secret"))
    assert [m.text for m in mock.requests[0].messages] == ["Look it up."]
    assert [m.text for m in results(conversation.messages)] == ["It is 3."]
    assert {(e.agent, e.parent_call_id) for e in result.events} == {
        ("boss", None),
        ("helper", "task"),
    }
    replies = [
        m
        for m in conversation.messages + conversation.sub_messages("task")
        if m.role == "assistant"
    ]
    assert len(replies) == 4 and result.usage.output == sum(m.usage.output for m in replies)
    assert heard == {"boss"}


async def test_a_sub_agents_failure_is_an_error_result():
    result = await finish(team(Agent(Mock([Fail("auth", "No key.")]), name="helper")).send("go"))
    [sent] = results(result.messages)
    assert sent.status == "error" and "No key." in sent.text and result.outcome == "success"


async def test_a_sub_agent_shares_the_runs_limits():
    mock = Mock(default=Call("pay"))
    helper = Agent(mock, name="helper", tools=[counted()[0]])
    result = await finish(team(helper, limits=Limits(turns=3)).send("go"))
    assert (result.outcome, result.text, len(mock.requests)) == ("limit_reached", "all done", 2)


async def test_abort_reaches_a_sub_agent():
    gate = Gate()
    conversation = team(Agent(Mock([Call("wait")]), name="helper", tools=[gate.tool]))
    run = conversation.send("go")
    await gate.reached.wait()
    conversation.abort()
    assert statuses((await finish(run)).messages) == ["interrupted"]
    assert statuses(conversation.sub_messages("task")) == ["interrupted"]


async def test_abort_ends_sub_agents_in_the_order_in_which_they_began():
    waiting, all_wait = [], asyncio.Event()

    async def never(request):
        waiting.append(request)
        if len(waiting) == 12:
            all_wait.set()
        await asyncio.Event().wait()

    ids = [f"task{n}" for n in range(12)]
    boss = Mock([[Call("delegate_to_helper", {"task": "Wait."}, id=id) for id in ids]])
    conversation = Conversation(Agent(boss, sub_agents=[Agent(Mock(never), name="helper")]))
    run = conversation.send("go")
    await all_wait.wait()
    conversation.abort()
    assert [end.parent_call_id for end in of_type(await finish(run), "turn_end")] == [*ids, None]


async def test_a_sub_agents_pause_pauses_its_parent():
    pay, ran = counted(approval=True)
    conversation = team(Agent(Mock([Call("pay"), "paid"]), name="helper", tools=[pay]))
    assert (await finish(conversation.send("go"))).outcome == "paused"
    await conversation.decide(conversation.pending[0].call_id, approve=True)
    result = await finish(conversation.resume())
    assert (results(result.messages)[0].text, result.text, ran) == ("paid", "all done", [1])


async def test_a_new_prompt_ends_a_paused_sub_agent():
    pay, ran = counted(approval=True)
    conversation = team(Agent(Mock([Call("pay")]), name="helper", tools=[pay]))
    await conversation.send("go")
    result = await finish(conversation.send("never mind"))
    assert statuses(result.messages) == ["interrupted"] and said(result.messages) == ["never mind"]
    assert statuses(conversation.sub_messages("task")) == ["blocked"]
    assert not ran and not conversation.pending


async def test_depth_is_limited():
    mock = Mock(lambda r: f"<{r.tool_results[0].text}>" if r.tool_results else TASK)
    result = await finish(
        Conversation(Agent(mock, name="helper", sub_agents=["helper"])).send("go")
    )
    assert result.text == "<<<<Sub-agents may go 3 deep. Do this task yourself.>>>>"
