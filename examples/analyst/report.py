"""Runs in the code sandbox: sums a table, and saves a chart and a workbook."""

import csv
import json
import re
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl
import pygal
from cells import Question, Rows, is_number, read_csv, read_workbook, text
from table import find_amounts, find_header, find_totals

HEADINGS = ["Column", "Values", "Total", "Least", "Most"]


class Report(dict[str, Any]):
    """The model reads it as JSON, and the visitor sees a table."""

    def __repr__(self) -> str:
        return json.dumps(self, ensure_ascii=False, default=str)

    def _repr_html_(self) -> str:
        rows = ("<td>".join(escape(str(cell)) for cell in row) for row in self["columns"])
        body = "".join(f"<tr><td>{row}" for row in rows)
        return body and f"<table><tr><th>{'<th>'.join(HEADINGS)}{body}</table>"


def analyse(path: str, **answers: Any) -> Report:
    try:
        return Report(file=path, **summarise(Path(path), **answers))
    except (Question, csv.Error, BadZipFile) as error:
        result = str(error) if isinstance(error, Question) else f"It is damaged: {error}."
        return Report(file=path, result=result, columns=[], notes=[])


def summarise(
    file: Path, sheet: str = "", header: int = 0, decimal: str = ".,", totals: Any = None
) -> dict[str, Any]:
    data, notes = file.read_bytes(), []
    rows = read_workbook(data, sheet, notes) if data[:4] == b"PK\3\4" else read_csv(data, notes)
    rows = {line: cells for line, cells in rows.items() if any(map(text, cells))}
    header = header if header in rows else find_header(rows)
    names = [text(cell) or f"Column {at + 1}" for at, cell in enumerate(rows[header])]
    below = {n: rows[n] + [None] * len(names) for n in rows if n > header}
    if long := next((n for n in below if any(map(text, below[n][len(names) :]))), None):
        raise Question(f"Line {long} has more cells than the header. Quote any with a separator.")
    body = {n: below[n] for n in below if any(map(is_number, below[n])) and rows[n] != rows[header]}
    amounts = find_amounts(names, body, decimal, notes)
    totals = find_totals(body, amounts, totals)
    notes.insert(0, f"I took the column names from line {header}, and read the lines below it.")
    for lines, why in ((totals, "is a total"), (below.keys() - body, "has no amount")):
        notes += [f"Line {n} {why}, so it adds nothing." for n in sorted(lines)]
    kept = {at: {n: v for n, v in amounts[at].items() if n not in totals} for at in amounts}
    values = [(names[at], column.values()) for at, column in kept.items() if column]
    columns = [[name, len(each), sum(each), min(each), max(each)] for name, each in values]
    if columns:
        draw(names, body, max(kept), kept[max(kept)]).render_to_file(f"{file.stem}-chart.svg")
    save(f"{file.stem}-summary.xlsx", [HEADINGS, *columns, [], *zip(notes)], rows)
    notes[12:] = [f"The workbook has {len(notes) - 12} more notes."] if notes[12:] else []
    sums = " ".join(f"{name} adds up to {total}." for name, _, total, *_ in columns[:30])
    return {"result": sums or "No column can be added up.", "columns": columns[:30], "notes": notes}


def draw(names: list[str], rows: Rows, at: int, amounts: dict[int, Any]) -> pygal.HorizontalBar:
    """One column's 12 largest sums, grouped by the first of the other columns."""
    by, sums = int(at == 0 and len(names) > 1), Counter()
    for line, amount in amounts.items():
        sums[text(rows[line][by])] += amount
    labels = sorted(sums, key=lambda label: abs(sums[label]))[-12:]
    title = f"{names[at]} by {names[by]}{', largest 12' if len(sums) > 12 else ''}"
    chart = pygal.HorizontalBar(title=title, x_labels=labels, show_legend=False, js=[])
    chart.config(width=580, height=120 + 28 * len(labels), explicit_size=True, truncate_label=20)
    return chart.add("", [float(sums[label]) for label in labels])


def save(path: str, summary: list[Any], rows: Rows) -> None:
    """Its second sheet has every line of the file, in its place and with each cell as it was."""
    book = openpyxl.Workbook()
    book.active.title, data = "Summary", book.create_sheet("Data")
    for sheet, lines in ((book.active, enumerate(summary, 1)), (data, rows.items())):
        for line, cells in lines:
            for at, value in enumerate(cells, 1):
                if isinstance(value, str):  # Excel's own spelling of a control character.
                    value = re.sub("[\0-\b\v-\x1f]", lambda c: f"_x{ord(c[0]):04X}_", value)
                if (cell := sheet.cell(line, at, value)).data_type == "f":
                    cell.data_type = "s"  # Text such as "=1+1" must not become a formula.
    book.save(path)
