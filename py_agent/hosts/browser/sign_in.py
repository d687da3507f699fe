"""Signs in to a server through the page. Only a site with the service "sign-in" has this file."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import ClassVar, TypeVar

from pyodide.ffi import JsException

from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.hosts.browser.app import app
from py_agent.hosts.browser.javascript import JsGrant, bridge
from py_agent.hosts.oauth.authorizer import OAuthAuthorizer
from py_agent.hosts.oauth.tokens import Attempt, Credential, Grant
from py_agent.toolkit import jsonio
from py_agent.toolkit.origins import origin_of
from py_agent.toolkit.validation import validate

_T = TypeVar("_T")

_authorizers: dict[str, OAuthAuthorizer] = {}


def authorizer(host: Host, url: str) -> OAuthAuthorizer:
    if url not in _authorizers:
        _authorizers[url] = OAuthAuthorizer(host, url, _Page(host, url))
    return _authorizers[url]


class _Page:
    """A `UserAgent`. Its other half is `SignIns`, in web/src/oauth/sign-ins.ts."""

    #: One for all servers.
    _returning: ClassVar[asyncio.Task[None] | None] = None

    def __init__(self, host: Host, url: str) -> None:
        self.client_name: str = app()["client_name"]
        self.client_id: str | None = app()["client_ids"].get(origin_of(url))
        self._host = host
        self._url = url

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        yield await _done(bridge.sign_ins.redirect_uri())

    async def authorize(self, attempt: Attempt, problem: str | None) -> Grant | None:
        json, is_signed_in = jsonio.dumps(asdict(attempt)), attempt.since is not None
        asking = bridge.sign_ins.authorize(self._url, attempt.url(), json, is_signed_in, problem)
        try:
            grant = await _done(asking)
        except asyncio.CancelledError:
            with suppress(ToolError):
                await _done(bridge.sign_ins.cancel(self._url))
            raise
        return _as_grant(grant) if grant else None

    @asynccontextmanager
    async def exclusively(self) -> AsyncIterator[None]:
        await _done(bridge.sign_ins.set_locked(self._url, True))
        try:
            yield
        finally:
            await _done(bridge.sign_ins.set_locked(self._url, False))

    async def load(self) -> Credential | None:
        """Without the page's script, a server that needs no sign-in still works."""
        _Page._returning = _Page._returning or asyncio.create_task(_finish_redirect(self._host))
        await asyncio.shield(_Page._returning)
        with suppress(ToolError, ValueError):
            if stored := await _done(bridge.sign_ins.load(self._url)):
                credential: Credential = validate(Credential, jsonio.loads(stored))
                return credential
        return None

    async def save(self, credential: Credential, *, remember: bool) -> None:
        await _done(bridge.sign_ins.save(self._url, _stored(credential), remember))

    async def replace(self, old: Credential, new: Credential | None) -> None:
        stored = _stored(new) if new else None
        await _done(bridge.sign_ins.replace(self._url, old.access_token, stored))


async def _finish_redirect(host: Host) -> None:
    """Whichever server it was for, as its code will soon expire."""
    with suppress(ToolError, ValueError):
        if grant := await _done(bridge.sign_ins.take_grant()):
            await authorizer(host, grant.server).finish_redirect(_as_grant(grant))


async def _done(promise: Awaitable[_T]) -> _T:
    try:
        # A cancelled future would have Pyodide complain when its promise settles.
        return await asyncio.shield(promise)
    except JsException as error:
        raise ToolError(error.message) from None


def _as_grant(grant: JsGrant) -> Grant:
    return Grant(validate(Attempt, jsonio.loads(grant.attempt)), grant.query, grant.remember)


def _stored(credential: Credential) -> str:
    return jsonio.dumps(asdict(credential) | {"revocation": credential.revocation()})
