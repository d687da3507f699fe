"""Keeps the text of a conversation's PDF and Office files, which the host reads on demand."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from py_agent.errors import SandboxLost, ToolError
from py_agent.host import FunctionSandbox
from py_agent.tool import ToolContext
from py_agent.toolkit import decode_file, time_limit

#: Imported only in a sandbox.
READERS = f"{__name__.rpartition('.')[0]}.readers"
#: A reader stops by itself, between parts or lines, after this long. It is given up on after more.
_READ_SECONDS = 15
_MOST_SECONDS = 50
_EXTENSION = re.compile(r"(?i)\.(pdf|(doc|xls|ppt)[xmb]?|(dot|xlt|pot|pps)[xm])$")
#: What may be wrong with a part, in words for the model.
FLAWS = {
    "scanned": "little or no text: it may be a scan or a picture",
    "damaged": "damaged",
    "explosive": "compressed too explosively to unpack",
    "cut": "too long to read to its end, except with code",
}


def is_document(path: str, data: bytes) -> bool:
    """Some programs save a table as text or HTML and call it .xls. That is read as text."""
    if data.startswith(b"%PDF-"):
        return True
    if data.startswith(b"PK\x03\x04"):
        return bool(_EXTENSION.search(path)) or data[30:49] == b"[Content_Types].xml"
    if not _EXTENSION.search(path):
        return False
    return data.startswith(b"\xd0\xcf\x11\xe0") or b"%PDF-" in data[:1024] or not decode_file(data)


@dataclass(frozen=True)
class Part:
    """A page, a slide, a sheet, or the whole of a Word file."""

    index: int
    text: str
    #: A key of `FLAWS`.
    flaw: str | None


@dataclass
class Document:
    """As much of one version of a file as has been read."""

    data: bytes = field(repr=False)
    #: Empty until it has been opened.
    unit: str = ""
    names: Sequence[str] = ()
    parts: dict[int, Part] = field(default_factory=dict)
    #: Completes "The file cannot be read: ".
    problem: str | None = None

    @property
    def unread(self) -> list[int]:
        return [index for index in range(len(self.names)) if index not in self.parts]

    def label(self, index: int) -> str:
        """Such as "page 3". Empty for a Word file."""
        return "" if self.unit == "document" else f"{self.unit} {self.names[index]}"

    def texts(self) -> list[tuple[str, str]]:
        """The label and the text of each part that has been read."""
        return [(self.label(index), self.parts[index].text) for index in sorted(self.parts)]

    def update(self, answer: Mapping[str, Any]) -> "Document":
        """Takes in what a reader gave."""
        self.problem = answer.get("problem")
        if not self.problem:
            self.unit, self.names = answer["unit"], answer["names"]
            self.parts |= {each["index"]: Part(**each) for each in answer["parts"]}
        return self


class Documents:
    """One conversation's. A part is read once, for as long as its file is unchanged."""

    def __init__(self, reader: FunctionSandbox) -> None:
        self._reader = reader
        self._known: dict[str, Document] = {}
        self._turn = asyncio.Lock()

    def forget_changed(self, files: Mapping[str, bytes]) -> None:
        """Frees the text of the files that have been replaced or deleted."""
        self._known = {p: each for p, each in self._known.items() if files.get(p) is each.data}

    def known(self, ctx: ToolContext, path: str) -> Document:
        """What has been read of it so far."""
        data = ctx.files.read_bytes(path)
        if path not in self._known or self._known[path].data is not data:
            self._known[path] = Document(data)
        return self._known[path]

    async def load(
        self, ctx: ToolContext, path: str, parts: Sequence[int] | None, characters: int
    ) -> Document:
        """Reads these parts, or else the first, until it has `characters` or has taken a while."""
        async with self._turn:
            document = self.known(ctx, path)
            if document.unit:
                parts = _still_needed(document, parts, characters)
            if document.problem or (document.unit and not parts):
                return document
            data = document.data
            job = {"parts": parts and [*parts], "characters": characters, "seconds": _READ_SECONDS}
            try:
                async with time_limit(_MOST_SECONDS):
                    answer = await self._reader.call(
                        "read", data, job, ctx, packages=_packages_for(data)
                    )
            except TimeoutError:
                answer = {"problem": f"reading it took over {_MOST_SECONDS} s"}
            except ToolError as error:
                if not (isinstance(error, SandboxLost) and "out of memory" in str(error)):
                    # No fault of the file's, so it is not remembered.
                    return Document(document.data, problem=str(error).rstrip("."))
                answer = {"problem": "it needs more memory than a reader has"}
            return document.update(answer)

    async def close(self) -> None:
        await self._reader.close()


def _packages_for(data: bytes) -> list[str]:
    """What the readers will import."""
    if not data.startswith(b"PK") and b"%PDF-" in data[:1024]:
        return ["pypdf"]
    return ["openpyxl"] if b"xl/workbook" in data else []


def _still_needed(document: Document, parts: Sequence[int] | None, characters: int) -> list[int]:
    wanted = range(len(document.names)) if parts is None else parts
    for place, index in enumerate(wanted):
        if characters <= 0:
            break
        if index not in document.parts:
            return [each for each in wanted[place:] if each not in document.parts]
        characters -= len(document.parts[index].text)
    return []
