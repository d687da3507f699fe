"""Writes tables as text, in one way for every format."""

import re
from collections.abc import Iterable

_LONGEST_REPEATED = 60
#: It begins with a number that is no date, or with a currency and then a number.
_AMOUNT = re.compile(r"(?!\d{4}-\d\d-\d\d)\W*([A-Z]{3}|[A-Za-z]{1,3}\W+)?\d")


def table_row(cells: Iterable[str]) -> str:
    inside = (re.sub(r"\n+", "<br>", cell.strip()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(inside)} |"


def covered_cell(text: str, mark: str = "[merged]") -> str:
    """What stands in the other cells of a merged one. A repeated amount would be added up twice."""
    return mark if len(text) > _LONGEST_REPEATED or _AMOUNT.match(text) else text
