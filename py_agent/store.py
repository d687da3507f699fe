"""Where conversations' logs are kept, and the store that keeps them in memory."""

import re
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from py_agent.errors import StoreError
from py_agent.messages import Data

#: Begins the id of a plugin's shared data, which no list of conversations has.
RECORD_PREFIX = "py-agent:shared:"

_BLOB_LINE = re.compile(r'\{"type":"blob","hash":"([0-9a-f]{64})"\}')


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


class BaseStore(Store, ABC):
    """A store as a conversation uses it, with blobs, the bytes of files, apart from the lines."""

    #: True if it can neither replace a log nor give back a blob by itself.
    is_append_only = False

    async def load(self, id: str) -> Sequence[str]:
        """With the blobs filled in, so that a program which copies a log copies its files too."""
        while True:
            lines = list(await self.read_lines(id))
            for place, line in enumerate(lines):
                if found := _BLOB_LINE.fullmatch(line):
                    lines[place] = blob_line(found[1], await self.get_blob(id, found[1]))
            # A blob may be missing because another writer has just replaced it.
            is_whole = not any(map(_BLOB_LINE.fullmatch, lines))
            if is_whole or len(await self.read_lines(id)) == len(lines):
                return lines

    async def append(self, id: str, position: int, lines: Sequence[str], *, title: str) -> None:
        await self.write_lines(id, position, lines, title)

    @abstractmethod
    async def read_lines(self, id: str) -> Sequence[str]:
        """As they were written."""

    @abstractmethod
    async def write_lines(
        self,
        id: str,
        length: int,
        lines: Sequence[str],
        title: str,
        keep: Collection[str] | None = None,
    ) -> None:
        """Add to a log that has `length` lines. With `keep`, replace them, and prune too."""

    @abstractmethod
    async def put_blob(self, id: str, hash: str, data: bytes) -> None: ...

    async def get_blob(self, id: str, hash: str) -> bytes | None:
        return self.get_blob_now(id, hash)

    @abstractmethod
    def get_blob_now(self, id: str, hash: str) -> bytes | None:
        """For `Conversation.export`, which cannot await."""

    @abstractmethod
    async def prune_blobs(self, id: str, length: int, keep: Collection[str]) -> None:
        """Remove every other blob, if the log still has `length` lines."""

    @abstractmethod
    async def swap_record(self, id: str, old: str | None, new: str) -> bool:
        """Make `new` a log's last line. False, with nothing changed, unless the last is `old`."""


class AppendOnlyStore(BaseStore):
    """Adapts a store that has only the four methods, so that every byte goes through them."""

    is_append_only = True

    def __init__(self, store: Store) -> None:
        self._store = store

    async def list(self) -> Sequence[Stored]:
        return await self._store.list()

    async def delete(self, id: str) -> None:
        await self._store.delete(id)

    async def read_lines(self, id: str) -> Sequence[str]:
        return await self._store.load(id)

    async def write_lines(
        self,
        id: str,
        length: int,
        lines: Sequence[str],
        title: str,
        keep: Collection[str] | None = None,
    ) -> None:
        assert keep is None
        await self._store.append(id, length, lines, title=title)

    async def put_blob(self, id: str, hash: str, data: bytes) -> None:
        """Its bytes are in its line."""

    def get_blob_now(self, id: str, hash: str) -> None:
        return None

    async def prune_blobs(self, id: str, length: int, keep: Collection[str]) -> None:
        """Lines cannot be removed."""

    async def swap_record(self, id: str, old: str | None, new: str) -> bool:
        lines = await self._store.load(id)
        if last_line(lines) != old:
            return False
        try:
            await self._store.append(id, len(lines), [new], title=id)
        except StoreError:
            if len(await self._store.load(id)) == len(lines):
                raise
            return False
        return True


def adapted(store: Store) -> BaseStore:
    """The store itself, unless its own `load` or `append` must see all that is stored."""
    if isinstance(store, BaseStore) and all(
        getattr(getattr(store, name), "__func__", None) is getattr(BaseStore, name)
        for name in ("load", "append")
    ):
        return store
    return AppendOnlyStore(store)


def blob_line(hash: str, data: bytes | None = None) -> str:
    """The line that comes before the first entry to use a blob."""
    content = "" if data is None else f',"data":"{b64encode(data).decode()}"'
    return f'{{"type":"blob","hash":"{hash}"{content}}}'


def unkept(hashes: Iterable[str], keep: Collection[str]) -> list[str]:
    """The blobs to prune. One that is called `HASH.NAME` stays for as long as `HASH` does."""
    kept = set(keep)
    return [hash for hash in hashes if hash.partition(".")[0] not in kept]


def last_line(lines: Sequence[str]) -> str | None:
    return lines[-1] if lines else None


def written_elsewhere(id: str) -> StoreError:
    """The error for a write to a log of another length."""
    return StoreError(f"The conversation {id!r} was changed elsewhere. Open it again.")


class MemoryStore(BaseStore):
    """Keeps logs for as long as the process lives."""

    def __init__(self) -> None:
        self._logs: dict[str, list[str]] = {}
        self._index: dict[str, Stored] = {}
        self._blobs: dict[str, dict[str, bytes]] = {}

    async def list(self) -> Sequence[Stored]:
        return tuple(
            s for s in reversed(self._index.values()) if not s.id.startswith(RECORD_PREFIX)
        )

    async def delete(self, id: str) -> None:
        self._logs.pop(id, None)
        self._index.pop(id, None)
        self._blobs.pop(id, None)

    async def read_lines(self, id: str) -> Sequence[str]:
        return tuple(self._logs.get(id, ()))

    async def write_lines(
        self,
        id: str,
        length: int,
        lines: Sequence[str],
        title: str,
        keep: Collection[str] | None = None,
    ) -> None:
        if len(self._logs.get(id, ())) != length:
            raise written_elsewhere(id)
        self._logs.setdefault(id, [])[length if keep is None else 0 :] = lines
        self._index.pop(id, None)
        self._index[id] = Stored(id, title, time.time())
        if keep is not None:
            await self.prune_blobs(id, len(lines), keep)

    async def put_blob(self, id: str, hash: str, data: bytes) -> None:
        self._blobs.setdefault(id, {})[hash] = data

    def get_blob_now(self, id: str, hash: str) -> bytes | None:
        return self._blobs.get(id, {}).get(hash)

    async def prune_blobs(self, id: str, length: int, keep: Collection[str]) -> None:
        if len(self._logs.get(id, ())) == length:
            blobs = self._blobs.get(id, {})
            for hash in unkept(blobs, keep):
                del blobs[hash]

    async def swap_record(self, id: str, old: str | None, new: str) -> bool:
        if last_line(self._logs.get(id, ())) != old:
            return False
        self._logs[id] = [new]
        return True
