"""Cuts a file's text into the passages that `search_files` gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PASSAGE = 1200


@dataclass(frozen=True)
class Passage:
    path: str
    #: The page, slide or sheet of a document, within which `line` counts.
    part: str
    line: int
    heading: str
    text: str


def passages_in(path: str, part: str, text: str) -> Iterator[Passage]:
    """Cuts at Markdown headings, then at blank lines, and within a line only if it must."""
    headings: dict[int, str] = {}
    lines: list[str] = []
    first = size = 0
    is_fenced = has_body = False

    def flush() -> Iterator[Passage]:
        body, trail = "\n".join(lines).rstrip(), " > ".join(headings.values())[:300]
        for start in range(0, len(body), 2 * _PASSAGE):
            line = first + body.count("\n", 0, min(start, 2 * _PASSAGE))
            yield Passage(path, part, line, trail, body[start : start + 2 * _PASSAGE])
        lines.clear()

    for number, line in enumerate(text.split("\n"), 1):
        is_fenced ^= line.startswith(("```", "~~~"))
        heading = None if is_fenced else re.match(r"(#{1,6}) +(.*)", line)
        is_full = size + len(line) > (_PASSAGE * 3 // 2 if line.strip() else _PASSAGE // 2)
        if has_body and (heading or is_full):
            yield from flush()
            size, has_body = 0, False
        if heading:
            level = len(heading[1])
            headings = {n: h for n, h in headings.items() if n < level} | {level: heading[2]}
        if lines or line.strip():
            first = first if lines else number
            lines.append(line)
            size += len(line) + 1
            has_body |= bool(line.strip()) and not heading
    yield from flush()
