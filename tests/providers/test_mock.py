"""The scripted model."""

import pytest

from py_agent import Agent, Conversation, Limits, MemoryStore, RunError, UsageError
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import add


async def test_each_conversation_hears_the_script_from_its_start_and_then_the_default():
    agent = Agent(Mock(["one", "two"], default="more"))
    a, b = Conversation(agent), Conversation(agent)
    texts = [(await each.send("go")).text for each in (a, b, a, a, b, a)]
    assert texts == ["one", "one", "two", "more", "two", "more"]


async def test_running_out_is_an_error_that_is_not_retried():
    mock = Mock([])
    with pytest.raises(RunError, match="ran out"):
        await Conversation(Agent(mock)).send("go")
    assert len(mock.requests) == 1


async def test_a_function_sees_the_prompt_and_the_results():
    async def reply(request):
        if request.tool_results:
            return f"{request.last_user_text} {request.tool_results[0].text}"
        return Call("add", {"a": 1, "b": 2})

    assert (await Conversation(Agent(Mock(reply), tools=[add])).send("sum")).text == "sum 3"


async def test_text_streams_in_several_deltas_that_lose_nothing():
    text = "  two\n\nlines  of 日本語 "
    run = Conversation(Agent(Mock([text]))).send("go")
    deltas = [event.text async for event in run if event.type == "part_delta"]
    assert len(deltas) > 3 and "".join(deltas) == text


async def test_it_is_deterministic():
    agent = Agent(Mock([Call("add", {"a": 1, "b": 2}), "3"], price=(1, 2)), tools=[add])
    a, b = [await Conversation(agent).send("go") for _ in range(2)]
    assert a.usage == b.usage and a.usage.cost > 0
    assert [m.parts for m in a.messages] == [m.parts for m in b.messages]


async def test_it_keeps_only_the_latest_requests():
    mock = Mock(default="ok")
    for number in range(510):
        await Conversation(Agent(mock)).send(str(number))
    assert len(mock.requests) == 500 and mock.requests[-1].last_user_text == "509"


def test_a_bad_script_is_refused():
    with pytest.raises(UsageError, match="not 42"):
        Mock([42])
    with pytest.raises(UsageError, match="rate_limit"):
        Fail("ratelimit")


async def test_a_reopened_conversation_carries_on_down_the_same_list_only():
    script = [Fail("server"), Call("add", {"a": 1, "b": 2}), "same", "same", "last"]
    store = MemoryStore()

    def agent(replies):
        return Agent(Mock(replies), tools=[add], limits=Limits(backoff_seconds=0))

    texts = []
    for replies in (script, script, script, ["other", "last"]):
        async with await Conversation.open(agent(replies), store, "a") as conversation:
            texts.append((await conversation.send("go")).text)
    assert texts == ["same", "same", "last", "other"]
    assert len(conversation.messages) == 10
    fork = Conversation(agent(script), history=conversation.messages)
    assert (await fork.send("go")).text == "same"


@pytest.mark.parametrize("price", [1.0, "12", (-1, 2), (float("nan"), 1), {"in": 1, "out": 2}])
def test_a_bad_price_is_refused(price):
    with pytest.raises(UsageError, match="price is"):
        Mock(price=price)
