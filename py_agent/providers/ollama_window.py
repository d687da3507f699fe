"""Finds a request that is too long for Ollama, which would cut it in silence."""

from contextlib import aclosing

from py_agent.errors import ProviderError
from py_agent.host import Host
from py_agent.messages import Message
from py_agent.model import Request
from py_agent.providers import registry
from py_agent.providers.capabilities import Capabilities
from py_agent.providers.encoder import Target
from py_agent.providers.endpoint import Endpoint
from py_agent.providers.ollama_codec import OllamaDecoder, OllamaEncoder
from py_agent.providers.options import Options
from py_agent.providers.profiles import profile_of
from py_agent.toolkit import jsonio

# Ordinary text has about four.
_MOST_BYTES_A_TOKEN = 6
_SMALLEST_DEFAULT_WINDOW = 2048


def is_plainly_too_long(request: Request, served: Capabilities) -> bool:
    """Old versions ignore `truncate`, so such a request must not be sent at all."""
    if not (served.ollama_url and served.context_window):
        return False
    return _text_bytes(request) > served.context_window * _MOST_BYTES_A_TOKEN


async def check(
    host: Host, request: Request, served: Capabilities, model: str, *, is_own_format: bool
) -> None:
    """Raises `context_overflow` if the server is Ollama, and the request does not fit."""
    if is_plainly_too_long(request, served):
        raise ProviderError(
            "context_overflow",
            f"The request is longer than the {served.context_window:,} tokens that Ollama "
            f"gives {model}. Ollama(context_window=) sets that.",
        )
    if is_own_format or not served.ollama_url:
        return
    # A byte can be a token.
    if _text_bytes(request) > (served.context_window or _SMALLEST_DEFAULT_WINDOW) * 0.75:
        try:
            await _ask_for_one_token(host, request, served.ollama_url, model)
        except ProviderError as error:
            if error.too_large:
                raise


async def _ask_for_one_token(host: Host, request: Request, url: str, model: str) -> None:
    """Only Ollama's own format can refuse. The prompt that it reads stays in its cache."""
    provider = registry.named("ollama")
    endpoint = Endpoint(provider, url, provider.timeout, "authorization", None, None)
    target = Target("ollama", model, OllamaDecoder.format, True, profile_of("ollama", model))
    body = OllamaEncoder(target).encode(request, Options(max_tokens=1), {"shift": None})
    decoder, headers = OllamaDecoder(target.scope), {"content-type": "application/json"}
    async with aclosing(endpoint.exchange(host, "/api/chat", headers, body)) as answer:
        async for data in answer:
            list(decoder.feed(data))
    list(decoder.end())


def _text_bytes(request: Request) -> int:
    """The size of what a model reads, without files or runs of spaces."""
    tools = [(spec.name, spec.description, spec.parameters) for spec in request.tools]
    messages = sum(each.memo(_message_bytes, _message_bytes, each) for each in request.messages)
    return _word_bytes(request.system, jsonio.dumps(tools)) + messages


def _message_bytes(message: Message) -> int:
    """With the space that parts it from what comes before."""
    if message.role == "note":
        return 0
    calls = message.tool_calls if message.role == "assistant" else ()
    size = _word_bytes(message.text, *(jsonio.dumps(call.arguments) for call in calls))
    return size + 1 if size else 0


def _word_bytes(*texts: str) -> int:
    return len(" ".join(" ".join(texts).split()).encode(errors="replace"))
