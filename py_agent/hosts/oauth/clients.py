"""Gets the id by which an authorisation server knows this site."""

from binascii import b2a_base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

from py_agent.errors import ToolError
from py_agent.host import Host, HttpRequest
from py_agent.hosts.oauth.discovery import AuthorizationServer
from py_agent.hosts.oauth.exchange import request_json
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject

#: The best first. A secret here is one that was issued to a single visitor's browser.
_AUTH_METHODS = ("none", "client_secret_post", "client_secret_basic")


@dataclass(frozen=True)
class OAuthClient:
    id: str
    secret: str | None = field(default=None, repr=False)
    auth_method: str = "none"

    def post(self, url: str, fields: Mapping[str, str]) -> HttpRequest:
        """A form that says which client it is from."""
        form = {**fields, "client_id": self.id}
        headers = {
            "content-type": "application/x-www-form-urlencoded",
            "accept": "application/json",
        }
        if self.secret and self.auth_method == "client_secret_basic":
            pair = f"{quote_plus(self.id)}:{quote_plus(self.secret)}".encode()
            headers["authorization"] = f"Basic {b2a_base64(pair, newline=False).decode()}"
        elif self.secret and self.auth_method == "client_secret_post":
            form["client_secret"] = self.secret
        return HttpRequest("POST", url, headers, urlencode(form).encode())


def client_metadata(name: str, redirect_uris: list[str]) -> JsonObject:
    return {
        "client_name": name,
        "redirect_uris": redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


def configured_client(server: AuthorizationServer, id: str | None) -> OAuthClient | None:
    """For the author's id, unless it is a document's URL and the server would rather register."""
    if not id:
        return None
    is_unread = id.startswith("https://") and not server.reads_client_documents
    return None if is_unread and server.registration_url else OAuthClient(id)


async def register(
    host: Host, server: AuthorizationServer, name: str, redirect_uri: str
) -> OAuthClient:
    """Dynamic registration (RFC 7591)."""
    if not server.registration_url:
        wanted = "a client ID metadata document" if server.reads_client_documents else "a client id"
        raise ToolError(
            f"{server.issuer} needs {wanted} for this site, with the redirect URL {redirect_uri}. "
            "Add it to `client-ids` in the agent file."
        )
    method = next((each for each in _AUTH_METHODS if each in server.auth_methods), "none")
    metadata = client_metadata(name, [redirect_uri]) | {
        "token_endpoint_auth_method": method,
        "application_type": "web" if redirect_uri.startswith("https:") else "native",
    }
    headers, body = {"content-type": "application/json"}, jsonio.dumps(metadata).encode()
    try:
        answer = await request_json(
            host, HttpRequest("POST", server.registration_url, headers, body)
        )
    except ToolError as error:
        raise ToolError(f"This site could not register to sign in. {error}") from None
    id, secret = answer.get("client_id"), str(answer.get("client_secret") or "")
    if not (id and isinstance(id, str)):
        raise ToolError(f"{server.issuer} registered this site, but gave it no client_id.")
    secrets.remember(secret)
    return OAuthClient(id, secret or None, str(answer.get("token_endpoint_auth_method") or method))
