"""Decides what a turn gets of a server: its tools, a sign-in, or a reason for having neither."""

from contextlib import suppress

from py_agent.errors import Declined, ToolError
from py_agent.host import Host
from py_agent.plugins.mcp.client import Client, Server
from py_agent.plugins.mcp.listing import Listing
from py_agent.plugins.mcp.transport import Json, Unauthorized


class Connection:
    """Lives while its conversation is open.

    After a sign-in that was declined or failed, turns do not ask again until there have been tools.
    """

    def __init__(self, host: Host, server: Server, *, is_declined: bool) -> None:
        self.client = Client(host, server)
        self.client.is_declined = is_declined
        self._listing = Listing(self.client)
        self._signed_in_since: float | None = None
        self._has_sign_in_failed = False
        #: What has been reported since there were last tools.
        self._has_said_slow = self._has_said_why = False

    @property
    def needs_sign_in(self) -> bool:
        """A 401 alone does not tell: the server may want an API key."""
        error = self._listing.error
        return isinstance(error, Unauthorized) and (error.names_metadata or self.client.is_declined)

    @property
    def instructions(self) -> str:
        if self._listing.tools is not None:
            return self.client.instructions
        if self.needs_sign_in:
            return ""
        return f"The tools of {self.client.transport.name} are not available at the moment."

    async def listed_tools(self) -> list[Json]:
        """The first time that there are none, raises the reason."""
        may_ask = not (self.client.is_declined or self._has_sign_in_failed)
        with suppress(Declined, Unauthorized):
            await (self.sign_in() if may_ask else self._update())
        tools, error = self._listing.tools, self._listing.error
        if tools is not None:
            self.client.is_declined = self._has_sign_in_failed = False
            self._has_said_slow = self._has_said_why = False
        elif error is None and not self._has_said_slow:
            self._has_said_slow = True
            raise self.client.transport.failure("is slow, so its tools will be added later")
        elif error and not isinstance(error, Unauthorized) and not self._has_said_why:
            self._has_said_why = True
            raise error
        return tools or []

    async def sign_in(self) -> None:
        """Lists the tools, asking the visitor to sign in if the server wants that."""
        try:
            await self.client.signing_in(self._update)
        except ToolError:
            self._has_sign_in_failed = True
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
