"""Writes entries to a store in batches, and only then lets them change the state."""

import asyncio
import logging
from collections.abc import Callable, Container, Iterable, Mapping
from typing import TypeVar

from py_agent.errors import StoreError
from py_agent.log.blobs import BlobCollector, Blobs
from py_agent.log.entries import Entry, ErasedEntry, StateEntry
from py_agent.log.state import State
from py_agent.log.storage import Storage
from py_agent.log.tree import hashes_needed, moves
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject
from py_agent.workspace import Workspace

#: Told whether its batch was stored.
Callback = Callable[[bool], None]

_E = TypeVar("_E", bound=Entry)


class Batch:
    """Entries that are stored together or not at all."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        #: For entries that have hashes already, and for the branch that one of them moves to.
        self.blobs: dict[str, bytes] = {}
        self.callbacks: list[Callback] = []
        self.error: StoreError | None = None


class Journal:
    """An open conversation's log: the fold over what is stored, and what waits to be."""

    def __init__(self, storage: Storage, shipped: Mapping[str, bytes]) -> None:
        self.storage = storage
        self.id = storage.id
        self.tree = storage.tree
        self.state = State(self.tree.totals)
        self.shipped = shipped
        self.files = Workspace(shipped, self.state.files)
        self.on_failure: Callable[[StoreError], None] | None = None
        #: The paths that the visitor has erased since plugins and sandboxes last started afresh.
        self.erased: set[str] = set()
        #: What the next `save` writes.
        self.batch = Batch()
        #: Held while the storage is in use.
        self.lock = asyncio.Lock()
        self._writing = Batch()
        #: The names of the plugins whose state is only a cache.
        self.caches: Container[str] = ()
        self._plugin_states: dict[str, JsonObject] = {}
        storage.in_use = self.state.blobs

    async def open(self) -> None:
        await self.storage.read(self.shipped)
        self._fold(await self.storage.get(hashes_needed(self.tree.leaf)))

    def start_with(self, entries: Iterable[Entry]) -> None:
        """For a conversation that has no store to wait for."""
        found = BlobCollector()
        self._apply([found.stripped(entry) for entry in entries], found.blobs)
        self.storage.hold(found.blobs)

    def plugin_state(self, plugin: str) -> JsonObject:
        """The fold's value, for the plugin to change in place. Each save logs any difference."""
        if plugin not in self._plugin_states:
            self._plugin_states[plugin] = jsonio.round_trip(self.state.plugins.get(plugin, {}))
        return self._plugin_states[plugin]

    def add(self, entry: Entry, then: Callback | None = None) -> Batch:
        """Take a place in the log now. The next `save` stores the entry, and then calls back."""
        self.batch.entries.append(entry)
        return self.then(then) if then else self.batch

    def then(self, callback: Callback) -> Batch:
        self.batch.callbacks.append(callback)
        return self.batch

    def unsaved(self, kind: type[_E]) -> list[_E]:
        waiting = self._writing.entries + self.batch.entries
        return [entry for entry in waiting if isinstance(entry, kind)]

    async def save(self) -> None:
        """Return once nothing is unsaved. Never cancel this: the store might write regardless."""
        if not (self.lock.locked() or self._may_have_changed()):
            return
        async with self.lock:
            await self._write()
            while self.batch.entries or self.batch.callbacks:
                await self._write()

    async def commit(self, batch: Batch) -> None:
        """Save for a caller outside the loop, who may be cancelled and wants to hear of failure."""
        await (asyncio.shield(self.save()) if self.storage.store else self.save())
        if batch.error:
            raise batch.error

    def _may_have_changed(self) -> bool:
        batch = self.batch
        return bool(batch.entries or batch.callbacks or self._plugin_states or self.files.unsaved)

    async def _write(self) -> None:
        batch = self._writing = self.batch
        self.batch = Batch()
        files, found = dict(self.files.unsaved), BlobCollector()
        try:
            # Changes go first, so that no result is ever in the log without its effects.
            entries: list[Entry] = [found.file_entry(path, data) for path, data in files.items()]
            entries += self._changed_states()
            entries += map(found.stripped, batch.entries)
            blobs = batch.blobs | found.blobs
            if entries:
                await self.storage.write(entries, blobs, self.tree.title_after(entries))
        except Exception as error:
            message = str(error) if isinstance(error, StoreError) else f"Could not save: {error!r}"
            batch.error, entries = StoreError(message), []
        else:
            self.files.mark_saved(files)
            self._apply(entries, blobs)
        self._writing = Batch()
        if batch.error and self.on_failure:
            self.on_failure(batch.error)
        for callback in batch.callbacks:
            callback(batch.error is None)
        if entries:
            await self.storage.drop_unused()

    def _apply(self, entries: list[Entry], blobs: Blobs) -> None:
        has_moved = any(map(moves, entries))
        for entry in entries:
            self.tree.add(entry)
            if isinstance(entry, ErasedEntry):
                self.erased.add(entry.path)
            if isinstance(entry, ErasedEntry) and not has_moved:
                self._fold({**self.state.blobs(), **blobs}, is_same_branch=True)
            elif not has_moved:
                self.state.apply(entry, blobs)
        if has_moved:
            self._fold({**self.state.blobs(), **blobs})

    def _fold(self, blobs: Blobs, *, is_same_branch: bool = False) -> None:
        before = self.state.plugins
        self.state.rebuild(self.tree.leaf.path_entries(), blobs)
        self.files.recount()
        for plugin, value in self._plugin_states.items():
            if is_same_branch and self.state.plugins.get(plugin) == before.get(plugin):
                continue  # A run may have changed it since it was saved.
            value.clear()
            value.update(jsonio.round_trip(self.state.plugins.get(plugin, {})))
        if lost := self.state.lost_files:
            logging.getLogger("py_agent").warning("The store has lost %s.", ", ".join(lost))

    def _changed_states(self) -> list[StateEntry]:
        changed = []
        for plugin, value in self._plugin_states.items():
            if value == (saved := self.state.plugins.get(plugin, {})):
                continue
            try:
                value = secrets.scrubbed_copy(value)
            except ValueError as error:
                # The rest is still written, but no run may count on what a reload would lose.
                text = f"The state of {plugin} was not saved, as it is not JSON: {error}"
                logging.getLogger("py_agent").error("%s", text)
                if self.on_failure:
                    self.on_failure(StoreError(f"{text}. Keep such values in ctx.local."))
            else:
                if value != saved:
                    changed.append(StateEntry(plugin, value, plugin in self.caches or None))
        return changed
