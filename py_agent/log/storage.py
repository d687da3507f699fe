"""One conversation's lines and blobs in a store."""

import logging
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress

from py_agent.blob_store import blob_line, blob_store_of
from py_agent.errors import StoreError
from py_agent.log import codec
from py_agent.log.blobs import Blobs
from py_agent.log.entries import Entry
from py_agent.log.tree import Tree
from py_agent.store import Store


class Storage:
    """Lives while a conversation is open. With no store, it keeps everything in memory.

    A built-in store keeps blobs apart, and gives one back when asked. Any other gets them as
    lines of the log, so those that a branch may need stay in memory.
    """

    def __init__(self, store: Store | None, id: str) -> None:
        self.store = store
        self.id = id
        self.tree = Tree()
        #: Gives the blobs of the current branch, which are in memory anyway.
        self.in_use: Callable[[], Blobs] = dict
        self._blob_store = blob_store_of(store)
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
        self._must_rewrite = bool(self._blob_store and is_outdated)

    async def write(self, entries: Sequence[Entry], blobs: Blobs, title: str) -> None:
        """Store all of the entries or none. The caller then adds them to the tree."""
        new = self._unstored(blobs)
        try:
            if self._must_rewrite or (self._blob_store and any(map(self.tree.takes_back, entries))):
                await self._rewrite(entries, new, title)
            elif self.store:
                await self._append(self.store, entries, new, title)
        except StoreError:
            await self._drop_strays()
            raise
        if not self._blob_store:
            self.hold(new)

    def hold(self, blobs: Blobs) -> None:
        self._held |= blobs

    async def drop_unused(self) -> None:
        """Free the blobs that no branch can return to. A failure only leaves them for later."""
        self._may_have_strays |= self._forget_dropped()
        if self._blob_store and self._may_have_strays and not self._must_rewrite:
            try:
                await self._blob_store.prune(self.id, self._position, list(self.tree.blobs))
                self._may_have_strays = False
            except StoreError as error:
                logging.getLogger("py_agent").warning("Old files were not removed: %s", error)

    async def get(self, hashes: Iterable[str]) -> dict[str, bytes]:
        """Those of the blobs that can be had."""
        at_hand, found = self.at_hand(), {}
        for hash in hashes:
            data = at_hand.get(hash)
            if data is None and self._blob_store:
                data = await self._blob_store.get(self.id, hash)
                if data is not None:
                    self._fetched.add(hash)
            if data is not None:
                found[hash] = data
        return found

    def get_now(self, hash: str) -> bytes | None:
        """A blob that is not at hand."""
        return self._blob_store.get_now(self.id, hash) if self._blob_store else None

    def at_hand(self) -> Blobs:
        return {**self._held, **self.in_use()}

    def _unstored(self, blobs: Blobs) -> Blobs:
        """Those that the store may lack. It can lose one that only another branch uses."""
        known = {*self._fetched, *self.at_hand()} if blobs else set()
        return {h: data for h, data in blobs.items() if h not in self.tree.blobs or h not in known}

    async def _drop_strays(self) -> None:
        """Free the pieces that a failed write has left."""
        if self._blob_store:
            with suppress(StoreError):
                await self._blob_store.prune(self.id, self._position, self._stored)

    async def _load(self) -> Sequence[str]:
        if self._blob_store:
            return await self._blob_store.load_bare(self.id)
        return await self.store.load(self.id) if self.store else ()

    async def _append(self, store: Store, entries: Sequence[Entry], new: Blobs, title: str) -> None:
        lines = [] if self._version == codec.VERSION else [codec.HEADER]
        lines += await self._put(new)
        lines += map(codec.to_line, entries)
        await store.append(self.id, self._position, lines, title=title)
        self._position, self._version = self._position + len(lines), codec.VERSION
        self._stored.update(new)

    async def _rewrite(self, entries: Sequence[Entry], new: Blobs, title: str) -> None:
        """New blobs go first, and all else in one step, so a failure leaves the old log whole."""
        assert self._blob_store
        after = Tree()
        for entry in (*self.tree.entries, *entries):
            after.add(entry)
        await self._put({h: data for h, data in {**self._held, **new}.items() if h in after.blobs})
        lines = [codec.HEADER, *map(blob_line, after.blobs), *map(codec.to_line, after.entries)]
        # A log's length is what keeps out a second writer, so it must never repeat.
        lines += [codec.FILLER] * (self._position + 1 - len(lines))
        await self._blob_store.replace(self.id, self._position, lines, after.blobs, title=title)
        self._position, self._version = len(lines), codec.VERSION
        self._stored, self._held, self._must_rewrite = set(after.blobs), {}, False

    async def _put(self, blobs: Blobs) -> list[str]:
        """Returns their lines."""
        if not self._blob_store:
            return [blob_line(hash, data) for hash, data in blobs.items()]
        for hash, data in blobs.items():
            await self._blob_store.put(self.id, hash, data)
        return list(map(blob_line, blobs))

    def _forget_dropped(self) -> bool:
        dropped = self.tree.take_dropped()
        for hash in dropped:
            self._held.pop(hash, None)
        return bool(dropped)
