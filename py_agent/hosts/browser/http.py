"""HTTP through the browser's `fetch`, with each way of failing put into words."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pyodide.ffi import to_js

from py_agent.errors import NetworkError
from py_agent.host import HttpRequest, HttpResponse
from py_agent.hosts.browser.javascript import HttpExchange, bridge
from py_agent.toolkit import jsonio
from py_agent.toolkit.origins import origin_of

_EXPLANATIONS = {
    "offline": "This device is offline, so {origin} cannot be reached.",
    "unreachable": "Could not reach {origin}. Check the address, and that the server is running.",
    "cors": (
        "{origin} is there, but its answer was blocked by CORS: it does not allow {page}, or it "
        "sent an error (a wrong key or model, say) with no CORS headers."
    ),
    "cors_or_unreachable": "{origin} cannot be reached, or does not allow {page} (CORS).",
    "mixed_content": (
        "This page is on HTTPS, so the browser blocks requests to {origin} (mixed content). "
        "Use an https:// address."
    ),
    "local_network": (
        "The browser has not given this page permission to reach the local network, where "
        "{origin} is. Allow it in the site's settings."
    ),
    "csp": "This page's Content-Security-Policy blocks {origin}. Add it to connect-src.",
    "redirect": "{origin} answered with a redirect, which is never followed. Use the final URL.",
    "invalid": "The request to {origin} has a header, method or body that browsers refuse.",
    "broken": "The connection to {origin} broke off.",
}


def failure(cause: str, url: str) -> NetworkError:
    # So it is for a file on disk, and for isolated code.
    page = "all origins, which this page needs" if bridge.origin == "null" else bridge.origin
    message = _EXPLANATIONS[cause].format(origin=origin_of(url), page=page)
    return NetworkError(message, cause="cors" if cause == "cors_or_unreachable" else cause)


@asynccontextmanager
async def send(request: HttpRequest) -> AsyncIterator[HttpResponse]:
    spec = {
        "method": request.method,
        "url": request.url,
        "headers": dict(request.headers),
        "cookies": request.cookies,
    }
    exchange = bridge.http(jsonio.dumps(spec), to_js(request.body))
    is_finished = False
    try:
        head = jsonio.loads(await exchange.head)
        if "cause" in head:
            raise failure(head["cause"], request.url)
        yield HttpResponse(head["status"], head["headers"], _body(exchange, request.url))
        is_finished = True
    finally:
        exchange.close(is_finished)


async def _body(exchange: HttpExchange, url: str) -> AsyncIterator[bytes]:
    while (chunk := await exchange.read()) is not True:
        if chunk is False:
            raise failure("broken", url)
        yield chunk.to_bytes()
