"""Reads the cells of a CSV file or a workbook, and the numbers in them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from decimal import Decimal
from typing import Any

from openpyxl import load_workbook

from py_agent.toolkit import decode_file

UNIT = re.compile(r"[$€£¥₹%]|\b(?:USD|EUR|GBP|CHF)\b")
Rows = dict[int, list[Any]]  # By line number.


class Question(Exception):
    """What the visitor must say or do before any figure can be trusted."""


def read_workbook(data: bytes, sheet: str, notes: list[str]) -> Rows:
    values, formulas = (load_workbook(io.BytesIO(data), data_only=only) for only in (True, False))
    shown = [each for each in values if each.sheet_state == "visible"]
    name = max(shown, key=lambda s: (s.title.lower() == sheet.lower().strip("."), s.max_row)).title
    notes.append(f'I read {name}, of {", ".join(values.sheetnames)}. To change it, say "sheet X".')
    for cell in (cell for row in formulas[name] for cell in row if cell.data_type == "f"):
        if (saved := values[name][cell.coordinate]).value is None and saved.data_type == "n":
            raise Question(f"The formula in {cell.coordinate} has no value. Save it from Excel.")
    return dict(enumerate(map(list, values[name].values), 1))


def read_csv(data: bytes, notes: list[str]) -> Rows:
    if not (decoded := decode_file(data)):
        raise Question("It is not a CSV file or an .xlsx workbook. Save it as one.")
    if decoded.is_guess:
        notes.append(f"I took its text to be in {decoded.encoding}.")

    def agreement(separator: str) -> int:
        rows = csv.reader(io.StringIO(decoded.text[:50_000]), delimiter=separator)
        return max(Counter(len(cells) for cells in rows if cells[1:]).values(), default=0)

    # Commas lose a tie, since numbers have them.
    options = {"delimiter": max("\t;|,", key=agreement), "skipinitialspace": True, "strict": True}
    return dict(enumerate(csv.reader(io.StringIO(decoded.text), **options), 1))


def text(cell: Any) -> str:
    printable = re.sub("[\0-\x1f]", " ", re.sub("[¹²³⁰-⁹]", r"^\g<0>", str(cell)))
    return "" if cell is None else unicodedata.normalize("NFKC", printable).strip()


def number(cell: Any, mark: str) -> Decimal | None:
    """`mark` is the decimal mark. 007 and +447700900123 are not numbers."""
    if type(cell) in (int, float):
        return Decimal(f"{cell:.15g}")
    plain = UNIT.sub("", text(cell)).replace("\u2212", "-").strip()
    plain = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", plain).replace("- ", "-")
    group = f"[{',' if mark == '.' else '.'}'’ ]"
    whole = rf"0|[1-9](?:\d{{,10}}|\d{{,2}}(?:{group}\d{{3}})+|\d?(?:{group}\d\d)+{group}\d{{3}})"
    parts = re.fullmatch(rf"(-|\+(?!\d{{7}})|)({whole})?(?:[{mark}](\d+))?([eE][-+]?\d\d?|)", plain)
    if not parts or not (parts[2] or parts[3]):
        return None
    return Decimal(f"{parts[1]}{re.sub(group, '', parts[2] or '0')}.{parts[3] or ''}{parts[4]}")


def is_number(cell: Any) -> bool:
    return any(number(cell, mark) is not None for mark in ".,")
