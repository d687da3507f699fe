"""Has the page run one request to a `Local` model. `web/src/local/` is the other end."""

import asyncio
from collections.abc import AsyncGenerator

from py_agent.errors import ProviderError
from py_agent.hosts.browser import callbacks, http
from py_agent.hosts.browser.javascript import bridge
from py_agent.model import Progress
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject


async def run(job: JsonObject) -> AsyncGenerator[Progress | bytes, None]:
    """Progress, and then the reply as lines of JSON. Raises `ProviderError`."""
    reports: asyncio.Queue[str] = asyncio.Queue()
    number = callbacks.register(lambda text, _: reports.put_nowait(text))
    try:
        bridge.run_local_model(number, jsonio.dumps(job))
        while text := await reports.get():
            match jsonio.loads(text):
                case {"chunk": chunk}:
                    yield f"{jsonio.dumps(chunk)}\n".encode()
                case {"progress": progress}:
                    yield Progress(**progress)
                case {"failure": {"cause": cause, "url": url, "message": message}}:
                    raise ProviderError("network", f"{message} {http.failure(cause, url)}")
                case {"failure": {"kind": kind, "message": message}}:
                    raise ProviderError(kind, message)
    finally:
        callbacks.unregister(number)
        bridge.abort_local_model(number)
