"""Replaces the part of each client that would open a socket."""

import asyncio
import io
from functools import partial
from http import HTTPStatus
from typing import Any

from py_agent.hosts.browser.event_loop import BurstLoop
from py_agent.hosts.browser.http_clients.exchange import Exchange
from py_agent.hosts.browser.import_hooks import after_import
from py_agent.tool import Response


def install() -> None:
    after_import("httpx", _change_httpx)
    after_import("httpx2", _change_httpx)
    after_import("requests", _change_requests)
    if isinstance(loop := asyncio.get_event_loop(), BurstLoop):
        loop.may_block = True


def _change_httpx(httpx: Any) -> None:
    def exchange(request: Any) -> Exchange:
        limits = request.extensions.get("timeout", {})
        seconds = limits.get("read") and limits["read"] + (limits.get("connect") or 0)
        return Exchange(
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
        response = Exchange(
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
