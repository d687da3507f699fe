"""A provider's server: finds the key, sends a request, and explains a failure."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any

from py_agent.errors import NetworkError, ProviderError, UsageError
from py_agent.host import Host, HttpRequest
from py_agent.providers import failures
from py_agent.providers.registry import Provider, key_variables
from py_agent.toolkit import secrets
from py_agent.toolkit.clocks import Watchdog, before_asking_model, waiting_for_visitor
from py_agent.toolkit.origins import origin_of

ApiKey = str | Callable[[], str | Awaitable[str | None] | None]
Headers = Mapping[str, str] | Callable[[], Mapping[str, str] | Awaitable[Mapping[str, str]]]

_LONGEST_ERROR = 64 * 1024
_LIST_HEADERS = {"anthropic-beta"}
_LOCAL_SERVERS = ("ollama", "lmstudio")
_ADVICE = {
    "auth": "Check the API key, and that it may use this model.",
    "quota": "Check the account's credit and limits.",
    "rate_limit": "Wait a little and try again, or have the account's rate limit raised.",
    "overloaded": "Try again later.",
    "not_found": "Check the model's name and base_url.",
}


class _SilenceLimit:
    """Each `with` block may wait this long, and then raises TimeoutError.

    Unlike `asyncio.timeout`, it shares one timer among all the blocks: in a browser a timer for
    each network chunk would cost more than decoding the chunk.
    """

    def __init__(self, seconds: float) -> None:
        self._waiter: asyncio.Task[Any] | None = None
        self._expired = False
        self._watchdog = Watchdog(seconds, self._expire)
        self._watchdog.pause()

    def __enter__(self) -> None:
        self._waiter = asyncio.current_task()
        self._watchdog.resume()

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._watchdog.pause()
        # If someone else has cancelled the task too, theirs is the one that counts.
        if self._expired and self._waiter and self._waiter.uncancel() == 0:
            raise TimeoutError from None

    def close(self) -> None:
        self._watchdog.close()

    def _expire(self) -> None:
        self._expired = True
        if self._waiter:
            self._waiter.cancel()


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: Provider
    base_url: str
    timeout: float
    key_header: str
    api_key: ApiKey | None = field(repr=False)
    headers: Headers | None = field(repr=False)

    def __post_init__(self) -> None:
        # Known before any request, a key is hidden in a first prompt and while it is a fallback's.
        if isinstance(self.api_key, str):
            secrets.remember(self.api_key.strip())
        if isinstance(self.headers, Mapping):
            secrets.hide_credentials(self.headers)

    async def exchange(
        self, host: Host, path: str, headers: Mapping[str, str], body: bytes | None
    ) -> AsyncGenerator[bytes, None]:
        """The body of a successful answer, as it arrives. Raises `ProviderError`."""
        base, _, query = host.resolve(self.base_url).partition("?")
        url = base.rstrip("/") + path + (query and ("&" if "?" in path else "?") + query)
        origin = origin_of(url)
        if origin is None:
            raise UsageError("base_url must be a plain http(s) URL, with no user name or password.")
        with before_asking_model():
            headers = await self._headers(host, origin, headers)
        request = HttpRequest("POST" if body else "GET", url, headers, body, cookies=True)
        who = f"{self.provider.name} at {origin}"
        silence = _SilenceLimit(self.timeout)
        try:
            async with AsyncExitStack() as stack:
                stack.callback(silence.close)
                with silence:
                    response = await stack.enter_async_context(host.http(request))
                refusal = None if 200 <= response.status < 300 else bytearray()
                while refusal is None or len(refusal) < _LONGEST_ERROR:
                    try:
                        with silence:
                            chunk = await anext(response.body, None)
                    except (NetworkError, TimeoutError):
                        if refusal is None:
                            raise
                        break
                    if chunk is None:
                        break
                    if refusal is not None:
                        refusal += chunk
                        continue
                    try:
                        yield chunk
                    except GeneratorExit:
                        # The reader has its last event. An exception would close the connection.
                        return
        except TimeoutError:
            raise ProviderError(
                "timeout",
                f"{who} sent nothing for {self.timeout:g} seconds. If the model is just slow, "
                "give it a longer timeout=.",
            ) from None
        except NetworkError as error:
            # Asking again would only be redirected again.
            raise ProviderError(
                "invalid_request" if error.cause == "redirect" else "network",
                secrets.scrub(f"{error} {self._network_advice(host, error.cause)}".strip()),
            ) from None
        if refusal is not None:
            failure = failures.from_response(response.status, response.headers, bytes(refusal))
            if not isinstance(failure, failures.Refusal):
                advice = self._advice(host, path, response.status, failure)
                said = f"{who} answered {response.status}: {failure.message.rstrip('.')}. {advice}"
                if self._is_for_visitor(host, origin, response.status, failure):
                    own_words = failures.own_words(bytes(refusal))
                    failure.for_visitor = bool(own_words)
                    said = own_words or said
                failure.wants_key = failure.kind == "auth" and failures.asks_for_key(said)
                failure.message = said.strip()
                failure.args = (failure.message,)
            raise failure

    def _needs_key(self, host: Host, origin: str) -> bool:
        """Whether this is the provider's own server, and one that takes a key."""
        is_own = origin == origin_of(host.resolve(self.provider.base_url))
        return is_own and bool(key_variables(self.provider))

    def _is_for_visitor(self, host: Host, origin: str, status: int, error: ProviderError) -> bool:
        """A gateway's refusal is, unless it shows that the author has the wrong path."""
        is_gateway = not (self._needs_key(host, origin) or self.provider.name in _LOCAL_SERVERS)
        return is_gateway and status not in (404, 405, 501) and "/v1/responses" not in error.message

    def _advice(self, host: Host, path: str, status: int, error: ProviderError) -> str:
        if error.kind == "rate_limit" and error.too_large:
            return "Waiting will not help: send less, or have the account's rate limit raised."
        if "/v1/responses" in error.message and path != "/responses":
            return "Use OpenAIResponses for this model."
        advice = _ADVICE.get(error.kind, "")
        if status == 404 and self.base_url != self.provider.base_url:
            has_version = path.startswith(("/v1", "/api/"))
            rule = "has no version" if has_version else "includes the version, as in /v1"
            advice += f" In this format, base_url {rule}."
        if self.provider.name == "ollama" and status == 403:
            advice = self._network_advice(host, "cors") or advice
        elif self.provider.name == "ollama" and status == 404:
            advice += " `ollama pull` downloads a model."
        return advice

    async def _headers(self, host: Host, origin: str, fixed: Mapping[str, str]) -> dict[str, str]:
        given = await _value("headers", self.headers) or {}
        own = {name.lower(): _clean(f"The header {name}", value) for name, value in given.items()}
        secrets.hide_credentials(own)
        has_own_key = self.key_header in own or "authorization" in own
        key = await self._key(host, origin, is_optional=has_own_key)
        if key:
            secrets.remember(key)
            bearer = "Bearer " if self.key_header == "authorization" else ""
            own.setdefault(self.key_header, bearer + key)
        for name in _LIST_HEADERS & fixed.keys() & own.keys():
            own[name] = f"{own[name]},{fixed[name]}"
        return {**fixed, **own}

    async def _key(self, host: Host, origin: str, *, is_optional: bool) -> str:
        key = _clean("The API key", await _value("api_key", self.api_key) or "")
        if key:
            return key
        name, variables = self.provider.name, key_variables(self.provider)
        if is_optional or not self._needs_key(host, origin):
            variables = ()
        with waiting_for_visitor():
            found = await host.api_key(name, origin, variables=variables, required=bool(variables))
        key = _clean("The API key", found or "")
        if variables and not key:
            advice = (
                "Enter one, or have the page supply it through getApiKey."
                if host.origin
                else f"Set {variables[0]}, or pass api_key=."
            )
            failure = ProviderError("auth", f"There is no API key for {name}. {advice}")
            failure.wants_key = True
            raise failure
        return key

    def _network_advice(self, host: Host, cause: str) -> str:
        name = self.provider.name
        if cause == "cors" and host.origin:
            if name == "ollama":
                # A page opened from disk has the origin "null", which only a wildcard allows.
                allowed = host.origin if origin_of(host.origin) else "*"
                return f"Start Ollama with OLLAMA_ORIGINS={allowed}."
            if name == "lmstudio":
                return "Turn on CORS in LM Studio's server settings."
            return "Some servers refuse a wrong key or model in the same way, so check those too."
        if cause == "unreachable" and name in _LOCAL_SERVERS:
            return f"Check that {name} is running."
        return ""


async def _value(option: str, source: Any) -> Any:
    try:
        value = source() if callable(source) else source
        return await value if isinstance(value, Awaitable) else value
    except Exception as error:
        reason = secrets.scrub(f"{type(error).__name__}: {error}")
        raise ProviderError("auth", f"The function given as {option}= failed. {reason}") from None


def _clean(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise ProviderError("auth", f"{what} must be a string, not {type(value).__name__}.")
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise ProviderError(
            "auth", f"{what} has a line break or another character not allowed. Copy it again."
        )
    return value
