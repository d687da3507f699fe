"""One conversation's client of an MCP server, in whichever revision that speaks, and its calls."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from py_agent.errors import Declined, ToolError
from py_agent.host import Host
from py_agent.mcp_result import read_mcp_result
from py_agent.plugins.mcp.call import Call
from py_agent.plugins.mcp.headers import HeaderPaths, call_headers
from py_agent.plugins.mcp.legacy import LegacySession
from py_agent.plugins.mcp.stateless import (
    HEADER_MISMATCH,
    MISSING_CAPABILITY,
    UNSUPPORTED_VERSION,
    StatelessSession,
)
from py_agent.plugins.mcp.transport import (
    CREDENTIALS_ADVICE,
    Headers,
    Json,
    Refusal,
    SessionExpired,
    Transport,
    Unauthorized,
)
from py_agent.tool import ToolContext, ToolResult

_T = TypeVar("_T")
Session = StatelessSession | LegacySession

#: For one request: to sign in, and then to allow more.
_MOST_SIGN_INS = 2
#: An older server may never answer a method that it does not know.
_DISCOVER_SECONDS = 20
#: In revision 2025-11-25: the call can be made once the visitor has been to some URLs.
_URLS_REQUIRED = -32042
_MOST_QUESTIONS = 20
#: Before repeating a call for which the server wants time, and no input.
_PAUSE_SECONDS = 0.5


@dataclass
class Server:
    """What all conversations know of one."""

    url: str
    headers: Headers
    #: Saves a request that is bound to fail, and in a page an error in the console.
    is_legacy: bool = False
    #: Whether a turn has had to go on without its tools, since it last listed them in time.
    is_late: bool = False


class Client:
    """Starts a session when it needs one, and lives as long as its conversation is open."""

    def __init__(self, host: Host, server: Server) -> None:
        self.server = server
        self.transport = Transport(host, server.url, server.headers)
        #: The latest session's.
        self.instructions, self.is_stateless = "", False
        self._session: Session | None = None
        #: Set when the tools that it listed may no longer be its tools.
        self.tools_changed = False
        #: Set when the visitor will not sign in.
        self.is_declined = False
        self._starting = asyncio.Lock()

    async def request(self, method: str, params: Json, call: Call | None = None) -> Json:
        """The result. If the session has expired, a new one is started and asked once more."""
        session = await self._started()
        try:
            return await session.request(method, params, call)
        except SessionExpired:
            if self._session is session:
                self._session, self.server.is_legacy = None, False
                if call:
                    self.tools_changed = True
                await session.close()
            return await (await self._started()).request(method, params, call)
        except Refusal as refusal:
            if call and refusal.code == HEADER_MISMATCH:
                self.tools_changed = True
            # It may have been replaced by a server of another revision.
            if isinstance(session, StatelessSession) and refusal.status == 400:
                self._session = None
            raise

    async def signing_in(self, action: Callable[[], Awaitable[_T]]) -> _T:
        """Repeats the action if the server refuses it and the visitor then signs in."""
        challenges: list[str] = []
        while True:
            try:
                return await action()
            except Unauthorized as refusal:
                is_no_use = "insufficient_scope" in refusal.challenge and (
                    refusal.challenge in challenges
                )
                if is_no_use or len(challenges) == _MOST_SIGN_INS:
                    raise ToolError(f"{refusal} Signing in did not help.") from None
                challenges.append(refusal.challenge)
                await self._sign_in(refusal)

    async def close(self) -> None:
        """A later request starts a new session."""
        session, self._session = self._session, None
        if session:
            await session.close()

    async def _sign_in(self, refusal: Unauthorized) -> None:
        assert self.transport.authorizer
        try:
            await self.transport.authorizer.sign_in(refusal.challenge, refusal.token)
        except Declined:
            self.is_declined = True
            raise
        except ToolError as error:
            advice = "" if refusal.names_metadata else f" {CREDENTIALS_ADVICE}."
            raise ToolError(f"{refusal} Signing in failed. {error}{advice}") from None
        self.tools_changed = True

    async def _started(self) -> Session:
        async with self._starting:
            if not self._session:
                self._session = await self._start()
                self.instructions = self._session.instructions
                self.is_stateless = isinstance(self._session, StatelessSession)
            return self._session

    async def _start(self) -> Session:
        """Older servers refuse the new revision in every way. In a page, the preflight may fail."""
        # A failure that says nothing of the server's revision.
        doubt: ToolError | None = None
        if not self.server.is_legacy:
            stateless = StatelessSession(self.transport, self._note_change)
            try:
                if await asyncio.wait_for(stateless.start(), _DISCOVER_SECONDS):
                    return stateless
            except Refusal as refusal:
                if refusal.code in (HEADER_MISMATCH, MISSING_CAPABILITY):
                    raise
                if refusal.is_passing or refusal.code == UNSUPPORTED_VERSION:
                    doubt = refusal
            except Unauthorized as refusal:
                # An older server may let strangers do only what it knows of.
                doubt = refusal
            except (ToolError, TimeoutError):
                pass
        self.server.is_legacy = False
        legacy = LegacySession(self.transport, self._note_change)
        try:
            await legacy.start()
        except ToolError as error:
            raise (error if isinstance(error, Unauthorized) else doubt or error) from None
        self.server.is_legacy = doubt is None
        return legacy

    def _note_change(self) -> None:
        self.tools_changed = True


async def call_tool(
    client: Client, name: str, paths: HeaderPaths, arguments: Json, ctx: ToolContext
) -> ToolResult:
    call = Call(ctx, client.transport.name, call_headers(name, paths, arguments))
    params = first = {"name": name, "arguments": arguments}
    asked = 0

    async def answer(request: Any) -> Json:
        nonlocal asked
        if (asked := asked + 1) > _MOST_QUESTIONS:
            raise client.transport.failure(f"has asked over {_MOST_QUESTIONS} questions in a call")
        return await call.answer(request)

    while True:
        try:
            result = await client.signing_in(partial(client.request, "tools/call", params, call))
        except Refusal as refusal:
            visits = refusal.data.get("elicitations")
            if not (refusal.code == _URLS_REQUIRED and visits and isinstance(visits, list)):
                raise
            for visit in visits:
                reply = await answer({"method": "elicitation/create", "params": visit})
                if reply["action"] != "accept":
                    raise Declined("The user would not open the server's link.") from None
            continue
        kind = result.get("resultType") or "complete"
        if kind == "complete":
            return read_mcp_result(name, result)
        requests, state = result.get("inputRequests") or {}, result.get("requestState")
        if kind != "input_required" or not isinstance(requests, dict):
            raise client.transport.failure(f"gave a result that cannot be read, {kind!r:.40}")
        params = first | ({} if state is None else {"requestState": state})
        if requests:
            params["inputResponses"] = {key: await answer(each) for key, each in requests.items()}
        elif state is None:
            raise client.transport.failure("needs input, and does not say what")
        else:
            await asyncio.sleep(_PAUSE_SECONDS)
