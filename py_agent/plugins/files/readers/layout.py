"""Turns words and their places on a page into lines, columns of prose, and tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from py_agent.plugins.files.readers.tables import covered_cell, table_row

#: A gap of this much of a line's height ends a phrase. A space is about a quarter.
_GAP = 0.55
#: A column of prose has this many lines of this many characters, or more.
_PROSE_LINES = 4
_PROSE_CHARACTERS = 25
#: A table may have this many rows on end with a single cell, as when a cell's text wraps.
_MOST_SINGLE_ROWS = 3
_MOST_HEADING_ROWS = 2
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]")
_LIST_MARKER = re.compile(r"[^\w$€£¥]|\(?(\d{1,2}(\.\d{1,2})*|[a-zA-Z]|[ivx]{1,4})[.)]")
_SECTION_NUMBER = re.compile(r"\d{1,2}(\.\d{1,2})+")


@dataclass(slots=True)
class Word:
    """Or a phrase. `top` and `bottom` count down the page."""

    text: str
    left: float
    right: float
    top: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


Row = list[Word]


def page_text(words: Sequence[Word]) -> str:
    """`words` are in the order that they were drawn."""
    return "\n".join(line for flow in _flows(_phrases(words)) for line in _lines(_rows(flow)))


def _phrases(words: Sequence[Word]) -> list[Word]:
    phrases: list[Word] = []
    for word in words:
        if phrases:
            last, height = phrases[-1], word.bottom - word.top
            gap = max(word.left - last.right, last.left - word.right)
            is_near = -height < gap < _GAP * height or _is_typed_space(gap, word)
            if is_near and last.top < word.bottom - height / 2 < last.bottom:
                last.text += f" {word.text}"
                last.left, last.right = min(last.left, word.left), max(last.right, word.right)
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
    flows = [pieces[0]]
    for piece in pieces[1:]:
        prose = _prose(piece)
        if any(_is_beside(each, other) for each in prose[:8] for other in _prose(flows[-1])):
            flows.append(piece)
        else:
            # Of those whose lines it would share, the one that it is most within.
            min(reversed(flows), key=lambda flow: _distance(piece[0], flow)).extend(piece)
    return flows


def _prose(phrases: list[Word]) -> list[Word]:
    long = [each for each in phrases if len(each.text) >= _PROSE_CHARACTERS]
    return long if len(long) >= _PROSE_LINES else []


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
        _overlap(phrase, each) > min(phrase.height, (phrase.right - phrase.left) / 2)
        for each in row
    )


def _is_doubled(phrase: Word, row: Row) -> bool:
    """Text is drawn twice for a shadow, or to look bold."""
    near = phrase.height / 4
    return any(
        each.text == phrase.text
        and abs(each.left - phrase.left) + abs(each.top - phrase.top) < near
        for each in row
    )


def _overlap(one: Word, other: Word) -> float:
    return min(one.right, other.right) - max(one.left, other.left)


def _joined(row: Row) -> Row:
    """Joins what was drawn apart but stands together, and a list's marker to its item."""
    cells = row[:1]
    for phrase in row[1:]:
        last = cells[-1]
        is_heading = _SECTION_NUMBER.fullmatch(last.text) and phrase.text[:1].isalpha()
        is_item = len(row) == 2 and (is_heading or _LIST_MARKER.fullmatch(last.text))
        gap = phrase.left - last.right
        if is_item or gap < _GAP * phrase.height or _is_typed_space(gap, phrase):
            text = " ".join(each.text for each in _in_reading_order([last, phrase]))
            cells[-1] = Word(text, last.left, max(last.right, phrase.right), last.top, last.bottom)
        else:
            cells.append(phrase)
    return cells


def _is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(_RIGHT_TO_LEFT.findall(text)) > sum(
        map(str.isalpha, text)
    )


def _in_reading_order(row: Row) -> Row:
    return row[::-1] if _is_right_to_left("".join(each.text for each in row)) else row


def _lines(rows: list[Row]) -> Iterator[str]:
    start = 0
    while start < len(rows):
        end = _table_end(rows, start)
        if table := _table(rows[start:end]):
            yield from table
        else:
            for row in rows[start:end]:
                yield " ".join(each.text for each in _in_reading_order(row))
        start = end


