"""Structured output: asks for the last reply as JSON, and reads it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pydantic_core import ValidationError

from py_agent import jsonio
from py_agent.signature import describe_problems, json_schema

# Not every bracket: prose has its own, as in "{name}" or a link.
_OPENING = re.compile(r"""\{\s*["'}]|\[\s*(?:[-\d"'{\[\]]|true|false|null)""")
_MOST_VALUES = 100


def instructions(kind: Any) -> str:
    return "" if kind is None else _prepared(kind)[0]


def parse(kind: Any, text: str) -> Any:
    """Raises ValueError, with what to tell the model."""
    problems = ""
    for candidate in _candidates(text.strip()):
        try:
            return _prepared(kind)[1].validate_json(candidate)
        except ValidationError as error:
            problems = problems or describe_problems(error)
    raise ValueError(problems)


def _candidates(text: str) -> list[str]:
    """The likeliest first. Models wrap their JSON in fences and prose, whatever they are told."""
    if _is_json(text):
        return [text]
    fenced = re.findall(r"```(?:json)?(.*?)```", text, re.DOTALL | re.IGNORECASE)
    found = [*_outermost_values(text), *filter(_is_json, fenced)]
    # A bare word answers for a string or an enum. The JSON error says more than its failure would.
    return found[::-1] or [text, jsonio.dumps(text)]


def _outermost_values(text: str) -> Iterator[str]:
    """Never a piece of a larger value, even a broken one: that would pass for the answer."""
    decoder, start = jsonio.python_decoder(), 0
    for _ in range(_MOST_VALUES):
        if not (opening := _OPENING.search(text, start)):
            return
        try:
            start = decoder.raw_decode(text, opening.start())[1]
        except (ValueError, RecursionError):
            return
        yield text[opening.start() : start]


def _is_json(text: str) -> bool:
    try:
        jsonio.loads(text)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=64)
def _prepared(kind: Any) -> tuple[str, Any]:
    from pydantic import TypeAdapter

    schema = jsonio.dumps(json_schema(kind))
    text = f"Give your final answer as JSON alone, fitting this schema:\n{schema}"
    return text, TypeAdapter(kind)
