"""The stores that run under CPython, against the contract."""

import sqlite3
from base64 import b85decode, b85encode
from contextlib import closing
from pathlib import Path

import pytest

from py_agent import Agent, Conversation, MemoryStore, SQLiteStore, StoreError
from py_agent.plugins import Memory
from py_agent.providers import Call, Mock
from tests.support.store_contract import CHECKS


@pytest.mark.parametrize("check", CHECKS)
async def test_memory(check):
    await check(MemoryStore())


@pytest.mark.parametrize("check", CHECKS)
async def test_sqlite(check, tmp_path):
    await check(SQLiteStore(tmp_path / "my chäts.db"))


async def test_a_file_that_is_no_database_is_reported_and_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes " * 100)
    with pytest.raises(StoreError, match=r"notes\.txt"):
        await SQLiteStore(path).append("a", 0, ["x"], title="")
    assert path.read_text() == "my notes " * 100


async def test_a_database_from_a_newer_version_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(StoreError, match="newer version"):
        await SQLiteStore(tmp_path / "new.db").list()


async def test_a_version_1_database_still_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript("""
            PRAGMA user_version = 1;
            CREATE TABLE conversations (id TEXT PRIMARY KEY, title, updated, length);
            CREATE TABLE entries (id, position, line, PRIMARY KEY (id, position));
            INSERT INTO conversations VALUES ('a', 'Old', 1.5, 1);
            INSERT INTO entries VALUES ('a', 0, 'first');
        """)
    store = SQLiteStore(tmp_path / "old.db")
    assert [each.to_json() for each in await store.list()] == [
        {"id": "a", "title": "Old", "updated": 1.5}
    ]
    await store.append("a", 1, ["second"], title="Old")
    assert await store.load("a") == ["first", "second"]


async def test_a_version_2_database_still_opens(tmp_path):
    hash = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
    with closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript(f"""
            PRAGMA user_version = 2;
            CREATE TABLE conversations (id TEXT PRIMARY KEY, title, updated, length);
            CREATE TABLE entries (id, position, line, PRIMARY KEY (id, position));
            CREATE TABLE blobs (id, hash, data, PRIMARY KEY (id, hash));
            INSERT INTO conversations VALUES ('c', 'Old', 1.5, 3);
            INSERT INTO entries VALUES ('c', 0, '{{"type":"log","version":2}}'),
                ('c', 1, '{{"type":"blob","hash":"{hash}"}}'),
                ('c', 2, '{{"type":"file","path":"a.txt","hash":"{hash}"}}');
            INSERT INTO blobs VALUES ('c', '{hash}', x'61');
        """)
    conversation = await Conversation.open(Agent(Mock()), SQLiteStore(tmp_path / "old.db"), "c")
    assert dict(conversation.files) == {"a.txt": b"a"}


async def test_sqlite_migrates_a_log_keeps_only_live_blobs_and_deletes_them_with_it(tmp_path):
    def blobs():
        with closing(sqlite3.connect(store.path)) as db:
            return {data for (data,) in db.execute("SELECT data FROM blobs")}

    store, agent = SQLiteStore(tmp_path / "a.db"), Agent(Mock(default="ok"))
    sample = Path(__file__).with_name("loop").joinpath("log-v1.jsonl").read_text("utf-8")
    await store.append("c", 0, sample.splitlines(), title="")
    conversation = await Conversation.open(agent, store, "c")
    old = conversation.messages
    await conversation.edit(old[0].id, "Again")
    for text in ("first", "second"):
        conversation.files["new.txt"] = text
        await conversation.rename("Saved")

    assert {b"second", b"plain"} <= blobs() and b"first" not in blobs()
    export = (await Conversation.open(agent, store, "c")).export()
    copy = await Conversation.restore(agent, MemoryStore(), export)
    await copy.switch(old[0].id)
    assert copy.messages == old and copy.files["plain.txt"] == b"plain"
    await store.delete("c")
    assert not blobs()


async def test_a_subclass_carries_on_with_the_shared_data_and_no_list_has_it(tmp_path):
    class Mine(SQLiteStore):
        pass

    for count, kind in enumerate([SQLiteStore, Mine, Mine, SQLiteStore], 1):
        store = kind(tmp_path / "chats.db")
        shared = (await Conversation.open(Agent(Mock()), store, "c")).shared("Counter")
        await shared.update(lambda data: data.update(count=data.get("count", 0) + 1))
        assert (await shared.read(), await store.list()) == ({"count": count}, [])
    assert len(await store.load("py-agent:shared:Counter")) == 1


class Plain(SQLiteStore):
    pass


class Encoded(SQLiteStore):
    async def load(self, id):
        return [b85decode(line).decode() for line in await super().load(id)]

    async def append(self, id, position, lines, *, title):
        encoded = [b85encode(line.encode()).decode() for line in lines]
        await super().append(id, position, encoded, title="")


class BlobsAsLines(SQLiteStore):
    """Writes what release 0.2 did for any subclass."""

    async def append(self, *args, **options):
        await super().append(*args, **options)


@pytest.mark.parametrize("writer", [Plain, BlobsAsLines])
async def test_an_empty_subclass_keeps_no_deleted_file_or_memory(tmp_path, writer):
    path, agent = tmp_path / "chats.db", Agent(Mock(default="ok"))
    async with await Conversation.open(agent, writer(path), "c") as first:
        await first.send("Hi", attachments=[("a.txt", b"PRIVATE-FILE"), ("b.txt", b"kept")])
        await first.shared("Memory").update(lambda data: data.update(note="PRIVATE-NOTE"))
    async with await Conversation.open(agent, Plain(path), "c") as second:
        assert second.messages == first.messages and second.files["a.txt"] == b"PRIVATE-FILE"
        await second.delete_file("a.txt")
        await second.shared("Memory").update(dict.clear)

    assert b"PRIVATE" not in path.read_bytes() and b"UFJJVkFURS1GSUxF" not in path.read_bytes()
    assert dict((await Conversation.open(agent, Plain(path), "c")).files) == {"b.txt": b"kept"}


async def test_a_subclass_that_encodes_its_lines_sees_every_byte(tmp_path):
    model = Mock([Call("remember", {"text": "PRIVATE-NOTE"}), "Noted."])
    path, agent = tmp_path / "chats.db", Agent(model, plugins=[Memory()])
    async with await Conversation.open(agent, Encoded(path), "c") as first:
        await first.send("PRIVATE-PROMPT", attachments=[("a.txt", b"PRIVATE-FILE"), ("b", b"x")])
        await first.delete_file("b")
        await first.rename("One")
        await first.rename("Two")
    copy = await Conversation.restore(agent, Encoded(path), first.export())

    assert b"PRIVATE" not in path.read_bytes() and b"UFJJVkFURS1GSUxF" not in path.read_bytes()
    for id in ("c", copy.id):
        again = await Conversation.open(agent, Encoded(path), id)
        assert (again.messages, again.title) == (first.messages, "Two")
        assert dict(again.files) == {"a.txt": b"PRIVATE-FILE"}
        assert (await again.shared("Memory").read())["notes"] == {"1": "PRIVATE-NOTE"}


async def test_an_append_that_is_replaced_on_one_instance_sees_every_byte():
    store, seen = MemoryStore(), []
    append = store.append
    store.append = lambda *args, **options: seen.extend(args[2]) or append(*args, **options)
    conversation = await Conversation.open(Agent(Mock(["ok"])), store, "c")
    await conversation.send("Hi", attachments=[("a.txt", b"PRIVATE-FILE")])
    assert "UFJJVkFURS1GSUxF" in "".join(seen)
