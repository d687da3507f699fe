"""One conversation's lines and blobs in a store."""

import logging
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256

from py_agent.errors import StoreError
from py_agent.log import codec
from py_agent.log.blobs import Blobs
from py_agent.log.entries import Entry
from py_agent.log.tree import Tree
from py_agent.store import BaseStore, Store, adapted, blob_line


class Storage:
    """Lives while a conversation is open. With no store, it keeps everything in memory.

    An append-only store gets blobs as lines of the log, and cannot give one back by itself, so
    those that a branch may need stay in memory.
    """

    def __init__(self, store: Store | None, id: str) -> None:
        self.store = None if store is None else adapted(store)
        self.id = id
        self.tree = Tree()
        #: Gives the blobs of the current branch, which are in memory anyway.
        self.in_use: Callable[[], Blobs] = dict
        #: The blobs that the store cannot give back.
        self._held: dict[str, bytes] = {}
        #: The blobs that the store has given back, and so is known to have.
        self._fetched: set[str] = set()
        #: The blobs that the stored lines may use.
        self._stored: set[str] = set()
        self._position = 0
        self._version = 0
        #: Whether the next write replaces the stored lines, which are old or out of date.
        self._must_rewrite = False
        #: A crash may have left blobs that no line refers to.
        self._may_have_strays = True

    @property
    def _keeps_blobs(self) -> bool:
        return self.store is not None and not self.store.is_append_only

    @property
    def extent(self) -> tuple[int, int, set[str]]:
        """The stored log's length, its version, and the blobs that it may use."""
        return self._position, self._version, self._stored

    async def read(self, shipped: Container[str]) -> None:
        """Fill the tree. This changes nothing in the store."""
        lines = await self._load()
        reader = codec.Reader(f"The conversation {self.id!r}", shipped)
        has_removed = False
        for line in lines:
            entries, blobs = reader.read(line)
            if blobs:
                # Not sooner: an entry may use a blob that the one before it let go of.
                self._forget_dropped()
                self.hold(blobs)
            with reader.checking():
                for entry in entries:
                    has_removed |= self.tree.takes_back(entry)
                    self.tree.add(entry)
        self._held = {hash: data for hash, data in self._held.items() if hash in self.tree.blobs}
        self._position, self._version = len(lines), reader.version
        self._stored = set(self.tree.blobs)
        is_outdated = self._held or reader.version == 1 or has_removed
        self._must_rewrite = self._keeps_blobs and bool(is_outdated)

    async def write(self, entries: Sequence[Entry], blobs: Blobs, title: str) -> None:
        """Store all of the entries or none. The caller then adds them to the tree."""
        new = self._unstored(blobs)
        if store := self.store:
            takes_back = self._keeps_blobs and any(map(self.tree.takes_back, entries))
            write = self._rewrite if self._must_rewrite or takes_back else self._append
            try:
                await write(store, entries, new, title)
            except StoreError:
                # Free the pieces that it has left.
                with suppress(StoreError):
                    await store.prune_blobs(self.id, self._position, self._stored)
                raise
        if not self._keeps_blobs:
            self.hold(new)

    def hold(self, blobs: Blobs) -> None:
        self._held |= blobs

    async def drop_unused(self) -> None:
        """Free the blobs that no branch can return to. A failure only leaves them for later."""
        self._may_have_strays |= self._forget_dropped()
        if self.store and self._may_have_strays and not self._must_rewrite:
            try:
                await self.store.prune_blobs(self.id, self._position, list(self.tree.blobs))
                self._may_have_strays = False
            except StoreError as error:
                logging.getLogger("py_agent").warning("Old files were not removed: %s", error)

    async def get(self, hashes: Iterable[str]) -> dict[str, bytes]:
        """Those of the blobs that can be had."""
        in_memory, found = self.in_memory(), {}
        for hash in hashes:
            data = in_memory.get(hash)
            if data is None and self.store:
                data = await self.store.get_blob(self.id, hash)
                if data is not None:
                    self._fetched.add(hash)
            if data is not None:
                found[hash] = data
        return found

    async def put_derived(self, file: bytes, name: str, data: bytes) -> None:
        """A blob that no line names, and that is pruned with the file's. A failure loses it."""
        hash = sha256(file).hexdigest()
        if self.store and hash in self._stored and hash in self.tree.blobs:
            with suppress(StoreError):
                await self.store.put_blob(self.id, f"{hash}.{name}", data)
                # This does nothing, unless the conversation has been deleted from elsewhere.
                await self.store.prune_blobs(self.id, 0, [])

    async def get_derived(self, file: bytes, name: str) -> bytes | None:
        if self.store:
            with suppress(StoreError):
                return await self.store.get_blob(self.id, f"{sha256(file).hexdigest()}.{name}")
        return None

    def get_now(self, hash: str) -> bytes | None:
        """A blob that is not in memory."""
        return self.store.get_blob_now(self.id, hash) if self.store else None

    def in_memory(self) -> Blobs:
        return {**self._held, **self.in_use()}

    def _unstored(self, blobs: Blobs) -> Blobs:
        """Those that the store may lack. It can lose one that only another branch uses."""
        known = {*self._fetched, *self.in_memory()} if blobs else set()
        return {h: data for h, data in blobs.items() if h not in self.tree.blobs or h not in known}

    async def _load(self) -> Sequence[str]:
        return await self.store.read_lines(self.id) if self.store else ()

    async def _append(
        self, store: BaseStore, entries: Sequence[Entry], new: Blobs, title: str
    ) -> None:
        lines = [] if self._version == codec.VERSION else [codec.HEADER]
        for hash, data in new.items():
            await store.put_blob(self.id, hash, data)
            lines.append(blob_line(hash, data if store.is_append_only else None))
        lines += map(codec.to_line, entries)
        await store.write_lines(self.id, self._position, lines, title)
        self._position, self._version = self._position + len(lines), codec.VERSION
        self._stored.update(new)

    async def _rewrite(
        self, store: BaseStore, entries: Sequence[Entry], new: Blobs, title: str
    ) -> None:
        """New blobs go first, and all else in one step, so a failure leaves the old log whole."""
        after = Tree()
        for entry in (*self.tree.entries, *entries):
            after.add(entry)
        for hash, data in {**self._held, **new}.items():
            if hash in after.blobs:
                await store.put_blob(self.id, hash, data)
        lines = [codec.HEADER, *map(blob_line, after.blobs), *map(codec.to_line, after.entries)]
        # A log's length is what keeps out a second writer, so it must never repeat.
        lines += [codec.FILLER] * (self._position + 1 - len(lines))
        await store.write_lines(self.id, self._position, lines, title, keep=after.blobs)
        self._position, self._version = len(lines), codec.VERSION
        self._stored, self._held, self._must_rewrite = set(after.blobs), {}, False

    def _forget_dropped(self) -> bool:
        dropped = self.tree.take_dropped()
        for hash in dropped:
            self._held.pop(hash, None)
        return bool(dropped)
