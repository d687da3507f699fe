"""Makes one request on behalf of the tool that is running."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pyodide.ffi import can_run_sync, run_sync

from py_agent.errors import ToolError
from py_agent.hosts.browser.event_loop import BurstLoop
from py_agent.tool import Response, running_tools_fetch

#: The browser sets these itself. A `User-Agent` of our own would fail many a CORS preflight.
_NOT_SENT = {
    *("host", "connection", "content-length", "transfer-encoding", "accept-encoding"),
    *("user-agent", "cookie"),
}
#: The browser has decoded the body, which they describe as it was sent.
_NOT_RECEIVED = {"content-encoding", "content-length", "transfer-encoding"}
_CHECK_SECONDS = 0.05


class Exchange:
    """`failed` and `timed_out` make the client's own exceptions, which a tool may be catching."""

    def __init__(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        seconds: float | None,
        failed: Callable[[str], Exception],
        timed_out: Callable[[str], Exception],
    ) -> None:
        sent = {name.lower(): headers[name] for name in headers if name.lower() not in _NOT_SENT}
        self._request = method, url, sent, body or None
        self._seconds = seconds
        self._failed = failed
        self._timed_out = timed_out

    async def send(self) -> Response:
        fetch = running_tools_fetch.get(None)
        if fetch is None:
            raise self._failed("In a browser, only a tool can make a request, while it is running.")
        try:
            async with asyncio.timeout(self._seconds):
                response = await fetch(*self._request)
        except TimeoutError:
            limit = f"{self._seconds:g} s, the sum of its timeouts to connect and to read"
            raise self._timed_out(f"The request did not finish within {limit}.") from None
        except ToolError as error:
            raise self._failed(str(error)) from None
        if self._request[0] == "HEAD":
            return response
        kept = {name: text for name, text in response.headers.items() if name not in _NOT_RECEIVED}
        return replace(response, headers=kept)

    def send_blocking(self) -> Response:
        # A blocking XMLHttpRequest would follow redirects and send cookies, so it is no substitute.
        if not can_run_sync():
            raise ToolError(
                "A blocking request needs JavaScript Promise Integration (JSPI), which this "
                "browser lacks, and must be made inside a tool. Make the tool async, and use "
                "httpx.AsyncClient or ctx.fetch."
            )
        caller = asyncio.current_task()
        if caller and caller.cancelling():
            raise asyncio.CancelledError
        request = asyncio.ensure_future(self.send())
        waiting = asyncio.ensure_future(_end_with(caller, request))
        if isinstance(loop := waiting.get_loop(), BurstLoop):
            loop.go_on_without_this_burst()
        run_sync(waiting)
        if caller and caller.cancelling():
            raise asyncio.CancelledError
        return request.result()


async def _end_with(caller: asyncio.Task[Any] | None, request: asyncio.Future[Response]) -> None:
    """A suspended task is not woken by its cancellation, so this looks for one until the answer."""
    while not (request.done() or (caller and caller.cancelling())):
        await asyncio.wait([request], timeout=_CHECK_SECONDS)
    request.cancel()
