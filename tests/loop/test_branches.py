"""Edit, regenerate, switch and withdraw."""

import asyncio
from base64 import b64encode

import pytest

from py_agent import (
    Agent,
    Busy,
    Conversation,
    FileError,
    MemoryStore,
    ToolContext,
    UsageError,
    tool,
)
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import Gate, check_request, counted, finish, of_type, plugin, said
from tests.support.stores import FourMethods

PNG = b"\x89PNG one"


@tool
async def write(path: str, text: str, ctx: ToolContext) -> str:
    """Write a file."""
    ctx.files[path] = text
    return "written"


def obedient(**options):
    """`write a 1` and `call name` make a call. Every reply has a number of its own."""
    requests = []

    def reply(request):
        check_request(request)
        requests.append(request)
        last = request.messages[-1]
        words = last.parts[0].text.split() if last.role == "user" and not last.source else [""]
        if words[0] == "write":
            return Call("write", {"path": words[1], "text": words[2]})
        return Call(words[1]) if words[0] == "call" else f"reply {len(requests)}"

    options["tools"] = [write, *options.get("tools", ())]
    return Agent(Mock(reply, price=(1, 1)), **options), requests


@pytest.fixture(params=[MemoryStore, FourMethods, None], ids=["memory", "four-methods", "none"])
def open_one(request):
    store = request.param and request.param()

    async def open_one(agent):
        return await Conversation.open(agent, store, "c") if store else Conversation(agent)

    open_one.store = store
    return open_one


def texts(conversation):
    return [message.text for message in conversation.messages if message.text]


async def test_an_edit_replaces_a_prompt_and_all_that_followed(open_one):
    agent, requests = obedient()
    c = await open_one(agent)
    for prompt in ("one", "two", "three"):
        await c.send(prompt)
    before, usage = c.messages, c.usage

    result = await finish(c.edit(before[2].id, "second"))

    assert texts(c) == ["one", "reply 1", "second", "reply 4"]
    assert [m.text for m in requests[-1].messages] == ["one", "reply 1", "second"]
    assert result.messages == tuple(c.messages[2:]) and c.usage == usage + result.usage
    assert [(e.topic, e.data) for e in of_type(result, "notice")] == [("branch", {"messages": 2})]
    assert c.versions(c.messages[2].id) == c.versions(before[2].id)
    assert c.versions(before[2].id) == [before[2].id, c.messages[2].id]
    assert c.versions(before[0].id) == [before[0].id]
    await c.switch(before[2].id)
    assert c.messages == before and c.usage == usage + result.usage


async def test_regenerate_keeps_the_prompt_and_each_answer_is_a_version(open_one):
    c = await open_one(obedient()[0])
    await c.send("write a 1")
    prompt, call, result, first = c.messages

    again = await finish(c.regenerate())
    second = c.messages[-1]
    await c.regenerate(call.id)

    assert c.messages[0] == prompt and again.messages[-1] == second
    assert c.versions(second.id) == [first.id, second.id, c.messages[-1].id]
    assert c.versions(call.id)[0] == call.id and c.versions(result.id) == [result.id]
    await c.switch(first.id)
    assert c.messages == [prompt, call, result, first]


async def test_a_switch_goes_to_the_branch_that_was_added_to_last():
    c = Conversation(obedient()[0])
    await c.send("one")
    prompt, first = c.messages
    await c.regenerate()
    await c.switch(first.id)
    await c.send("later")
    await c.edit(prompt.id, "other")
    await c.rename("A name is on no branch")

    await c.switch(prompt.id)

    assert texts(c) == ["one", "reply 1", "later", "reply 3"]
    assert c.title == "A name is on no branch"


