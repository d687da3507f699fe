"""Reads a feature's assets, each of which is downloaded when it is first needed."""

import asyncio
import logging
import zlib
from functools import cache

from pyodide.ffi import JsException

from py_agent.errors import ToolError
from py_agent.host import no_feature
from py_agent.hosts.browser.app import app
from py_agent.hosts.browser.javascript import bridge
from py_agent.toolkit import jsonio
from py_agent.toolkit.clocks import downloading
from py_agent.toolkit.jsonio import JsonObject

_GZIP = 31
#: How long a search waits for the embedding model.
_PATIENCE_SECONDS = 4


def feature_of(module: str) -> JsonObject:
    """What `py_agent/build/contents.py` noted of the innermost feature that has this module."""
    for package, noted in app()["features"].items():
        if f"{module}.".startswith(f"{package}."):
            return dict(noted)
    raise no_feature(module)


class BuiltAssets:
    """The worker has one for each module that asks, so that conversations share the embedder."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._starting: asyncio.Task[bool] | None = None
        self._is_late = False

    async def read(self, name: str, *, is_optional: bool = False) -> bytes:
        role = f"{feature_of(self._module)['prefix']}:{name}"
        try:
            with downloading():
                blob = await asyncio.shield(bridge.asset(role, 0, is_optional))
        except JsException as error:
            raise ToolError(error.message) from None
        return zlib.decompress(bridge.read_blob(blob).to_bytes(), _GZIP)

    async def nearest(self, query: str, count: int) -> list[tuple[int, float]]:
        if not feature_of(self._module)["has_vectors"]:
            return []
        starting = self._starting = self._starting or asyncio.create_task(self._start_embedder())
        # On a slow connection, one wait is enough to know.
        await asyncio.wait([starting], timeout=0 if self._is_late else _PATIENCE_SECONDS)
        self._is_late = not starting.done()
        if self._is_late or not starting.result():
            return []
        try:
            found = await asyncio.shield(bridge.nearest_passages(query, count))
        except Exception as error:
            self._failed(error)
            return []
        return [(number, cosine) for number, cosine in jsonio.loads(found)]

    async def _start_embedder(self) -> bool:
        try:
            await bridge.start_embedder()
        except Exception as error:
            self._failed(error)
            return False
        return True

    def _failed(self, error: Exception) -> None:
        """The next search tries again."""
        self._starting = None
        logging.getLogger("py_agent").warning("Searching by words alone: %s", error)


built_assets = cache(BuiltAssets)