def _table_end(rows: list[Row], start: int) -> int:
    """Where the rows of several cells end that begin at `start`."""
    end = start + 1
    for at in range(end, len(rows) if len(rows[start]) > 1 else 0):
        row, above = rows[at], rows[at - 1]
        if at - end > _MOST_SINGLE_ROWS or row[0].top - above[0].bottom > 4 * row[0].height:
            break
        if len(row) > 1:
            is_set_off = at > end or row[0].top - above[0].bottom > row[0].height
            if is_set_off and end - start > 2 and _is_at_odds(row, max(rows[start:end], key=len)):
                break
            end = at + 1
        elif sum(_overlap(row[0], each) > 0 for each in rows[end - 1]) > 1 and _is_prose(row[0]):
            break
    return end


def _is_at_odds(row: Row, other: Row) -> bool:
    """Whether a cell of either lies across two of the other's, as in two different tables."""
    return any(
        sum(_overlap(cell, each) > 0 for each in second) > 1
        for first, second in ((row, other), (other, row))
        for cell in first[1:]
    )


def _is_prose(phrase: Word) -> bool:
    return len(phrase.text) > 3 * _PROSE_CHARACTERS


def _table(rows: list[Row]) -> list[str]:
    """None unless cells stand in columns. The gaps of justified text do not."""
    split = [row for row in rows if len(row) > 1]
    if not split:
        return []
    is_aligned = any(
        _are_aligned(one, other)
        for row, below in pairwise(split)
        for one in row[1:]
        for other in below[1:]
    )
    if not is_aligned:
        return []
    columns = _columns(split)
    grid = [[""] * len(columns) for _ in rows]
    for number, (row, cells) in enumerate(zip(rows, grid, strict=True)):
        below = rows[number + 1] if number < min(_MOST_HEADING_ROWS, len(rows) - 1) else []
        for phrase in row:
            under = [at for at, each in enumerate(columns) if _overlap(phrase, each) > 0]
            at = min(
                under or range(len(columns)), key=lambda at: abs(columns[at].left - phrase.left)
            )
            cells[at] = f"{cells[at]} {phrase.text}".lstrip()
            # A heading over several others belongs to each.
            if len(row) > 1 and sum(_overlap(phrase, each) > 0 for each in below) > 1:
                for other in under:
                    if other != at and not _is_mostly_outside(columns[other], phrase):
                        cells[other] = cells[other] or covered_cell(phrase.text)
    step = -1 if _is_right_to_left("".join(map("".join, grid))) else 1
    return [table_row(cells[::step]) for cells in _with_headings_joined(grid, columns)]


def _is_mostly_outside(column: Word, phrase: Word) -> bool:
    return (
        _overlap(column, phrase) < min(column.right - column.left, phrase.right - phrase.left) / 4
    )


def _are_aligned(one: Word, other: Word) -> bool:
    """On either side or at the middle, or with a gap before each that no space would explain."""
    left, right = one.left - other.left, one.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2) < 1.5


def _columns(rows: list[Row]) -> list[Word]:
    """From the fullest rows first, so that a cell which spans two columns cannot join them."""
    columns: list[Word] = []
    for row in sorted(rows, key=len, reverse=True):
        for phrase in row:
            under = [each for each in columns if _overlap(phrase, each) > 0]
            if not under:
                columns.append(Word("", phrase.left, phrase.right, 0, 0))
            elif len(under) == 1:
                under[0].left = min(under[0].left, phrase.left)
                under[0].right = max(under[0].right, phrase.right)
    return sorted(columns, key=lambda each: each.left)


def _with_headings_joined(grid: list[list[str]], columns: list[Word]) -> list[list[str]]:
    """A heading need not overlap its cells, as when it is centred and they are not."""

    def used(at: int) -> list[int]:
        return [number for number, cells in enumerate(grid) if cells[at]]

    for at, column in enumerate(columns):
        own = used(at)
        if not own or own[-1] > _MOST_HEADING_ROWS or sum(map(bool, grid[own[0]])) < 2:
            continue
        headless = [
            other
            for other in (at - 1, at + 1)
            if 0 <= other < len(columns) and min(used(other), default=0) > own[-1]
        ]
        if headless:
            nearest = max(headless, key=lambda other: _overlap(column, columns[other]))
            for number in own:
                grid[number][nearest], grid[number][at] = grid[number][at], ""
    kept = [at for at in range(len(columns)) if used(at)]
    return [[cells[at] for at in kept] for cells in grid]
