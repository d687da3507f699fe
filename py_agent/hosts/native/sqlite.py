"""Keeps logs in a SQLite file."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

from py_agent.errors import StoreError
from py_agent.store import Stored, written_elsewhere

_T = TypeVar("_T")

_VERSION = 1
_TABLES = (
    """CREATE TABLE conversations (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, updated REAL NOT NULL, length INTEGER NOT NULL
    )""",
    """CREATE TABLE entries (
        id TEXT NOT NULL, position INTEGER NOT NULL, line TEXT NOT NULL, PRIMARY KEY (id, position)
    )""",
)


class SQLiteStore:
    """Several processes may share the file. It holds no connection, so it needs no closing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if os.fspath(path) in ("", ":memory:"):
            raise StoreError("SQLiteStore needs the path of a file. For memory, use MemoryStore.")
        self.path = os.path.abspath(path)

    async def load(self, id: str) -> Sequence[str]:
        query = "SELECT line FROM entries WHERE id = ? ORDER BY position"
        return await self._transact(lambda db: [line for (line,) in db.execute(query, (id,))])

    async def append(self, id: str, position: int, lines: Sequence[str], *, title: str) -> None:
        def write(db: sqlite3.Connection) -> None:
            row = db.execute("SELECT length FROM conversations WHERE id = ?", (id,)).fetchone()
            if (row[0] if row else 0) != position:
                raise written_elsewhere(id)
            rows = ((id, place, line) for place, line in enumerate(lines, position))
            db.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)
            summary = id, title, time.time(), position + len(lines)
            db.execute("REPLACE INTO conversations VALUES (?, ?, ?, ?)", summary)

        await self._transact(write)

    async def list(self) -> Sequence[Stored]:
        # REPLACE gives a row the highest rowid, which no change of the clock can upset.
        query = "SELECT id, title, updated FROM conversations ORDER BY rowid DESC"
        return await self._transact(lambda db: [Stored(*row) for row in db.execute(query)])

    async def delete(self, id: str) -> None:
        def remove(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM entries WHERE id = ?", (id,))
            db.execute("DELETE FROM conversations WHERE id = ?", (id,))

        await self._transact(remove)

    async def _transact(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        def transact() -> _T:
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db, db:
                db.execute("BEGIN IMMEDIATE")
                self._prepare(db)
                return work(db)

        try:
            return await asyncio.to_thread(transact)
        except (sqlite3.Error, UnicodeError) as error:
            raise StoreError(f"The store at {self.path} cannot be used: {error}.") from error

    def _prepare(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            raise StoreError(
                f"{self.path} is from a newer version of py-agent. Upgrade to open it."
            )
        if not version:
            for table in _TABLES:
                db.execute(table)
            db.execute(f"PRAGMA user_version = {_VERSION}")
