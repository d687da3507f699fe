"""Signs in to an MCP server through the page. Few sites have this file."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any, ClassVar

from pyodide.ffi import JsException

from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.hosts.browser.app import app
from py_agent.hosts.browser.javascript import bridge
from py_agent.oauth.authorizer import OAuthAuthorizer
from py_agent.oauth.tokens import Attempt, Credential, Grant
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import origin_of
from py_agent.toolkit.validation import validate

_authorizers: dict[str, OAuthAuthorizer] = {}


def authorizer(host: Host, url: str) -> OAuthAuthorizer:
    if url not in _authorizers:
        _authorizers[url] = OAuthAuthorizer(host, url, _Page(host, url))
    return _authorizers[url]


async def _finish_redirect(host: Host) -> None:
    """Whichever server it was for, as its code will soon expire."""
    with suppress(ToolError, ValueError):
        if grant := await _call_page("takeGrant"):
            await authorizer(host, grant["server"]).finish_redirect(validate(Grant, grant))


async def _call_page(method: str, **fields: Any) -> Any:
    try:
        # A cancelled future would have Pyodide complain when its promise settles.
        return jsonio.loads(await asyncio.shield(bridge.sign_ins(method, jsonio.dumps(fields))))
    except JsException as error:
        raise ToolError(error.message) from None


class _Page:
    """A `UserAgent`. Its other half is `SignIns`, in web/src/mcp/sign-ins.ts."""

    #: One for all servers.
    _returning: ClassVar[asyncio.Task[None] | None] = None

    def __init__(self, host: Host, url: str) -> None:
        self.client_name: str = app()["client_name"]
        self.client_id: str | None = app()["client_ids"].get(origin_of(url))
        self._host = host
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

    @asynccontextmanager
    async def exclusively(self) -> AsyncIterator[None]:
        await self._call("lock")
        try:
            yield
        finally:
            await self._call("unlock")

    async def load(self) -> Credential | None:
        """Without the page's script, a server that needs no sign-in still works."""
        _Page._returning = _Page._returning or asyncio.create_task(_finish_redirect(self._host))
        await asyncio.shield(_Page._returning)
        with suppress(ToolError, ValueError):
            if stored := await self._call("load"):
                return validate(Credential, stored)  # type: ignore[no-any-return]
        return None

    async def save(self, credential: Credential, *, remember: bool) -> None:
        await self._call("save", credential=_stored(credential), remember=remember)

    async def replace(self, old: Credential, new: Credential | None) -> None:
        await self._call("replace", token=old.access_token, credential=new and _stored(new))

    async def _call(self, method: str, **fields: Any) -> Any:
        return await _call_page(method, server=self._url, **fields)


def _stored(credential: Credential) -> JsonObject:
    return asdict(credential) | {"revocation": credential.revocation()}
