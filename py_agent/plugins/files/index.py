"""Ranked search over passages, on SQLite's FTS5, which CPython and Pyodide both have."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from py_agent.toolkit import decode_file

MOST_INDEXED_BYTES = 4 * 2**20
_PASSAGE = 1200
_MOST_WORDS = 32

# These scripts put no spaces between words, so each character is indexed as one.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f])")
_COLOUR = re.compile("\x1b\\[[0-9;]*m")
_ONLY_SHAPE_A_QUESTION = frozenset(
    "a an and are can do does for how i in is it me my of on or the to what when where which "  # noqa: SIM905
    "who why with you be should that there this was will would".split()
)


#: A document as far as it has been read: the name and the text of each part.
Parts = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Passage:
    path: str
    #: The page, slide or sheet of a document, within which `line` counts.
    part: str
    line: int
    heading: str
    text: str


class Index:
    """Follows one conversation's files, reading again only those that have changed."""

    def __init__(self) -> None:
        self.partly_read: set[str] = set()
        self.binary: set[str] = set()
        #: By path: the bytes, how many of a document's parts were read, and the table's rows.
        self._seen: dict[str, tuple[bytes, int, range]] = {}
        self._passages: dict[int, Passage] = {}
        self._next_row = 1

    def search(
        self, files: Mapping[str, bytes], documents: Mapping[str, Parts], query: str, limit: int
    ) -> list[Passage]:
        self._follow(files, documents)
        words = _words(query)
        terms = [word for word in words if word not in _ONLY_SHAPE_A_QUESTION] or words
        # Neighbouring words count again as a phrase, which lifts passages that keep them together.
        terms += [
            f"{first} {second}"
            for first, second in pairwise(words)
            if {first, second} <= set(terms)
        ]
        if not terms:
            return []
        rows = self._table.execute(
            "SELECT rowid FROM t WHERE t MATCH ? ORDER BY bm25(t, 2, 3, 1) LIMIT ?",
            (" OR ".join(f'"{term}"' for term in terms), limit),
        )
        return [self._passages[row] for (row,) in rows]

    def close(self) -> None:
        if "_table" in vars(self):
            self._table.close()

    # A conversation need not be closed, and any thread may be the one to collect it.
    __del__ = close

    @cached_property
    def _table(self) -> sqlite3.Connection:
        table = sqlite3.connect(":memory:", check_same_thread=False)
        table.execute(
            "CREATE VIRTUAL TABLE t USING fts5(path, heading, text, "
            "tokenize='porter unicode61 remove_diacritics 2')"
        )
        return table

    def _follow(self, files: Mapping[str, bytes], documents: Mapping[str, Parts]) -> None:
        current = dict(files.items())
        with self._table:
            for path, (data, count, rows) in list(self._seen.items()):
                if current.get(path) is not data or len(documents.get(path, ())) != count:
                    self._table.executemany("DELETE FROM t WHERE rowid = ?", zip(rows))
                    for row in rows:
                        del self._passages[row]
                    del self._seen[path]
                    self.partly_read.discard(path)
                    self.binary.discard(path)
        for path, data in current.items():
            if path not in self._seen:
                # One transaction each: a file that cannot be read must not undo the others.
                with self._table:
                    self._add(path, data, documents.get(path))

    def _add(self, path: str, data: bytes, parts: Parts | None) -> None:
        count, room, passages = len(parts or ()), MOST_INDEXED_BYTES, list[Passage]()
        if parts is None and (decoded := decode_file(data)):
            parts = [("", decoded.text)]
        if parts is None:
            self.binary.add(path)
        for part, text in parts or ():
            passages += _passages(path, part, text[: max(room, 0)])
            room -= len(text)
        if room < 0:
            self.partly_read.add(path)
        found = dict(enumerate(passages, self._next_row))
        self._table.executemany(
            "INSERT INTO t(rowid, path, heading, text) VALUES (?, ?, ?, ?)",
            [(row, *map(_spaced, (p.path, _title(p), p.text))) for row, p in found.items()],
        )
        self._passages |= found
        self._seen[path] = data, count, range(self._next_row, self._next_row + len(found))
        self._next_row += len(found)


def _title(passage: Passage) -> str:
    """A sheet's name says what is in it. A page's number does not."""
    return (
        passage.part.removeprefix("sheet ")
        if passage.part.startswith("sheet ")
        else passage.heading
    )


def _spaced(text: str) -> str:
    text = _COLOUR.sub(" ", text)
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)


def _words(query: str) -> list[str]:
    return re.findall(r"[^\s!-/:-@\[-`{-~\x00\ud800-\udfff]+", _spaced(query[:2000].lower()))[
        :_MOST_WORDS
    ]


def _passages(path: str, part: str, text: str) -> Iterator[Passage]:
    """Cuts at Markdown headings, then at blank lines, and within a line only if it must."""
    headings: dict[int, str] = {}
    lines: list[str] = []
    first = size = 0
    is_fenced = has_body = False

    def flush() -> Iterator[Passage]:
        body, trail = "\n".join(lines).rstrip(), " > ".join(headings.values())[:300]
        for start in range(0, len(body), 2 * _PASSAGE):
            line = first + body.count("\n", 0, min(start, 2 * _PASSAGE))
            yield Passage(path, part, line, trail, body[start : start + 2 * _PASSAGE])
        lines.clear()

    for number, line in enumerate(text.split("\n"), 1):
        is_fenced ^= line.startswith(("```", "~~~"))
        heading = None if is_fenced else re.match(r"(#{1,6}) +(.*)", line)
        is_full = size + len(line) > (_PASSAGE * 3 // 2 if line.strip() else _PASSAGE // 2)
        if has_body and (heading or is_full):
            yield from flush()
            size, has_body = 0, False
        if heading:
            level = len(heading[1])
            headings = {n: h for n, h in headings.items() if n < level} | {level: heading[2]}
        if lines or line.strip():
            first = first if lines else number
            lines.append(line)
            size += len(line) + 1
            has_body |= bool(line.strip()) and not heading
    yield from flush()
