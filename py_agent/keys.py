"""Remembers the provider keys in use, so that text can be cleaned of them."""

import re
from collections.abc import Mapping
from typing import Any

# Shorter "keys" are placeholders such as "ollama"; hiding those would mangle ordinary text.
_SHORTEST = 10
# Short-lived tokens come and go; only the latest can still be valid.
_MOST = 64
_CREDENTIAL = "auth|key|token|secret|cookie|password|credential"

_known: dict[str, None] = {}


def remember(key: str) -> None:
    if len(key) >= _SHORTEST:
        _known.pop(key, None)
        _known[key] = None
        if len(_known) > _MOST:
            del _known[next(iter(_known))]


def remember_headers(headers: Mapping[str, object]) -> None:
    """The values of those that are named like credentials."""
    for name, value in headers.items():
        if isinstance(value, str) and re.search(_CREDENTIAL, name.lower()):
            remember(value.strip().rpartition(" ")[2])
            remember(value)


def scrub(value: Any) -> Any:
    """A string or JSON value with every remembered key hidden."""
    if not _known:
        return value
    if isinstance(value, str):
        for key in _known:
            if key in value:
                value = value.replace(key, "[redacted]")
    elif isinstance(value, dict):
        return {scrub(name): scrub(item) for name, item in value.items()}
    elif isinstance(value, list):
        return [scrub(item) for item in value]
    return value
