"""Joins a reply that was stopped and the replies that carry it on into one Markdown text.

The model is asked to begin with the sentence or line that was cut off, since a reply seldom begins
with a space, and "the" + "re" could be one word or two. It may also go straight on, or open its
code block or table again. So a join drops such an opening, then a repeat, and else mends the seam.
What could be either, such as "30" + "30 days", is taken for the repeat that was asked for.
"""

import math
import re
from collections.abc import Iterator, Sequence
from textwrap import indent

_FENCE = re.compile(r"(?m)^([ \t>]*(?:[-*+] +|\d+\. +)?)(`{3,}(?=[^`\n]*$)|~{3,})[ \t]*(.*)$")
_TABLE_HEAD = re.compile(r"(?m)^(\|.*)\n *\|[-:| ]+\n")
#: What a line that has begun may yet become: a fence, or a table's first two rows.
_UNDECIDED = re.compile(r"\s*([`~].*|\|.*(\n[-:| ]*)?)?")
#: How far back a model may start again: by whole lines, and within a line of prose.
_LONGEST_REPEAT, _LONGEST_SENTENCE = 20_000, 1000
#: A shorter repeat shows itself only by its place, at the start of a line or a sentence.
_TELLING_LENGTH = 10

# What goes between the last line and the text that follows, by a pattern for each.
_PROSE_SEAMS = (
    (r"^ *([-*+]|\d+\.) .*\S$", r" *([-*+]|\d+\.) ", "\n"),
    (r"[^#]$", r"#+ ", "\n\n"),
    (r"[.!?]$", r"[A-Z]", " "),
    (r"[,;]$", r"[A-Za-z]", " "),
    (r"[a-z]{2}$", r"\d", " "),
    (r"\d$", r"[A-Z][a-z]", " "),
)
_REOPENED_CODE_SEAMS = ((r"", r"  |\t", "\n"), (r"[\d)\]}:;]$", r"[A-Za-z]", "\n"))


def join_replies(texts: Sequence[str], *, is_whole: bool = True) -> str:
    """Unless `is_whole`, the last is still streaming, and what may be a repeat is held back."""
    joined = texts[0]
    for number, text in enumerate(texts[1:], 2):
        is_last = number == len(texts)
        joined = _join(joined, text, is_last and is_whole, is_last and not is_whole)
    return joined


def _join(before: str, after: str, is_end: bool, is_streaming: bool) -> str:
    if is_streaming and (_UNDECIDED.fullmatch(after) or before.startswith(after)):
        return before
    if len(before) >= _TELLING_LENGTH and after.startswith(before):
        return after
    fence = _open_fence(before)
    if joined := _join_within_fence_line(before, after, is_open=bool(fence)):
        return joined
    opening = _second_fence(before, after, fence, is_end) if fence else _second_head(before, after)
    if opening and after[: opening.start()].strip():
        # It has words of its own before the block, so there are two blocks.
        closer = f"\n{' ' * len(fence[1])}{fence[2]}" if fence else ""
        return f"{before.rstrip()}{closer}\n\n{after.lstrip()}"
    rest = after[opening.end() :].lstrip("\n") if opening else after
    # In a list, a block that is opened again may lack its indent.
    margin = " " * (len(fence[1]) - len(opening[1])) if fence and opening else ""
    if margin:
        end = closing.end() if (closing := _FENCE.search(rest)) else len(rest)
        rest = indent(rest[:end], margin) + rest[end:]
    for start in _restarts(before, is_code=bool(fence)):
        if is_streaming and before.startswith(rest, start):
            return before
        repeat = before[start:]
        if rest.startswith(repeat) and not _is_chance(before, repeat, rest, bool(opening)):
            return before[:start] + rest
    seam = _seam(before, rest.removeprefix(margin), bool(fence), bool(opening))
    return before + seam + (rest if seam or before.endswith("\n") else rest.removeprefix(margin))


