"""The part of signing in that differs between a page and the terminal."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from py_agent.oauth.tokens import Attempt, Credential, Grant


class UserAgent(Protocol):
    """Sends the visitor to one MCP server's sign-in, and keeps their credential for it."""

    #: What the authorisation server calls this site.
    client_name: str
    #: From `client-ids`.
    client_id: str | None

    def listening(self) -> AbstractAsyncContextManager[str]:
        """Gives the redirect URL. Raises `ToolError` if nobody can sign in here."""

    async def authorize(self, attempt: Attempt, problem: str | None) -> Grant | None:
        """None if the visitor will not sign in. `problem` is why their last try failed."""

    def exclusively(self) -> AbstractAsyncContextManager[None]:
        """Keeps others who share the credential from refreshing it meanwhile."""

    async def load(self) -> Credential | None: ...

    async def save(self, credential: Credential, *, remember: bool) -> None: ...

    async def replace(self, old: Credential, new: Credential | None) -> None:
        """Does nothing unless `old` is still the one that is kept."""
