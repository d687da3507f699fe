"""The script's code. It shows the sums of one column by another, or returns a form to ask first."""

import csv
import re
from decimal import Decimal
from pathlib import Path
from unicodedata import normalize

import pygal
from python_calamine import load_workbook
from tabulate import tabulate

from py_agent.toolkit import decode_file


def read(path):
    if file := decode_file(Path(path).read_bytes()):
        separator = max("\t;,", key=file.text.partition("\n")[0].count)
        return {path: csv.reader(file.text.splitlines(True), delimiter=separator, strict=True)}
    book = load_workbook(path)
    sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in book.sheet_names]
    return {f"{path}, {sheet.name}": sheet.to_python(skip_empty_area=False) for sheet in sheets}


def add_up(paths, answers, show):
    tables = {name: rows for path in paths for name, rows in read(path).items()}
    if not (name := answers.get("Table") if len(tables) > 1 else min(tables)):
        return {"text": "Which table?", "fields": {"Table": list(tables)}}
    table, (comma, point) = tables[name], re.sub(r"\d", "", answers.get("Numbers", "1,234.5"))
    cells = ([f"{c:.15g}".replace(".", point) if type(c) is float else c for c in r] for r in table)
    names, *rows = [[normalize("NFC", str(cell)).strip() for cell in row] for row in cells] or [[]]
    if len(set(named := [each for each in names if each])) < max(len(named), 2):
        raise ValueError(f"Row 1 of {name} must give each column its own name, but is {names}.")
    if "Add up" not in answers:
        show(tabulate(rows[:5], names, "html", disable_numparse=True))
        fields = {"Add up": named, "By": named, "Is each sum in one unit or currency?": ["Yes"]}
        if any(re.match(r"\W?\d", each) for each in named):
            fields["Is row 1 the header?"] = ["Yes"]
        return {"text": f"In {name}, I count any hidden rows and ignore formats.", "fields": fields}
    column, by, sums, above = answers["Add up"], answers["By"], {}, 0
    number = rf"([1-9]\d{{,2}}([{comma}]\d{{3}})+([{point}]\d+)?|\d*[{point}]?\d+)"
    for line, row in enumerate(rows, 2):
        if not any(row) or answers.get(label := f"Row {line}: {' | '.join(row)}") == "Leave out":
            above = 0
            continue
        group, value = (row[names.index(n)] if len(row) == len(names) else "" for n in (by, column))
        if re.search(r"\d,\d|^\D?\d{1,3}\.\d{3}$", value) and "Numbers" not in answers:
            return {"text": f"Row {line}: {value}", "fields": {"Numbers": ["1,234.5", "1.234,5"]}}
        if not (group and re.fullmatch(rf"[-+]?{number}([eE][-+]?\d\d?)?", value)):
            text = f"Each row needs one {by}, and a plain number such as 1234{point}5 for {column}."
            return {"text": text, "fields": {label: ["Leave out"]}}
        amount = Decimal(value.replace(comma, "").replace(point, "."))
        if label not in answers and (amount == above != 0 or "total" in label.lower()):
            return {"text": "This row may be a total.", "fields": {label: ["Leave out", "Add"]}}
        sums[group], above = sums.get(group, 0) + amount, above + amount
    if not 0 < len(sums) <= 200:
        raise ValueError(f"I can show 1 to 200 sums, and {column} by {by} has {len(sums)}.")
    chart = pygal.Bar(x_labels=[*sums], x_label_rotation=30, width=520, height=340, js=[])
    show(tabulate(sums.items(), [by, column], "html", disable_numparse=True))
    return show(chart.add(None, [float(each) for each in sums.values()]))
