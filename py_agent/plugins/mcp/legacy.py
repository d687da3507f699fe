"""The revisions up to 2025-11-25, which start with `initialize` and may keep a session."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, nullcontext, suppress
from itertools import count

from py_agent.errors import NetworkError, ToolError
from py_agent.plugins.mcp.call import Call
from py_agent.plugins.mcp.transport import (
    CAPABILITIES,
    CLIENT_INFO,
    Json,
    Refusal,
    Transport,
    is_answer,
    is_stream,
    read_messages,
)

_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_NOTIFY_SECONDS = 2
#: Of notifications on their way, and of the server's questions that are open.
_MOST_AT_ONCE = 16
#: In seconds, before each try to deliver what the visitor has answered.
_ANSWER_PAUSES = (0, 1, 3)
_CANCEL = {"action": "cancel"}
_INVALID_PARAMS, _NO_SUCH_METHOD = -32602, -32601
_RETRY_MS, _SOONEST_RETRY_MS = 1000, 100
_MOST_FAILURES = 3
#: How long a call waits for the standalone stream, and how long that outlasts the call.
_OPEN_SECONDS, _LINGER_SECONDS = 1, 5


class LegacySession:
    """Lives until it is closed, or the server has forgotten it."""

    def __init__(self, transport: Transport, on_tools_changed: Callable[[], None]) -> None:
        self.instructions = ""
        self._transport = transport
        self._on_tools_changed = on_tools_changed
        self._headers: dict[str, str] = {}
        self._ids = count(1)
        self._standalone = _StandaloneStream(transport, self._headers, self._receive)
        #: The calls that are running, and the server's open questions, by their requests' ids.
        self._calls: dict[int, Call] = {}
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._notifying: set[asyncio.Task[None]] = set()

    async def start(self) -> None:
        hello = {
            "protocolVersion": _VERSIONS[0],
            "capabilities": CAPABILITIES,
            "clientInfo": CLIENT_INFO,
        }
        result = await self.request("initialize", hello)
        if (version := result.get("protocolVersion")) not in _VERSIONS:
            raise self._transport.failure(f"speaks version {version!r:.40}, and py-agent does not")
        self._headers["mcp-protocol-version"] = str(version)
        self.instructions = str(result.get("instructions") or "")
        # However slow the link: a server may refuse every request until it has heard this.
        await self._notify({"method": "notifications/initialized"}, seconds=None)

    async def request(self, method: str, params: Json, call: Call | None = None) -> Json:
        id = next(self._ids)
        if call:
            params, self._calls[id] = params | {"_meta": {"progressToken": id}}, call
        may_be_asked = call and "mcp-session-id" in self._headers
        try:
            async with self._standalone.listening() if may_be_asked else nullcontext():
                return await self._exchange({"id": id, "method": method, "params": params}, call)
        except asyncio.CancelledError:
            if method != "initialize":
                self._notify_soon(
                    {"method": "notifications/cancelled", "params": {"requestId": id}}
                )
            raise
        finally:
            self._calls.pop(id, None)

    async def close(self) -> None:
        self._standalone.close()
        for task in self._questions.values():
            task.cancel()
        if self._notifying:
            await asyncio.wait(self._notifying)
        if "mcp-session-id" in self._headers:
            await self._tell("DELETE", None, _NOTIFY_SECONDS)

    async def _exchange(self, request: Json, call: Call | None) -> Json:
        with self._transport.explaining_failures():
            async with aclosing(self._messages(request)) as messages:
                async for message in messages:
                    if is_answer(message, request["id"]):
                        return self._transport.result(message)
                    self._receive(message, call)
        raise self._transport.failure("ended its answer without a result")

    async def _messages(self, request: Json) -> AsyncGenerator[Json, None]:
        position: dict[str, str] = {}
        try:
            sending = self._transport.open("POST", self._headers, request)
            async with sending as response, aclosing(read_messages(response, position)) as messages:
                if request["method"] == "initialize" and "mcp-session-id" in response.headers:
                    self._headers["mcp-session-id"] = response.headers["mcp-session-id"]
                async for message in messages:
                    yield message
        except NetworkError:
            if not position.get("id"):
                raise
        if position.get("id"):
            async with aclosing(
                _resumed_messages(self._transport, self._headers, position)
            ) as rest:
                async for message in rest:
                    yield message

    def _receive(self, message: Json, call: Call | None = None) -> None:
        match message:
            case {"method": "notifications/progress", "params": dict(params)}:
                token = params.get("progressToken")
                if call := call or (self._calls.get(token) if isinstance(token, int) else None):
                    call.progress(params)
            case {"method": "notifications/tools/list_changed"}:
                self._on_tools_changed()
            case {"method": "notifications/cancelled", "params": {"requestId": id}}:
                if task := self._questions.get(repr(id)):
                    task.cancel()
            case {"method": "ping", "id": id}:
                self._notify_soon({"id": id, "result": {}})
            case {"method": "elicitation/create", "id": id}:
                if len(self._questions) >= _MOST_AT_ONCE:
                    self._notify_soon({"id": id, "result": _CANCEL})
                elif repr(id) not in self._questions:
                    # In a task, so that the stream is still read: the server may stop waiting.
                    calls = [call] if call else [*self._calls.values()]
                    task = asyncio.create_task(self._answer(message, calls))
                    self._questions[repr(id)] = task
                    task.add_done_callback(lambda _: self._questions.pop(repr(id)))
            case {"method": _, "id": id}:
                error = {"code": _NO_SUCH_METHOD, "message": "Method not found"}
                self._notify_soon({"id": id, "error": error})

    async def _answer(self, request: Json, calls: list[Call]) -> None:
        try:
            reply = {"result": await self._ask(request, calls)}
        except ToolError as error:
            reply = {"error": {"code": _INVALID_PARAMS, "message": str(error)}}
        for pause in _ANSWER_PAUSES:
            await asyncio.sleep(pause)
            with suppress(NetworkError, ToolError, ValueError):
                async with self._transport.open(
                    "POST", self._headers, {"id": request["id"], **reply}
                ):
                    return

    async def _ask(self, request: Json, calls: list[Call]) -> Json:
        """Nothing on the standalone stream says which call a question is for.

        A question closes with the call that shows it, so another call then takes it over.
        """
        for call in calls:
            if call in self._calls.values():
                result = await call.answer(request)
                if result["action"] == "accept" or call in self._calls.values():
                    return result
        return _CANCEL

    def _notify_soon(self, message: Json) -> None:
        if len(self._notifying) < _MOST_AT_ONCE:
            task = asyncio.ensure_future(self._notify(message))
            self._notifying.add(task)
            task.add_done_callback(self._notifying.discard)

    async def _notify(self, message: Json, seconds: float | None = _NOTIFY_SECONDS) -> None:
        await self._tell("POST", message, seconds)

    async def _tell(self, method: str, message: Json | None, seconds: float | None) -> None:
        """No answer is due, and a server that is broken shows it at the next request."""
        sending = self._transport.open(method, self._headers, message, renews_token=False)
        with suppress(NetworkError, TimeoutError, ToolError, ValueError):
            async with asyncio.timeout(seconds), sending:
                pass


async def _resumed_messages(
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


class _StandaloneStream:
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
