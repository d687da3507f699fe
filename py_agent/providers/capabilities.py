"""Asks Ollama, or a server on loopback, for a model's window and whether it takes tools."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from py_agent.errors import NetworkError
from py_agent.host import Host, HttpRequest
from py_agent.providers.endpoint import Endpoint
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import is_loopback, origin_of
from py_agent.toolkit.sse import MAX_SIZE

_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Capabilities:
    """What a server has said of one model. None means unknown."""

    context_window: int | None = None
    takes_tools: bool | None = None
    #: Where its own API is, if the server is Ollama.
    ollama_url: str | None = None


async def ask(
    host: Host, endpoint: Endpoint, model: str, load: JsonObject | None, *, was_ollama: bool
) -> Capabilities:
    """Sends no key, header or cookie. `load` is given for Ollama's own format."""
    is_ollama = load is not None or endpoint.provider.name == "ollama"
    # Not resolved first: a gateway at a relative URL is on loopback only while it is developed.
    if not (is_ollama or is_loopback(endpoint.base_url)):
        return Capabilities()
    root = host.resolve(endpoint.base_url).partition("?")[0].rstrip("/").removesuffix("/v1")
    if origin_of(root) is None:
        return Capabilities()
    if not is_ollama:
        if told := await _ask_llama_server(host, root, model):
            return told
        # An unknown server is sent only GETs, which change nothing.
        if not (was_ollama or "version" in await _answer(host, f"{root}/api/version")):
            return Capabilities()
    return await _ask_ollama(host, root, model, load or {}, endpoint.timeout)


async def _ask_llama_server(host: Host, root: str, model: str) -> Capabilities | None:
    props = await _answer(host, f"{root}/props")
    if props.get("role") == "router":
        props = await _answer(host, f"{root}/props?model={quote(model, safe='')}", seconds=60)
    window = _tokens(_field(props, "default_generation_settings", "n_ctx"))
    takes_tools = _field(props, "chat_template_caps", "supports_tools")
    if isinstance(takes_tools, bool):
        return Capabilities(window, takes_tools)
    return Capabilities(window) if window else None


async def _ask_ollama(
    host: Host, root: str, model: str, load: JsonObject, seconds: float
) -> Capabilities:
    shown = await _answer(host, f"{root}/api/show", {"model": model})
    if not shown.keys() & {"capabilities", "model_info"}:
        return Capabilities(ollama_url=root)
    own = re.search(r"(?m)^num_ctx\s+(\d+)", str(shown.get("parameters")))
    window = _tokens(_field(load, "options", "num_ctx")) or (int(own[1]) if own else None)
    if not window:
        # The default depends on the machine, and shows only once the model has been loaded.
        await _answer(host, f"{root}/api/generate", {"model": model, **load}, seconds)
        running = (await _answer(host, f"{root}/api/ps")).get("models")
        for each in running if isinstance(running, list) else ():
            if str(_field(each, "name")).lower() in (model.lower(), f"{model.lower()}:latest"):
                window = _tokens(each.get("context_length"))
    family = _field(shown, "model_info", "general.architecture")
    trained = _tokens(_field(shown, "model_info", f"{family}.context_length"))
    listed = shown.get("capabilities")
    return Capabilities(
        min(window, trained or window) if window else None,
        "tools" in listed if isinstance(listed, list) else None,
        root,
    )


async def _answer(
    host: Host, url: str, body: JsonObject | None = None, seconds: float = _SECONDS
) -> JsonObject:
    """Empty if the server gives no JSON object in time."""
    request = HttpRequest("GET", url)
    if body:
        headers = {"content-type": "application/json"}
        request = HttpRequest("POST", url, headers, jsonio.dumps(body).encode())
    with suppress(NetworkError, TimeoutError, ValueError):
        async with asyncio.timeout(seconds), host.http(request) as response:
            data = bytearray()
            async for chunk in response.body:
                data += chunk
                if len(data) > MAX_SIZE:
                    return {}
        if response.status == 200 and isinstance(answer := jsonio.loads(bytes(data)), dict):
            return answer
    return {}


def _field(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _tokens(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None
