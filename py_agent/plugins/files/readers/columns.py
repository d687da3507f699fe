"""Finds the tables among a page's rows, and puts each phrase in its column."""

import re
from collections.abc import Iterator
from itertools import pairwise

from py_agent.plugins.files.readers.tables import covered_cell, table_row
from py_agent.plugins.files.readers.words import Row, Word, is_right_to_left

#: A table may have this many rows on end with a single cell, as when a cell's text wraps.
_MOST_SINGLE_ROWS = 3
_MOST_HEADING_ROWS = 2
_LONGEST_CELL = 75
#: A longer line under a cell is more likely to be a paragraph's.
_LONGEST_WRAPPED = 50
#: In points, how far apart two edges may be and still be one.
_SLACK = 1.5
_TIGHT_SLACK = 0.5
#: A number that is not a year, or a part of a word such as Q1.
_FIGURE = re.compile(r"\b(?!(19|20)\d\d$)\d[\d.,]*\W*(\s\w{1,3})?$")
_THOUSANDS = re.compile(r"\d \d{3}\b")


def table_end(rows: list[Row], start: int) -> int:
    """Where the rows of several cells end that begin at `start`."""
    end, last = start + 1, rows[start]
    for at in range(end, len(rows) if len(last) > 1 else 0):
        row, above = rows[at], rows[at - 1]
        gap = (row[0].top - above[0].bottom) / (row[0].height or 1)
        if at - end > _MOST_SINGLE_ROWS or gap > 4:
            break
        if len(row) > 1:
            is_set_off = (at > end or gap > 1) and end - start > 2
            if is_set_off and _is_at_odds(row, max(rows[start:end], key=len)):
                break
            end, last = at + 1, row
        elif sum(row[0].overlap(each) > 0 for each in last) > 1:
            if len(row[0].text) > _LONGEST_CELL:
                break
        elif at == end and gap < 1 and len(row[0].text) < _LONGEST_WRAPPED:
            end += any(_are_aligned(row[0], each) for each in last[1:])
    return end


def has_columns(rows: list[Row]) -> bool:
    """The gaps of justified text do not stand under each other."""
    return any(
        _are_aligned(one, other)
        for row, below in pairwise(row for row in rows if len(row) > 1)
        for one in row[1:]
        for other in below[1:]
    )


def lacks_headings(rows: list[Row]) -> bool:
    return any(_FIGURE.search(cell.text) for cell in rows[0][1:])


def continues(earlier: list[Row], rows: list[Row]) -> bool:
    """Whether these are more of that table. They may leave one of its columns empty."""
    known = [cell for row in earlier for cell in row]
    cells = [cell for row in rows[:5] for cell in row[1:]]
    aligned = sum(any(_are_aligned(cell, each) for each in known) for cell in cells)
    own, fullest = max(rows, key=len), max(earlier, key=len)
    # A column that has only its heading so far may not overlap its first cell.
    strays = sum(all(cell.overlap(each) <= 0 for each in known) for cell in own)
    fits = strays <= (len(own) < len(fullest)) and not _is_at_odds(own, fullest)
    return fits and 2 * aligned >= len(cells)


def _are_aligned(one: Word, other: Word) -> bool:
    """On either side, or at the middle."""
    left, right = one.left - other.left, one.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2) < _SLACK


def _is_at_odds(row: Row, other: Row) -> bool:
    """Whether a cell of either lies across two of the other's, as in two different tables."""
    return any(
        sum(cell.overlap(each) > 0 for each in second) > 1
        for first, second in ((row, other), (other, row))
        for cell in first[1:]
        if not cell.joints
    )


def table_lines(rows: list[Row]) -> list[str]:
    """One for each row."""
    cells = [cell for row in rows if len(row) > 1 for cell in row]
    rows = [[part for cell in row for part in _parted(cell, cells)] for row in rows]
    columns = _columns([row for row in rows if len(row) > 1])
    grid = [[""] * len(columns) for _ in rows]
    for number, (row, texts) in enumerate(zip(rows, grid, strict=True)):
        below = rows[number + 1] if number < min(_MOST_HEADING_ROWS, len(rows) - 1) else []
        for phrase in row:
            under = [at for at, each in enumerate(columns) if phrase.overlap(each) > 0]
            choices = under or range(len(columns))
            at = min(choices, key=lambda at: abs(columns[at].left - phrase.left))
            texts[at] = f"{texts[at]} {phrase.text}".lstrip()
            # A heading over several others belongs to each.
            if len(row) > 1 and sum(phrase.overlap(each) > 0 for each in below) > 1:
                for other in under:
                    if other != at and not _is_mostly_outside(columns[other], phrase):
                        texts[other] = texts[other] or covered_cell(phrase.text)
    step = -1 if is_right_to_left("".join(map("".join, grid))) else 1
    return [table_row(texts[::step]) for texts in _with_headings_joined(grid, columns)]


def _parted(phrase: Word, cells: list[Word]) -> Iterator[Word]:
    """A number at the right of its column may be only a space away from the next cell."""
    start, left = 0, phrase.left
    for index, begin, end in phrase.joints:
        is_one_number = _THOUSANDS.match(phrase.text, index - 1)
        if _is_gutter(begin, end, cells, needs_heading=bool(is_one_number)):
            yield Word(phrase.text[start:index], left, begin, phrase.top, phrase.bottom)
            start, left = index + 1, end
    yield Word(phrase.text[start:], left, phrase.right, phrase.top, phrase.bottom)


def _is_gutter(begin: float, end: float, cells: list[Word], *, needs_heading: bool) -> bool:
    """Whether another cell begins or ends at this space, and none runs through it."""
    has_edge, middle = False, (begin + end) / 2
    for cell in cells:
        if cell.left < middle < cell.right:
            if not any(first < middle < last for _, first, last in cell.joints):
                return False
        elif abs(cell.left - end) < _TIGHT_SLACK:
            has_edge |= not (needs_heading and cell.text[:1].isdigit())
        elif abs(cell.right - begin) < _TIGHT_SLACK:
            # A shorter text in the same column may end there too, but has no cell close after it.
            has_edge |= any(
                each.top == cell.top and 0 < each.left - begin < 3 * cell.height for each in cells
            )
    return has_edge


def _is_mostly_outside(column: Word, phrase: Word) -> bool:
    return 4 * column.overlap(phrase) < min(column.right - column.left, phrase.right - phrase.left)


def _columns(rows: list[Row]) -> list[Word]:
    """From the fullest rows first, so that a cell which spans two columns cannot join them."""
    columns: list[Word] = []
    for row in sorted(rows, key=len, reverse=True):
        for phrase in row:
            under = [each for each in columns if phrase.overlap(each) > 0]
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
            nearest = max(headless, key=lambda other: column.overlap(columns[other]))
            for number in own:
                grid[number][nearest], grid[number][at] = grid[number][at], ""
    kept = [at for at in range(len(columns)) if used(at)]
    return [[cells[at] for at in kept] for cells in grid]