async def test_files_plugin_state_and_the_agent_go_back_and_come_again(open_one):
    closed = []

    def count(ctx):
        ctx.state["prompts"] = said(ctx.messages)
        ctx.local["turns"] = ctx.local.get("turns", 0) + 1

    def show(ctx):
        return f"{ctx.state.get('prompts')} {ctx.local.get('turns')}"

    memory = plugin(instructions=show, turn_start=count, close=lambda ctx: closed.append(1))
    expert = Agent(Mock(default="expertly"), name="expert")
    agent, requests = obedient(plugins=[memory], handoffs=[expert])
    c = await open_one(agent)
    for prompt in ("write a 1", "write a 2", "write b 3", "call transfer_to_expert"):
        await c.send(prompt)
    old = c.messages

    await c.edit(old[4].id, "hello")

    assert (dict(c.files), len(c.files), c.active_agent) == ({"a": b"1"}, 1, "agent")
    assert requests[-1].system == "['write a 1'] None" and closed == [1]
    if open_one.store:
        c = await open_one(agent)
    copy = await Conversation.restore(agent, MemoryStore(), c.export())
    for each in (c, copy):
        assert texts(each)[-2:] == ["hello", "reply 8"] and dict(each.files) == {"a": b"1"}
        await each.switch(old[4].id)
        assert (dict(each.files), each.active_agent) == ({"a": b"2", "b": b"3"}, "expert")
        assert each.messages == old


async def test_an_edit_keeps_replaces_or_drops_the_attachments(open_one):
    agent = obedient()[0]
    c = await open_one(agent)
    await c.send("first", attachments=[("kept.txt", b"k")])
    await c.send("look", attachments=[("a.png", PNG), ("kept.txt", b"k")])
    original = c.messages[2]

    await c.edit(original.id, "other", attachments=[("a.png", PNG + b" more"), ("b.txt", b"b")])
    replaced = c.messages[2]
    assert dict(c.files) == {"kept.txt": b"k", "a.png": PNG + b" more", "b.txt": b"b"}
    await c.edit(original.id, "same")
    assert c.messages[2].parts[1:] == original.parts[1:] and c.files["a.png"] == PNG
    await c.edit(c.messages[2].id, "none", attachments=[])
    assert c.messages[2].attachments is None and list(c.files) == ["kept.txt"]
    c = await open_one(agent) if open_one.store else c
    await c.edit(replaced.id, "")
    assert c.messages[2].parts == replaced.parts[1:]
    assert dict(c.files) == {"kept.txt": b"k", "a.png": PNG + b" more", "b.txt": b"b"}


async def test_a_call_on_a_branch_that_was_left_cannot_be_approved_until_it_is_current():
    pay, ran = counted(approval=True)
    c = Conversation(obedient(tools=[pay])[0])
    await c.send("call pay")
    [pending], prompt = c.pending, c.messages[0]

    await c.edit(prompt.id, "never mind")

    assert not c.pending
    with pytest.raises(UsageError, match="another branch"):
        await c.decide(pending.call_id, approve=True)
    await c.switch(prompt.id)
    assert c.pending == [pending]
    await c.decide(pending.call_id, approve=True)
    await c.resume()
    assert ran == [1]


@pytest.mark.parametrize(("approve", "status"), [(True, "ok"), (False, "blocked")])
async def test_a_proposal_from_before_the_fork_is_settled_once_for_every_branch(
    approve, status, open_one
):
    pay, ran = counted(approval="propose")
    c = await open_one(obedient(tools=[pay])[0])
    await c.send("call pay")
    await c.send("two")
    two = c.messages[-2]
    await c.edit(two.id, "second")
    second = c.messages[-2]
    await c.decide(c.pending[0].call_id, approve=approve)
    await c.resume()

    for move in (lambda: c.switch(two.id), lambda: c.regenerate(second.id)):
        await move()
        await c.resume()
        outcomes = [m.proposal.status for m in c.messages if getattr(m, "proposal", None)]
        assert outcomes == [status] and not c.pending
    assert len(ran) == approve


async def test_input_queued_after_a_prompt_is_not_sent_again_on_the_new_branch():
    gate = Gate()
    c = Conversation(obedient(tools=[gate.tool])[0])
    run = c.send("call wait")
    await gate.reached.wait()
    await c.steer("steered")
    await c.follow_up("followed")
    gate.open()
    await run
    steered = next(m for m in c.messages if m.text == "steered")

    await c.edit(steered.id, "edited")

    assert said(c.messages) == ["call wait", "edited"] and not c.queued


