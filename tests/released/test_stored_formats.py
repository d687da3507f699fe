"""What release 0.2 stored opens whole, and what it kept against the visitor's wishes can go."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from py_agent import Agent, Conversation, MemoryStore, SQLiteStore
from py_agent.providers import Mock

FOLDER = Path(__file__).parent
EXPORT = (FOLDER / "export-0.2.json").read_text("utf-8")


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(tmp_path / "chats.db")) as db:
        db.executescript((FOLDER / "sqlite-0.2.sql").read_text("utf-8"))
    return tmp_path / "chats.db"


@pytest.mark.parametrize("source", ["export", "sqlite"])
async def test_branches_files_a_rating_and_an_approval_open(source, path):
    if source == "export":
        conversation = await Conversation.restore(Agent(Mock()), MemoryStore(), EXPORT)
    else:
        before = path.read_bytes()
        conversation = await Conversation.open(Agent(Mock()), SQLiteStore(path), "frozen")
        assert (await conversation.shared("Memory").read())["notes"] == {
            "1": "Has a dog called Rex"
        }
        assert path.read_bytes() == before

    stored = [each for each in json.loads(EXPORT)["log"] if each["type"] == "message"]
    assert [each.id for each in conversation.messages] == [e["message"]["id"] for e in stored[2:]]
    assert conversation.messages[0].parts[2].name == "photo.png"
    assert dict(conversation.files) == {"notes.txt": "Grüße".encode()}
    assert [each.rating for each in conversation.ratings] == ["up"]
    assert [each.name for each in conversation.pending] == ["pay"]
    await conversation.switch(stored[0]["message"]["id"])
    assert conversation.title == "my card is 4111"


async def test_what_is_removed_is_not_left_in_the_sqlite_file(path):
    store, long = SQLiteStore(path), b"An attachment of many pages. " * 2000
    conversation = await Conversation.open(Agent(Mock(["Noted."])), store, "frozen")
    await conversation.follow_up("Here", attachments=[("long.txt", long)])
    assert long[:1000] in path.read_bytes()

    await conversation.delete_file("long.txt")

    assert b"many pages" not in path.read_bytes()
    await store.delete("frozen")
    assert b"is 4111" not in path.read_bytes()
