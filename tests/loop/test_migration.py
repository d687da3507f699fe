"""What release 0.1 stored opens whole, and goes on in today's format."""

import json
from pathlib import Path

import pytest

from py_agent import Agent, Conversation, MemoryStore
from py_agent.providers import Mock
from tests.support.runs import finish
from tests.support.stores import FourMethods, dies_after

SAMPLE = Path(__file__).with_name("log-v1.jsonl").read_text("utf-8").splitlines()


async def opened(lines):
    store = MemoryStore()
    await store.append("c", 0, lines, title="")
    return await Conversation.open(Agent(Mock()), store, "c")


def old_log(files, *texts, **entry):
    message = {"id": "m", "role": "user", "parts": [{"type": "text", "text": t} for t in texts]}
    entries = [{"type": "file", "path": path, "data": "eA=="} for path in files]
    entries.append({"type": "message", "message": message, **entry})
    return [SAMPLE[0], *map(json.dumps, entries)]


@pytest.mark.parametrize(
    "names",
    [["Makefile", "LICENSE"], ["Smith, John.pdf", "a.txt"], ["v1.2, final.txt"], ["a]b", "a]b"]],
)
async def test_a_list_of_attachments_is_split_into_the_names_of_files(names):
    conversation = await opened(old_log(names, "Look.", f"[Attached: {', '.join(names)}]"))
    assert conversation.messages[0].attachments == tuple(names)
    copy = await Conversation.restore(Agent(Mock()), MemoryStore(), conversation.export())
    assert copy.messages == conversation.messages


async def test_a_prompt_that_only_looks_like_such_a_list_stays_text():
    [message] = (await opened(old_log(["a.txt"], "[Attached: a.txt, my heart]"))).messages
    assert message.attachments is None


async def test_a_queued_message_has_its_prompt_apart_from_its_attachments():
    lines = old_log(["LICENSE"], "Read it.", "[Attached: LICENSE]", type="queued", kind="steer")
    [queued] = (await opened(lines)).queued
    assert (queued.id, queued.prompt, queued.attachments) == ("m", "Read it.", ("LICENSE",))
    assert queued.text == "Read it.\n\n[Attached: LICENSE]"


async def test_a_proposals_outcome_has_its_call_status_and_content():
    messages = (await opened(SAMPLE)).messages
    [outcome] = [m.proposal for m in messages if m.role == "user" and m.source == "approval"]
    assert outcome.to_json() == {"call_id": "proposed", "status": "ok", "content": "written"}


async def test_a_stored_message_may_have_an_authors_own_status_and_stop():
    messages = [
        {"id": "a", "role": "assistant", "parts": [], "stop": "end_turn"},
        {"id": "t", "role": "tool", "parts": [], "call_id": "c", "name": "f", "status": "done"},
    ]
    lines = [json.dumps({"type": "message", "message": m, "given": True}) for m in messages]
    reply, result = (await opened([SAMPLE[0], *lines])).messages
    assert (reply.stop, result.status) == ("end_turn", "done")


def snapshot(c):
    return c.messages, c.sub_messages("delegate_to_helper"), dict(c.files), c.usage, c.title


async def test_the_frozen_version_1_export_imports_whole():
    export = Path(__file__).with_name("export-v1.json").read_bytes()
    copy = await Conversation.restore(Agent(Mock()), MemoryStore(), export)
    assert snapshot(copy) == snapshot(await opened(SAMPLE))


@pytest.mark.parametrize("kind", [MemoryStore, FourMethods])
async def test_a_version_1_log_is_untouched_until_it_is_edited_into_a_branch(kind):
    store, agent = kind(), Agent(Mock(default="New."))
    await store.append("c", 0, SAMPLE, title="")
    async with await Conversation.open(agent, store, "c") as conversation:
        old = snapshot(conversation)
    assert list(await store.load("c")) == SAMPLE

    await (await Conversation.open(agent, store, "c")).edit(old[0][0].id, "Again")

    conversation = await Conversation.open(agent, store, "c")
    assert dict(conversation.files) == {"a.png": b"\x89PNG"}
    assert conversation.messages[0].parts[1:] == old[0][0].parts[1:]
    await conversation.edit(old[0][0].id, "Bare", attachments=[])
    assert not conversation.files
    await conversation.switch(old[0][0].id)
    assert snapshot(conversation)[:3] == old[:3]
    assert json.loads((await store.load("c"))[0])["version"] == (2 if kind is MemoryStore else 1)


async def test_the_migration_leaves_out_versions_that_nothing_can_return_to():
    files = [{"type": "file", "path": "a", "data": data} for data in ("MQ==", "Mg==", "Mw==")]
    store = MemoryStore()
    await store.append("c", 0, [SAMPLE[0], *map(json.dumps, files)], title="")
    await (await Conversation.open(Agent(Mock()), store, "c")).rename("Migrated")
    lines = [line for line in await store.load("c") if line != '{"type":"blob"}']
    assert list(store._blobs["c"].values()) == [b"3"] and len(lines) == 4


async def test_a_crash_at_any_write_of_the_migration_leaves_the_old_log_or_the_new(monkeypatch):
    old, agent, migrated = snapshot(await opened(SAMPLE)), Agent(Mock(default="New.")), []
    for writes in range(10):
        store = MemoryStore()
        await store.append("c", 0, SAMPLE, title="")
        with monkeypatch.context() as patch:
            dies_after(writes, patch, store)
            await finish((await Conversation.open(agent, store, "c")).send("More"))
        migrated.append(list(await store.load("c")) != SAMPLE)
        conversation = await Conversation.open(agent, store, "c")
        assert conversation.messages[: len(old[0])] == old[0] and dict(conversation.files) == old[2]
        assert migrated[-1] == ("More" in [message.text for message in conversation.messages])
        await conversation.send("And more")
        assert snapshot(await Conversation.open(agent, store, "c")) == snapshot(conversation)
    assert migrated.count(False) > 3 and migrated[-1]


async def test_in_todays_format_a_prompt_that_names_a_real_file_stays_text():
    store, agent = MemoryStore(), Agent(Mock(default="ok"))
    conversation = await Conversation.open(agent, store, "c")
    conversation.files["a.txt"] = "a"
    await conversation.send("[Attached: a.txt]")
    assert (await Conversation.open(agent, store, "c")).messages[0].attachments is None
