"""Keeps API keys out of a built site, where anyone could read them."""

import os
import re
from collections.abc import Iterator

from py_agent.agent_file import Script
from py_agent.errors import UsageError
from py_agent.providers.registry import key_variables, providers
from py_agent.toolkit.secrets import KEY_SHAPES
from py_agent.toolkit.text import decode_unicode

_ASSIGNED = r"""(?i:api[_-]?key)["']?\s*[:=]\s*["'][A-Za-z0-9]{32,}["']"""
_KEY = re.compile("|".join((*KEY_SHAPES, _ASSIGNED)))
# A real key has a long run of letters and digits; "sk-your-key-goes-right-here" has none.
_RANDOM_RUN = re.compile(r"(?![xX]{12})[A-Za-z0-9]{12}|PRIVATE KEY")
_SHORTEST_OWN_KEY = 20


def refuse_keys(name: str, data: bytes) -> None:
    text = decode_unicode(data)
    for start in _key_starts(text):
        line = text.count("\n", 0, start) + 1
        raise UsageError(
            f"{name}:{line}: this looks like an API key ({text[start : start + 6]}...), and "
            "everything in a static site is public. Remove it: the page asks each visitor for "
            "their own key, or you can use getApiKey or a gateway (see docs/providers.md)."
        )


def refuse_passwords(script: Script) -> None:
    """The script block is published with the rest of the agent file."""
    settings = script.settings
    sources = [*settings.indexes, settings.pyodide_packages]
    for entry in (*sources, *script.dependencies, *settings.code_packages):
        if found := re.search(r"https?://[^\s/@]+@([^\s/]+)", entry):
            raise UsageError(
                f"{script.path.name}: the URL of {found[1]} has credentials, and everything in a "
                "static site is public. Remove them. An index's can go in ~/.netrc."
            )


def _key_starts(text: str) -> Iterator[int]:
    for match in _KEY.finditer(text):
        is_identifier = re.fullmatch("[a-z_]{,22}", match[0])
        if _RANDOM_RUN.search(match[0]) and not is_identifier:
            yield match.start()
    # Some providers' keys have no shape of their own, but the author's are in the environment.
    for variable in (each for provider in providers() for each in key_variables(provider)):
        key = os.environ.get(variable, "").strip()
        if len(key) >= _SHORTEST_OWN_KEY and _RANDOM_RUN.search(key) and key in text:
            yield text.index(key)
