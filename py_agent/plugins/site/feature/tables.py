"""Writes a table as Markdown, with each value in its own column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

#: Spans could make a small page fill the memory.
_MOST_PLACES = 2_000_000


@dataclass(frozen=True, eq=False)
class Cell:
    text: str
    is_head: bool = False
    rows: int = 1
    columns: int = 1


_BLANK = Cell("")


def span(value: object) -> int | None:
    """As a browser reads `rowspan` and `colspan`."""
    digits = re.match(r"\s*\+?([0-9]{1,9})", str(value))
    return int(digits[1]) if digits else None


def table_markdown(groups: Sequence[Sequence[Sequence[Cell]]]) -> str:
    """Given the rows of its head, bodies and foot. Raises `ValueError` if it is too large."""
    grid = _narrowed([row for group in groups for row in _spread(group)])
    grid = [row for row in grid if any(cell.text for cell in row)]
    if not grid:
        return ""
    heads = [*takewhile(_is_head, grid[:-1])]
    while heads[1:] and heads[-1][0] is heads[-1][-1]:
        heads.pop()  # It names the first group of rows.
    # Many tables do not mark their head. One that has a head for each row has none on top.
    if not heads and not (grid[0][0].is_head and not _is_head(grid[0])):
        heads = grid[:1]
    head = [
        " ".join(dict.fromkeys(c.text for c in column if c.text))
        for column in zip(*heads, strict=True)
    ]
    body = [_texts(row) for row in grid[len(heads) :]]
    rows = [head or [""] * len(grid[0]), ["---"] * len(grid[0]), *body]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _spread(rows: Sequence[Sequence[Cell]]) -> list[dict[int, Cell]]:
    """A merged cell is in each place that it covers. None reaches out of its group."""
    grid: list[dict[int, Cell]] = [{} for _ in rows]
    places = 0
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            covered = grid[number : number + cell.rows] if cell.rows else grid[number:]
            places += len(covered) * cell.columns * (1 + len(cell.text) // 10)
            if places > _MOST_PLACES:
                raise ValueError("The table is too large.")
            for each in covered:
                each |= dict.fromkeys(range(column, column + cell.columns), cell)
    return grid


def _narrowed(grid: Sequence[dict[int, Cell]]) -> list[list[Cell]]:
    """Without the columns in which no cell begins, as `colspan=100` makes."""
    starts = sorted({n for row in grid for n, cell in row.items() if row.get(n - 1) is not cell})
    if len(starts) * len(grid) > _MOST_PLACES:
        raise ValueError("The table is too large.")
    return [[row.get(column, _BLANK) for column in starts] for row in grid]


def _is_head(row: Sequence[Cell]) -> bool:
    """A corner may be blank. A lone head beside blanks is that of its row."""
    named = [cell for cell in row if cell.text]
    return all(cell.is_head for cell in named) and (row[-1].is_head or len(named) > 1)


def _texts(row: Sequence[Cell]) -> list[str]:
    """A cell across the whole table is a caption for the rows under it, and is written once."""
    if row[0] is row[-1]:
        return [row[0].text, *[""] * (len(row) - 1)]
    return [cell.text for cell in row]
