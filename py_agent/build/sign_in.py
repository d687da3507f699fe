"""Decides which providers a site's visitors can sign in to, and acts on its `client-ids`."""

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import urljoin

from py_agent.agent_file import Settings
from py_agent.errors import UsageError
from py_agent.hosts.oauth.clients import client_metadata
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import origin_of

#: `py-agent run` listens here if it can, as some servers compare a redirect URL's port too.
TERMINAL_PORT = 8917
_DOCUMENT = "oauth-client.json"
_DEV_REDIRECT_URI = "http://127.0.0.1:8000/sign-in.html"


def sign_ins(settings: Settings, models: Iterable[str]) -> dict[str, JsonObject]:
    """`SignIn` in web/src/protocol.ts, by the origin that the key is for."""
    _check_client_ids(settings.client_ids)
    found: dict[str, JsonObject] = {}
    if any(model.startswith("openrouter:") for model in models):
        found["https://openrouter.ai"] = {
            "name": "OpenRouter",
            "authorizeUrl": "https://openrouter.ai/auth",
            "tokenUrl": "https://openrouter.ai/api/v1/auth/keys",
        }
    if client_id := settings.client_ids.get("huggingface"):
        found["https://router.huggingface.co"] = {
            "name": "Hugging Face",
            "authorizeUrl": "https://huggingface.co/oauth/authorize",
            "tokenUrl": "https://huggingface.co/oauth/token",
            "client": {"client_id": client_id, "scope": "openid inference-api"},
        }
    return found


def client_name(settings: Settings) -> str:
    return settings.title or "py-agent"


def terminal_redirect_uri(port: int = TERMINAL_PORT) -> str:
    return f"http://127.0.0.1:{port}/callback"


def client_document(settings: Settings) -> dict[str, bytes]:
    """The client ID metadata document, by its path, if a client id says where the site has it."""
    ids = settings.client_ids.values()
    urls = {id for id in ids if id.startswith("https://") and id.endswith(f"/{_DOCUMENT}")}
    if not urls:
        return {}
    if len(urls) > 1:
        raise UsageError(f"client-ids: a site has one {_DOCUMENT}, and these name {len(urls)}.")
    [url] = urls
    redirects = [urljoin(url, "sign-in.html"), _DEV_REDIRECT_URI, terminal_redirect_uri()]
    document = {"client_id": url, **client_metadata(client_name(settings), redirects)}
    return {_DOCUMENT: json.dumps(document, indent=1).encode()}


def _check_client_ids(client_ids: Mapping[str, str]) -> None:
    for name, client_id in client_ids.items():
        if name == "openrouter":
            raise UsageError("client-ids: OpenRouter needs no client id. Remove it.")
        if name != "huggingface" and origin_of(name) != name:
            raise UsageError(
                f'client-ids: {name!r} must be "huggingface", or the origin of a server with '
                'no path, such as "https://mcp.example.com".'
            )
        if not re.fullmatch(r"[!-~]+", client_id):
            raise UsageError(
                f"client-ids: the id for {name} is empty, or has a space or a character that is "
                "not ASCII. Copy it again."
            )
