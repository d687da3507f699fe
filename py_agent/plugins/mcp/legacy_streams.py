"""The streams that a client opens with GET, in the revisions up to 2025-11-25."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress

from py_agent.errors import NetworkError, ToolError
from py_agent.plugins.mcp.transport import Json, Refusal, Transport, is_stream, read_messages

_RETRY_MS, _SOONEST_RETRY_MS = 1000, 100
_MOST_FAILURES = 3
#: How long a call waits for the standalone stream, and how long that outlasts the call.
_OPEN_SECONDS, _LINGER_SECONDS = 1, 5


async def resumed_messages(
    transport: Transport, headers: Mapping[str, str], position: dict[str, str]
) -> AsyncGenerator[Json, None]:
    """The rest of a stream that ended at `position`, however often the server closes it."""
    failures = 0
    while True:
        await _wait_as_told(position)
        try:
            opening = transport.open("GET", {**headers, "last-event-id": position["id"]})
            async with opening as response, aclosing(read_messages(response, position)) as messages:
                if not is_stream(response):
                    return
                failures = 0
                async for message in messages:
                    yield message
        except (NetworkError, ToolError) as error:
            failures += 1
            is_passing = (
                error.is_passing if isinstance(error, Refusal) else isinstance(error, NetworkError)
            )
            if not is_passing or failures == _MOST_FAILURES:
                # Never as a kind of error after which the request, which has run, is made again.
                reason = f"The answer broke off, and could not be resumed. {error}"
                raise ToolError(reason) from None


class StandaloneStream:
    """Many servers send a call's questions here, and not on the call's own stream.

    It is open only around calls, as a browser allows few connections to one host.
    """

    def __init__(
        self, transport: Transport, headers: Mapping[str, str], receive: Callable[[Json], None]
    ) -> None:
        self._transport = transport
        self._headers = headers
        self._receive = receive
        self._is_offered = True
        self._calls = 0
        self._reading: asyncio.Task[None] | None = None
        self._opened = asyncio.Event()
        self._closing: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        self._calls += 1
        if self._closing:
            self._closing.cancel()
        try:
            if self._is_offered and (not self._reading or self._reading.done()):
                self._opened = asyncio.Event()
                self._reading = asyncio.create_task(self._read(self._opened))
            # What is sent before it opens is lost. Some servers hold its headers back, though.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._opened.wait(), _OPEN_SECONDS)
            self._opened.set()
            yield
        finally:
            self._calls -= 1
            if not self._calls:
                self._closing = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.close)

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()
            self._reading = None

    async def _read(self, opened: asyncio.Event) -> None:
        position: dict[str, str] = {}
        try:
            while True:
                resuming = {"last-event-id": position["id"]} if position.get("id") else {}
                headers = {**self._headers, **resuming}
                async with self._transport.open("GET", headers, renews_token=False) as response:
                    if not is_stream(response):
                        self._is_offered = False
                        return
                    opened.set()
                    async with aclosing(read_messages(response, position)) as messages:
                        async for message in messages:
                            self._receive(message)
                await _wait_as_told(position)
        except (NetworkError, ToolError, ValueError) as error:
            # After any other failure, the next call tries again.
            self._is_offered = not (isinstance(error, Refusal) and error.status == 405)
        finally:
            opened.set()


async def _wait_as_told(position: Mapping[str, str]) -> None:
    await asyncio.sleep(max(int(position.get("retry", _RETRY_MS)), _SOONEST_RETRY_MS) / 1000)
