"""Revision 2026-07-28, in which each request stands alone."""

from collections.abc import Callable
from contextlib import aclosing
from itertools import count

from py_agent.plugins.mcp.call import Call
from py_agent.plugins.mcp.transport import (
    CAPABILITIES,
    CLIENT_INFO,
    Json,
    Refusal,
    Transport,
    is_answer,
    read_messages,
)

VERSION = "2026-07-28"
#: The errors that only a server of this revision or a later one gives.
HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION = -32020, -32021, -32022

_META = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientInfo": CLIENT_INFO,
    "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
}


class StatelessSession:
    """The server keeps nothing of it. Closing a request's stream cancels the request."""

    def __init__(self, transport: Transport, on_tools_changed: Callable[[], None]) -> None:
        self.instructions = ""
        self._transport = transport
        self._on_tools_changed = on_tools_changed
        self._ids = count(1)

    async def start(self) -> bool:
        """False if the server's answer does not list this revision."""
        try:
            result = await self.request("server/discover", {})
        except Refusal as refusal:
            # While servers are being upgraded, one may refuse what the others offer.
            supported = refusal.data.get("supported")
            if not (refusal.code == UNSUPPORTED_VERSION and _has_version(supported)):
                raise
            result = await self.request("server/discover", {})
        self.instructions = str(result.get("instructions") or "")
        return _has_version(result.get("supportedVersions"))

    async def request(self, method: str, params: Json, call: Call | None = None) -> Json:
        id = next(self._ids)
        meta = _META | ({"progressToken": id} if call else {})
        request = {"id": id, "method": method, "params": params | {"_meta": meta}}
        headers = {"mcp-protocol-version": VERSION, "mcp-method": method}
        headers |= call.headers if call else {}
        with self._transport.explaining_failures():
            sending = self._transport.open("POST", headers, request)
            async with sending as response, aclosing(read_messages(response)) as messages:
                async for message in messages:
                    if is_answer(message, id):
                        return self._transport.result(message)
                    match message:
                        case {"method": "notifications/progress", "params": dict(update)} if call:
                            call.progress(update)
                        case {"method": "notifications/tools/list_changed"}:
                            self._on_tools_changed()
        raise self._transport.failure("ended its answer without a result")

    async def close(self) -> None:
        pass


def _has_version(versions: object) -> bool:
    return isinstance(versions, list) and VERSION in versions
