"""Reads running text with anydoc, and writes it as Markdown.

anydoc's own Markdown leaves a merged cell blank, and says nothing of a picture.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import indent
from typing import Any

from py_agent.plugins.files.readers.document import LOCKED, Content, Unreadable, picture
from py_agent.plugins.files.readers.tables import covered_cell, table_row

if sys.platform == "emscripten":
    from py_agent.plugins.files.readers.anydoc_wasm import (
        EncryptedError,
        ResourceLimitError,
        to_document,
    )
else:
    from anydoc import EncryptedError, ResourceLimitError, to_document

#: Keeps a list's item that has no text.
BLANK = "\ue000"
_NUMERALS = {
    "M": 1000, "CM": 900, "D": 500, "CD": 400, "C": 100, "XC": 90, "L": 50, "XL": 40,
    "X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1,
}  # fmt: skip


def read_prose(data: bytes, format: Any, note: str = "", quote: str = "> ") -> Content:
    """`format` is anydoc's name for it, such as "docx". `quote` begins a quotation's lines."""
    try:
        document = to_document(data, format)
    except EncryptedError:
        raise Unreadable(LOCKED) from None
    except ResourceLimitError as error:
        raise Unreadable(f"it is too large or too deeply nested ({error})") from None
    writer = _Writer(document.notes, quote)
    text = "\n\n".join([*writer.blocks(document.blocks), *writer.notes()])
    return Content(text.replace(f" {BLANK}", ""), note=note)


class _Writer:
    """Writes one document, and numbers its footnotes in the order of their marks."""

    def __init__(self, notes: Sequence[Any], quote: str) -> None:
        self._quote = quote
        self._notes = {note.id: note.blocks for note in notes}
        self._numbers: dict[str, int] = {}

    def blocks(self, blocks: Iterable[Any]) -> Iterator[str]:
        return filter(str.strip, map(self._block, blocks))

    def notes(self) -> Iterator[str]:
        for id in dict.fromkeys([*self._numbers, *self._notes]):
            if text := "\n".join(self.blocks(self._notes.get(id, ()))):
                yield f"{self._mark(id)}: {text}"

    def _block(self, block: Any) -> str:
        match block.kind:
            case "paragraph":
                return self._inlines(block.content).strip()
            case "heading":
                return f"{'#' * block.level} {self._inlines(block.content).strip()}"
            case "list":
                return self._list(block.list)
            case "table":
                return self._table(block.table)
            case "block_quote":
                return indent("\n".join(self.blocks(block.blocks)), self._quote)
            case "code_block":
                return f"```\n{block.text}\n```"
            case "math":
                return f"$${block.text}$$"
        return ""

    def _inlines(self, inlines: Iterable[Any]) -> str:
        runs = groupby(inlines, lambda each: each.kind == "text" and each.style.strike)
        texts = (("".join(map(self._inline, run)), is_struck) for is_struck, run in runs)
        return "".join(
            f"~~{text}~~" if is_struck and text.strip() else text for text, is_struck in texts
        )

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                return str(inline.text)
            case "link":
                text, address = self._inlines(inline.content), inline.target.value
                is_needed = inline.target.kind == "external" and not address.endswith(text or "/")
                return f"[{text}]({address})" if is_needed else text
            case "image":
                return picture(inline.alt)
            case "note_ref":
                return self._mark(inline.note_id)
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return "☑" if inline.checked else "☐"
        return ""

    def _mark(self, id: str) -> str:
        return f"[^{self._numbers.setdefault(id, len(self._numbers) + 1)}]"

    def _list(self, list: Any) -> str:
        items = []
        for number, item in enumerate(list.items, list.start):
            text = indent("\n".join(self.blocks(item.blocks)), "    ")
            # An item that only holds a deeper list, which goes on from before, shows no number.
            if text and item.blocks[0].kind == "list":
                items.append(text)
            elif text:
                items.append(f"{item.marker_label or _marker(list.marker, number)} {text[4:]}")
        return "\n".join(items)

    def _table(self, table: Any) -> str:
        grid = table.grid
        if len(grid) == 1 and len(grid[0]) == 1:
            return "\n\n".join(self.blocks(grid[0][0].cell.blocks))
        texts = [
            ["\n".join(self.blocks(s.cell.blocks if s.cell else ())) for s in row] for row in grid
        ]
        rows = (
            [
                text if slot.cell else covered_cell(texts[slot.origin_row][slot.origin_col])
                for slot, text in zip(slots, row, strict=True)
            ]
            for slots, row in zip(grid, texts, strict=True)
        )
        return "\n".join(table_row(row) for row in rows if any(row))


def _marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number < 1000:
        repeats, letter = divmod(number - 1, 26)
        label = chr(ord("A") + letter) * (repeats + 1)
    elif kind.endswith("roman") and 0 < number < 4000:
        label = ""
        for numeral, worth in _NUMERALS.items():
            times, number = divmod(number, worth)
            label += numeral * times
    return f"{label.lower() if kind.startswith('lower') else label}."
