"""Finds the methods of a plugin's class that were meant as hooks, but would never be called."""

import inspect
from collections.abc import Collection, Iterator
from types import CodeType

from py_agent.errors import UsageError


def check_hook_names(cls: type, base: type, checks: Collection[str]) -> None:
    """Raise `UsageError` for a misspelt hook of `base`, or a mixin's hook that `base` hides."""
    hooks = [name for name, _ in _methods(base) if not name.startswith("_")]
    owners = [each for each in cls.__mro__ if each not in base.__mro__]
    methods = [(owner, name, code) for owner in owners for name, code in _methods(owner)]
    for owner, name, code in methods:
        takes_ctx = not {"ctx", "_ctx", "context"}.isdisjoint(
            code.co_varnames[: min(code.co_argcount, 2)]
        )
        if name in hooks:
            if getattr(cls, name) is getattr(base, name) and (takes_ctx or name in checks):
                raise UsageError(
                    f"{owner.__name__}.{name} would never be called. List {owner.__name__} before "
                    f"{base.__name__} among the bases of {cls.__name__}."
                )
        elif not name.startswith("_"):
            meant = [each for each in hooks if _resembles(name, each, takes_ctx, each in checks)]
            # One that another method calls is a helper, whatever its name.
            if meant and not any(_uses(it, name) for _, other, it in methods if other != name):
                raise UsageError(
                    f"{owner.__name__}.{name} is not a hook, so it would never be called. Did you "
                    f"mean {meant[0]}? If it is a helper, start its name with an underscore."
                )


def _methods(cls: type) -> Iterator[tuple[str, CodeType]]:
    for name, value in vars(cls).items():
        is_method = isinstance(value, staticmethod | classmethod) or inspect.isfunction(value)
        if is_method and (code := getattr(inspect.unwrap(value), "__code__", None)):
            yield name, code


def _uses(code: CodeType, name: str) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return name in code.co_names or any(_uses(each, name) for each in inner)


def _resembles(name: str, hook: str, takes_ctx: bool, is_check: bool) -> bool:
    """A lost check costs most, so a looser likeness to its name is enough."""
    name, hook = name.lower().replace("_", ""), hook.replace("_", "")
    if is_check:
        return hook in name or _is_within(3 if takes_ctx else 1, name, hook)
    return takes_ctx and _is_within(1, name, hook)


def _is_within(edits: int, a: str, b: str) -> bool:
    """An edit adds, drops or changes a letter, or swaps two."""
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if not (a and b and edits):
        return len(a) + len(b) <= edits
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), (a[1:2] + a[0] + a[2:], b)]
    return any(_is_within(edits - 1, *each) for each in rests)
