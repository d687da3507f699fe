"""Joins a reply that was stopped and the replies that carry it on into one Markdown text."""

import re
from collections.abc import Sequence

_FENCE = re.compile(r"(?m)^[ \t>]*(?:[-*+] +|\d+\. +)?(`{3,}(?=[^`\n]*$)|~{3,})[ \t]*(.*)$")
_TABLE_HEAD = re.compile(r"\s*(\|.*)\n *\|[-:| ]+\n")
_LIST_ITEM = re.compile(r" *([-*+]|\d+\.) ")
#: What a line that has begun may yet become: a fence, or a table's first two rows.
_UNDECIDED = re.compile(r"\s*([`~].*|\|.*(\n[-:| ]*)?)?")
#: How far back a model may start again, and how much must be the same to show that it has.
_LONGEST_REPEAT, _SHORTEST_REPEAT = 20_000, 10


def join_replies(texts: Sequence[str], *, is_whole: bool = True) -> str:
    """Unless `is_whole`, the last is still streaming, and what may be a repeat is held back."""
    joined = texts[0]
    for number, text in enumerate(texts[1:], 2):
        is_last = number == len(texts)
        joined = _join(joined, text, is_last and is_whole, is_last and not is_whole)
    return joined


def _join(before: str, after: str, is_end: bool, is_streaming: bool) -> str:
    line = before.rpartition("\n")[2]
    if is_streaming and (_UNDECIDED.fullmatch(after) or before.startswith(after)):
        return before
    if len(before) >= _SHORTEST_REPEAT and after.startswith(before):
        return after
    if line.strip() in ("`", "``"):
        return before + after
    fence = _open_fence(before)
    if fence:
        rest = _after_reopening(after, fence, is_end, is_in_line=bool(line.strip()))
    else:
        rest = _after_table_head(before, after)
    if fence and rest is not None and not _FENCE.match(after.lstrip("\n")):
        # It has words of its own before the block, so there are two blocks.
        return f"{before.rstrip()}\n{fence[1]}\n\n{after.lstrip()}"
    is_reopened, after = rest is not None, after if rest is None else rest
    lines = after.lstrip("\n") if is_reopened else after
    for start in _line_starts(before):
        if is_streaming and before.startswith(lines, start):
            return before
        if lines.startswith(before[start:]) and (is_reopened or _is_telling(before[start:])):
            return before[:start] + lines
    # In prose it may start again at any word. Code and tables repeat themselves too often.
    words = () if fence or line.startswith("|") else re.finditer(r"(?<= )\S", line[-200:])
    for repeat in (word.string[word.start() :] for word in words):
        if after.startswith(repeat) and _is_telling(repeat):
            return before + after.removeprefix(repeat)
    return before + _separator(before, after, bool(fence), is_reopened) + after


def _is_telling(repeat: str) -> bool:
    """Whether a text that went straight on would hardly have these words twice in a row."""
    is_row = repeat.startswith("|") and any(map(str.isalnum, repeat))
    return is_row or (len(repeat) >= _SHORTEST_REPEAT and any(map(str.isalpha, repeat)))


def _open_fence(text: str) -> re.Match[str] | None:
    """The start of the code block that the text ends in, if it does."""
    opened = None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif fence[1].startswith(opened[1]) and not fence[2]:
            opened = None
    return opened


def _after_reopening(
    after: str, opened: re.Match[str], is_end: bool, *, is_in_line: bool
) -> str | None:
    """What follows its first fence, if that opens the block again and does not close it."""
    fences = [each for each in _FENCE.finditer(after) if each[1].startswith(opened[1])]
    if not fences:
        return None
    first = fences[0]
    if first[2]:
        reopens = True
    elif after[: first.start()].strip():
        reopens = False
    elif is_end:
        # A bare fence can do either, and only one of the two leaves every block closed.
        reopens = len(fences) % 2 == 0
    else:
        reopens = is_in_line and not opened[2] and not after.startswith("\n")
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
    above, line = f"\n{before}".split("\n")[-2:]
    if not line.strip() or after.startswith("\n"):
        return ""
    if _FENCE.match(line):
        is_language = is_code and re.match(r"[a-z]+(\n|$)", after)
        return "" if is_language else "\n"
    if _FENCE.match(after):
        return "\n"
    if is_code:
        return "\n" if is_reopened and re.match(r"  |\t", after) else ""
    if line.startswith("|") and after.startswith("|"):
        is_full = line.rstrip().endswith("|") and line.count("|") >= above.count("|")
        return "\n" if is_reopened or is_full else ""
    if _LIST_ITEM.match(line) and _LIST_ITEM.match(after) and not line.endswith(" "):
        return "\n"
    if re.match(r"#+ ", after) and line.strip("#"):
        return "\n\n"
    return " " if line[-1] in ".!?" and after[:1].isupper() else ""
