"""Turns words and their places on a page into lines, columns of prose, and tables."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise

from py_agent.plugins.files.readers.columns import (
    continues,
    has_columns,
    lacks_headings,
    table_end,
    table_lines,
)
from py_agent.plugins.files.readers.words import Row, Word, is_right_to_left

#: A gap of this much of a line's height ends a phrase. A space is about a quarter.
_GAP = 0.55
#: A column of prose has this many lines of this many characters, or more.
_PROSE_LINES = 4
_PROSE_CHARACTERS = 25
#: Where the drawing jumps up the page often, as it does in a table, a column needs this many.
_MORE_LINES = 8
_LIST_MARKER = re.compile(r"[^\w$€£¥]|\(?(\d{1,2}(\.\d{1,2})*|[a-zA-Z]|[ivx]{1,4})[.)]")
_SECTION_NUMBER = re.compile(r"\d{1,2}(\.\d{1,2})+")

#: Enough of a table's rows to tell its columns: the first and the last.
Table = list[Row]


class Layout:
    """Of one page. `before` gives the tables of the page before, which one here may continue."""

    def __init__(self, before: Callable[[], list[Table]]) -> None:
        #: The latest first.
        self.tables: list[Table] = []
        self._before = before

    def text(self, words: Sequence[Word]) -> str:
        """`words` are in the order that they were drawn."""
        flows = _flows(_phrases(words))
        return "\n".join(chain.from_iterable(self._lines(_rows(flow)) for flow in flows))

    def _lines(self, rows: list[Row]) -> Iterator[str]:
        start = 0
        while start < len(rows):
            own = rows[start : table_end(rows, start)]
            start += len(own)
            earlier = self._continued(own) if lacks_headings(own) else []
            if earlier or has_columns(own):
                table = earlier + own
                self.tables.insert(0, table[:3] + table[3:][-12:])
                yield from table_lines(table)[len(earlier) :]
            else:
                yield from (" ".join(each.text for each in _in_reading_order(row)) for row in own)

    def _continued(self, rows: list[Row]) -> Table:
        def among(tables: list[Table]) -> Table:
            return next((each for each in tables[:3] if continues(each, rows)), [])

        return among(self.tables) or among(self._before())


def _phrases(words: Sequence[Word]) -> list[Word]:
    phrases: list[Word] = []
    for word in words:
        if phrases:
            last, height = phrases[-1], word.bottom - word.top
            gap = max(word.left - last.right, last.left - word.right)
            is_near = -height < gap < _GAP * height or _is_typed_space(gap, word)
            if is_near and last.top < word.bottom - height / 2 < last.bottom:
                last.append(word)
                continue
        phrases.append(word)
    return phrases


def _is_typed_space(gap: float, word: Word) -> bool:
    """In a typewriter's font a space is as wide as a letter."""
    letter = (word.right - word.left) / max(len(word.text), 1)
    return gap < word.height and abs(gap - letter) < letter / 100


def _flows(phrases: list[Word]) -> list[list[Word]]:
    """Keeps columns of prose apart. Each is drawn whole, so the drawing then jumps up the page.

    Anything else that is drawn out of order, such as a table's columns, is put in its place.
    """
    pieces = [phrases[:1]]
    for before, phrase in pairwise(phrases):
        if before.top - phrase.top > (_PROSE_LINES - 1.5) * phrase.height:
            pieces.append([])
        pieces[-1].append(phrase)
    flows, least = [pieces[0]], _PROSE_LINES if len(pieces) <= 3 else _MORE_LINES
    for previous, piece in pairwise(pieces):
        prose = _prose(piece)
        is_long = max(len(prose), len(_prose(previous))) >= least
        left = _prose(flows[-1]) if is_long else []
        if any(_is_beside(each, other) for each in prose[:8] for other in left):
            flows.append(piece)
        else:
            # Of those whose lines it would share, the one that it is most within.
            min(reversed(flows), key=lambda flow: _distance(piece[0], flow)).extend(piece)
    return flows


def _prose(phrases: list[Word]) -> list[Word]:
    long = [each for each in phrases if len(each.text) >= _PROSE_CHARACTERS]
    # A sentence runs on from line to line. Each cell of a table begins anew.
    running = sum(not (each.text[0].isupper() or each.text[0].isdigit()) for each in long)
    return long if len(long) >= _PROSE_LINES and 4 * running >= len(long) else []


def _is_beside(one: Word, other: Word) -> bool:
    is_level = abs(one.top - other.top) < 2 * one.height
    return is_level and (one.left > other.right or one.right < other.left)


def _distance(phrase: Word, flow: list[Word]) -> float:
    return min(abs(each.left - phrase.left) + abs(each.top - phrase.top) for each in flow)


def _rows(phrases: list[Word]) -> list[Row]:
    rows: list[Row] = []
    for phrase in sorted(phrases, key=lambda each: each.top + each.bottom):
        first = rows[-1][0] if rows else None
        reach = min(first.height, phrase.height) / 2 if first else 0
        if first and phrase.top + reach < first.bottom and not _covers(phrase, rows[-1]):
            rows[-1].append(phrase)
        elif not (rows and _is_doubled(phrase, rows[-1])):
            rows.append([phrase])
    return [_joined(sorted(row, key=lambda each: each.left)) for row in rows]


def _covers(phrase: Word, row: Row) -> bool:
    return any(
        phrase.overlap(each) > min(phrase.height, (phrase.right - phrase.left) / 2) for each in row
    )


def _is_doubled(phrase: Word, row: Row) -> bool:
    """Text is drawn twice for a shadow, or to look bold."""
    near = phrase.height / 4
    return any(
        each.text == phrase.text
        and abs(each.left - phrase.left) + abs(each.top - phrase.top) < near
        for each in row
    )


def _joined(row: Row) -> Row:
    """Joins what was drawn apart but stands together, and a list's marker to its item."""
    cells, gaps = row[:1], [after.left - each.right for each, after in pairwise(row)]
    # The spaces of a justified line may be wide, but are all the same.
    spaces = [
        gap
        for gap, other, word in zip(gaps, gaps[1:], row[1:], strict=False)
        if abs(gap - other) < 0.1 and gap < 1.5 * word.height and word.text.islower()
    ]
    for phrase, gap in zip(row[1:], gaps, strict=True):
        last = cells[-1]
        is_heading = _SECTION_NUMBER.fullmatch(last.text) and phrase.text[:1].isalpha()
        is_item = len(row) == 2 and (is_heading or _LIST_MARKER.fullmatch(last.text))
        is_space = gap < _GAP * phrase.height or any(abs(gap - each) < 0.1 for each in spaces)
        if is_item or is_space or _is_typed_space(gap, phrase):
            text = " ".join(each.text for each in _in_reading_order([last, phrase]))
            if is_item or is_right_to_left(text):
                cells[-1] = Word(text, last.left, phrase.right, last.top, last.bottom)
            else:
                last.append(phrase)
        else:
            cells.append(phrase)
    return cells


def _in_reading_order(row: Row) -> Row:
    return row[::-1] if is_right_to_left("".join(each.text for each in row)) else row
