"""Keeps logs in a SQLite file."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from py_agent.blob_store import BlobStore, with_blobs
from py_agent.errors import StoreError
from py_agent.store import RECORD_PREFIX, RecordStore, Stored, written_elsewhere

_T = TypeVar("_T")

#: What each version of the layout adds.
_TABLES = (
    (
        """CREATE TABLE conversations (
            id TEXT PRIMARY KEY, title TEXT NOT NULL, updated REAL NOT NULL, length INTEGER NOT NULL
        )""",
        """CREATE TABLE entries (
            id TEXT NOT NULL, position INTEGER NOT NULL, line TEXT NOT NULL,
            PRIMARY KEY (id, position)
        )""",
    ),
    (
        """CREATE TABLE blobs (
            id TEXT NOT NULL, hash TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (id, hash)
        )""",
    ),
)


class SQLiteStore:
    """Several processes may share the file. It holds no connection, so it needs no closing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if os.fspath(path) in ("", ":memory:"):
            raise StoreError("SQLiteStore needs the path of a file. For memory, use MemoryStore.")
        self.path = os.path.abspath(path)

    async def load(self, id: str) -> Sequence[str]:
        return await self._transact(lambda db: with_blobs(_lines(db, id), partial(_blob, db, id)))

    async def append(self, id: str, position: int, lines: Sequence[str], *, title: str) -> None:
        await self._transact(lambda db: _write(db, id, position, position, lines, title))

    async def list(self) -> Sequence[Stored]:
        # REPLACE gives a row the highest rowid, which no change of the clock can upset.
        query = "SELECT id, title, updated FROM conversations ORDER BY rowid DESC"
        stored = await self._transact(lambda db: [Stored(*row) for row in db.execute(query)])
        return [each for each in stored if not each.id.startswith(RECORD_PREFIX)]

    async def delete(self, id: str) -> None:
        def remove(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM entries WHERE id = ?", (id,))
            db.execute("DELETE FROM blobs WHERE id = ?", (id,))
            db.execute("DELETE FROM conversations WHERE id = ?", (id,))

        await self._transact(remove)

    def _blob_store(self) -> BlobStore:
        return _SQLiteBlobs(self)

    def _record_store(self) -> RecordStore:
        return _SQLiteRecords(self)

    async def _transact(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        return await asyncio.to_thread(self._transact_now, work)

    def _transact_now(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        try:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db, db:
                # Or what is deleted would stay readable in the file's free pages.
                db.execute("PRAGMA secure_delete = ON")
                db.execute("BEGIN IMMEDIATE")
                self._prepare(db)
                return work(db)
        except (sqlite3.Error, UnicodeError) as error:
            raise StoreError(f"The store at {self.path} cannot be used: {error}.") from error

    def _prepare(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > len(_TABLES):
            raise StoreError(
                f"{self.path} is from a newer version of py-agent. Upgrade to open it."
            )
        for number, tables in enumerate(_TABLES[version:], version + 1):
            for table in tables:
                db.execute(table)
            db.execute(f"PRAGMA user_version = {number}")


class _SQLiteBlobs:
    def __init__(self, store: SQLiteStore) -> None:
        self._store = store

    async def load_bare(self, id: str) -> Sequence[str]:
        return await self._store._transact(lambda db: _lines(db, id))

    async def replace(
        self, id: str, position: int, lines: Sequence[str], keep: Collection[str], *, title: str
    ) -> None:
        def replace(db: sqlite3.Connection) -> None:
            _write(db, id, position, 0, lines, title)
            _prune(db, id, keep)

        await self._store._transact(replace)

    async def put(self, id: str, hash: str, data: bytes) -> None:
        query = "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)"
        await self._store._transact(lambda db: db.execute(query, (id, hash, data)).rowcount)

    async def get(self, id: str, hash: str) -> bytes | None:
        return await asyncio.to_thread(self.get_now, id, hash)

    def get_now(self, id: str, hash: str) -> bytes | None:
        return self._store._transact_now(lambda db: _blob(db, id, hash))

    async def prune(self, id: str, position: int, keep: Collection[str]) -> None:
        def remove(db: sqlite3.Connection) -> None:
            if _length(db, id) == position:
                _prune(db, id, keep)

        await self._store._transact(remove)


class _SQLiteRecords:
    def __init__(self, store: SQLiteStore) -> None:
        self._store = store

    async def get(self, id: str) -> str | None:
        return next(reversed(await self._store._transact(lambda db: _lines(db, id))), None)

    async def swap(self, id: str, old: str | None, new: str) -> bool:
        def swap(db: sqlite3.Connection) -> bool:
            lines = _lines(db, id)
            if next(reversed(lines), None) != old:
                return False
            _write(db, id, len(lines), 0, [new], id)
            return True

        return await self._store._transact(swap)


def _lines(db: sqlite3.Connection, id: str) -> list[str]:
    query = "SELECT line FROM entries WHERE id = ? ORDER BY position"
    return [line for (line,) in db.execute(query, (id,))]


def _length(db: sqlite3.Connection, id: str) -> int:
    row = db.execute("SELECT length FROM conversations WHERE id = ?", (id,)).fetchone()
    return int(row[0]) if row else 0


def _blob(db: sqlite3.Connection, id: str, hash: str) -> bytes | None:
    row = db.execute("SELECT data FROM blobs WHERE id = ? AND hash = ?", (id, hash)).fetchone()
    return bytes(row[0]) if row else None


def _prune(db: sqlite3.Connection, id: str, keep: Collection[str]) -> None:
    rows = db.execute("SELECT hash FROM blobs WHERE id = ?", (id,))
    unused = [(id, hash) for hash in {hash for (hash,) in rows}.difference(keep)]
    db.executemany("DELETE FROM blobs WHERE id = ? AND hash = ?", unused)


def _write(
    db: sqlite3.Connection, id: str, length: int, start: int, lines: Sequence[str], title: str
) -> None:
    """Put the lines at `start`, in a log that must have `length` lines."""
    if _length(db, id) != length:
        raise written_elsewhere(id)
    db.execute("DELETE FROM entries WHERE id = ? AND position >= ?", (id, start))
    rows = ((id, place, line) for place, line in enumerate(lines, start))
    db.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)
    summary = id, title, time.time(), start + len(lines)
    db.execute("REPLACE INTO conversations VALUES (?, ?, ?, ?)", summary)
