"""The accounts behind the official package's authorisation server, and its consent page."""

import secrets
import time
from html import escape

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import HTMLResponse, RedirectResponse


class Accounts:
    """An `OAuthAuthorizationServerProvider`. A code or a refresh token is good once."""

    def __init__(self, issuer):
        self.issuer = issuer
        #: If set, the link that the visitor is taken to have pressed.
        self.choice = None
        self.clients, self.access, self.refresh = {}, {}, {}
        #: Awaited in the middle of a refresh.
        self.while_refreshing = None
        #: Each request for a code, with its client's id; every token given out; those revoked.
        self.asked, self.tokens, self.revoked = [], [], []
        self._codes = {}

    def register(self, id, redirect_uri):
        self.clients[id] = OAuthClientInformationFull(
            client_id=id,
            redirect_uris=[redirect_uri],
            token_endpoint_auth_method="none",
            scope="read write",
        )

    async def consent_page(self, request):
        params, client_id = self.asked[int(request.query_params["n"])]
        code = secrets.token_hex()
        self._codes[code] = AuthorizationCode(
            code=code,
            client_id=client_id,
            expires_at=time.time() + 60,
            **params.model_dump(exclude={"state"}),
        )
        answers = {
            "Allow": {"code": code, "iss": self.issuer},
            "Deny": {"error": "access_denied"},
            "Fail": {"error": "server_error", "error_description": "<b>Down</b> today"},
            "Mix up": {"code": code, "iss": "https://another.example"},
        }
        links = {
            name: construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)
            for name, answer in answers.items()
        }
        if self.choice:
            return RedirectResponse(links[self.choice])
        return HTMLResponse("".join(f'<p><a href="{escape(u)}">{n}</a>' for n, u in links.items()))

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.asked.append((params, client.client_id))
        return f"{self.issuer}/consent?n={len(self.asked) - 1}"

    async def load_authorization_code(self, client, authorization_code):
        return self._codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, code):
        return self.issue(client.client_id, code.scopes, code.resource)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        if self.while_refreshing:
            await self.while_refreshing()
        return self.issue(client.client_id, scopes, refresh_token.resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.revoked.append(token.token)

    def issue(self, client_id, scopes, resource, refresh=None):
        access, refresh = secrets.token_hex(), refresh or secrets.token_hex()
        own = {"client_id": client_id, "scopes": scopes, "resource": resource}
        self.access[access] = AccessToken(token=access, **own)
        self.refresh[refresh] = RefreshToken(token=refresh, **own)
        self.tokens += [access, refresh]
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)
