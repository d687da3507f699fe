"""Replaces the part of each client that would open a socket."""

import asyncio
import io
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from http import HTTPStatus
from typing import Any

from pyodide.ffi import can_run_sync, run_sync

from py_agent.errors import ToolError
from py_agent.hosts.browser.event_loop import BurstLoop
from py_agent.hosts.browser.import_hooks import after_import
from py_agent.tool import Response, running_tools_fetch

#: The browser sets these itself. A `User-Agent` of our own would fail many a CORS preflight.
_NOT_SENT = {
    *("host", "connection", "content-length", "transfer-encoding", "accept-encoding"),
    *("user-agent", "cookie"),
}
#: The browser has decoded the body, which they describe as it was sent.
_NOT_RECEIVED = {"content-encoding", "content-length", "transfer-encoding"}
_CHECK_SECONDS = 0.05


@dataclass
class _Exchange:
    """`failed` and `timed_out` make the client's own exceptions, which a tool may be catching."""

    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    _: KW_ONLY
    seconds: float | None
    failed: Callable[[str], Exception]
    timed_out: Callable[[str], Exception]

    async def send(self) -> Response:
        fetch = running_tools_fetch.get(None)
        if fetch is None:
            raise self.failed("In a browser, only a tool can make a request, while it is running.")
        sent = {n.lower(): self.headers[n] for n in self.headers if n.lower() not in _NOT_SENT}
        try:
            async with asyncio.timeout(self.seconds):
                response = await fetch(self.method, self.url, sent, self.body or None)
        except TimeoutError:
            limit = f"{self.seconds:g} s, the sum of its timeouts to connect and to read"
            raise self.timed_out(f"The request did not finish within {limit}.") from None
        except ToolError as error:
            raise self.failed(str(error)) from None
        if self.method == "HEAD":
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


def install() -> None:
    after_import("httpx", _change_httpx)
    after_import("httpx2", _change_httpx)
    after_import("requests", _change_requests)
    if isinstance(loop := asyncio.get_event_loop(), BurstLoop):
        loop.may_block = True


def _change_httpx(httpx: Any) -> None:
    def exchange(request: Any) -> _Exchange:
        limits = request.extensions.get("timeout", {})
        seconds = limits.get("read") and limits["read"] + (limits.get("connect") or 0)
        return _Exchange(
            request.method,
            str(request.url),
            request.headers,
            request.content,
            seconds=seconds,
            failed=httpx.ConnectError,
            timed_out=httpx.ReadTimeout,
        )

    def converted(response: Response) -> Any:
        body = httpx.ByteStream(response.content)
        headers = [(name.encode(), text.encode()) for name, text in response.headers.items()]
        return httpx.Response(response.status, headers=headers, stream=body)

    def handle_request(self: object, request: Any) -> Any:
        request.read()
        return converted(exchange(request).send_blocking())

    async def handle_async_request(self: object, request: Any) -> Any:
        await request.aread()
        return converted(await exchange(request).send())

    httpx.HTTPTransport.handle_request = handle_request
    httpx.AsyncHTTPTransport.handle_async_request = handle_async_request
    # There is no pool of connections to make or to close.
    for transport, base, methods in (
        (httpx.HTTPTransport, httpx.BaseTransport, ("__enter__", "__exit__", "close")),
        (httpx.AsyncHTTPTransport, httpx.AsyncBaseTransport, ("__aenter__", "__aexit__", "aclose")),
    ):
        transport.__init__ = lambda self, *args, **options: None
        for name in methods:
            setattr(transport, name, getattr(base, name))


def _change_requests(requests: Any) -> None:
    from urllib3 import HTTPResponse

    def send(
        adapter: Any, request: Any, stream: bool = False, timeout: Any = None, **_: Any
    ) -> Any:
        if isinstance(timeout, tuple):
            timeout = timeout[1] and timeout[1] + (timeout[0] or 0)
        elif isinstance(timeout, int | float):
            timeout *= 2
        headers = {_text(name): _text(value) for name, value in request.headers.items()}
        response = _Exchange(
            request.method,
            request.url,
            headers,
            _whole(request.body),
            seconds=timeout if isinstance(timeout, int | float) else None,
            failed=partial(requests.ConnectionError, request=request),
            timed_out=partial(requests.ReadTimeout, request=request),
        ).send_blocking()
        raw = HTTPResponse(
            io.BytesIO(response.content),
            response.headers,
            response.status,
            reason=next((each.phrase for each in HTTPStatus if each == response.status), ""),
            preload_content=False,
        )
        return adapter.build_response(request, raw)

    requests.adapters.HTTPAdapter.send = send


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def _whole(body: Any) -> bytes:
    """requests takes text, bytes, a file, or an iterator of pieces."""
    pieces = [body or b""] if isinstance(body, str | bytes | bytearray | None) else body
    return b"".join(each.encode() if isinstance(each, str) else each for each in pieces)
