"""`before_input` and `after_reply`."""

import json
from dataclasses import replace

import pytest

from py_agent import Agent, Block, Conversation, Limits, MemoryStore, Text
from py_agent.providers import Call, Fail, Mock, Think
from tests.support.runs import Gate, counted, finish, of_type, plugin, said, statuses

SECRET = "swordfish"


def refuse(ctx, message):
    return Block("Not that.", {"rule": 1}) if SECRET in message.text else None


def mask(ctx, message):
    return message.text.replace(SECRET, "***")


def broken(ctx, message):
    raise ValueError(message.text)


async def opened(model, store=None, tools=(), **hooks):
    agent = Agent(model, tools=tools, plugins=[plugin(**hooks)], limits=Limits(backoff_seconds=0))
    return await Conversation.open(agent, store or MemoryStore(), "c")


def all_events(result):
    return json.dumps([event.to_json() for event in result.events])


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        (refuse, "Not that."),
        (lambda ctx, m: broken(ctx, m) if SECRET in m.text else None, "raised ValueError"),
        (lambda ctx, m: SECRET not in m.text, "raised UsageError"),
    ],
)
async def test_a_blocked_prompt_and_its_files_are_gone_for_good(hook, reason):
    model, store = Mock(default="Hello."), MemoryStore()
    conversation = await opened(model, store, before_input=hook)

    result = await finish(conversation.send(SECRET, attachments=[("a.txt", b"x")]))

    assert (result.outcome, result.error) == ("blocked", None) and reason in result.text
    assert SECRET not in result.text + "".join(await store.load("c"))
    assert not (conversation.messages or conversation.files or conversation.unfinished)
    assert of_type(result, "notice")[0].data["prompt"] == SECRET
    await (await opened(model, store, before_input=hook)).send("Hi")
    assert [said(request.messages) for request in model.requests] == [["Hi"]]


@pytest.mark.parametrize(
    "hook", [mask, lambda ctx, message: replace(message, parts=(Text("my ***"),))]
)
async def test_a_replaced_prompt_keeps_its_attachments_and_is_all_that_is_stored(hook):
    store = MemoryStore()
    conversation = await opened(Mock(["Hi."]), store, before_input=hook)

    await conversation.send(f"my {SECRET}", attachments=[("a.txt", b"x")])

    prompt = conversation.messages[0]
    assert [part.text for part in prompt.parts] == ["my ***", "[Attached: a.txt]"]
    assert SECRET not in "".join(await store.load("c")) + conversation.title


@pytest.mark.parametrize("verb", ["steer", "follow_up"])
@pytest.mark.parametrize("hook", [refuse, mask])
async def test_queued_input_is_checked_too(verb, hook):
    gate, model = Gate(), Mock([Call("wait")], default="Done.")
    conversation = await opened(model, tools=[gate.tool], before_input=hook)
    run = conversation.send("Go")
    await gate.reached.wait()
    await getattr(conversation, verb)(SECRET, attachments=[("a.txt", b"x")])
    gate.open()

    result = await finish(run)
    await conversation.send("Again")

    assert result.outcome == ("blocked" if hook is refuse else "success")
    assert ("a.txt" in conversation.files) == (hook is mask)
    assert SECRET not in str(model.requests) + conversation.export() and not conversation.queued


async def test_a_blocked_edit_makes_no_branch():
    conversation = await opened(Mock(default="Hi."), before_input=refuse)
    await conversation.send("One")
    before = conversation.messages

    result = await finish(conversation.edit(before[0].id, SECRET))

    assert (result.outcome, result.messages, conversation.messages) == ("blocked", (), before)
    assert (await conversation.edit(before[0].id, "Two")).outcome == "success"


async def test_a_prompt_whose_check_is_aborted_waits_and_is_checked_again():
    gate, model = Gate(), Mock(default="Hi.")

    async def slow(ctx, message):
        await gate.wait()
        return refuse(ctx, message)

    conversation = await opened(model, before_input=slow)
    run = conversation.send(SECRET)
    await gate.reached.wait()
    conversation.abort()

    assert (await finish(run)).outcome == "cancelled"
    assert [each.prompt for each in conversation.queued] == [SECRET]
    gate.open()
    assert (await conversation.resume()).outcome == "blocked" and not model.requests


