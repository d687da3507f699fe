"""Asks for a code, turns it into tokens, and refreshes them."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, urlencode, urlsplit

from py_agent.errors import ToolError
from py_agent.host import Host
from py_agent.hosts.oauth.clients import OAuthClient
from py_agent.hosts.oauth.discovery import AuthorizationServer
from py_agent.hosts.oauth.exchange import (
    challenge_of,
    code_in,
    new_state,
    new_verifier,
    request_json,
)
from py_agent.toolkit import secrets
from py_agent.toolkit.jsonio import JsonObject

#: How long before its end a token is refreshed, if that is under a tenth of its life.
_EARLY_SECONDS = 30


@dataclass(frozen=True)
class Attempt:
    """One request for a code. It is JSON, as a page may be reloaded before the answer."""

    server: AuthorizationServer
    client: OAuthClient
    resource: str
    scopes: list[str]
    redirect_uri: str
    #: That of the credential whose scopes this widens.
    since: float | None
    state: str = field(default_factory=new_state)
    verifier: str = field(default_factory=new_verifier, repr=False)

    def url(self) -> str:
        fields = {
            "response_type": "code",
            "client_id": self.client.id,
            "redirect_uri": self.redirect_uri,
            "resource": self.resource,
            "state": self.state,
            **challenge_of(self.verifier),
        }
        if self.scopes:
            fields["scope"] = " ".join(self.scopes)
        parts = urlsplit(self.server.authorization_url)
        query = urlencode(dict(parse_qsl(parts.query)) | fields)
        return parts._replace(query=query, fragment="").geturl()


@dataclass(frozen=True)
class Grant:
    """What the visitor came back with. Its `state` has been checked."""

    attempt: Attempt
    query: str = field(repr=False)
    #: Whether the credential should outlast the tab.
    remember: bool


@dataclass(frozen=True)
class Credential:
    """Stored in the visitor's browser: a change to its fields needs a new version of that item."""

    issuer: str
    token_url: str
    revocation_url: str | None
    client: OAuthClient
    redirect_uri: str
    resource: str
    #: Those that were asked for.
    scopes: list[str]
    #: When the visitor signed in, in seconds since 1970.
    since: float
    access_token: str = field(default="", repr=False)
    refresh_token: str | None = field(default=None, repr=False)
    refresh_at: float | None = None

    def hide(self) -> None:
        for secret in (self.access_token, self.refresh_token, self.client.secret):
            secrets.remember(secret or "")

    def revocation(self) -> JsonObject | None:
        """The request that ends it (RFC 7009), which a page can send with no Python."""
        if not self.revocation_url:
            return None
        token = self.refresh_token or self.access_token
        request = self.client.post(self.revocation_url, {"token": token})
        body = (request.body or b"").decode()
        return {"url": request.url, "headers": request.headers, "body": body}


async def redeem(host: Host, grant: Grant) -> Credential:
    """Raises `Declined` if the visitor said no."""
    attempt, server = grant.attempt, grant.attempt.server
    answer = dict(parse_qsl(grant.query, keep_blank_values=True))
    # First, as not even the error in an answer from another server may be shown.
    if answer.get("iss", None if server.names_itself else server.issuer) != server.issuer:
        raise ToolError(f"The answer does not say that it is from {server.issuer}.")
    credential = Credential(
        server.issuer,
        server.token_url,
        server.revocation_url,
        attempt.client,
        attempt.redirect_uri,
        attempt.resource,
        attempt.scopes,
        attempt.since or time.time(),
    )
    fields = {
        "grant_type": "authorization_code",
        "code": code_in(answer),
        "code_verifier": attempt.verifier,
        "redirect_uri": attempt.redirect_uri,
    }
    return await _with_new_tokens(host, credential, fields)


async def refresh(host: Host, credential: Credential) -> Credential:
    fields = {"grant_type": "refresh_token", "refresh_token": credential.refresh_token or ""}
    return await _with_new_tokens(host, credential, fields)


async def _with_new_tokens(host: Host, old: Credential, fields: dict[str, str]) -> Credential:
    asked_at = time.time()
    request = old.client.post(old.token_url, fields | {"resource": old.resource})
    answer = await request_json(host, request)
    token = answer.get("access_token")
    if not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
        raise ToolError(f"The answer from {old.issuer} has no access token that can be used.")
    refresh_at = None
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if (seconds := int(answer["expires_in"])) > 0:
            refresh_at = asked_at + seconds - min(seconds / 10, _EARLY_SECONDS)
    refresh_token = str(answer.get("refresh_token") or "") or old.refresh_token
    new = replace(old, access_token=token, refresh_token=refresh_token, refresh_at=refresh_at)
    new.hide()
    return new
