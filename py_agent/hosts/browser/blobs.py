"""Moves large bytes between Python and JavaScript in pieces, so that no second copy is whole."""

from collections.abc import Iterator, Sequence
from io import BytesIO

from py_agent.hosts.browser.javascript import JsBlob, JsBytes, bridge

PIECE_BYTES = 2**20


class Assembly:
    """Bytes of a known size, filled in order. A wasm heap never shrinks, so nothing is joined."""

    def __init__(self, size: int) -> None:
        self._stream = BytesIO(bytes(size))

    @property
    def filled(self) -> int:
        return self._stream.tell()

    def add(self, piece: JsBytes) -> None:
        self._stream.write(piece.to_bytes())

    def finish(self) -> bytes:
        return self._stream.getvalue()


def pieces(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each piece with its offset. Empty data has one."""
    for start in range(0, len(data) or 1, PIECE_BYTES):
        yield start, data[start : start + PIECE_BYTES]


def join(parts: Sequence[bytes | JsBlob], media_type: str = "") -> JsBlob:
    # Imported here, as CPython loads this module to generate the page's types.
    from pyodide.ffi import to_js

    return bridge.make_blob(to_js(parts), media_type)


def to_blob(data: bytes, media_type: str = "") -> JsBlob:
    return join([join([piece]) for _, piece in pieces(data)], media_type)


def from_blob(blob: JsBlob) -> bytes:
    assembly = Assembly(blob.size)
    for start in range(0, blob.size, PIECE_BYTES):
        assembly.add(bridge.read_blob(blob.slice(start, start + PIECE_BYTES)))
    return assembly.finish()
