"""Finds the authorisation server of a resource (RFC 9728), and what it supports (RFC 8414)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from py_agent.errors import ToolError
from py_agent.host import Host, HttpRequest
from py_agent.hosts.oauth.exchange import ErrorResponse, request_json, secure_url
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import origin_of

_LONGEST_CHALLENGE = 8000
#: A scheme, or a parameter and its value.
_CHALLENGE_PART = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


@dataclass(frozen=True)
class Resource:
    """What a token is for."""

    id: str
    issuer: str
    scopes: list[str]


@dataclass(frozen=True)
class AuthorizationServer:
    issuer: str
    authorization_url: str
    token_url: str
    registration_url: str | None
    revocation_url: str | None
    auth_methods: list[str]
    #: Whether it puts `iss` in its answers (RFC 9207).
    names_itself: bool
    reads_client_documents: bool
    has_offline_access: bool


class _NotFound(ToolError):
    pass


def parse_challenge(header: str) -> dict[str, str]:
    """The parameters of the Bearer challenge in a WWW-Authenticate header."""
    parameters, scheme = {}, "bearer"
    for part in _CHALLENGE_PART.finditer(header[:_LONGEST_CHALLENGE]):
        name, quoted, plain = part.groups()
        if quoted is None and plain is None:
            scheme = name.lower()
        elif scheme == "bearer":
            parameters[name.lower()] = plain or re.sub(r"\\(.)", r"\1", quoted or "")
    return parameters


async def find_resource(host: Host, url: str, metadata_url: str | None) -> Resource:
    origin, path = _origin_and_path(url)
    well_known = f"{origin}/.well-known/oauth-protected-resource"
    if metadata_url:
        found = await _first(host, [secure_url(metadata_url, "Its resource_metadata")], "resource")
    else:
        try:
            found = await _first(host, [well_known + path, well_known], "resource")
        except _NotFound:
            # Before RFC 9728, a server was often its own authorisation server.
            return Resource(origin + path, origin, [])
    id = secure_url(found["resource"], "Its resource")
    own_origin, own_path = _origin_and_path(id)
    if own_origin != origin or not f"{path}/".startswith(f"{own_path}/"):
        raise ToolError(f"It asks for a token that is for another server, {id:.200}.")
    issuer = next(iter(_strings(found.get("authorization_servers"))), None)
    scopes = _strings(found.get("scopes_supported"))
    return Resource(id, secure_url(issuer, "Its authorization server"), scopes)


async def find_server(host: Host, issuer: str) -> AuthorizationServer:
    origin, path = _origin_and_path(issuer)
    urls = [
        f"{origin}/.well-known/oauth-authorization-server{path}",
        f"{origin}/.well-known/openid-configuration{path}",
        f"{origin}{path}/.well-known/openid-configuration",
    ]
    found = await _first(host, urls, "issuer")
    # Many libraries add a slash to a URL that has no path.
    if found["issuer"] not in ([issuer] if path else [issuer, origin, f"{origin}/"]):
        raise ToolError(f"The metadata of {issuer} is another issuer's, {found['issuer']!r:.200}.")
    if "S256" not in _strings(found.get("code_challenge_methods_supported")):
        raise ToolError(f"{issuer} does not offer PKCE with S256, so signing in is not safe.")

    def endpoint(name: str) -> str:
        return secure_url(found.get(name), f"The {name} of {issuer}")

    def optional(name: str) -> str | None:
        return endpoint(name) if found.get(name) else None

    return AuthorizationServer(
        found["issuer"],
        endpoint("authorization_endpoint"),
        endpoint("token_endpoint"),
        optional("registration_endpoint"),
        optional("revocation_endpoint"),
        _strings(found.get("token_endpoint_auth_methods_supported")),
        found.get("authorization_response_iss_parameter_supported") is True,
        found.get("client_id_metadata_document_supported") is True,
        "offline_access" in _strings(found.get("scopes_supported")),
    )


async def _first(host: Host, urls: Iterable[str], field: str) -> JsonObject:
    """The first document that has the field. In a page, a 404 often looks like a CORS failure."""
    tried, reason = list(dict.fromkeys(urls)), ""
    for url in tried:
        try:
            found = await request_json(host, HttpRequest("GET", url))
        except ErrorResponse:
            continue
        except ToolError as error:
            reason = f" {error}"
            continue
        if field in found:
            return found
    raise _NotFound(f"No OAuth metadata could be read at {tried[0]:.200}.{reason}")


def _origin_and_path(url: str) -> tuple[str, str]:
    return origin_of(url) or "", urlsplit(url).path.rstrip("/")


def _strings(value: Any) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
