"""Picks the few lines of a passage that a visitor should see for a query."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from .tab_labels import is_mark, label_after
from .terms import terms_of

#: About five lines of the chat.
_CHARACTERS = 320
#: What a line of code, of a table or of a list takes of that, at least.
_LINE = 50
_GAP = "…"
_FENCE = re.compile(r" *(`{3,})[^`]*")
_ITEM = re.compile(r"( *)(- |\d+\. )")
_SENTENCE_END = re.compile(r"(?<=[.!?] )(?<!e\.g\. )(?<!i\.e\. )(?![a-z\d])|(?<=[。！？])")
#: What cannot be cut: code, a link, maths and emphasis.
_SPAN = re.compile(
    r"(?<!\\)(?:(`+).*?\1|\[.*?\]\(.*?\)|\$\$.*?\$\$|(\*+|~~).*?(?<!\\)\2)|\\\(.*?\\\)"
)


@dataclass(frozen=True)
class _Unit:
    """A sentence, or a line of code or of a table."""

    text: str
    line: int
    #: What must be around it: its fences, or its table's head.
    before: str = ""
    after: str = ""


def excerpt(text: str, heading: str, weights: Mapping[str, float]) -> str:
    """Valid Markdown. `weights` has what each of the query's terms counts for.

    All of a passage is about the words in its heading, so they do not choose among its lines.
    """
    [in_heading] = terms_of(heading)
    weights = {term: weight for term, weight in weights.items() if term not in in_heading}
    lines = text.split("\n")
    units = _units(lines)
    if not units:
        return text
    first, end = _best_window(units, weights)
    chosen = [*_lead_in(units, lines, first), *units[first:end]]
    if len(chosen) == len(units):
        return text
    opening, closing = chosen[0], chosen[-1]
    start = f"{_GAP} " if opening is not units[0] and _is_prose(opening) else ""
    finish = (" " if _is_prose(closing) else "\n\n") + _GAP if end < len(units) else ""
    tab = "" if is_mark(opening.text) else label_after("\n".join(lines[: opening.line]))
    return f"{tab}\n\n{start}{_written(chosen)}{finish}".lstrip("\n")


def _is_prose(unit: _Unit) -> bool:
    return not (unit.before or _ITEM.match(unit.text) or is_mark(unit.text))


def _units(lines: Sequence[str]) -> list[_Unit]:
    units, fence, head = [], "", ""
    for number, line in enumerate(lines):
        mark = _FENCE.fullmatch(line)
        if mark and (not fence or len(mark[1]) >= len(fence.strip())):
            fence = "" if fence else line
        elif fence:
            units.append(_Unit(line, number, f"{fence}\n", f"\n{fence}"))
        elif not line.lstrip().startswith("|"):
            head = ""
            units += (_Unit(each, number) for each in _sentences(line) if each.strip())
        elif head.count("\n") < 2:
            head += f"{line}\n"
        else:
            units.append(_Unit(line, number, head))
    return units


def _sentences(line: str) -> list[str]:
    whole = [span.span() for span in (*_SPAN.finditer(line), _ITEM.match(line)) if span]
    ends = (end.start() for end in _SENTENCE_END.finditer(line))
    cuts = [at for at in ends if not any(start < at <= end for start, end in whole)]
    return [line[start:end] for start, end in zip([0, *cuts], [*cuts, len(line)], strict=True)]


def _best_window(units: Sequence[_Unit], weights: Mapping[str, float]) -> tuple[int, int]:
    """The run of units with most of the query. Of equals, the first that opens with some of it."""
    terms = [weights.keys() & each for each in terms_of(*(unit.text for unit in units))]
    sizes = [max(len(unit.text), _LINE) for unit in units]
    if sum(sizes) <= _CHARACTERS * 1.25:
        return 0, len(units)

    def end_from(first: int) -> int:
        end = first + 1
        while end < len(units) and sum(sizes[first : end + 1]) <= _CHARACTERS:
            end += 1
        return end

    def merit(first: int) -> tuple[float, bool]:
        found = set[str]().union(*terms[first : end_from(first)])
        return sum(weights[term] for term in sorted(found)), bool(terms[first])

    first = max(range(len(units)), key=merit)
    end = end_from(first)
    while first and (
        units[first - 1].text.rstrip().endswith(":") or sum(sizes[first - 1 : end]) <= _CHARACTERS
    ):
        first -= 1
    while end - first > 1 and is_mark(units[end - 1].text):
        end -= 1
    return first, end


def _lead_in(units: Sequence[_Unit], lines: Sequence[str], first: int) -> list[_Unit]:
    """An item is misread without those that it is under, and a line such as "You must not:"."""
    last = units[first].line
    depth = _depth(lines[last])
    kept: list[_Unit] = []
    for unit in reversed(units[:first] if depth else ()):
        above = _depth(lines[unit.line])
        if not above:
            return [unit, *kept] if unit.text.rstrip(" *").endswith((":", "：")) else kept
        if above < depth or unit.line == last:
            kept, depth, last = [unit, *kept], above, unit.line
    return kept


def _depth(line: str) -> int:
    """More for a line that is deeper in a list, and 0 outside one."""
    indent = len(line) - len(line.lstrip(" "))
    return indent + 1 if _ITEM.match(line) else indent


def _written(units: Sequence[_Unit]) -> str:
    text, last = "", units[0].line
    for (before, after), run in groupby(units, lambda unit: (unit.before, unit.after)):
        for place, unit in enumerate(run):
            text += "\n" * min(unit.line - last, 2) + ("" if place else before) + unit.text
            last = unit.line
        text = text.rstrip("\n") + after
    return textwrap.dedent(text).rstrip()
