"""What the worker's or the sandbox's script offers Python, and what is safe to hand it."""

from types import SimpleNamespace
from typing import Any

#: Empty until `startup.begin`, so that the modules which use it can be in a snapshot.
bridge: Any = SimpleNamespace()


def quote_big_integers(value: Any) -> Any:
    """JSON in which each whole number that JavaScript would round is a string of its digits."""
    if isinstance(value, dict):
        return {name: quote_big_integers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [quote_big_integers(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value
