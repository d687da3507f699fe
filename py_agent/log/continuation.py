"""Joins a reply that was stopped and the replies that carry it on into one Markdown text."""

import re
from collections.abc import Sequence

_FENCE = re.compile(r"(?m)^[ \t>]*(?:[-*+] +|\d+\. +)?(`{3,}(?=[^`\n]*$)|~{3,})[ \t]*(.*)$")
_TABLE_HEAD = re.compile(r"\s*(\|.*)\n *\|[-:| ]+\n")
#: What a line that has begun may yet become: a fence, or a table's first two rows.
_UNDECIDED = re.compile(r"\s*([`~].*|\|.*(\n[-:| ]*)?)?")
#: How far back a model may start again, and how much must be the same to show that it has.
_LONGEST_REPEAT, _SHORTEST_REPEAT = 20_000, 10


def join_replies(texts: Sequence[str], *, is_whole: bool = True) -> str:
    """Unless `is_whole`, the last is still streaming, and what may be a repeat is held back."""
    joined = texts[0]
    for number, text in enumerate(texts[1:], 2):
        joined = _join(joined, text, is_whole or number < len(texts))
    return joined


def _join(before: str, after: str, is_whole: bool) -> str:
    if not is_whole and _UNDECIDED.fullmatch(after):
        return before
    fence = _open_fence(before)
    rest = _after_reopening(after, fence, is_whole) if fence else _after_table_head(before, after)
    if fence and rest is not None and not _FENCE.match(after.lstrip("\n")):
        # It has words of its own before the block, so there are two blocks.
        return f"{before.rstrip()}\n{fence[1]}\n\n{after.lstrip()}"
    is_reopened, after = rest is not None, after if rest is None else rest
    lines = after.lstrip("\n")
    for start in _line_starts(before):
        repeat = before[start:]
        if not is_whole and repeat.startswith(lines):
            return before
        is_telling = is_reopened or repeat.startswith("|") or len(repeat) >= _SHORTEST_REPEAT
        if is_telling and lines.startswith(repeat):
            return before[:start] + lines
    for start in range(max(0, len(before) - 200), len(before) - _SHORTEST_REPEAT):
        if before[start - 1] == " " and after.startswith(before[start:]):
            return before[:start] + after
    return before + _separator(before, after, bool(fence), is_reopened) + after


def _open_fence(text: str) -> re.Match[str] | None:
    """The start of the code block that the text ends in, if it does."""
    opened = None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif fence[1].startswith(opened[1]) and not fence[2]:
            opened = None
    return opened


def _after_reopening(after: str, opened: re.Match[str], is_whole: bool) -> str | None:
    """What follows its first fence, if that opens the block again and does not close it."""
    first = _FENCE.search(after)
    if not (first and first[1].startswith(opened[1])):
        return None
    if first[2]:
        reopens = True
    elif after[: first.start()].strip():
        reopens = False
    else:
        # A bare fence can do either, and only one of the two leaves every block closed.
        reopens = not _open_fence(after) if is_whole else not opened[2]
    return after[first.end() + 1 :] if reopens else None


def _after_table_head(before: str, after: str) -> str | None:
    """Its rows, if it begins with the head of the table that was being written."""
    head, table = _TABLE_HEAD.match(after), before.rpartition("\n\n")[2]
    is_same = head and "".join(head[1].split()) in "".join(table.split())
    is_in_body = re.search(r"\|[-:| ]+\n", table)
    return after[head.end() :] if head and is_same and is_in_body else None


def _line_starts(text: str) -> list[int]:
    """Those of its last lines, the earliest first."""
    lines = re.compile(r"(?m)^.").finditer(text, max(0, len(text) - _LONGEST_REPEAT))
    return [line.start() for line in lines]


def _separator(before: str, after: str, is_code: bool, is_reopened: bool) -> str:
    """Nothing, unless it plainly begins a line or a sentence. A reply seldom starts with space."""
    line = before.rpartition("\n")[2]
    if not line.strip() or after.startswith("\n"):
        return ""
    if _FENCE.match(after) or _FENCE.match(line):
        return "\n"
    if is_code:
        return "\n" if is_reopened and re.match(r"  |\t", after) else ""
    if line.startswith("|") and after.startswith("|"):
        return "\n" if is_reopened or line.rstrip().endswith("|") else ""
    if re.match(r"#+ ", after):
        return "\n\n"
    return " " if line[-1] in ".!?" and after[:1].isupper() else ""
