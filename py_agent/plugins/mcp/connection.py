"""Decides what a turn gets of a server: its tools, a sign-in, or a reason for having neither."""

import math
import time

from py_agent.errors import Declined, ToolError
from py_agent.host import Host
from py_agent.plugins.mcp.client import Client, Server
from py_agent.plugins.mcp.listing import Listing
from py_agent.plugins.mcp.transport import Json, Unauthorized

#: How soon a turn tries again after a sign-in that could not be offered.
_RETRY_SECONDS = 60


class Connection:
    """Lives while its conversation is open."""

    def __init__(self, host: Host, server: Server) -> None:
        self.client = Client(host, server)
        self._listing = Listing(self.client)
        self._signed_in_since: float | None = None
        self._may_ask_at = 0.0
        self._is_reported = False

    @property
    def is_declined(self) -> bool:
        """Whether there are no tools because the visitor would not sign in."""
        return self._may_ask_at == math.inf

    @property
    def instructions(self) -> str:
        if self._listing.tools is not None:
            return self.client.instructions
        if self.is_declined:
            return ""
        return f"The tools of {self.client.transport.name} are not available at the moment."

    async def listed_tools(self) -> list[Json]:
        """Raises the reason for having none, once until there have been some again."""
        may_ask = time.monotonic() >= self._may_ask_at
        try:
            await (self.sign_in() if may_ask else self._update())
        except (Declined, Unauthorized):
            return []
        if self._listing.tools is not None:
            self._may_ask_at, self._is_reported = 0, False
        elif self._listing.error and not self._is_reported:
            self._is_reported = True
            raise self._listing.error
        return self._listing.tools or []

    async def sign_in(self) -> None:
        """Lists the tools, asking the visitor to sign in if the server wants that."""
        try:
            await self.client.signing_in(self._update)
        except Declined:
            self._may_ask_at = math.inf
            raise
        except ToolError:
            self._may_ask_at = time.monotonic() + _RETRY_SECONDS
            raise

    async def close(self) -> None:
        self._listing.clear()
        await self.client.close()

    async def _update(self) -> None:
        authorizer = self.client.transport.authorizer
        since = await authorizer.signed_in_since() if authorizer else None
        if since != self._signed_in_since:
            # The session and the list were someone else's.
            self._signed_in_since = since
            await self.close()
        await self._listing.update()
        if isinstance(self._listing.error, Unauthorized):
            raise self._listing.error
