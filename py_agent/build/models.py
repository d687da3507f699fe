"""Finds the models that an author's code names, and refuses a mistyped provider."""

import re
from collections.abc import Container, Iterator, Sequence

from py_agent.errors import UsageError
from py_agent.program import Program, Text
from py_agent.providers import lookup, registry


def model_names(program: Program, picker: Sequence[str]) -> list[Text]:
    """Each "provider:name" or provider that the code has as a whole string."""
    found = [Text("models", name) for name in picker]
    for text in program.texts:
        if is_provider(text.value):
            found.append(Text(text.place, f"{text.value}:"))
        elif re.fullmatch(r"(?i)\w+:(\S*|.*\.gguf)", text.value):
            provider = registry.serving(text.value)
            found.append(Text(text.place, f"{provider.name}:") if provider else text)
    return found


def is_provider(name: str) -> bool:
    return any(each.name == name for each in registry.providers())


def model_classes(program: Program, names: Sequence[Text]) -> Iterator[str]:
    """The names in `py_agent.providers` that these models and the code's own providers need."""
    own = _own_providers(program) or ()
    built_in = (text.value for text in names if text.value.partition(":")[0] not in own)
    yield from filter(None, map(lookup.class_name, built_in))
    for use in program.uses:
        if use.name == "py_agent.providers.registry.Provider" and use.call:
            formats = [text.value for text in use.strings("format")]
            yield from formats if use.argument("format") else ["OpenAIChat"]


def check_providers(program: Program, picker: Sequence[str], paths: Container[str]) -> None:
    """Raises `UsageError` if one of these files names a provider that nothing has registered."""
    own = _own_providers(program)
    if own is None:
        return
    named = [Text("models", name) for name in picker]
    for use in (use for use in program.uses if use.path in paths):
        if use.name == "py_agent.agent.Agent":
            named += [*use.strings("model", 0), *use.strings("fallbacks")]
        elif use.name.startswith("py_agent.plugins."):
            named += use.strings("model")
        elif use.name.startswith("py_agent.providers."):
            named += use.strings("provider")
    for place, spec in named:
        if spec.partition(":")[0] not in own:
            try:
                lookup.check_name(spec)
            except UsageError as error:
                raise UsageError(f"{place}: {error}") from None


def _own_providers(program: Program) -> set[str] | None:
    """None if a name is computed, so that any may turn out to be right."""
    calls = [u for u in program.uses if u.name == "py_agent.providers.registry.Provider" and u.call]
    names = [use.strings("name", 0) for use in calls]
    return {text.value for each in names for text in each} if all(names) else None
