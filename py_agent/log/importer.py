"""Stores a JSON export as a new conversation, a piece at a time."""

import codecs
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace

from py_agent.errors import StoreError
from py_agent.log import codec
from py_agent.log.blobs import Blobs
from py_agent.log.entries import ApprovalEntry, Entry, FileEntry
from py_agent.log.export import FORMAT
from py_agent.log.json_array import ArraySplitter
from py_agent.log.storage import Storage
from py_agent.log.tree import Tree
from py_agent.store import Store, adapted
from py_agent.toolkit import jsonio
from py_agent.workspace import MAX_TOTAL_BYTES, check_files

MAX_IMPORT_BYTES = 1024 * 2**20
#: Of everything but files, all of which is in memory while the conversation is open.
MAX_TEXT_BYTES = 100 * 2**20
# In version 1, one message may hold all of a conversation's files, in base64.
_MAX_ENTRY_BYTES = MAX_TOTAL_BYTES * 3 // 2
_PIECE_BYTES = 4 * 2**20
_NOT_OURS = "This JSON is not a py-agent conversation. Import a JSON export."


class Importer:
    """Lives for one import. Inside `importing`, `feed` it each piece of the export."""

    def __init__(self, store: Store, id: str, shipped: Mapping[str, bytes]) -> None:
        self.id = id
        self._store = adapted(store)
        self._shipped = shipped
        self._storage = Storage(store, id)
        self._splitter = ArraySplitter("log")
        self._reader = codec.Reader("The export", shipped)
        self._tree = Tree()
        self._sizes: dict[str, int] = {}
        self._text_bytes = 0
        self._has_written = False

    async def take_whole(self, export: str | bytes) -> None:
        async with self.importing(len(export)):
            for start in range(0, len(export), _PIECE_BYTES):
                piece = export[start : start + _PIECE_BYTES]
                await self.feed(piece.encode(errors="replace") if isinstance(piece, str) else piece)

    @asynccontextmanager
    async def importing(self, size: int) -> AsyncIterator[None]:
        """Stores the conversation as the block ends. A failure leaves nothing behind."""
        if size > MAX_IMPORT_BYTES:
            raise StoreError(
                f"This file has {size / 2**20:,.0f} MB; an import may have "
                f"{MAX_IMPORT_BYTES >> 20:,} MB."
            )
        if await self._store.read_lines(self.id):
            raise StoreError(f"There is already a conversation {self.id!r}. Use another id.")
        try:
            yield
            self._check_whole()
            self._check_files()
            await self._storage.write(self._without_permissions(), {}, self._tree.totals.title)
        except BaseException:
            if self._has_written:
                await self._store.delete(self.id)
            raise

    async def feed(self, piece: bytes) -> None:
        items = self._splitter.feed(piece)
        rest = self._splitter.rest
        if bytes(rest[:64]).removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"{", b"[", b""):
            raise StoreError("This is not JSON in UTF-8. Import a JSON export.")
        for item in items:
            entries, blobs = self._reader.read(item)
            with self._reader.checking():
                for entry in entries:
                    self._tree.add(entry)
            self._text_bytes += len(item) - sum(map(len, blobs.values())) * 4 // 3
            await self._write_blobs(blobs)
        is_too_long = len(self._splitter.item) > _MAX_ENTRY_BYTES
        if is_too_long or self._text_bytes + len(rest) > MAX_TEXT_BYTES:
            raise StoreError(f"An import may have {MAX_TEXT_BYTES >> 20} MB besides its files.")
        if not self._reader.count and len(rest) > 2**20:
            raise StoreError(_NOT_OURS)

    async def _write_blobs(self, blobs: Blobs) -> None:
        """The log is begun first, so that what a crash leaves is listed, and can be deleted."""
        new = {hash: data for hash, data in blobs.items() if hash not in self._sizes}
        if new:
            self._sizes |= {hash: len(data) for hash, data in new.items()}
            if not self._has_written:
                await self._storage.write([], {}, "")
                self._has_written = True
            await self._storage.write([], new, "")

    def _without_permissions(self) -> list[Entry]:
        """Anyone can write an export, so a call that it approves, but has not run, asks again.

        It is then shown by its name and arguments, as the export could describe it as anything.
        """
        entries, totals = self._tree.entries, self._tree.totals
        answered = {e.call.id for e in entries if isinstance(e, ApprovalEntry) and e.question}
        settled = totals.started | answered
        return [
            _untitled(each) if each.type == "approval" and each.call.id not in settled else each
            for each in entries
            if not (each.type == "decision" and each.approved and each.call_id not in settled)
        ]

    def _check_whole(self) -> None:
        try:
            data = jsonio.loads(self._splitter.rest.removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            if self._reader.count:
                raise StoreError("This export is cut short or damaged. Export it again.") from None
            raise StoreError(f"This is not JSON ({error}). Import a JSON export.") from None
        log = isinstance(data, dict) and data.get("format") == FORMAT and data.get("log")
        if not (log and log == [0] * self._reader.count):
            raise StoreError(_NOT_OURS)

    def _check_files(self) -> None:
        """Wherever a branch ends or could begin, its files must be within the limits."""
        shipped = {path: len(data) for path, data in self._shipped.items()}
        waiting = [(self._tree.leaf.path()[0], shipped)]
        while waiting:
            node, sizes = waiting.pop()
            if changes := [entry for entry in node.entries if isinstance(entry, FileEntry)]:
                sizes = dict(sizes)
                for entry in changes:
                    sizes.pop(entry.path, None)
                    if entry.hash in self._sizes:
                        sizes[entry.path] = self._sizes[entry.hash]
                check_files(sizes)
            waiting += ((child, sizes) for child in node.children)


def _untitled(entry: ApprovalEntry) -> ApprovalEntry:
    return replace(entry, call=replace(entry.call, title=None, host=None), shown=None)
