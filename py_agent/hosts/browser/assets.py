"""Reads one of the site's assets that is fetched when it is first needed."""

import asyncio
import zlib

from pyodide.ffi import JsException

from py_agent.errors import ToolError
from py_agent.hosts.browser.javascript import bridge
from py_agent.toolkit.clocks import downloading

_GZIP = 31


async def read_asset(role: str, *, is_optional: bool = False) -> bytes:
    """Decompressed. Raises `ToolError` if it cannot be downloaded."""
    try:
        with downloading():
            fetching = bridge.optional_asset(role) if is_optional else bridge.asset(role, 0)
            blob = await asyncio.shield(fetching)
    except JsException as error:
        raise ToolError(error.message) from None
    return zlib.decompress(bridge.read_blob(blob).to_bytes(), _GZIP)
