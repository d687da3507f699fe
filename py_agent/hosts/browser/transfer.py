"""Exports to a `Blob` and imports from one, so that neither is ever whole in Python's memory."""

import asyncio
from collections.abc import Callable

from py_agent.hosts.browser.blobs import PIECE_BYTES, join, read_piece
from py_agent.hosts.browser.javascript import JsBlob
from py_agent.log.export import JsonExport
from py_agent.log.importer import Importer

#: Told how far the work has got, from 0 to 1.
OnProgress = Callable[[float], None]

#: A wait that ends the event loop's burst, which sends the progress to the page.
_PAUSE_SECONDS = 0.001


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