def _join_within_fence_line(before: str, after: str, *, is_open: bool) -> str | None:
    """None unless `before` stops in a fence's own line, which `after` completes or repeats."""
    line = _last_line(before)
    is_partial = line.strip() in ("`", "``")
    if is_partial and _FENCE.match(line + after) and not _FENCE.match(after):
        return before + after
    if not ((is_partial or _FENCE.match(line)) and after.startswith(line)):
        return None
    if is_partial or is_open or after.partition("\n")[0].rstrip() == line.rstrip():
        return before.removesuffix(line) + after
    # After a closing fence, one that names a language begins another block.
    return f"{before}\n{after}"


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]


def _open_fence(text: str) -> re.Match[str] | None:
    """The start of the code block that the text ends in, if it does."""
    opened = None
    for fence in _FENCE.finditer(text):
        if opened is None:
            opened = fence
        elif fence[2].startswith(opened[2]) and not fence[3]:
            opened = None
    return opened


def _second_fence(
    before: str, after: str, opened: re.Match[str], is_end: bool
) -> re.Match[str] | None:
    """The first fence of `after`, if that opens the block again and does not close it."""
    fences = [each for each in _FENCE.finditer(after) if each[2].startswith(opened[2])]
    if not fences:
        return None
    if fences[0][3]:
        reopens = True
    elif after[: fences[0].start()].strip():
        reopens = False
    elif is_end:
        # A bare fence can do either, and only one of the two leaves every block closed.
        reopens = len(fences) % 2 == 0
    else:
        reopens = bool(_last_line(before).strip()) and not opened[3] and not after.startswith("\n")
    return fences[0] if reopens else None


def _second_head(before: str, after: str) -> re.Match[str] | None:
    """The head of the table that was being written, if `after` has it before any row."""
    own, head = _TABLE_HEAD.search(before.rpartition("\n\n")[2]), _TABLE_HEAD.search(after)
    if not (own and head) or "|" in after[: head.start()]:
        return None
    return head if own[1].replace(" ", "") == head[1].replace(" ", "") else None


def _restarts(text: str, *, is_code: bool) -> Iterator[int]:
    """Where a model may start again, earliest first."""
    lines = re.compile(r"(?m)^.").finditer(text, max(0, len(text) - _LONGEST_REPEAT))
    yield from (each.start() for each in lines)
    line = _last_line(text)
    if is_code or line.startswith("|"):
        return
    for start in range(len(text) - min(len(line) - 1, _LONGEST_SENTENCE), len(text)):
        lead = text[max(0, start - 3) : start]
        if re.search(r"([.!?:*+-] |[。！？])$", lead) or len(text) - start >= _TELLING_LENGTH:
            yield start


def _is_chance(before: str, repeat: str, after: str, is_reopened: bool) -> bool:
    """Whether a text that goes straight on only happens to begin as `before` ends."""
    if repeat.endswith("\n"):
        # Whole lines may well come twice in a row.
        return not is_reopened or len(repeat.strip()) < _TELLING_LENGTH
    if repeat == " ":
        return not after.startswith("  ")  # Nothing is indented by one space.
    is_row = repeat.startswith("|") and "\n" not in repeat
    return is_row and not is_reopened and _spare_cells(before, after) == 0


def _spare_cells(before: str, after: str) -> float:
    """How many fewer the row has than the one above it, if `after` goes straight on."""
    above, line = f"\n{before}".split("\n")[-2:]
    return (above.count("|") or math.inf) - (line + after.partition("\n")[0]).count("|")


def _seam(before: str, after: str, is_code: bool, is_reopened: bool) -> str:
    """Nothing, unless `after` plainly begins a line, a sentence or a word."""
    line = _last_line(before)
    if not line.strip() or after.startswith("\n"):
        return ""
    if _FENCE.match(line):
        is_language = is_code and re.match(r"[a-z]+(\n|$)", after)
        return "" if is_language else "\n"
    if _FENCE.match(after):
        return "\n"
    if not is_code and line.startswith("|") and after.startswith("|"):
        return "\n" if is_reopened or _spare_cells(before, after) < 0 else ""
    code_seams = _REOPENED_CODE_SEAMS if is_reopened else ()
    for ending, beginning, seam in code_seams if is_code else _PROSE_SEAMS:
        if re.search(ending, line[-_LONGEST_SENTENCE:]) and re.match(beginning, after):
            return seam
    return ""
