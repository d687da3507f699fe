"""Conversations in IndexedDB."""

from collections.abc import Awaitable, Collection, Sequence
from typing import TypeVar

from pyodide.ffi import JsException, to_js

from py_agent.errors import StoreError
from py_agent.hosts.browser.blobs import Assembly, pieces, take
from py_agent.hosts.browser.javascript import bridge
from py_agent.store import BaseStore, Stored, written_elsewhere
from py_agent.toolkit import jsonio

_T = TypeVar("_T")


class IndexedDBStore(BaseStore):
    """This app's own database; see web/src/worker/store.ts."""

    async def list(self) -> Sequence[Stored]:
        rows = jsonio.loads(await _done(bridge.store.list()))
        return [Stored(row["id"], row["title"], row["updated"]) for row in rows]

    async def delete(self, id: str) -> None:
        await _done(bridge.store.delete(id))

    async def read_lines(self, id: str) -> Sequence[str]:
        # Left in JavaScript, so that Python holds one line at a time.
        return await _done(bridge.store.load(id))

    async def write_lines(
        self,
        id: str,
        length: int,
        lines: Sequence[str],
        title: str,
        keep: Collection[str] | None = None,
    ) -> None:
        kept = None if keep is None else to_js(list(keep))
        if not await _done(bridge.store.write(id, length, to_js(list(lines)), title, kept)):
            raise written_elsewhere(id)

    async def put_blob(self, id: str, hash: str, data: bytes) -> None:
        for offset, piece in pieces(data):
            await _done(bridge.store.put_piece(id, hash, offset, to_js(piece)))

    async def get_blob(self, id: str, hash: str) -> bytes | None:
        size = await _done(bridge.store.blob_size(id, hash))
        if size is None:
            return None
        assembly = Assembly(size)
        while assembly.missing > 0:
            piece = await _done(bridge.store.get_piece(id, hash, assembly.filled))
            if piece is None:
                return None
            assembly.add(take(piece))
        return assembly.finish()

    def get_blob_now(self, id: str, hash: str) -> bytes | None:
        raise StoreError("IndexedDB cannot be read without waiting. Export from the page.")

    async def prune_blobs(self, id: str, length: int, keep: Collection[str]) -> None:
        await _done(bridge.store.prune(id, length, to_js(list(keep))))

    async def swap_record(self, id: str, old: str | None, new: str) -> bool:
        return await _done(bridge.store.swap(id, old, new))


async def _done(promise: Awaitable[_T]) -> _T:
    try:
        return await promise
    except JsException as error:
        if error.name == "QuotaExceededError":
            raise StoreError("This browser's storage for the site is full.") from None
        raise StoreError(f"This browser's storage is unavailable ({error.message}).") from None
