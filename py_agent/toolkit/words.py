"""Prepares text for a search by words: normalises it, and cuts it into passages."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

#: For SQLite's FTS5, which CPython and Pyodide both have. With M*, the vowel signs of scripts such
#: as Devanagari stay in their words.
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"

#: These only shape a question.
QUESTION_WORDS = frozenset(
    "a an and are can do does for how i in is it me my of on or the to what when where which "  # noqa: SIM905
    "who why with you be should that there this was will would".split()
)

#: The scripts that put no spaces between words, or none before an ending.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f]+")
_KANA = re.compile("[\u3040-\u30ff]")
#: A name with a capital inside, and where its words meet, as in "getHTTPResponse" but not "URLs".
_CAMEL_CASE = re.compile(r"\b(?=\w{1,80}\b)\w*?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2})\w*", re.ASCII)
_HUMP = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
#: Unicode's combining classes for accents and for vowel points, as in Arabic and Hebrew. The others
#: make a different letter, as in kana, Thai and the scripts of India.
_ACCENT_CLASSES = frozenset([*range(1, 8), *range(10, 37), *range(200, 241)])
#: Letters that do not decompose, and characters that only shape a word.
_PLAIN = str.maketrans(
    dict(zip("øłđðħŧıٱ", "olddhtiا", strict=True))
    | {"æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u00ad\u0640\u2060", "")
)
_COLOUR = re.compile("\x1b\\[[0-9;]*m")

#: About as much as an embedding model reads.
_CHARACTERS = 1000
_FENCE = re.compile(r" *+(`{3,}+(?!.*`)|~{3,})")
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_TABLE_HEAD = re.compile(r"\|.*\n\|[ :|-]+")


class Passage(NamedTuple):
    #: Where it begins, from 1.
    line: int
    #: The Markdown headings that it is under, joined with " > ".
    heading: str
    text: str


def searchable(text: str) -> str:
    """The same for any way of writing a word. Give both a text and a query to this.

    A name such as `maxRetries` is followed by its words.
    """
    text = _COLOUR.sub(" ", text)
    if text.isascii():
        return _CAMEL_CASE.sub(_name_and_words, text).lower()
    text = unicodedata.normalize("NFKD", text.encode(errors="replace").decode())
    accents = (each for each in set(text) if unicodedata.combining(each) in _ACCENT_CLASSES)
    text = text.translate(dict.fromkeys(map(ord, accents)))
    text = _CAMEL_CASE.sub(_name_and_words, text).casefold().translate(_PLAIN)
    return _UNSPACED.sub(_characters_and_pairs, unicodedata.normalize("NFC", text))


def _name_and_words(name: re.Match[str]) -> str:
    return f"{name[0]} {_HUMP.sub(' ', name[0])}"


def is_unspaced(term: str) -> bool:
    """Whether it is a character or a pair from a script such as Chinese, and maybe not a word."""
    return bool(_UNSPACED.match(term))


def _characters_and_pairs(run: re.Match[str]) -> str:
    """No dictionary is needed: most words of these scripts are found by their pairs of characters.

    One character may be a word too, unless it is kana, which only spells a sound.
    """
    singles = _KANA.sub("", run[0]) if len(run[0]) > 1 else run[0]
    return " ".join(["", *singles, *map("".join, pairwise(run[0])), ""])


def cut_passages(text: str) -> Iterator[Passage]:
    """Cuts at Markdown headings, then at blank lines, and within a line only if it must.

    Each passage is valid Markdown: a part of long code has its fences, and of a table its head.
    """
    headings: dict[int, str] = {}
    kept, trail, first, last, has_body = "", "", 0, 0, False
    for start, lines in _blocks(text):
        heading = _HEADING.match(lines[0])
        for line, end, piece in _pieces(start, lines):
            # A line such as "For example:" stays with what follows it.
            is_full = len(kept) + len(piece) > _CHARACTERS and len(kept) > _CHARACTERS // 5
            if is_full or (heading and has_body):
                yield Passage(first, trail, kept)
                kept, has_body = "", False
            if heading:
                level = len(heading[1])
                headings = {n: h for n, h in headings.items() if n < level} | {level: heading[2]}
                trail = " > ".join(each[:300] for each in headings.values())[:300]
            if kept:
                kept += "\n" * min(max(line - last, 1), _CHARACTERS // 10) + piece
            else:
                first, kept = line, piece
            last, has_body = end, has_body or not heading
    if kept:
        yield Passage(first, trail, kept)


def _blocks(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each heading, paragraph and block of code, with its first line's number."""
    lines: list[str] = []
    first, fence = 0, ""
    for number, line in enumerate(text.split("\n"), 1):
        if fence:
            lines.append(line)
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                yield first, lines
                lines, fence = [], ""
            continue
        opening, is_heading = _FENCE.match(line), _HEADING.match(line)
        if lines and (opening or is_heading or not line.strip()):
            yield first, lines
            lines = []
        if is_heading:
            yield number, [line]
        elif line.strip():
            first, fence = first if lines else number, opening[1] if opening else ""
            lines.append(line)
    if lines:
        yield first, lines


def _pieces(first: int, lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """A block, in parts if it is long, each with the numbers of its first and last lines."""
    if sum(map(len, lines)) + len(lines) <= 2 * _CHARACTERS:
        yield first, first + len(lines) - 1, "\n".join(lines)
        return
    before: list[str] = []
    after: list[str] = []
    if len("".join(lines[:2])) < _CHARACTERS and _TABLE_HEAD.fullmatch("\n".join(lines[:2])):
        before = lines[:2]
    elif len(lines[0] + lines[-1]) < 200 and _FENCE.match(lines[0]) and _FENCE.match(lines[-1]):
        before, after = lines[:1], lines[-1:]
    kept: list[str] = []
    size, end = 0, first + len(lines) - 1
    for number, line in enumerate(
        lines[len(before) : len(lines) - len(after)], first + len(before)
    ):
        for part in _within_line(line):
            if size + len(part) > _CHARACTERS and size > _CHARACTERS // 5:
                yield first, number, "\n".join([*before, *kept, *after])
                kept, size, first = [], 0, number
            kept.append(part)
            size += len(part) + 1
    yield first, end, "\n".join([*before, *kept, *after])


def _within_line(line: str) -> list[str]:
    if len(line) <= 2 * _CHARACTERS:
        return [line]
    return re.findall(f".{{1,{_CHARACTERS}}}(?:$|[ 。])|.{{{_CHARACTERS}}}", line)
