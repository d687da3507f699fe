"""Keeps logs in a SQLite file."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from typing import TypeVar

from py_agent.errors import StoreError
from py_agent.store import RECORD_PREFIX, BaseStore, Stored, last_line, unkept, written_elsewhere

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


class SQLiteStore(BaseStore):
    """Several processes may share the file. It holds no connection, so it needs no closing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if os.fspath(path) in ("", ":memory:"):
            raise StoreError("SQLiteStore needs the path of a file. For memory, use MemoryStore.")
        self.path = os.path.abspath(path)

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

    async def read_lines(self, id: str) -> Sequence[str]:
        return await self._transact(lambda db: _lines(db, id))

    async def write_lines(
        self,
        id: str,
        length: int,
        lines: Sequence[str],
        title: str,
        keep: Collection[str] | None = None,
    ) -> None:
        def write(db: sqlite3.Connection) -> None:
            _write(db, id, length, length if keep is None else 0, lines, title)
            if keep is not None:
                _prune(db, id, keep)

        await self._transact(write)

    async def put_blob(self, id: str, hash: str, data: bytes) -> None:
        query = "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)"
        await self._transact(lambda db: db.execute(query, (id, hash, data)).rowcount)

    async def get_blob(self, id: str, hash: str) -> bytes | None:
        return await asyncio.to_thread(self.get_blob_now, id, hash)

    def get_blob_now(self, id: str, hash: str) -> bytes | None:
        query = "SELECT data FROM blobs WHERE id = ? AND hash = ?"
        row = self._transact_now(lambda db: db.execute(query, (id, hash)).fetchone())
        return bytes(row[0]) if row else None

    async def prune_blobs(self, id: str, length: int, keep: Collection[str]) -> None:
        def prune(db: sqlite3.Connection) -> None:
            if _length(db, id) == length:
                _prune(db, id, keep)

        await self._transact(prune)

    async def swap_record(self, id: str, old: str | None, new: str) -> bool:
        def swap(db: sqlite3.Connection) -> bool:
            lines = _lines(db, id)
            if last_line(lines) != old:
                return False
            _write(db, id, len(lines), 0, [new], id)
            return True

        return await self._transact(swap)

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


def _lines(db: sqlite3.Connection, id: str) -> list[str]:
    query = "SELECT line FROM entries WHERE id = ? ORDER BY position"
    return [line for (line,) in db.execute(query, (id,))]


def _length(db: sqlite3.Connection, id: str) -> int:
    row = db.execute("SELECT length FROM conversations WHERE id = ?", (id,)).fetchone()
    return int(row[0]) if row else 0


def _prune(db: sqlite3.Connection, id: str, keep: Collection[str]) -> None:
    rows = db.execute("SELECT hash FROM blobs WHERE id = ?", (id,))
    unused = [(id, hash) for hash in unkept((hash for (hash,) in rows), keep)]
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
