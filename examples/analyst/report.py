"""Runs in the code sandbox: sums a table, and saves a chart and a workbook."""

import csv
import json
from collections import Counter
from html import escape
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import openpyxl
import pygal
from cells import Question, Rows, read_csv, read_workbook, text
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


def analyse(path: str, sheet: str = "", **answers: Any) -> Report:
    data, notes = Path(path).read_bytes(), []
    try:
        rows = read_workbook(data, sheet, notes) if data[:4] == b"PK\3\4" else read_csv(data, notes)
        columns = summarise(Path(path).stem, rows, notes, **answers)
    except (Question, csv.Error, BadZipFile, KeyError, OSError) as error:
        result = str(error) if isinstance(error, Question) else f"I cannot read it: {error}."
        return Report(file=path, result=result, columns=[], notes=notes)
    sums = " ".join(f"{name} adds up to {total}." for name, _, total, *_ in columns)
    return Report(file=path, result=sums or "No column adds up.", columns=columns, notes=notes)


def summarise(stem: str, rows: Rows, notes: list[str], **answers: Any) -> list[list[Any]]:
    rows = {line: cells for line, cells in rows.items() if any(map(text, cells))}
    header = answers["header"] if answers.get("header") in rows else find_header(rows)
    names = [text(cell) or f"Column {at + 1}" for at, cell in enumerate(rows[header])]
    notes.append(f'The column names are on line {header}. If not, say "header" and their line.')
    below = [line for line in rows if line > header and rows[line] != rows[header]]
    body = {line: rows[line] + [None] * len(names) for line in below}
    if long := next((n for n in body if any(map(text, body[n][len(names) :]))), None):
        raise Question(f"Line {long} has more cells than the header. Quote any with a separator.")
    amounts = find_amounts(names, body, answers.get("decimal", ".,"), notes)
    totals = answers["totals"] if "totals" in answers else find_totals(body, amounts)
    but = f" but the totals on line {', '.join(map(str, totals))}" if totals else ""
    notes.append(f'I added every later line{but}. To change that, name the totals: "totals 5 9".')
    kept = {at: {n: v for n, v in amounts[at].items() if n not in totals} for at in amounts}
    values = [(names[at], column.values()) for at, column in kept.items() if column]
    columns = [[name, len(each), sum(each), min(each), max(each)] for name, each in values]
    if columns:
        draw(names, body, max(kept), kept[max(kept)]).render_to_file(f"{stem}-chart.svg")
        save(f"{stem}-summary.xlsx", [HEADINGS, *columns, [], *zip(notes)])
    return columns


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


def save(path: str, rows: list[Any]) -> None:
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.data_type = "s"  # A column that is called "=1+1" must not become a formula.
    book.save(path)
