"""Reads a structured answer out of a reply's text, for the chat."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from py_agent.loop.structured_output import parse, parse_partial, split_answer
from py_agent.messages import Data
from py_agent.toolkit import jsonio


@dataclass
class ShownOutput(Data):
    """A structured answer for the chat, and the words around it."""

    before: str
    #: Numbers are text and objects are `{"fields": pairs}`, which JavaScript cannot round or sort.
    value: Any
    after: str
    #: For a renderer: as far as it goes or, once whole, validated. None if it does not fit.
    answer: Any


def shown_output(kind: Any, text: str, is_whole: bool) -> ShownOutput | None:
    answer = None
    if is_whole:
        pieces = split_answer(text)
        with suppress(ValueError):
            answer = jsonio.round_trip(parse(kind, text))
    else:
        answer = parse_partial(text)
        pieces = ("", jsonio.dumps(answer), "") if isinstance(answer, dict | list) else None
    if pieces is None:
        return None if answer is None or not is_whole else ShownOutput(text, None, "", answer)
    before, source, after = pieces
    value = json.loads(
        source, parse_int=str, parse_float=str, object_pairs_hook=lambda own: {"fields": own}
    )
    return ShownOutput(before, value, after, answer)
