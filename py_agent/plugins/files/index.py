"""Ranked search over passages, on SQLite's FTS5, which CPython and Pyodide both have."""

import re
import sqlite3
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from py_agent.toolkit import QUESTION_WORDS, TOKENIZER, cut_passages, decode_file, searchable

MOST_INDEXED_BYTES = 16 * 2**20
_MOST_WORDS = 32
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\x00]+")

_INSERT = "INSERT INTO t(rowid, path, heading, text) VALUES (?, ?, ?, ?)"
#: A table that keeps no text must be told what a row held.
_DELETE = "INSERT INTO t(t, rowid, path, heading, text) VALUES ('delete', ?, ?, ?, ?)"

#: A document as far as it has been read: the name and the text of each part.
Parts = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Hit:
    """A passage of a file."""

    path: str
    #: The page, slide or sheet of a document, within which `line` counts.
    part: str
    line: int
    heading: str
    text: str


@dataclass
class _File:
    """One version of a file. The table has no text, so its passages are cut when asked for."""

    path: str
    data: bytes
    #: None unless it is a document.
    parts: Parts | None
    #: The table's row for its first passage.
    first: int
    is_binary: bool = False
    is_partly_read: bool = False

    @cached_property
    def passages(self) -> list[Hit]:
        parts, room, passages = self.parts, MOST_INDEXED_BYTES, list[Hit]()
        if parts is None and (decoded := decode_file(self.data)):
            parts = [("", decoded.text)]
        for part, text in parts or ():
            passages += (Hit(self.path, part, *each) for each in cut_passages(text[: max(room, 0)]))
            room -= len(text)
        self.is_binary, self.is_partly_read = parts is None, room < 0
        return passages

    def rows(self) -> list[tuple[int, *tuple[str, ...]]]:
        return [
            (row, *map(searchable, (each.path, _title(each), each.text)))
            for row, each in enumerate(self.passages, self.first)
        ]


class Index:
    """Follows one conversation's files, reading again only those that have changed."""

    def __init__(self) -> None:
        #: Until its first search, it may be replaced with one that the site's build made.
        self.is_new = True
        #: In the order of their rows.
        self._files: dict[str, _File] = {}
        self._next_row = 1

    @property
    def partly_read(self) -> list[str]:
        return sorted(path for path, file in self._files.items() if file.is_partly_read)

    @property
    def binary(self) -> list[str]:
        return sorted(path for path, file in self._files.items() if file.is_binary)

    def search(
        self, files: Mapping[str, bytes], documents: Mapping[str, Parts], query: str, limit: int
    ) -> list[Hit]:
        self.is_new = False
        self.follow(files, documents)
        words = _WORD.findall(searchable(query[:2000]))[:_MOST_WORDS]
        terms = [word for word in words if word not in QUESTION_WORDS] or words
        # Neighbouring words count again as a phrase, which lifts passages that keep them together.
        terms += [
            f"{first} {second}"
            for first, second in pairwise(words)
            if {first, second} <= set(terms)
        ]
        if not terms:
            return []
        rows = self._table.execute(
            "SELECT rowid FROM t WHERE t MATCH ? ORDER BY bm25(t, 2, 3, 1)",
            [" OR ".join(f'"{term}"' for term in terms)],
        )
        return self._best((row for (row,) in rows), limit)

    def follow(self, files: Mapping[str, bytes], documents: Mapping[str, Parts]) -> None:
        current = dict(files.items())
        # One transaction each: a file that cannot be read must not undo the others.
        for path, file in list(self._files.items()):
            is_same = len(documents.get(path, ())) == len(file.parts or ())
            if current.get(path) is not file.data or not is_same:
                self._write(_DELETE, file)
                del self._files[path]
        for path, data in current.items():
            if path not in self._files:
                file = _File(path, data, documents.get(path), self._next_row)
                self._write(_INSERT, file)
                self._files[path] = file
                self._next_row += len(file.passages)

    def save(self) -> tuple[Any, bytes]:
        """JSON and a database, for `restore`."""
        with self._table:
            self._table.execute("INSERT INTO t(t) VALUES ('optimize')")
        self._table.execute("VACUUM")
        files = [(each.path, each.first, each.is_partly_read) for each in self._files.values()]
        return (files, self._next_row), self._table.serialize()

    def restore(
        self,
        saved: Any,
        database: bytes,
        files: Mapping[str, bytes],
        documents: Mapping[str, Parts],
    ) -> None:
        """Starts again from an index of these very files."""
        self.is_new = False
        listed, self._next_row = saved
        self._table.deserialize(database)
        self._files = {
            path: _File(
                path, files[path], documents.get(path), first, is_partly_read=is_partly_read
            )
            for path, first, is_partly_read in listed
        }

    def close(self) -> None:
        if "_table" in vars(self):
            self._table.close()

    # A conversation need not be closed, and any thread may be the one to collect it.
    __del__ = close

    @cached_property
    def _table(self) -> sqlite3.Connection:
        table = sqlite3.connect(":memory:", check_same_thread=False)
        options = f"content='', tokenize=\"{TOKENIZER}\""
        table.execute(f"CREATE VIRTUAL TABLE t USING fts5(path, heading, text, {options})")
        return table

    def _write(self, statement: str, file: _File) -> None:
        with self._table:
            self._table.executemany(statement, file.rows())

    def _best(self, rows: Iterable[int], limit: int) -> list[Hit]:
        """One file has at most two hits or half of them, unless no other has any left."""
        files, taken = list(self._files.values()), Counter[str]()
        kept: list[tuple[int, _File, int]] = []
        spare: list[tuple[int, _File, int]] = []
        for rank, row in enumerate(rows):
            file = files[bisect_right(files, row, key=lambda file: file.first) - 1]
            taken[file.path] += 1
            (kept if taken[file.path] <= max(2, limit // 2) else spare).append((rank, file, row))
            if len(kept) == limit:
                break
        return [file.passages[row - file.first] for _, file, row in sorted([*kept, *spare][:limit])]


def _title(passage: Hit) -> str:
    """A sheet's name says what is in it. A page's number does not."""
    if passage.part.startswith("sheet "):
        return passage.part.removeprefix("sheet ")
    return passage.heading
