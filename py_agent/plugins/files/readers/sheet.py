"""Writes a sheet of any workbook as CSV, in which a line's number is its row's."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from itertools import groupby
from typing import Any

from py_agent.plugins.files.readers.document import Content
from py_agent.plugins.files.readers.number_formats import Format, number_text, value_text
from py_agent.plugins.files.readers.tables import covered_cell

#: Of the rectangle from A1 to the last value. The rows beyond are not read.
MOST_CELLS = 5_000_000
_MOST_LISTED = 20
_LINE_BREAK = re.compile(r"(_x000D_|\r)\n?|\n")


@dataclass
class Sheet:
    """What a sheet has beside its values. Rows and columns count from 0."""

    #: By row, and then by column.
    formats: dict[int, dict[int, Format]] = field(default_factory=lambda: defaultdict(dict))
    #: By row and column, text to put after a cell's value, such as a comment.
    additions: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    #: The first row and column of each, and the last.
    merged: list[tuple[int, int, int, int]] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    #: The text of its charts and text boxes.
    drawings: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    is_cut: bool = False

    def add(self, row: int, column: int, text: str) -> None:
        self.additions[row][column] = self.additions[row].get(column, "") + text

    def content(self, rows: Iterable[Sequence[Any]]) -> Content:
        """`rows` begins at A1, and has "" for an empty cell."""
        lines: list[str] = []
        width = 0
        for number, cells in enumerate(self._cells(rows)):
            width = max(width, len(cells))
            line = _line(cells)
            lines.append(f"{line} [hidden row]" if line and number in self.hidden_rows else line)
        # A comment may be on an empty cell, below all the values.
        below = [
            f"{column_name(column)}{row + 1}:{text}"
            for row in sorted(self.additions)
            for column, text in self.additions[row].items()
        ]
        notes = list(dict.fromkeys(self.pictures))[:_MOST_LISTED]
        if hidden := [row for row in self.hidden_rows if row < len(lines) and lines[row]]:
            notes.append(f"[Hidden rows: {_ranges(hidden, lambda row: str(row + 1))}.]")
        if hidden := [column for column in self.hidden_columns if column < width]:
            notes.append(f"[Hidden columns: {_ranges(hidden, column_name)}.]")
        text = "\n\n".join(filter(None, ["\n".join(lines).rstrip("\n"), *below, *self.drawings]))
        return Content(text, "cut" if self.is_cut else None, "\n".join(notes))

    def _cells(self, rows: Iterable[Sequence[Any]]) -> Iterator[list[str]]:
        starting = defaultdict(list)
        for area in self.merged:
            starting[area[0]].append(area)
        #: The merged cells that reach this row: their columns, last row and covering text.
        reaching: list[tuple[range, int, str]] = []
        writers: dict[type, Callable[[Any], str]] = {float: number_text, date: cache(str)}
        for number, row in enumerate(rows):
            values = list(row)
            for column, format in self.formats.get(number, {}).items():
                if column < len(values) and type(values[column]) in (float, int):
                    values[column] = format(values[column])
            cells = [
                each if (kind := type(each)) is str else writers.get(kind, value_text)(each)
                for each in values
            ]
            reaching = reaching and [each for each in reaching if each[1] >= number]
            for top, left, bottom, right in starting.get(number, ()):
                is_title = top == bottom and left == 0 and not any(cells[1:])
                if left < len(cells) and cells[left] and not is_title:
                    name = f"{column_name(left)}{top + 1}:{column_name(right)}{bottom + 1}"
                    text = covered_cell(cells[left], f"[merged {name}]")
                    reaching.append((range(left, min(right + 1, len(cells))), bottom, text))
            for columns, _, text in reaching:
                cells += [""] * (columns.stop - len(cells))
                for column in columns:
                    cells[column] = cells[column] or text
            for column, text in self.additions.pop(number, {}).items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = (cells[column] + text).lstrip()
            yield cells


def _line(cells: list[str]) -> str:
    line = ",".join(cells)
    if '"' in line or line.count(",") >= len(cells):
        line = ",".join(
            '"' + cell.replace('"', '""') + '"' if "," in cell or '"' in cell else cell
            for cell in cells
        )
    if "\n" in line or "\r" in line or "_x" in line:
        line = _LINE_BREAK.sub(" ", line)
    return line.rstrip(",")


def column_name(column: int) -> str:
    before, letter = divmod(column, 26)
    return (column_name(before - 1) if before else "") + chr(ord("A") + letter)


def _ranges(indexes: list[int], name: Callable[[int], str]) -> str:
    runs = [
        [index for _, index in run]
        for _, run in groupby(enumerate(sorted(indexes)), lambda pair: pair[1] - pair[0])
    ]
    names = [name(run[0]) + (f"-{name(run[-1])}" if run[1:] else "") for run in runs]
    return ", ".join(names[:_MOST_LISTED]) + (" and more" if names[_MOST_LISTED:] else "")
