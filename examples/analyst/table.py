"""Finds the table in a CSV file, however it was saved, and refuses to guess at a number."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

MISSING = {"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"}
UNIT = re.compile(r"[$€£¥₹%]|\b(?:USD|EUR|GBP|CHF)\b")
TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|average|mean)\W*")
LABEL = re.compile(r"(?i)(.*[ _])?(id|date|year|zip|postcode|code|phone)")
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

Row = tuple[int, list[str]]


class Unreadable(Exception):
    """Says what is wrong with the file, and what to do."""


@dataclass
class Column:
    name: str
    cells: list[str]
    #: None for a column of text.
    numbers: list[Decimal | None] | None = None


def read(data: bytes, decimal: str | None = None) -> tuple[list[Column], list[str]]:
    """The columns, and notes on whatever was left out or assumed."""
    notes: list[str] = []
    names, rows = find_table(split(decode(data)), notes)
    lines = [line for line, _ in rows]
    columns = [
        Column(name or f"Column {index + 1}", [cells[index] for _, cells in rows])
        for index, name in enumerate(names)
    ]
    readings = [{mark: numbers(column.cells, mark) for mark in ".,"} for column in columns]
    fits = [[mark for mark in ".," if reading[mark]] for reading in readings]
    proven = {marks[0] for marks in fits if len(marks) == 1}
    for column, reading, marks in zip(columns, readings, fits, strict=True):
        if not marks:
            notes += why_not_numbers(column, lines)
            continue
        if LABEL.fullmatch(column.name):
            notes.append(f"{column.name} is not added up, because it looks like a label.")
            continue
        mark = marks[0]
        if len(marks) == 2 and reading["."] != reading[","]:
            if not decimal and len(proven) != 1:
                at = next(i for i in range(len(lines)) if reading["."][i] != reading[","][i])
                raise Unreadable(
                    f'On line {lines[at]}, "{column.cells[at]}" under {column.name} could be '
                    f"{reading['.'][at]} or {reading[','][at]}. Which does the file use? "
                    'Answer "decimal point" or "decimal comma".'
                )
            mark = decimal or min(proven)
            why = "as you said" if decimal else "as other columns are"
            notes.append(f'{column.name} is read with "{mark}" as its decimal mark, {why}.')
        column.numbers = reading[mark]
    headings = [column.name for column in columns if column.numbers]
    if headings and all(is_number(h) and not re.fullmatch(r"(19|20)\d\d", h) for h in headings):
        raise Unreadable("Its first row holds numbers. Add a row with a name for each column.")
    return columns, notes


def decode(data: bytes) -> str:
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        text = data.decode("utf-32" if data[2:4] == b"\0\0" else "utf-16", "replace")
    elif b"\0" in data[:2]:
        text = data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    else:
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    if re.search("[\0-\x08]", text) or text.startswith("%PDF"):
        raise Unreadable("It is not a text file. Save it as CSV, and drop that in.")
    return text.rstrip("\x1a")


def split(text: str) -> list[Row]:
    """Uses the separator that gives most rows one width. Commas lose a tie: numbers have them."""

    def rows(text: str, separator: str) -> list[Row]:
        reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        try:
            found = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error:
            raise Unreadable(f"A quote before line {reader.line_num} is never closed.") from None
        return [(line, cells) for line, cells in found if any(cells)]

    def agreement(separator: str) -> int:
        widths = Counter(len(cells) for _, cells in rows(text[:50_000], separator) if cells[1:])
        return max(widths.values(), default=0)

    name, *below = text[:50_000].strip().splitlines()[:100] or [""]
    is_one_column = "," not in name and all(is_number(x) or x.lower() in MISSING for x in below)
    found = rows(text, max("\t;|" if is_one_column else "\t;|,", key=agreement))
    if text.count('"') % 2 and any("\n" in cell for _, cells in found for cell in cells):
        raise Unreadable("A quote is never closed, so its rows run together. Close or remove it.")
    return found


def find_table(rows: list[Row], notes: list[str]) -> tuple[list[str], list[Row]]:
    """The header is the first full row. Titles, units, totals and footnotes are not data."""
    if len(rows) < 2:
        raise Unreadable("It needs a row of column names, and rows of data below that.")
    filled = [sum(map(bool, cells)) for _, cells in rows]
    usual = Counter(count for count in filled if count > 1).most_common(1)
    width = usual[0][0] if usual else 1
    # The first column's name is often left blank.
    start = next(i for i, (_, c) in enumerate(rows) if filled[i] + (not c[0]) >= width <= len(c))
    names, end = rows[start][1], len(rows)
    while filled[end - 1] == 1 < width and (width > 2 or ": " in rows[end - 1][1][0]):
        end -= 1
    top = start + 1 + (start + 2 < end and is_units(rows[start + 1][1], rows[start + 2][1]))
    kept = []
    for index, (line, cells) in enumerate(rows):
        first = next(filter(None, cells))
        if not top <= index < end or cells == names or TOTAL.fullmatch(first):
            if index != start:
                notes.append(f'Line {line} is not data, and is left out: "{first[:60]}".')
        elif any(cells[len(names) :]):
            raise Unreadable(
                f"Line {line} has more cells than there are column names. "
                "Put quotes around any cell that contains the separator."
            )
        else:
            kept.append((line, cells + [""] * (len(names) - len(cells))))
    if not kept:
        raise Unreadable("It has column names, but no rows of data.")
    used = [i for i, name in enumerate(names) if name or any(cells[i] for _, cells in kept)]
    return [names[i] for i in used], [(line, [cells[i] for i in used]) for line, cells in kept]


def is_units(cells: list[str], below: list[str]) -> bool:
    """Whether a row has no digits, but has words where the next row has numbers."""
    return not re.search(r"\d", "".join(cells)) and any(
        cell.lower() not in MISSING and is_number(under)
        for cell, under in zip(cells, below, strict=False)
    )


@lru_cache(10_000)
def number(cell: str, mark: str) -> Decimal | None:
    """`mark` is the decimal mark. A leading zero, as in a postcode, makes it text."""
    text = UNIT.sub("", cell.translate(FULL_WIDTH)).replace("\u2212", "-").strip()
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text)
    group = f"[{',' if mark == '.' else '.'}'’\\s]"
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    found = re.fullmatch(rf"([-+]?)\s*({whole})?(?:[{mark}](\d+))?([eE][-+]?\d\d?)?", text)
    if not found or not (found[2] or found[3]):
        return None
    digits = re.sub(group, "", found[2] or "0")
    return Decimal(f"{found[1]}{digits}.{found[3] or ''}{found[4] or ''}")


def is_number(cell: str) -> bool:
    return any(number(cell, mark) is not None for mark in ".,")


def numbers(cells: list[str], mark: str) -> list[Decimal | None] | None:
    """None unless every cell is a number or missing, and all are in one unit."""
    found = []
    for cell in cells:
        found.append(number(cell, mark))
        if found[-1] is None and cell.lower() not in MISSING:
            return None
    present = [cell for cell in cells if cell.lower() not in MISSING]
    units = {"".join(UNIT.findall(cell)) for cell in present}
    # A bare 5 among euros is 5 euros, but among percentages it might be 500%.
    is_mixed = len(units if "%" in units else units - {""}) > 1
    return found if present and not is_mixed else None


def why_not_numbers(column: Column, lines: list[int]) -> list[str]:
    """A note, if the column looks as though it was meant to hold numbers."""
    cells = {n: c for n, c in zip(lines, column.cells, strict=True) if c.lower() not in MISSING}
    sample = list(cells.values())[:100]
    if not sample or sum(map(is_number, sample)) * 2 < len(sample):
        return []
    odd = [f'line {n} has "{cell[:40]}"' for n, cell in cells.items() if not is_number(cell)]
    reason = odd[0] if odd else "it mixes units or decimal marks"
    return [f"{column.name} is not added up, because {reason}."]
