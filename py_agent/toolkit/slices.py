"""Long work that lets the event loop go on meanwhile. A browser's worker has only one thread."""

import asyncio
import math
import time
from collections.abc import Callable, Generator
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")

#: Work that yields wherever it can be paused, and returns its result.
Steps = Generator[None, None, _T]

_SLICE_SECONDS = 0.01

_steps_of: dict[object, Callable[..., Steps[Any]]] = {}


def sliced(steps: Callable[_P, Steps[_T]]) -> Callable[_P, _T]:
    """Makes a plain method of a generator, so that a subclass can call it and use the result."""

    @wraps(steps)
    def at_once(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return _advance(steps(*args, **kwargs), math.inf)[0]

    _steps_of[at_once] = steps
    return at_once


def in_slices(method: Any) -> Callable[..., Any]:
    """For a `sliced` method, an async one that pauses now and then. Any other is left as it is."""
    steps = _steps_of.get(getattr(method, "__func__", None))
    return partial(_with_pauses, steps, method.__self__) if steps else method


async def _with_pauses(steps: Callable[..., Steps[_T]], *args: Any) -> _T:
    work = steps(*args)
    while not (result := _advance(work, _SLICE_SECONDS)):
        await asyncio.sleep(0)
    return result[0]


def _advance(work: Steps[_T], seconds: float) -> list[_T]:
    """The result, or nothing if the time ran out first."""
    until = time.monotonic() + seconds
    try:
        while time.monotonic() < until:
            next(work)
    except StopIteration as end:
        return [end.value]
    return []
