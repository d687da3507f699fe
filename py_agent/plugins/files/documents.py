"""Keeps the text of a conversation's PDF and Office files, which the host reads on demand."""

import asyncio
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from py_agent.errors import SandboxLost, ToolError
from py_agent.plugin import PluginContext
from py_agent.tool import ToolContext
from py_agent.toolkit import decode_file, parse_json, time_limit

#: Raise this when a reader's output changes, so that stored text is read again.
_VERSION = 1
#: Imported only in a sandbox.
READERS = f"{__name__.rpartition('.')[0]}.readers"
#: A reader stops by itself, between parts, after this long. It is given up on after more.
_READ_SECONDS = 15
_MOST_SECONDS = 50
_EXTENSION = re.compile(
    r"(?i)\.(pdf|(doc|xls|ppt)[xmb]?|(dot|xlt|pot|pps)[xm]?|o[dt][tsp]|epub|msg|pages|numbers|key)$"
)
#: PDFium and Rust trap where they cannot allocate.
_NO_MEMORY = re.compile("out of memory|unreachable", re.IGNORECASE)
_FIRST_MEMBERS = (b"[Content_Types].xml", b"mimetypeapplication/vnd.oasis.opendocument.")
#: By the module that a reader imports, the package that a sandbox must then be given.
PACKAGES = {
    "anydoc_wasm": "anydoc-wasm",
    "bs4": "markdownify",
    "pypdfium2": "pypdfium2",
    "python_calamine": "python-calamine",
    "xlrd": "xlrd",
}


def is_document(path: str, data: bytes) -> bool:
    """Some programs save a table as text or HTML and call it .xls. That is read as text."""
    if data.startswith((b"%PDF-", b"{\\rtf")) or (path.lower().endswith(".eml") and data):
        return True
    if data.startswith(b"PK\x03\x04"):
        return bool(_EXTENSION.search(path)) or data[30:].startswith(_FIRST_MEMBERS)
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
    #: What the model must be told, whichever lines it reads.
    note: str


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
    #: How many of a reader's answers the store has for it. None until that has been looked up.
    saved: int | None = None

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
    """One conversation's. A part is read once, and then stored for as long as its file is."""

    def __init__(self, plugin: PluginContext) -> None:
        self._plugin = plugin
        self._reader = plugin.host.function_sandbox(READERS)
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
            if document.saved is None:
                await self._restore(document)
            if document.unit:
                parts = _still_needed(document, parts, characters)
            if document.problem or (document.unit and not parts):
                return document
            job = {"parts": parts and [*parts], "characters": characters, "seconds": _READ_SECONDS}
            try:
                async with time_limit(_MOST_SECONDS):
                    answer = await self._read(ctx, document.data, job)
            except TimeoutError:
                answer = {"problem": f"reading it took over {_MOST_SECONDS} s"}
            except ToolError as error:
                if not (isinstance(error, SandboxLost) and _NO_MEMORY.search(str(error))):
                    # No fault of the file's, so it is not remembered.
                    return Document(document.data, problem=str(error).rstrip("."))
                answer = {"problem": "it needs more memory than a reader has"}
            if "parts" in answer:
                await self._save(document, answer)
            return document.update(answer)

    async def close(self) -> None:
        await self._reader.close()

    async def _read(self, ctx: ToolContext, data: bytes, job: dict[str, Any]) -> Any:
        """Only the reader can tell which library a file needs, as an e-mail may hold any kind."""
        packages: list[str] = []
        while True:
            answer = await self._reader.call("read", data, job, ctx, packages=packages)
            if "missing" not in answer:
                return answer
            package = PACKAGES.get(answer["missing"])
            if package is None or package in packages:
                raise ToolError(f"the module {answer['missing']} is not installed")
            packages.append(package)

    async def _restore(self, document: Document) -> None:
        count = 0
        while stored := await self._plugin.cached(document.data, f"{_VERSION}-{count}"):
            count += 1
            # The tab may have closed before all of it was stored.
            with suppress(zlib.error):
                document.update(parse_json(zlib.decompress(stored)))
        document.saved = count

    async def _save(self, document: Document, answer: Any) -> None:
        count = document.saved or 0
        stored = zlib.compress(json.dumps(answer).encode(), 1)
        await self._plugin.cache(document.data, f"{_VERSION}-{count}", stored)
        document.saved = count + 1


def _still_needed(document: Document, parts: Sequence[int] | None, characters: int) -> list[int]:
    every = range(len(document.names))
    wanted = every if parts is None else [*filter(every.__contains__, parts)]
    for place, index in enumerate(wanted):
        if characters <= 0:
            break
        if index not in document.parts:
            return [each for each in wanted[place:] if each not in document.parts]
        characters -= len(document.parts[index].text)
    return []
