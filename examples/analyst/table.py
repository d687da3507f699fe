"""Finds a table's header, its columns of amounts and its rows of totals, or asks."""

import re
from collections import Counter
from decimal import Decimal
from itertools import accumulate

from cells import UNIT, Question, Rows, is_number, number, text

MISSING = re.compile(r"(?i)[-–—$€£¥%]?|#?n/?a|nan|null|none")
LABEL = r"(\b|_|order)(id|no|tel|sku)\b|#|number|code|phone|mobile|^(date|year|account|invoice)$"
TOTAL = re.compile(r"(?i)total|summe|gesamt|\b(sum|gross|net)\b")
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
        if are_years and len(figures) != 1 and len(filled[line]) >= max(widest / 2, min(widest, 2)):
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
        if re.search(LABEL, re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()):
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


def find_totals(rows: Rows, amounts: Amounts) -> list[int]:
    """A row that is called a total and adds up is one. At any other sign of one, it asks."""
    lines = sorted({line for column in amounts.values() for line in column})
    labels = {n: [text(c) for at, c in enumerate(rows[n]) if at not in amounts] for n in lines}
    has_labels, sure, suspects = any(map(any, labels.values())), [], []
    section, overall, count = Counter(), Counter(), 0
    for line in lines:
        own, label = {at: c[line] for at, c in amounts.items() if c.get(line)}, str(labels[line])
        sums = {at: [section[at], overall[at]] for at in own}
        if line == lines[0]:  # A total may stand above its rows.
            sums = {at: [*accumulate([*amounts[at].values()][1:])][1:] for at in own}
        near = [any(abs(v - s) <= min(abs(v) / 100, 1) for s in sums[at]) for at, v in own.items()]
        is_sum = any(near) and count != 1 and (all(near) or line == lines[-1])
        is_mean = count and any(abs(v * count - overall[at]) <= count for at, v in own.items())
        is_called = TOTAL.search(label) or (is_mean and re.search("(?i)average|avg|mean", label))
        if is_called or is_sum or (has_labels and not any(labels[line])):
            suspects.append(line)
            sure += [line] if is_called and count and all(near) else []
            section.clear()
        else:
            section.update(own)
            overall.update(own)
            count += 1
    if sure != suspects or sure[-1:] not in ([], lines[-1:]):
        suspects += [line for line in lines if sure and line > suspects[-1]]
        listed = ", ".join(f'line {n} ("{" ".join(labels[n]).strip()}")' for n in suspects[:20])
        answer = 'Answer "totals none", or "totals" and every such line.'
        raise Question(f"Is any of these worked out from other rows: {listed}? {answer}")
    return sure