async def test_input_that_is_withdrawn_during_its_check_asks_no_model():
    gate, model = Gate(), Mock(default="Hi.")

    async def slow(ctx, message):
        await gate.wait()

    conversation = await opened(model, before_input=slow)
    await conversation.follow_up("Later")
    run = conversation.resume()
    await gate.reached.wait()
    assert await conversation.withdraw(conversation.queued[0].id)
    gate.open()

    assert (await finish(run)).outcome == "success" and not model.requests


@pytest.mark.parametrize("hook", [refuse, broken])
async def test_a_blocked_reply_is_never_shown_stored_or_acted_on(hook):
    (pay, ran), store = counted(), MemoryStore()
    model = Mock([[Think(SECRET), f"It is {SECRET}.", Call("pay")]], price=(1, 1))
    conversation = await opened(model, store, [pay], after_reply=hook)

    result = await finish(conversation.send("Tell me"))

    assert result.outcome == "blocked" and not ran and not conversation.unfinished
    assert SECRET not in all_events(result) + result.text + "".join(await store.load("c"))
    reply = (await opened(model, store)).messages[-1]
    assert (reply.text, reply.blocked) == (result.text, True)
    assert conversation.usage == result.usage and result.usage.output > 0


async def test_a_replaced_reply_is_what_streams_and_its_calls_still_run():
    pay, ran = counted()
    model = Mock([[f"One {SECRET}", Call("pay")], [Think(SECRET), f"Two {SECRET}"]])
    conversation = await opened(model, tools=[pay], after_reply=mask)

    result = await finish(conversation.send("Go"))

    deltas = [e.text for e in of_type(result, "part_delta") if e.kind == "text"]
    assert (deltas, result.text, ran) == (["One ***", "Two ***"], "Two ***", [1])
    assert SECRET not in all_events(result) + conversation.export()


async def test_a_reply_may_be_replaced_by_one_without_its_calls():
    pay, ran = counted()
    conversation = await opened(
        Mock([Call("pay")]),
        tools=[pay],
        after_reply=lambda ctx, m: replace(m, parts=(Text("No."),)),
    )

    result = await finish(conversation.send("Go"))

    assert (result.outcome, result.text, result.messages[-1].stop, ran) == (
        "success",
        "No.",
        "stop",
        [],
    )


@pytest.mark.parametrize("ending", ["retried", "failed", "aborted"])
async def test_an_unchecked_partial_reply_is_dropped(ending):
    gate, store = Gate(), MemoryStore()
    replies = {"retried": [[SECRET, Fail("server")], "Fine."], "failed": [[SECRET, Fail("auth")]]}

    async def check(ctx, message):
        if ending == "aborted":
            conversation.abort()
            await gate.wait()

    conversation = await opened(Mock(replies.get(ending, [SECRET])), store, after_reply=check)

    result = await finish(conversation.send("Go"))

    outcomes = {"retried": "success", "failed": "provider_error", "aborted": "cancelled"}
    assert result.outcome == outcomes[ending] and conversation.usage.output > 0
    assert SECRET not in all_events(result) + "".join(await store.load("c"))


@pytest.mark.parametrize("method", ["before_input", "after_reply"])
async def test_a_sub_agents_block_is_its_calls_result(method):
    helper = Agent(Mock([SECRET]), name="helper", plugins=[plugin(**{method: refuse})])
    model = Mock([Call("delegate_to_helper", {"task": SECRET}), "Sorry."])

    result = await finish(Conversation(Agent(model, sub_agents=[helper])).send("Go"))

    assert (result.text, statuses(result.messages)) == ("Sorry.", ["blocked"])
    assert model.requests[-1].tool_results[0].text == "Not that."


@pytest.mark.parametrize("approve", [False, True])
@pytest.mark.parametrize("answer", [Block("No."), "A card."])
async def test_a_reason_for_a_decision_is_checked_as_input(approve, answer):
    guard = plugin(before_input=lambda ctx, message: answer if "4111" in message.text else None)
    (pay, ran), mock, store = counted(approval=True), Mock([Call("pay"), "ok"]), MemoryStore()
    conversation = await Conversation.open(Agent(mock, tools=[pay], plugins=[guard]), store, "c")
    await conversation.send("go")

    await conversation.decide(conversation.pending[0].call_id, approve=approve, reason="Card 4111")
    await conversation.resume()

    assert bool(ran) == approve and "Card 4111" not in repr((mock.requests, await store.load("c")))
    assert ("A card." in mock.requests[-1].tool_results[0].text) == (answer == "A card.")
