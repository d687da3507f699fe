"""Finds a provider's models by name, importing its wire format only then."""

import re
from pkgutil import resolve_name
from typing import Any, cast

from py_agent.errors import UsageError
from py_agent.host import Host, default_host
from py_agent.model import Model
from py_agent.providers.registry import named, providers


def resolve(spec: str) -> Model:
    """The model for `"provider:name"`."""
    provider, _, name = spec.partition(":")
    if not name:
        raise UsageError(
            f'Name a model as "provider:name", such as "anthropic:claude-sonnet-5-5", not '
            f"{spec!r}. The known providers: {', '.join(each.name for each in providers())}."
        )
    if _is_local(provider):
        return cast(Model, _model_class("Local")(name))
    return cast(Model, _model_class(named(provider).format)(name, provider=provider))


def class_name(spec: str) -> str | None:
    """What `py_agent.providers` calls the class of this model. None if it names no model."""
    provider, _, name = spec.partition(":")
    if _is_local(provider):
        return "Local" if re.fullmatch(r"(?i)\*|https?://.*|.*\.gguf", name) else None
    return next((each.format for each in providers() if each.name == provider), None)


def check_name(spec: str) -> None:
    """Raises `UsageError` for a provider or a model that cannot be right."""
    provider, _, name = spec.partition(":")
    if _is_local(provider) and name:
        if name != "*":
            resolve(spec)
        return
    try:
        named(provider)
    except UsageError as error:
        raise UsageError(f'{error} A model is "provider:name".') from None


async def list_models(provider: str, *, host: Host | None = None, **options: Any) -> list[str]:
    """The names of a provider's models. Takes `base_url`, `api_key` and `headers`."""
    host = host or default_host()
    model = _model_class(named(provider).format)("*", provider=provider, **options)
    names: list[str] = await model.list_models(host)
    return names


def _is_local(provider: str) -> bool:
    """An author may have registered a provider of that name."""
    return provider == "local" and all(each.name != provider for each in providers())


def _model_class(name: str) -> Any:
    """A site that does not start with it downloads it now."""
    try:
        return resolve_name(f"py_agent.providers:{name}")
    except ImportError as error:
        if name != "Local":
            raise UsageError(str(error)) from None
        advice = 'Name the model in the agent file, or add "local:*" to its `models`.'
        raise UsageError(f"This site was built without Local. {advice}") from None
