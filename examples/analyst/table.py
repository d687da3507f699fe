"""Finds a table's header, its columns of amounts and its rows of totals, or asks."""

import re
from collections import Counter
from decimal import Decimal

from cells import UNIT, Question, Rows, is_number, number, text

MISSING = re.compile(r"(?i)[-–—]?|#?n/?a|nan|null|none")
LABEL = re.compile(r"((\b|_)(?i:id|no|nr|year)|ID|Id|(?i:number|code|zip|phone|mobile|date))\W*$")
TOTAL = re.compile(r"(?i)\b((sub)?totals?|sum|summe|gesamt)\b")
Amounts = dict[int, dict[int, Decimal]]  # By column, and then by line.


def find_header(rows: Rows) -> int:
    """The wide row of words, or of years, that has a name for each amount below it."""
    widest, found, filled = max([0, *(len([*filter(text, r)]) for r in rows.values())]), [], {}
    for line, cells in rows.items():
        filled[line] = {at for at, cell in enumerate(cells) if not MISSING.fullmatch(text(cell))}
        figures = {at for at in filled[line] if is_number(cells[at])}
        if found and figures:
            found = [n for n in found if figures <= filled[n] and n + 1 in rows] or found[:1]
            break
        are_years = all(re.fullmatch(r"(19|20)\d\d", text(cells[at])) for at in figures)
        if are_years and len(filled[line]) >= max(widest / 2, min(widest, 2)):
            found.append(line)
    if not found or (figures and found[1:]):
        raise Question('Which line has the column names? Answer "header 1", say, or add them.')
    return found[0]


def find_amounts(names: list[str], rows: Rows, marks: str, notes: list[str]) -> Amounts:
    columns = {}
    for at, name in enumerate(names):
        cells = {n: row[at] for n, row in rows.items() if not MISSING.fullmatch(text(row[at]))}
        odd = [line for line, cell in cells.items() if not is_number(cell)]
        units = {"".join(UNIT.findall(text(cell))) for cell in cells.values()}
        if not cells or 2 * len(odd) > len(cells):
            continue
        if LABEL.search(name) or any(re.fullmatch(r"\d{11,}", text(c)) for c in cells.values()):
            notes.append(f"I did not add up {name}, as it seems to hold labels.")
        elif odd:
            notes.append(f'I did not add up {name}, as line {odd[0]} has "{cells[odd[0]]}".')
        elif len(units if "%" in units else units - {""}) > 1:
            notes.append(f"I did not add up {name}, as it mixes units.")
        else:
            columns[at] = cells
    every = [(line, cell) for cells in columns.values() for line, cell in cells.items()]
    fits = [mark for mark in marks if all(number(cell, mark) is not None for _, cell in every)]
    if not fits:
        raise Question("Its numbers do not all fit one decimal mark. Write them in one way.")
    for line, cell in every if fits[1:] else ():
        if (first := number(cell, ".")) != (second := number(cell, ",")):
            choice = f'On line {line}, "{cell}" could be {first} or {second}.'
            raise Question(f'{choice} Answer "decimal point" or "decimal comma".')
    return {at: {n: number(cell, fits[0]) for n, cell in columns[at].items()} for at in columns}


def find_totals(rows: Rows, amounts: Amounts, confirmed: list[int] | None) -> list[int]:
    """A row that is called a total and adds up is one. Any other sign of one is asked about."""
    labels = {n: [text(c) for at, c in enumerate(rows[n]) if at not in amounts] for n in rows}
    has_labels, last = any(map(any, labels.values())), max(rows, default=0)
    totals, doubtful, section, overall = [], [], Counter(), Counter()
    for place, line in enumerate(rows):
        own = {at: column[line] for at, column in amounts.items() if line in column}
        label = " ".join(labels[line]).strip()
        adds_up = [value != 0 and value in (section[at], overall[at]) for at, value in own.items()]
        is_sum = own and all(adds_up) and place > 1 and line - 2 not in totals
        is_mean = line == last and re.match("(?i)average|mean", label)
        if (TOTAL.search(label) and any(adds_up)) or line in (confirmed or ()):
            totals.append(line)
        elif own and (is_sum or is_mean or TOTAL.search(label) or (has_labels and not label)):
            doubtful.append(f'line {line} ("{label[:40]}")')
        if line in totals[-1:] or (is_sum and confirmed is None):
            section.clear()
        else:
            section.update(own)
            overall.update(own)
    if doubtful and confirmed is None:
        answer = 'Answer "totals none", or "totals" and their lines.'
        raise Question(f"Is any of these a total of others: {', '.join(doubtful[:20])}? {answer}")
    return totals
