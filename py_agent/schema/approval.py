"""Matches the parameters of an `approval=` function to a tool's arguments."""

from collections.abc import Callable, Collection
from functools import partial
from inspect import Parameter
from typing import Any

from py_agent.errors import UsageError
from py_agent.schema.parameters import parameters_of

#: The parameter that takes all the arguments as a dict, unless one of them has this name.
_ALL = "arguments"


def check_approval(function: Callable[..., Any], tool: str, names: Collection[str]) -> None:
    """Raise `UsageError` unless each parameter takes one of these arguments, or all of them."""
    try:
        parameters = _open_parameters(function)
    except ValueError:
        raise UsageError(f"{tool}: approval has no signature. Wrap it in a function.") from None
    for each in parameters:
        is_known = each.kind is each.VAR_KEYWORD or each.name in (*names, _ALL)
        if each.kind is each.VAR_POSITIONAL or not is_known:
            shown = f"*{each.name}" if each.kind is each.VAR_POSITIONAL else each.name
            raise UsageError(
                f"The approval function of {tool} takes {shown!r}, which is not one of the tool's "
                f"arguments ({', '.join(names) or 'it has none'}). Name one of those, or take "
                "**arguments to get them all."
            )


def bind_approval(
    function: Callable[..., Any], values: dict[str, Any], names: Collection[str]
) -> Callable[[], Any] | None:
    """The function with one call's values. None if the call leaves out one that it needs."""
    available = values if _ALL in names else {**values, _ALL: values}
    positional = []
    named: dict[str, Any] = {}
    for each in _open_parameters(function):
        if each.kind is each.VAR_KEYWORD:
            named = {**values, **named}
        elif (value := available.get(each.name, each.default)) is each.empty:
            return None
        elif each.kind is each.POSITIONAL_ONLY:
            positional.append(value)
        else:
            named[each.name] = value
    return partial(function, *positional, **named | _bound(function))


def _open_parameters(function: Callable[..., Any]) -> list[Parameter]:
    return [each for name, each in parameters_of(function).items() if name not in _bound(function)]


def _bound(function: Callable[..., Any]) -> dict[str, Any]:
    """What a `partial` binds is the author's choice, and no argument overrides it."""
    return function.keywords if isinstance(function, partial) else {}
