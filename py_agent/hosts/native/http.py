"""HTTP under CPython, on httpx."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

import httpx

from py_agent.errors import NetworkError
from py_agent.host import HttpRequest, HttpResponse
from py_agent.toolkit.origins import origin_of


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


@asynccontextmanager
async def send(request: HttpRequest) -> AsyncIterator[HttpResponse]:
    origin = origin_of(request.url)
    # A client belongs to one event loop, and a host outlives many, so each request has its own.
    async with httpx.AsyncClient(verify=_certificates(), timeout=None) as client:
        try:
            built = client.build_request(
                request.method, request.url, headers=request.headers, content=request.body
            )
            response = await client.send(built, stream=True)
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            # Their text quotes the header, which may be a key.
            raise NetworkError(f"A header for {origin} has a character not allowed.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NetworkError(f"Could not reach {origin}: {_reason(error)}.") from None
        try:
            if response.has_redirect_location:
                raise NetworkError(
                    f"{origin} answered with a redirect, which is never followed. "
                    "Use the final URL.",
                    cause="redirect",
                )
            yield HttpResponse(response.status_code, dict(response.headers), _body(response))
        finally:
            await response.aclose()


async def _body(response: httpx.Response) -> AsyncIterator[bytes]:
    try:
        async for chunk in response.aiter_bytes():
            yield chunk
    except httpx.HTTPError as error:
        origin = origin_of(str(response.url))
        raise NetworkError(
            f"The connection to {origin} broke off: {_reason(error)}.", cause="broken"
        ) from None


def _reason(error: Exception) -> str:
    return str(error).rstrip(".") or type(error).__name__
