"""JSON in and out, fast, and safe for whatever text a model or a page can produce."""

import re
from collections.abc import Callable, Container, Iterator
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

JsonObject = dict[str, Any]

# JavaScript writes half of a surrogate pair as an escape, which is valid JSON but not valid
# Unicode. The first two branches step over an escaped backslash and a whole pair.
_LONE_HALF = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\u(d[89a-f][0-9a-f]{2})", re.IGNORECASE
)
# A half that is to be kept goes through the parser as a private-use character, this far above it.
_STAND_IN_OFFSET = 0x100000
_STAND_IN = re.compile("[\U0010d800-\U0010dfff]")


def dumps(value: Any) -> str:
    """Encode plain data compactly. NaN and the infinities become null."""
    try:
        return to_json(value, inf_nan_mode="null").decode()
    except PydanticSerializationError:
        return to_json(well_formed(value), inf_nan_mode="null", fallback=_listed).decode()


def loads(text: str | bytes | bytearray, keep_halves: bool = False) -> Any:
    """Decode strict JSON. Raises ValueError, also for nesting deeper than 200 levels.

    Half of a surrogate pair becomes U+FFFD, unless it is kept to be joined to the other half.
    """
    try:
        return from_json(text, allow_inf_nan=False)
    except (ValueError, TypeError):
        source = _well_formed_text(text) if isinstance(text, str) else text.decode()
        if source == text and not _LONE_HALF.search(source):
            raise
    if not keep_halves:
        return from_json(_LONE_HALF.sub(_replacement, source), allow_inf_nan=False)
    value = from_json(_LONE_HALF.sub(_stand_in, source), allow_inf_nan=False)
    return _map_strings(value, _with_halves)


def is_cut_short(text: str) -> bool:
    """Whether text that `loads` refuses is the beginning of a JSON value."""
    try:
        from_json(_LONE_HALF.sub(_replacement, text), allow_partial=True)
    except ValueError:
        return False
    return True


def round_trip(value: Any) -> Any:
    """The value as it is after crossing a JSON boundary. Raises ValueError if it cannot cross."""
    try:
        return loads(dumps(value))
    except RecursionError:
        raise ValueError("it contains itself or is nested too deeply") from None


def objects_in(value: Any, skipped: Container[str] = ()) -> Iterator[JsonObject]:
    """At any depth, outermost first, but for those under a `skipped` key."""
    if isinstance(value, dict):
        yield value
        value = [each for name, each in value.items() if name not in skipped]
    if isinstance(value, list):
        for each in value:
            yield from objects_in(each, skipped)


def well_formed(value: Any) -> Any:
    """Join surrogate pairs, and replace lone halves, which UTF-8 cannot hold, with U+FFFD."""
    return _map_strings(value, _well_formed_text)


def _well_formed_text(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {
            _map_strings(key, change): _map_strings(item, change) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return value


def _replacement(escape: re.Match[str]) -> str:
    return "\ufffd" if escape[1] else escape[0]


def _stand_in(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16) + _STAND_IN_OFFSET) if escape[1] else escape[0]


def _with_halves(text: str) -> str:
    return _STAND_IN.sub(lambda found: chr(ord(found[0]) - _STAND_IN_OFFSET), text)


def _listed(value: Any) -> Any:
    """Arrays and their elements, numpy's among them, know their own plain form."""
    if not hasattr(value, "tolist"):
        raise ValueError(f"a {type(value).__name__} has no JSON form")
    return value.tolist()


def parse_json(text: str | bytes) -> Any:
    """Decode JSON from outside. Raises ValueError, also for nesting that would crash a browser."""
    return loads(text)
