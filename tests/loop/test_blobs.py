"""A file's bytes are stored once, read when they are needed, and dropped when they cannot be."""

import copy
import json
from base64 import b64encode
from dataclasses import replace

import pytest

from py_agent import Agent, Conversation, File, MemoryStore, ToolContext, ToolResult
from py_agent.providers import Call, Mock
from tests.support.runs import finish, results
from tests.support.stores import FourMethods, dies_after

PNG = b"\x89PNG and more"


def rewriter(times):
    """Each prompt has the one file written this many times."""

    async def rewrite(text: str, ctx: ToolContext) -> str:
        ctx.files["a.txt"] = text
        return "written"

    def reply(request):
        messages = request.messages
        start = max(n for n, m in enumerate(messages) if m.role == "user" and not m.source)
        prompt, done = messages[start].parts[0].text, len(results(messages[start:]))
        return Call("rewrite", {"text": f"{prompt} {done}"}) if done < times else "ok"

    return Agent(Mock(reply), tools=[rewrite])


def kept(store):
    return sorted(store._blobs["c"].values())


async def test_one_version_of_a_file_is_kept_for_each_prompt():
    store = MemoryStore()
    c = await Conversation.open(rewriter(5), store, "c")
    await c.send("one")
    await c.send("two")
    assert kept(store) == [b"one 4", b"two 4"]
    assert len([e for e in json.loads(c.export())["log"] if e["type"] == "blob"]) == 2


async def test_opening_reads_only_the_current_versions(monkeypatch):
    store, read = MemoryStore(), []
    c = await Conversation.open(rewriter(1), store, "c")
    for prompt in ("one", "two", "three"):
        await c.send(prompt)
    get = store.get_blob_now
    monkeypatch.setattr(store, "get_blob_now", lambda *a: read.append(get(*a)) or read[-1])

    c = await Conversation.open(Agent(Mock(default="ok")), store, "c")
    assert read == [b"three 0"]
    await c.regenerate()
    assert read == [b"three 0", b"two 0"] and c.files["a.txt"] == b"two 0"


async def test_a_photo_is_kept_once_however_many_files_and_messages_have_it():
    async def show() -> ToolResult:
        return ToolResult("Look.", files=[File("b.png", "image/png", b64encode(PNG).decode())])

    store, agent = MemoryStore(), Agent(Mock([Call("show"), "ok"]), tools=[show])
    c = await Conversation.open(agent, store, "c")
    await c.send("go", attachments=[("a.png", PNG), ("copy.png", PNG)])

    assert kept(store) == [PNG]
    for text in ("".join(await store.load("c")), c.export()):
        assert text.count(b64encode(PNG).decode()) == 1
    assert (await Conversation.open(agent, store, "c")).messages == c.messages


async def test_a_stored_file_part_acts_like_any_other():
    c = Conversation(Agent(Mock(["ok"])))
    await c.send("go", attachments=[("a.png", PNG)])
    part, plain = c.messages[0].parts[-1], File("a.png", "image/png", b64encode(PNG).decode())
    assert part == plain == copy.deepcopy(part) and hash(part) == hash(plain)
    assert part.to_json() == plain.to_json() and replace(part, name="b").data == plain.data


@pytest.mark.parametrize("data", ["aGk=\n", "not base64", "é"])
async def test_a_file_part_whose_data_is_not_plain_base64_comes_back_unchanged(data):
    async def show() -> ToolResult:
        return ToolResult("Look.", files=[File("a", "text/x", data), File("b", "text/x", "aGk=")])

    store, agent = MemoryStore(), Agent(Mock([Call("show"), "ok"]), tools=[show])
    await (await Conversation.open(agent, store, "c")).send("go")
    [result] = results((await Conversation.open(agent, store, "c")).messages)
    assert [part.data for part in result.parts[1:]] == [data, "aGk="]


@pytest.mark.parametrize("kind", [MemoryStore, FourMethods])
async def test_files_that_swap_their_bytes_or_get_old_ones_back_are_whole(kind):
    store, agent = kind(), Agent(Mock())
    c = await Conversation.open(agent, store, "c")
    for files in (
        {"a": b"1", "b": b"2"},
        {"a": b"2", "b": b"1"},
        {"a": b"3", "b": b""},
        {"a": b"1"},
    ):
        c.files.update(files)
        await c.rename("saved")
        assert dict((await Conversation.open(agent, store, "c")).files) == dict(c.files)


async def test_a_program_that_copies_a_log_line_by_line_copies_every_branch():
    source, target, agent = MemoryStore(), FourMethods(), rewriter(2)
    c = await Conversation.open(agent, source, "c")
    await c.send("one")
    first = c.messages[0]
    await c.edit(first.id, "other")

    await target.append("c", 0, await source.load("c"), title="")

    c = await Conversation.open(agent, target, "c")
    assert c.files["a.txt"] == b"other 1"
    await c.switch(first.id)
    assert c.files["a.txt"] == b"one 1"


async def test_a_subclass_of_a_built_in_store_sees_every_byte():
    seen = []

    class Mirrored(MemoryStore):
        async def append(self, id, position, lines, *, title):
            seen.extend(lines)
            await super().append(id, position, lines, title=title)

    c = await Conversation.open(Agent(Mock(["ok"])), Mirrored(), "c")
    await c.send("go", attachments=[("a.png", PNG)])
    assert b64encode(PNG).decode() in "".join(seen)


async def test_a_stale_writer_drops_nothing_of_the_one_that_came_after():
    store = MemoryStore()
    stale = await Conversation.open(rewriter(2), store, "c")
    await (await Conversation.open(rewriter(2), store, "c")).send("fresh")
    await finish(stale.send("stale", attachments=[("b", b"b")]))
    await store.prune_blobs("c", 0, [])
    assert (await Conversation.open(rewriter(2), store, "c")).files["a.txt"] == b"fresh 1"


async def test_a_blob_that_the_store_has_lost_costs_only_that_file(caplog):
    store, agent = MemoryStore(), Agent(Mock(default="ok"))
    await (await Conversation.open(agent, store, "c")).send("go", attachments=[("a.png", PNG)])
    store._blobs.clear()
    c = await Conversation.open(agent, store, "c")
    assert not c.files and "lost a.png" in caplog.text
    assert (await c.send("more")).text == "ok"


async def test_a_crash_at_any_write_loses_nothing_that_was_announced(monkeypatch):
    for writes in range(100):
        store, agent, seen = MemoryStore(), rewriter(2), []
        c = await Conversation.open(agent, store, "c")
        with monkeypatch.context() as patch:
            refused = dies_after(writes, patch, store)
            await finish(c.send("one", attachments=[("a.png", PNG)]))
            if not refused:
                seen = c.messages
                await finish(c.edit(seen[0].id, "two", attachments=[("b.png", PNG + b"!")]))
        reopened = await Conversation.open(agent, store, "c")
        assert reopened.messages == c.messages, writes
        assert dict(reopened.files) == {
            p: d for p, d in c.scope.journal.state.files.items() if d
        }, writes
        if seen:
            await reopened.switch(seen[0].id)
            assert reopened.messages == seen and reopened.files["a.png"] == PNG
        await reopened.rename("The next write removes what the crash left")
        assert set(store._blobs.get("c", ())) == set(reopened.scope.journal.tree.blobs)
        if not refused:
            break
    assert 20 < writes < 99
