"""Turns text into the terms of a site's index, in the same way for a page and for a query."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from py_agent.plugins.words import TOKENIZER, UNSPACED

_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_KANA = re.compile("[\u3040-\u30ff]")


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED_RUN.match(term))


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
    # With M*, the vowel signs of scripts such as Devanagari stay in their words.
    tokenizer = f"{TOKENIZER} categories 'L* N* M*'"
    table.execute(
        f"CREATE VIRTUAL TABLE t USING fts5({names}, content='', tokenize=\"{tokenizer}\")"
    )
    table.execute("CREATE VIRTUAL TABLE terms USING fts5vocab(t, instance)")
    table.executemany(
        f"INSERT INTO t(rowid, {names}) VALUES (?{', ?' * len(columns)})",
        ((number, *map(_spaced, row)) for number, row in enumerate(rows)),
    )
    return table


def _spaced(text: str) -> str:
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text.encode(errors="replace").decode()).casefold()
    return _UNSPACED_RUN.sub(_characters_and_pairs, text.replace("\u00ad", ""))


def _characters_and_pairs(run: re.Match[str]) -> str:
    """No dictionary is needed: most words of these scripts are found by their pairs of characters.

    One character may be a word too, unless it is kana, which only spells a sound.
    """
    singles = _KANA.sub("", run[0]) if len(run[0]) > 1 else run[0]
    return " ".join(["", *singles, *map("".join, pairwise(run[0])), ""])
