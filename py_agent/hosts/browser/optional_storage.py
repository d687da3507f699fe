"""Lets a conversation go on in memory when the browser cannot store it, and saves it later."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress

from py_agent.errors import StoreError
from py_agent.log.blobs import Blobs
from py_agent.log.entries import Entry, ErasedEntry, StartedEntry, WithdrawnEntry
from py_agent.log.storage import Storage
from py_agent.store import Store


class OptionalStorage(Storage):
    """No write fails, except where a reload would run a call again or bring back what was removed.

    `report` is told of each new `problem`, and of None once that has passed.
    """

    def __init__(
        self, store: Store, id: str, problem: str | None, report: Callable[[str | None], None]
    ) -> None:
        """With a `problem`, the store is never used."""
        super().__init__(None if problem else store, id)
        self.problem = problem
        self._report = report
        #: While there is a problem, the ids of the calls that the store has.
        self._stored_calls: set[str] = set()
        self._shipped: Container[str] = ()

    async def read(self, shipped: Container[str]) -> None:
        self._shipped = shipped
        await super().read(shipped)

    async def write(self, entries: Sequence[Entry], blobs: Blobs, title: str) -> None:
        if not self.problem:
            try:
                return await self._write_or_start_again(entries, blobs, title)
            except StoreError as error:
                self._must_rewrite = True
                self._stored_calls = set(self.tree.totals.call_ids)
                self._set_problem(f"{error} For now, this conversation is only in this tab.")
        await self._write_removals(entries, title)
        await self._write_starts(entries, title)
        self.hold(self._unstored(blobs))
        return None

    async def save_again(self) -> None:
        """After a failure, try to store all that is in memory. Hold the journal's lock for this."""
        if self.problem and self.store:
            try:
                await self._write_or_start_again([], {}, self.tree.totals.title)
            except StoreError:
                return
            self._set_problem(None)

    async def save_if_cleared(self) -> None:
        """Before closing, as only a write would notice that the site's data has been cleared."""
        if self.store and self._position and not self.problem:
            with suppress(StoreError):
                if all(each.id != self.id for each in await self.store.list()):
                    await self._start_again([], {}, self.tree.totals.title)

    def give_up(self, problem: str) -> None:
        """Never use the store again."""
        if not self.problem:
            self._stored_calls = set(self.tree.totals.call_ids)
        self.problem = problem
        self.store = None

    async def _load(self) -> Sequence[str]:
        try:
            return await super()._load()
        except StoreError as error:
            self.give_up(f"{error} This conversation will not be saved.")
            return ()

    async def _write_removals(self, entries: Sequence[Entry], title: str) -> None:
        """Take out of the stored log what the visitor takes back, which makes it no larger."""
        if not (self.store and self._position and any(map(self.tree.takes_back, entries))):
            return
        stored = Storage(self.store, self.id)
        await stored.read(self._shipped)
        removals = list(filter(stored.tree.takes_back, entries))
        if not any(isinstance(each, WithdrawnEntry) for each in removals):
            # These go by path alone, and came with a message that the store never had.
            removals = [e for e in removals if not isinstance(e, ErasedEntry) or e.hashes]
        if removals:
            await stored.write(removals, {}, title)
            self._position, self._version, self._stored = stored.extent

    async def _write_starts(self, entries: Sequence[Entry], title: str) -> None:
        """Add to the stored log only that its calls have started, for which there may be room."""
        starts = [
            each
            for each in entries
            if isinstance(each, StartedEntry) and each.call_id in self._stored_calls
        ]
        if not (starts and self._position):
            return
        decisions = self.tree.totals.decisions
        approvals = [decisions[each.call_id] for each in starts if each.call_id in decisions]
        try:
            if not self.store:
                raise StoreError(self.problem)
            await self._append(self.store, [*approvals, *starts], {}, title)
        except StoreError as error:
            raise StoreError(
                f"{error} The tool did not run, as a reload could repeat it."
            ) from None

    async def _write_or_start_again(
        self, entries: Sequence[Entry], blobs: Blobs, title: str
    ) -> None:
        try:
            await super().write(entries, blobs, title)
        except StoreError:
            if not self._position or await super()._load():
                raise
            await self._start_again(entries, blobs, title)

    async def _start_again(self, entries: Sequence[Entry], blobs: Blobs, title: str) -> None:
        """The site's data has been cleared, so memory has the only copy."""
        self.hold(self.in_use())
        self._fetched.clear()
        self._position, self._must_rewrite = 0, True
        await super().write(entries, blobs, title)

    def _set_problem(self, problem: str | None) -> None:
        self.problem = problem
        self._report(problem)
