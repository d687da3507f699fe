"""Signs in to an MCP server through the page. Only a site that uses `MCP` has this file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any

from pyodide.ffi import JsException

from py_agent.data import jsonio
from py_agent.data.jsonio import JsonObject
from py_agent.data.validation import validate
from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.hosts.browser.app import app
from py_agent.hosts.browser.javascript import bridge
from py_agent.net.origins import origin_of
from py_agent.oauth.authorizer import OAuthAuthorizer
from py_agent.oauth.tokens import Attempt, Credential, Grant

_authorizers: dict[str, OAuthAuthorizer] = {}


def authorizer(host: Host, url: str) -> OAuthAuthorizer:
    if url not in _authorizers:
        _authorizers[url] = OAuthAuthorizer(host, url, _Page(url))
    return _authorizers[url]


class _Page:
    """A `UserAgent`. Its other half is `SignIns`, in web/src/mcp/sign-ins.ts."""

    def __init__(self, url: str) -> None:
        self.client_name: str = app()["mcp"]["client_name"]
        self.client_id: str | None = app()["mcp"]["client_ids"].get(origin_of(url))
        self._url = url

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        yield await self._call("redirectUri")

    async def authorize(self, attempt: Attempt, problem: str | None) -> Grant | None:
        shown = {
            "url": attempt.server.authorization_url,
            "scopes": attempt.scopes,
            "isSignedIn": attempt.since is not None,
            "problem": problem,
        }
        asking = self._call("authorize", shown=shown, url=attempt.url(), attempt=asdict(attempt))
        try:
            grant = await asking
        except asyncio.CancelledError:
            with suppress(ToolError):
                await self._call("cancel")
            raise
        return validate(Grant, grant) if grant else None

    async def take_grant(self) -> Grant | None:
        with suppress(ToolError, ValueError):
            if grant := await self._call("takeGrant"):
                return validate(Grant, grant)  # type: ignore[no-any-return]
        return None

    async def load(self) -> Credential | None:
        """Without the page's script, a server that needs no sign-in still works."""
        with suppress(ToolError, ValueError):
            if stored := await self._call("load"):
                return validate(Credential, stored)  # type: ignore[no-any-return]
        return None

    async def save(self, credential: Credential, *, remember: bool) -> None:
        await self._call("save", credential=_stored(credential), remember=remember)

    async def replace(self, old: Credential, new: Credential | None) -> None:
        await self._call("replace", token=old.access_token, credential=new and _stored(new))

    async def _call(self, method: str, **fields: Any) -> Any:
        try:
            # A cancelled future would have Pyodide complain when its promise settles.
            answer = bridge.sign_ins(method, jsonio.dumps({"server": self._url, **fields}))
            return jsonio.loads(await asyncio.shield(answer))
        except JsException as error:
            raise ToolError(error.message) from None


def _stored(credential: Credential) -> JsonObject:
    return asdict(credential) | {"revocation": credential.revocation()}