async def test_what_is_queued_just_after_an_edit_is_on_the_new_branch(open_one):
    c = await open_one(obedient()[0])
    await c.send("one")
    run = c.edit(c.messages[0].id, "first")
    await c.follow_up("then")
    await run
    await c.resume()
    assert said(c.messages) == ["first", "then"]


async def test_an_edit_that_is_aborted_at_once_keeps_its_prompt():
    c = Conversation(obedient()[0])
    await c.send("one")
    run = c.edit(c.messages[0].id, "first")
    c.abort()
    assert (await finish(run)).outcome == "cancelled"
    assert texts(c) == ["first"] and c.unfinished


async def test_after_a_failed_regeneration_the_old_answer_is_still_there():
    c = Conversation(Agent(Mock(["old", Fail("auth")])))
    await c.send("one")
    old = c.messages
    assert (await finish(c.regenerate())).outcome == "provider_error"
    await c.switch(old[1].id)
    assert c.messages == old


async def test_a_given_history_can_be_edited():
    c = Conversation(obedient()[0], history=["one", {"role": "assistant", "content": "given"}])
    await c.regenerate()
    assert texts(c) == ["one", "reply 1"] and len(c.versions(c.messages[1].id)) == 2


async def test_a_mistake_is_refused_at_once_and_changes_nothing():
    gate = Gate()
    c = Conversation(obedient(tools=[gate.tool])[0])
    with pytest.raises(UsageError, match="no prompt"):
        c.regenerate()
    await c.send("one")
    prompt, reply = c.messages
    for mistake, error, text in [
        (lambda: c.edit("nonesuch", "x"), UsageError, "no message 'nonesuch'"),
        (lambda: c.versions(None), UsageError, "no message None"),
        (lambda: c.edit(reply.id, "x"), UsageError, "not a prompt"),
        (lambda: c.edit(prompt.id, " "), UsageError, "empty"),
        (lambda: c.edit(prompt.id, "x", attachments="a"), UsageError, "takes a list"),
        (lambda: c.edit(prompt.id, "x", attachments=[("../a", b"")]), FileError, "outside"),
    ]:
        with pytest.raises(error, match=text):
            mistake()
    assert c.messages == [prompt, reply] and not c.running
    run = c.send("call wait")
    await gate.reached.wait()
    with pytest.raises(Busy):
        c.regenerate()
    with pytest.raises(Busy):
        await c.switch(prompt.id)
    gate.open()
    await run


async def test_an_attachment_that_clashes_on_the_new_branch_leaves_the_old_one_current():
    c = Conversation(obedient()[0])
    await c.send("write a 1")
    await c.send("two")
    before = c.messages
    result = await finish(c.edit(before[-2].id, "x", attachments=[("a/b", b"")]))
    assert "'a' is a file" in result.error.message and c.messages == before


async def test_withdrawn_input_is_never_delivered_and_takes_its_files_along(open_one):
    gate = Gate()
    agent = obedient(tools=[gate.tool])[0]
    c = await open_one(agent)
    c.files["old.txt"] = b"o"
    run = c.send("call wait")
    await gate.reached.wait()
    await c.steer("no", attachments=[("new.png", PNG), ("old.txt", b"o")])
    await c.follow_up("yes")
    no, yes = c.queued

    assert await asyncio.gather(c.withdraw(no.id), c.withdraw(no.id)) == [True, False]
    gate.open()
    await run

    assert not await c.withdraw(yes.id)
    with pytest.raises(UsageError, match="no message"):
        await c.withdraw("nonesuch")
    c = await open_one(agent) if open_one.store else c
    assert said(c.messages)[1:] == ["yes"] and list(c.files) == ["old.txt"] and not c.queued
    assert b64encode(PNG).decode() not in c.export()
