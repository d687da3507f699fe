"""Turns text into the terms of a site's index, in the same way for a page and for a query."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from py_agent.toolkit import TOKENIZER, searchable


def terms_of(*texts: str) -> list[list[str]]:
    """Each text's terms, in order."""
    found: list[list[str]] = [[] for _ in texts]
    with closing(_table(["text"], ([text] for text in texts))) as table:
        for row, term in table.execute("SELECT doc, term FROM terms ORDER BY doc, offset"):
            found[row].append(term)
    return found


def count_terms(rows: Iterable[tuple[str, str, str]]) -> Iterator[tuple[str, int, int, int, int]]:
    """Each term, a row that has it, and how often each column does. Sorted by the first two."""
    counts = "sum(col = 'a'), sum(col = 'b'), sum(col = 'c')"
    with closing(_table(["a", "b", "c"], rows)) as table:
        yield from table.execute(
            f"SELECT term, doc, {counts} FROM terms GROUP BY 1, 2 ORDER BY 1, 2"
        )


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> sqlite3.Connection:
    table, names = sqlite3.connect(":memory:"), ", ".join(columns)
    table.execute(
        f"CREATE VIRTUAL TABLE t USING fts5({names}, content='', tokenize=\"{TOKENIZER}\")"
    )
    table.execute("CREATE VIRTUAL TABLE terms USING fts5vocab(t, instance)")
    table.executemany(
        f"INSERT INTO t(rowid, {names}) VALUES (?{', ?' * len(columns)})",
        ((number, *map(searchable, row)) for number, row in enumerate(rows)),
    )
    return table
