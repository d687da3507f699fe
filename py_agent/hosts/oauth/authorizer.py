"""Keeps a token for one server, signing the visitor in when it has to."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import Protocol

from py_agent.errors import Declined, ToolError
from py_agent.host import Host
from py_agent.hosts.oauth.clients import OAuthClient, configured_client, register
from py_agent.hosts.oauth.discovery import (
    AuthorizationServer,
    Resource,
    find_resource,
    find_server,
    parse_challenge,
)
from py_agent.hosts.oauth.exchange import ErrorResponse, secure_url
from py_agent.hosts.oauth.tokens import Attempt, Credential, Grant, redeem, refresh
from py_agent.toolkit import secrets
from py_agent.toolkit.clocks import waiting_for_visitor
from py_agent.toolkit.origins import is_secure

_DECLINED = "The user did not sign in."
#: How long a request waits for the refresh of a token that has not been refused.
_EARLY_REFRESH_SECONDS = 2


class UserAgent(Protocol):
    """Sends the visitor to one server's sign-in, and keeps their credential for it."""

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


class OAuthAuthorizer:
    """The `Authorizer` that all conversations share for one server.

    It holds no credential itself, because the visitor may sign in or out in another tab.
    """

    def __init__(self, host: Host, url: str, user_agent: UserAgent) -> None:
        self._host = host
        self._url = url
        self._user_agent = user_agent
        self._asking = asyncio.Lock()
        self._refusals = 0
        #: Set if the visitor said no on the way back to this page.
        self._was_denied = False
        self._refreshing: asyncio.Task[None] | None = None
        #: Why the last attempt failed, until the visitor has been told.
        self._problem: str | None = None
        #: By issuer and redirect URL. One that has got a token is not used for another sign-in:
        #: a server may have forgotten it since, and would then show the visitor a dead end.
        self._unused_clients: dict[tuple[str, str], OAuthClient] = {}

    async def signed_in_since(self) -> float | None:
        credential = await self._load()
        return credential.since if credential else None

    async def token(self) -> str | None:
        credential = await self._load()
        if not credential:
            return None
        if credential.refresh_token and time.time() >= (credential.refresh_at or float("inf")):
            # It may still be good, and if not, `renew` reports the failure.
            with suppress(ToolError, TimeoutError):
                async with asyncio.timeout(_EARLY_REFRESH_SECONDS):
                    return await self.renew(credential.access_token)
        return credential.access_token

    async def renew(self, refused: str) -> str | None:
        # A refresh token may be good only once, so a refresh is shared and never cut short.
        if not self._refreshing or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh(refused))
            # Nobody may be waiting by the time that it fails.
            self._refreshing.add_done_callback(lambda task: task.cancelled() or task.exception())
        refreshing = self._refreshing
        await asyncio.wait([refreshing])
        refreshing.result()
        credential = await self._load()
        return credential.access_token if credential else None

    async def discard(self, refused: str) -> None:
        credential = await self._load()
        if credential and credential.access_token == refused:
            await self._user_agent.replace(credential, None)

    async def sign_in(
        self,
        challenge: str = "",
        refused: str | None = None,
        *,
        issuer: str = "",
        scopes: Sequence[str] = (),
    ) -> None:
        if not is_secure(self._url):
            raise ToolError("Signing in needs a server on HTTPS or loopback.")
        refusals = self._refusals
        resource = Resource(self._url, secure_url(issuer, "issuer"), []) if issuer else None
        wanted = parse_challenge(challenge) | ({"scope": " ".join(scopes)} if scopes else {})
        with waiting_for_visitor():
            async with self._asking:
                # Parallel calls share one answer.
                if refusals != self._refusals:
                    raise Declined(_DECLINED)
                if await self._has_other_token(refused):
                    return
                try:
                    await self._ask(wanted, resource)
                except Declined:
                    # The request also ends when the visitor signs in from another tab.
                    if not await self._has_other_token(refused):
                        self._refusals += 1
                        raise Declined(_DECLINED) from None

    async def finish_redirect(self, grant: Grant) -> None:
        """For the answer to a request that an earlier page made."""
        try:
            await self._redeem(grant)
        except Declined:
            self._was_denied = grant.attempt.since is None

    async def _has_other_token(self, refused: str | None) -> bool:
        credential = await self._load()
        return credential is not None and credential.access_token != refused

    async def _ask(self, challenge: dict[str, str], known: Resource | None) -> None:
        if self._was_denied:
            self._was_denied = False
            raise Declined
        async with self._user_agent.listening() as redirect_uri:
            while True:
                metadata_url = challenge.get("resource_metadata")
                resource = known or await find_resource(self._host, self._url, metadata_url)
                attempt = await self._prepare(challenge, resource, redirect_uri)
                problem, self._problem = self._problem, None
                if not (grant := await self._user_agent.authorize(attempt, problem)):
                    raise Declined
                if await self._redeem(grant):
                    return

    async def _prepare(
        self, challenge: dict[str, str], resource: Resource, redirect_uri: str
    ) -> Attempt:
        old, server = await self._load(), await find_server(self._host, resource.issuer)
        scopes = challenge.get("scope", "").split() or resource.scopes
        if scopes and server.has_offline_access:
            scopes = [*scopes, "offline_access"]
        if old and old.issuer != server.issuer:
            old = None
        # A client that was registered on another page may not know this redirect URL.
        is_same_client = old and old.redirect_uri == redirect_uri
        client = old.client if old and is_same_client else await self._client(server, redirect_uri)
        scopes = list(dict.fromkeys([*(old.scopes if old else ()), *scopes]))
        return Attempt(
            server, client, resource.id, scopes, redirect_uri, old.since if old else None
        )

    async def _client(self, server: AuthorizationServer, redirect_uri: str) -> OAuthClient:
        if client := configured_client(server, self._user_agent.client_id):
            return client
        key, name = (server.issuer, redirect_uri), self._user_agent.client_name
        if key not in self._unused_clients:
            self._unused_clients[key] = await register(self._host, server, name, redirect_uri)
        return self._unused_clients[key]

    async def _redeem(self, grant: Grant) -> bool:
        self._unused_clients.clear()
        try:
            credential = await redeem(self._host, grant)
        except Declined:
            raise
        except ToolError as error:
            self._problem = secrets.scrub(str(error))
            return False
        await self._user_agent.save(credential, remember=grant.remember)
        return True

    async def _load(self) -> Credential | None:
        if credential := await self._user_agent.load():
            credential.hide()
        return credential

    async def _refresh(self, refused: str) -> None:
        async with self._user_agent.exclusively():
            old = await self._load()
            if not old or old.access_token != refused:
                return
            try:
                new = await refresh(self._host, old) if old.refresh_token else None
            except ToolError as error:
                if not (isinstance(error, ErrorResponse) and error.is_final):
                    raise ToolError(f"The sign-in could not be refreshed. {error}") from None
                new = None
            await self._user_agent.replace(old, new)
