"""Where conversations' logs are kept, and the store that keeps them in memory."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from py_agent.blob_store import BlobStore, with_blobs
from py_agent.errors import StoreError
from py_agent.messages import Data

#: Begins the id of a plugin's shared data, which no list of conversations has.
RECORD_PREFIX = "py-agent:shared:"


@dataclass(frozen=True, slots=True)
class Stored(Data):
    """A conversation as a list shows it."""

    id: str
    title: str
    #: Seconds since 1970.
    updated: float


class Store(Protocol):
    """Keeps each log as lines of text that it never reads. Failures are `StoreError`s."""

    async def load(self, id: str) -> Sequence[str]:
        """Every line, in order; none for an unknown id."""

    async def append(self, id: str, position: int, lines: Sequence[str], *, title: str) -> None:
        """Add all the lines or none. Fails unless the log has exactly `position` lines."""

    async def list(self) -> Sequence[Stored]:
        """The most recently changed first."""

    async def delete(self, id: str) -> None:
        """An unknown id is no error."""


class RecordStore(Protocol):
    """How the built-in stores keep plugins' shared data: as a log of which the last line counts."""

    async def get(self, id: str) -> str | None: ...

    async def swap(self, id: str, old: str | None, new: str) -> bool:
        """Make `new` the only line. False, with nothing changed, unless the last is `old`."""


class MemoryRecords:
    def __init__(self, logs: dict[str, list[str]]) -> None:
        self._logs = logs

    async def get(self, id: str) -> str | None:
        return next(reversed(self._logs.get(id, ())), None)

    async def swap(self, id: str, old: str | None, new: str) -> bool:
        if await self.get(id) != old:
            return False
        self._logs[id] = [new]
        return True


def written_elsewhere(id: str) -> StoreError:
    """The error for an `append` at the wrong position."""
    return StoreError(f"The conversation {id!r} was changed elsewhere. Open it again.")


class MemoryStore:
    """Keeps logs for as long as the process lives."""

    def __init__(self) -> None:
        self._logs: dict[str, list[str]] = {}
        self._index: dict[str, Stored] = {}
        self._blobs: dict[str, dict[str, bytes]] = {}

    async def load(self, id: str) -> Sequence[str]:
        return tuple(with_blobs(self._logs.get(id, ()), self._blobs.get(id, {}).get))

    async def append(self, id: str, position: int, lines: Sequence[str], *, title: str) -> None:
        if len(self._logs.get(id, ())) != position:
            raise written_elsewhere(id)
        self._logs.setdefault(id, []).extend(lines)
        self._index.pop(id, None)
        self._index[id] = Stored(id, title, time.time())

    async def list(self) -> Sequence[Stored]:
        return tuple(
            s for s in reversed(self._index.values()) if not s.id.startswith(RECORD_PREFIX)
        )

    async def delete(self, id: str) -> None:
        self._logs.pop(id, None)
        self._index.pop(id, None)
        self._blobs.pop(id, None)

    def _blob_store(self) -> BlobStore:
        return _MemoryBlobs(self)

    def _record_store(self) -> RecordStore:
        return MemoryRecords(self._logs)


class _MemoryBlobs:
    def __init__(self, store: MemoryStore) -> None:
        self._store = store

    async def load_bare(self, id: str) -> Sequence[str]:
        return tuple(self._store._logs.get(id, ()))

    async def replace(
        self, id: str, position: int, lines: Sequence[str], keep: Collection[str], *, title: str
    ) -> None:
        await self._store.append(id, position, lines, title=title)
        del self._store._logs[id][:position]
        await self.prune(id, len(lines), keep)

    async def put(self, id: str, hash: str, data: bytes) -> None:
        self._store._blobs.setdefault(id, {})[hash] = data

    async def get(self, id: str, hash: str) -> bytes | None:
        return self.get_now(id, hash)

    def get_now(self, id: str, hash: str) -> bytes | None:
        return self._store._blobs.get(id, {}).get(hash)

    async def prune(self, id: str, position: int, keep: Collection[str]) -> None:
        if len(self._store._logs.get(id, ())) == position:
            blobs = self._store._blobs.get(id, {})
            for hash in blobs.keys() - keep:
                del blobs[hash]
