"""The stores that run under CPython, against the contract."""

import sqlite3
from contextlib import closing

import pytest

from py_agent import MemoryStore, SQLiteStore, StoreError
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
        db.execute("PRAGMA user_version = 2")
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
