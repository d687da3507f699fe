"""`Memory`, and the shared data that it is built on. Each store's part is in its contract."""

from pathlib import Path

import pytest

from py_agent import Agent, Conversation, MemoryStore, StoreError, UsageError
from py_agent.plugins import Memory
from py_agent.providers import Call, Mock
from tests.support.runs import finish, of_type, results, statuses
from tests.support.stores import FourMethods

ID = "py-agent:shared:Memory"


async def talk(store, id, *calls, memory=None):
    """Returns the run's result, and the last system prompt."""
    model = Mock([*calls, "Done."])
    agent = Agent(model, plugins=[memory or Memory()])
    async with await Conversation.open(agent, store, id) as conversation:
        return await finish(conversation.send("Go")), model.requests[-1].system


def remember(text):
    return Call("remember", {"text": text})


@pytest.mark.parametrize("kind", [MemoryStore, FourMethods])
async def test_a_note_is_known_in_every_conversation_of_its_store_until_forgotten(kind):
    store = kind()
    await talk(store, "a", remember("Likes tea"), remember("Lives\nin Oslo"), remember("likes TEA"))

    assert (await talk(store, "b"))[1].endswith('1: "Likes tea"\n2: "Lives in Oslo"')
    assert "tea" not in (await talk(kind(), "b"))[1]
    _, system = await talk(store, "c", Call("forget", {"id": 2}), remember("Moved"))
    assert system.endswith('1: "Likes tea"\n3: "Moved"')
    assert "tea" not in "".join(await store.load("b"))


async def test_the_model_is_told_what_cannot_be_done():
    calls = remember("One"), remember("Two"), remember("x" * 501), Call("forget", {"id": "9"})

    result, _ = await talk(MemoryStore(), "a", *calls, memory=Memory(most=1))

    assert statuses(result.messages) == ["ok", "error", "error", "error"]
    texts = [each.text for each in results(result.messages)]
    assert "full" in texts[1] and "500 characters" in texts[2] and "id 9" in texts[3]


async def test_a_teams_agents_share_one_memory_even_with_no_store():
    second = Agent(model := Mock(["Hi."]), name="second", plugins=[Memory()])
    script = Mock([remember("Likes tea"), Call("transfer_to_second")])

    await Conversation(Agent(script, plugins=[Memory()], handoffs=[second])).send("Go")

    assert "Likes tea" in model.requests[0].system


async def test_the_frozen_sample_still_reads_and_is_what_is_written():
    sample = Path(__file__).with_name("shared-v1.json").read_text("utf-8").strip()
    old, new = FourMethods(), FourMethods()
    old.logs[ID] = [sample]

    await talk(new, "a", remember("Likes thé"))

    assert (await talk(old, "a"))[1].endswith('1: "Likes thé"') and new.logs[ID] == [sample]


@pytest.mark.parametrize(("line", "problem"), [('{"version":2}', "newer"), ("{", "damaged")])
async def test_data_that_cannot_be_read_is_left_alone_and_the_run_goes_on(line, problem):
    store = FourMethods()
    store.logs[ID] = [line]

    result, _ = await talk(store, "a", remember("Tea"))

    [notice] = of_type(result, "notice")
    assert problem in notice.data["message"] and result.text == "Done."
    assert statuses(result.messages) == ["error"] and store.logs[ID] == [line]


async def test_shared_data_that_cannot_be_stored_is_refused(monkeypatch):
    store = FourMethods()
    shared = (await Conversation.open(Agent(Mock()), store, "a")).shared("Mine")
    await shared.update(lambda data: data.update(a=1))

    async def refuse(*_, **__):
        raise StoreError("Full.")

    for value, problem in [(object(), "must be JSON"), ("x" * 10**6, "1,000,000 characters")]:
        with pytest.raises(UsageError, match=problem):
            await shared.update(lambda data, value=value: data.update(a=value))
    with pytest.raises(UsageError, match="Change the one it is given"):
        await shared.update(lambda data: data | {"b": 2})
    monkeypatch.setattr(store, "append", refuse)
    with pytest.raises(StoreError, match="Full"):
        await shared.update(lambda data: data.update(a=2))
    assert await shared.read() == {"a": 1}
