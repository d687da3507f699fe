"""Runs in the code sandbox: summarises a table, and saves a chart and a cleaned copy."""

import csv
import json
from collections import defaultdict
from decimal import Decimal
from html import escape
from pathlib import Path

from table import Column, Unreadable, read

MOST_COLUMNS = 30
MOST_NOTES = 10
MOST_BARS = 12


def analyse(path: str, decimal: str | None = None) -> None:
    """Prints one line of JSON. `decimal` is "." or ",", for numbers that could be either."""
    try:
        columns, notes = read(Path(path).read_bytes(), decimal)
    except Unreadable as error:
        print(json.dumps({"file": path, "problem": str(error)}))
        return
    stem = Path(path).stem
    save_cleaned(columns, f"{stem}-cleaned.csv")
    numeric = [column for column in columns if column.numbers]
    if numeric:
        Path(f"{stem}-chart.svg").write_text(chart(columns, numeric[-1]), "utf-8")
    if notes[MOST_NOTES:]:
        notes[MOST_NOTES:] = [f"There are {len(notes) - MOST_NOTES} more notes like these."]
    if not numeric:
        notes.append("No column holds only numbers, so there is nothing to add up or draw.")
    elif numeric[MOST_COLUMNS:]:
        notes.append(f"Only the first {MOST_COLUMNS} columns of numbers are shown.")
    found = {
        "file": path,
        "rows": len(columns[0].cells),
        "columns": [summary(column) for column in numeric[:MOST_COLUMNS]],
        "notes": [note[:200] for note in notes],
        "cleaned": f"{stem}-cleaned.csv",
    }
    print(json.dumps(found, ensure_ascii=False))


def summary(column: Column) -> dict[str, str]:
    values = [value for value in column.numbers if value is not None]
    total = sum(values)
    places = max(2, *(-value.as_tuple().exponent for value in values))
    return {
        "name": column.name[:60],
        "values": str(len(values)),
        "total": f"{total:f}",
        "mean": f"{total / len(values):.{places}f}",
        "least": f"{min(values):f}",
        "most": f"{max(values):f}",
    }


def save_cleaned(columns: list[Column], path: str) -> None:
    """With commas between cells, and points in numbers. The BOM tells Excel that it is UTF-8."""

    def text(cell: str) -> str:
        # A spreadsheet would run such a cell as a formula.
        return f"'{cell}" if cell[1:] and cell[0] in "=+-@" else cell

    def cells(column: Column) -> list[str]:
        if column.numbers:
            return ["" if value is None else f"{value:f}" for value in column.numbers]
        return [text(cell) for cell in column.cells]

    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(text(column.name) for column in columns)
        writer.writerows(zip(*map(cells, columns), strict=True))


def chart(columns: list[Column], amounts: Column) -> str:
    """Bars for the totals, grouped by the column of text that has the fewest different values."""
    texts = [column for column in columns if not column.numbers and len(set(column.cells)) > 1]
    rows = Column("row", [f"Row {n + 1}" for n in range(len(amounts.cells))])
    groups = min(texts, key=lambda column: len(set(column.cells)), default=rows)
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for label, amount in zip(groups.cells, amounts.numbers, strict=True):
        totals[label or "(blank)"] += amount or 0
    largest = sorted(totals, key=lambda label: -abs(totals[label]))[:MOST_BARS]
    bars = [(label, total) for label, total in totals.items() if label in largest]
    title = f"{amounts.name[:24]} by {groups.name[:24]}"
    if len(totals) > len(bars):
        title += f" (largest {len(bars)} of {len(totals)})"
    low, high = min(0, *totals.values()), max(0, *totals.values())
    scale = 320 / (high - low or Decimal(1))
    shapes = [f'<text x="20" y="32" font-size="16" font-weight="600">{printable(title)}</text>']
    for index, (label, total) in enumerate(bars):
        y, left, right = 52 + 30 * index, min(total, 0), max(total, 0)
        shapes += [
            f'<text x="150" y="{y + 15}" text-anchor="end">{printable(label[:18])}</text>',
            f'<rect x="{160 + (left - low) * scale:.1f}" y="{y}" width="{abs(total) * scale:.1f}" '
            'height="22" rx="3" fill="#4470d6"/>',
            f'<text x="{168 + (right - low) * scale:.1f}" y="{y + 15}">{total:f}</text>',
        ]
    height = 64 + 30 * len(bars)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="580" height="{height}" '
        f'viewBox="0 0 580 {height}" font-family="sans-serif" font-size="13" fill="#222">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def printable(text: str) -> str:
    return escape("".join(c if c.isprintable() else " " for c in text))
