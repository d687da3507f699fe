"""The table of providers behind `"provider:name"`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from py_agent.errors import UsageError
from py_agent.toolkit.origins import origin_of

Format = Literal["OpenAIChat", "OpenAIResponses", "Anthropic", "Gemini", "Ollama"]


@dataclass(frozen=True, slots=True)
class Provider:
    """A service, and the wire format that it speaks."""

    name: str
    base_url: str
    _: KW_ONLY
    format: Format = "OpenAIChat"
    #: The environment variable that holds its key under CPython. Without one it needs no key.
    key_variable: str | tuple[str, ...] = ()
    #: Seconds of silence after which a request is given up.
    timeout: float = 120


# A local server may first have to load the model, and then read the prompt on a CPU.
_LOCAL_TIMEOUT = 600

_TABLE = {
    provider.name: provider
    for provider in (
        Provider(
            "openai",
            "https://api.openai.com/v1",
            format="OpenAIResponses",
            key_variable="OPENAI_API_KEY",
        ),
        Provider(
            "anthropic",
            "https://api.anthropic.com",
            format="Anthropic",
            key_variable="ANTHROPIC_API_KEY",
        ),
        Provider(
            "gemini",
            "https://generativelanguage.googleapis.com",
            format="Gemini",
            key_variable=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        ),
        Provider("ollama", "http://localhost:11434", format="Ollama", timeout=_LOCAL_TIMEOUT),
        Provider("openrouter", "https://openrouter.ai/api/v1", key_variable="OPENROUTER_API_KEY"),
        Provider("groq", "https://api.groq.com/openai/v1", key_variable="GROQ_API_KEY"),
        Provider("mistral", "https://api.mistral.ai/v1", key_variable="MISTRAL_API_KEY"),
        Provider("deepseek", "https://api.deepseek.com", key_variable="DEEPSEEK_API_KEY"),
        Provider("xai", "https://api.x.ai/v1", key_variable="XAI_API_KEY"),
        Provider("huggingface", "https://router.huggingface.co/v1", key_variable="HF_TOKEN"),
        Provider("together", "https://api.together.xyz/v1", key_variable="TOGETHER_API_KEY"),
        Provider("cerebras", "https://api.cerebras.ai/v1", key_variable="CEREBRAS_API_KEY"),
        Provider(
            "fireworks", "https://api.fireworks.ai/inference/v1", key_variable="FIREWORKS_API_KEY"
        ),
        Provider(
            "vercel",
            "https://ai-gateway.vercel.sh/v1",
            key_variable=("AI_GATEWAY_API_KEY", "VERCEL_AI_GATEWAY_API_KEY"),
        ),
        Provider(
            "moonshot",
            "https://api.moonshot.ai/v1",
            key_variable=("MOONSHOT_API_KEY", "MOONSHOTAI_API_KEY"),
        ),
        Provider("zai", "https://api.z.ai/api/paas/v4", key_variable="ZAI_API_KEY"),
        Provider("lmstudio", "http://localhost:1234/v1", timeout=_LOCAL_TIMEOUT),
    )
}


def register(provider: Provider) -> None:
    """Add a provider to the table, or replace the one of that name."""
    if not provider.name or ":" in provider.name:
        raise UsageError(f"A provider needs a name with no colon, not {provider.name!r}.")
    if provider.format not in get_args(Format):
        formats = ", ".join(get_args(Format))
        raise UsageError(f"A provider's format is one of {formats}, not {provider.format!r}.")
    _TABLE[provider.name] = provider


def named(name: str) -> Provider:
    if name not in _TABLE:
        from difflib import get_close_matches

        hints = [
            f"Did you mean {close!r}? " for close in get_close_matches(name.lower(), _TABLE, 1)
        ]
        raise UsageError(
            f"There is no provider {name!r}. {''.join(hints)}The known ones: {', '.join(_TABLE)}."
        )
    return _TABLE[name]


def serving(url: str) -> Provider | None:
    """The provider whose own origin this URL has."""
    origin = origin_of(url)
    matches = (each for each in _TABLE.values() if origin and origin_of(each.base_url) == origin)
    return next(matches, None)


def key_variables(provider: Provider) -> tuple[str, ...]:
    given = provider.key_variable
    return (given,) if isinstance(given, str) else given


def providers() -> list[Provider]:
    return list(_TABLE.values())
