"""Moves large bytes between Python and JavaScript in pieces, so that no second copy is whole."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO

from py_agent.errors import FileError
from py_agent.hosts.browser.javascript import JsBlob, JsBytes, bridge
from py_agent.log.export import JsonExport
from py_agent.log.importer import Importer

PIECE_BYTES = 2**20
#: Told how far the work has got, from 0 to 1.
OnProgress = Callable[[float], None]

#: A wait that ends the event loop's burst, which sends the progress to the page.
_PAUSE_SECONDS = 0.001


class Assembly:
    """Bytes of a known size, filled in order. A wasm heap never shrinks, so nothing is joined."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._stream = BytesIO(bytes(size))

    @property
    def filled(self) -> int:
        return self._stream.tell()

    @property
    def missing(self) -> int:
        return self._size - self.filled

    def add(self, piece: bytes | memoryview) -> None:
        self._stream.write(piece)

    def finish(self) -> bytes:
        return self._stream.getvalue()


def take(piece: JsBytes) -> bytes:
    """Uses the piece up. JavaScript would let many pile up before it collected any."""
    data = piece.to_bytes()
    bridge.free(piece)
    return data


def pieces(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each piece with its offset. Empty data has one."""
    for start in range(0, len(data) or 1, PIECE_BYTES):
        yield start, data[start : start + PIECE_BYTES]


def join(parts: Sequence[bytes | JsBlob], media_type: str = "") -> JsBlob:
    # Imported here, as CPython loads this module to generate the page's types.
    from pyodide.ffi import to_js

    return bridge.make_blob(to_js(parts), media_type)


def to_blob(data: bytes, media_type: str = "") -> JsBlob:
    if len(data) <= PIECE_BYTES:
        return join([data], media_type)
    return join([join([piece]) for _, piece in pieces(data)], media_type)


def read_piece(blob: JsBlob, start: int) -> bytes:
    # Not at the top, as CPython imports this module to generate methods.ts.
    from pyodide.ffi import JsException

    try:
        # A slice costs a message to the browser's main process, which adds up over many files.
        part = blob if blob.size <= PIECE_BYTES else blob.slice(start, start + PIECE_BYTES)
        piece = take(bridge.read_blob(part))
    except JsException:
        piece = None
    if piece is None or len(piece) < min(PIECE_BYTES, blob.size - start):
        raise FileError(
            f"Cannot read {getattr(blob, 'name', '') or 'the file'}. It may be a folder, or have "
            "been changed or moved since it was picked."
        )
    return piece


def from_blob(blob: JsBlob) -> bytes:
    assembly = Assembly(blob.size)
    for start in range(0, blob.size, PIECE_BYTES):
        assembly.add(read_piece(blob, start))
    return assembly.finish()


async def export_blob(export: JsonExport, on_progress: OnProgress) -> JsBlob:
    parts = []
    async for piece in export.pieces():
        parts.append(join([piece.encode()]))
        if len(piece) >= PIECE_BYTES:
            on_progress(export.progress)
            await asyncio.sleep(_PAUSE_SECONDS)
    on_progress(1)
    return join(parts, "application/json")


async def import_blob(importer: Importer, blob: JsBlob, on_progress: OnProgress) -> None:
    async with importer.importing(blob.size):
        for start in range(0, blob.size, PIECE_BYTES):
            on_progress(start / blob.size)
            await importer.feed(read_piece(blob, start))
            await asyncio.sleep(_PAUSE_SECONDS)
    on_progress(1)
