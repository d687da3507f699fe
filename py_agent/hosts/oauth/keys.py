"""Signs in to a model's provider, for a key that the page then keeps as it does a pasted one."""

from urllib.parse import parse_qsl, urlencode

from py_agent.errors import ToolError
from py_agent.host import Host, HttpRequest
from py_agent.hosts.oauth.clients import OAuthClient
from py_agent.hosts.oauth.exchange import challenge_of, code_in, request_json
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject


def sign_in_url(provider: JsonObject, redirect_uri: str, state: str, verifier: str) -> str:
    """`provider` is from the manifest. One with no `client` is OpenRouter, with its own fields."""
    if client := provider.get("client"):
        fields = client | {"response_type": "code", "redirect_uri": redirect_uri, "state": state}
    else:
        fields = {"callback_url": f"{redirect_uri}?state={state}"}
    return f"{provider['authorizeUrl']}?{urlencode(fields | challenge_of(verifier))}"


async def redeem_key(
    host: Host, provider: JsonObject, redirect_uri: str, verifier: str, query: str
) -> tuple[str, float | None]:
    """The key, and the seconds that it lasts. Raises `Declined` if the visitor said no."""
    fields = {"code": code_in(dict(parse_qsl(query))), "code_verifier": verifier}
    if client := provider.get("client"):
        fields |= {"grant_type": "authorization_code", "redirect_uri": redirect_uri}
        request = OAuthClient(client["client_id"]).post(provider["tokenUrl"], fields)
    else:
        body = jsonio.dumps(fields | {"code_challenge_method": "S256"}).encode()
        request = HttpRequest(
            "POST", provider["tokenUrl"], {"content-type": "application/json"}, body
        )
    answer = await request_json(host, request)
    key, seconds = answer.get("access_token" if client else "key"), answer.get("expires_in")
    if not (key and isinstance(key, str)):
        raise ToolError(f"The answer from {provider['name']} has no key.")
    secrets.remember(key)
    return key, float(str(seconds)) if str(seconds).isdigit() else None
