"""Writes tables as text, in one way for every format."""

import re
from collections.abc import Iterable

_LONGEST_REPEATED = 60
_AMOUNT = re.compile(r"(?!\d{4}-\d\d-\d\d)\W*[A-Za-z]{0,3}\W*\d[\d\s.,']*\W*[A-Za-z]{0,3}\W*")


def table_row(cells: Iterable[str]) -> str:
    inside = (re.sub(r"\n+", "<br>", cell.strip()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(inside)} |"


def covered_cell(text: str, mark: str = "[merged]") -> str:
    """What stands in the other cells of a merged one. A repeated amount would be added up twice."""
    return mark if len(text) > _LONGEST_REPEATED or _AMOUNT.fullmatch(text) else text
