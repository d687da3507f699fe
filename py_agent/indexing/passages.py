"""Cuts a section's Markdown into passages, each of which is valid Markdown by itself."""

import re
import textwrap
from collections.abc import Iterable, Iterator

#: About as much as an embedding model reads.
_CHARACTERS = 1000
_BLOCK = re.compile(r"(?ms)^( *`{3,})\n(.*?)\n\1$|[^\n]+(?:\n[^\n]+)*")
_TABLE_HEAD = re.compile(r"\|.*\n\|[ :|-]+\n")


def cut(text: str) -> list[str]:
    pieces = (piece for block in _BLOCK.finditer(text) for piece in _pieces(block))
    return [textwrap.dedent(passage) for passage in _packed(pieces, "\n\n")]


def _pieces(block: re.Match[str]) -> Iterator[str]:
    """A long block in parts, each with the fences of code or the head of a table."""
    if len(block[0]) <= 2 * _CHARACTERS:
        yield block[0]
        return
    before, body, after = "", block[0], ""
    if fence := block[1]:
        before, body, after = f"{fence}\n", block[2], f"\n{fence}"
    elif (head := _TABLE_HEAD.match(body)) and head.end() < _CHARACTERS:
        before, body = head[0], body[head.end() :]
    lines = (part for line in body.split("\n") for part in _within_line(line))
    for part in _packed(lines, "\n"):
        yield before + part + after


def _within_line(line: str) -> list[str]:
    if len(line) <= 2 * _CHARACTERS:
        return [line]
    return re.findall(f".{{1,{_CHARACTERS}}}(?:$|[ 。])|.{{{_CHARACTERS}}}", line)


def _packed(pieces: Iterable[str], separator: str) -> Iterator[str]:
    kept: list[str] = []
    size = 0
    for piece in pieces:
        # A line such as "For example:" stays with what follows it.
        if size + len(piece) > _CHARACTERS and size > _CHARACTERS // 5:
            yield separator.join(kept)
            kept, size = [], 0
        kept.append(piece)
        size += len(piece) + len(separator)
    if kept:
        yield separator.join(kept)
