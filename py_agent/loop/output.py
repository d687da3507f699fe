"""Structured output: asks for the last reply as JSON, and reads it."""

import re
from functools import lru_cache
from typing import Any

from pydantic_core import ValidationError

from py_agent import jsonio
from py_agent.signature import describe_problems, json_schema


def instructions(kind: Any) -> str:
    return "" if kind is None else _prepared(kind)[0]


def parse(kind: Any, text: str) -> Any:
    """Raises ValueError, with what to tell the model."""
    text = text.strip()
    # Models often fence their JSON, with a sentence before it, whatever they are told.
    fenced = re.search(r"^```(?:json)?[ \t]*\r?\n(.*)^```", text, re.DOTALL | re.MULTILINE)
    try:
        return _prepared(kind)[1].validate_json(fenced[1] if fenced else text)
    except ValidationError as error:
        raise ValueError(describe_problems(error)) from None


@lru_cache(maxsize=64)
def _prepared(kind: Any) -> tuple[str, Any]:
    from pydantic import TypeAdapter

    schema = jsonio.dumps(json_schema(kind))
    return f"Give your final answer as JSON alone, fitting this schema:\n{schema}", TypeAdapter(
        kind
    )
