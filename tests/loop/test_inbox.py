"""Input during a run."""

import asyncio

import pytest

from py_agent import Agent, Busy, Conversation, MemoryStore
from py_agent.providers import Call, Mock
from tests.support.runs import Gate, counted, finish, said, statuses


async def test_steering_skips_calls_that_have_not_started_and_enters_next():
    gate, (pay, ran) = Gate(), counted()
    mock = Mock([[Call("wait"), Call("pay")], "changed course"])
    conversation = Conversation(Agent(mock, tools=[gate.tool, pay], tool_mode="sequential"))
    run = conversation.send("go")
    await gate.reached.wait()
    await conversation.steer("stop")
    await conversation.steer("really")
    gate.open()
    assert statuses((await finish(run)).messages) == ["ok", "skipped"] and not ran
    assert [m.text for m in mock.requests[1].messages[-2:]] == ["stop", "really"]


async def test_a_follow_up_waits_until_the_run_would_end():
    mock = Mock([Call("pay"), "first", "second"])
    conversation = Conversation(Agent(mock, tools=[counted()[0]]))
    run = conversation.send("go")
    await conversation.follow_up("then this")
    assert statuses((await finish(run)).messages) == ["ok"]
    assert [request.last_user_text for request in mock.requests] == ["go", "go", "then this"]


async def test_queued_input_is_logged_before_it_returns_and_survives_an_abort():
    gate, store = Gate(), MemoryStore()
    agent = Agent(Mock([Call("wait")], default="ok"), tools=[gate.tool])
    conversation = await Conversation.open(agent, store, "c")
    run = conversation.send("go")
    await gate.reached.wait()
    await conversation.follow_up("later")
    await conversation.steer("sooner")
    copy = await Conversation.open(agent, store, "c")
    assert [(q.kind, q.to_json()["text"]) for q in copy.queued] == [
        ("follow_up", "later"),
        ("steer", "sooner"),
    ]
    conversation.abort()
    await finish(run)
    assert conversation.queued == copy.queued
    await finish(conversation.send("new"))
    assert said(conversation.messages) == ["go", "sooner", "new", "later"]
    assert not conversation.queued


class Slow(MemoryStore):
    async def append(self, *args, **kwargs):
        await asyncio.sleep(0)
        await super().append(*args, **kwargs)
        await asyncio.sleep(0)


@pytest.mark.parametrize("verb", ["steer", "follow_up"])
async def test_input_sent_at_any_moment_of_a_run_is_delivered_by_it_once(verb):
    seen = set()
    for trips in range(15):
        conversation = await Conversation.open(Agent(Mock(default="ok")), Slow(), "c")
        run = conversation.send("go")
        for _ in range(trips):
            await asyncio.sleep(0)
        seen.add(was_running := conversation.running)
        await getattr(conversation, verb)("more")
        await finish(run)
        assert conversation.unfinished != was_running
        await finish(conversation.resume())
        assert said(conversation.messages) == ["go", "more"]
    assert seen == {True, False}


async def test_a_caller_cancelled_in_mid_write_leaves_the_log_usable():
    conversation = await Conversation.open(Agent(Mock(["ok"])), Slow(), "c")
    task = asyncio.ensure_future(conversation.steer("one"))
    for _ in range(3):
        await asyncio.sleep(0)
    task.cancel()
    assert said((await conversation.send("two")).messages) == ["one", "two"]


async def test_the_inbox_holds_128_and_then_refuses():
    conversation = await Conversation.open(Agent(Mock(["ok"])), Slow(), "c")
    posts = (conversation.follow_up(str(number)) for number in range(130))
    answers = await asyncio.gather(*posts, return_exceptions=True)
    assert [type(answer) for answer in answers] == [type(None)] * 128 + [Busy] * 2
    assert said((await conversation.resume()).messages) == [str(n) for n in range(128)]


async def test_input_keeps_its_order_across_a_change_of_branch():
    conversation, later = Conversation(Agent(Mock(default="ok"))), []
    prompt = (await conversation.send("go")).messages[0]

    def post_as_the_branch_changes(event):
        if event.type == "notice":
            later.append(asyncio.ensure_future(conversation.follow_up("second")))

    conversation.subscribe(post_as_the_branch_changes)
    run = conversation.edit(prompt.id, "again")
    await conversation.follow_up("first")
    await asyncio.gather(run, *later)
    await conversation.resume()
    assert said(conversation.messages) == ["again", "first", "second"]
