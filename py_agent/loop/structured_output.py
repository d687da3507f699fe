"""Structured output: asks for the last reply as JSON, and reads it."""

import re
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic_core import ValidationError, from_json

from py_agent.events import Event
from py_agent.schema.parameters import describe_problems, json_schema
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.validation import adapter

# Not every bracket: prose has its own, as in "{name}" or a link.
_OPENING = re.compile(r"""\{\s*["'}]|\[\s*(?:[-\d"'{\[\]]|true|false|null)""")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]')
_OPENING_FENCE = re.compile(r"(?i)```(json)?\s*\Z")
_CLOSING_FENCE = re.compile(r"\s*```")
_MOST_VALUES = 100
# In a sentence, these may be a citation, a range, a tick box or a mention of the notation.
_MAY_BE_PROSE = r"\[\s*(?:\d+(?:\s*[,–-]\s*\d+)*)?\s*\]|\{\s*\}"
_CITED = r"(?i)\b(sources?|see|refs?|references?|(foot)?notes?|citations?|cf)\W{0,2}\Z"
_PRESENTED = r"(?i)([:=]|\b(is|are))[\s*`]*\Z"
_UNCLEAR = "- It is not clear which JSON value in the reply is the answer."


@lru_cache(maxsize=64)
def instructions(kind: Any) -> str:
    if kind is None:
        return ""
    wanted = jsonio.dumps(schema(kind))
    return f"Give your final answer as JSON alone, fitting this schema:\n{wanted}"


@lru_cache(maxsize=64)
def schema(kind: Any) -> JsonObject | None:
    return None if kind is None else json_schema(kind)


def parse(kind: Any, text: str) -> Any:
    """Raises ValueError, with what to tell the model. Where it would have to guess, it raises."""
    answers: list[tuple[str, Any]] = []
    problems, has_rival = "", False
    for candidate, is_doubtful in _candidates(text.strip()):
        try:
            value = adapter(kind).validate_json(candidate)
        except ValidationError as error:
            problems = describe_problems(error)
            # What fits may have been only an example, or a first try.
            has_rival |= not is_doubtful and any(candidate[0] == own[0] for own, _ in answers)
        else:
            has_rival |= is_doubtful or any(value != other for _, other in answers)
            answers.append((candidate, value))
    if has_rival or not answers:
        raise ValueError(_UNCLEAR if has_rival else problems)
    return answers[0][1]


class PartialReader:
    """Reads one reply as it streams."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = self._length_read = 0

    def feed(self, piece: str) -> Any:
        """The value so far, or None if there is nothing new to show."""
        self._pieces.append(piece)
        self._length += len(piece)
        # Each reading starts from the top, so a long reply is read only when it has grown by 2%.
        if self._length < self._length_read * 1.02:
            return None
        self._length_read = self._length
        return parse_partial("".join(self._pieces))


async def partial_values(
    events: AsyncIterable[Event], has_output: Callable[[str], bool], final: Callable[[], Any]
) -> AsyncIterator[Any]:
    """A run's answer each time it grows. `has_output` takes an agent's name."""
    reader, last = PartialReader(), None
    async for event in events:
        if event.parent_call_id or not has_output(event.agent):
            continue
        if event.type == "message_start":
            reader = PartialReader()
        elif event.type == "part_delta" and event.kind == "text":
            value = reader.feed(event.text)
            if value is not None and value != last:
                yield (last := value)
    value = final()
    if value is not None and value != last:
        yield value


def parse_partial(text: str) -> Any:
    """The object, list or string that a reply has begun, as far as it goes; else None."""
    start = re.match(r'\s*(```\w*\s*)?(?=[{\["])', text)
    if not start:
        return None
    try:
        return from_json(text[start.end() :], allow_inf_nan=False, allow_partial="trailing-strings")
    except ValueError:
        return None


def split_answer(text: str) -> tuple[str, str, str] | None:
    """What comes before a reply's JSON, that JSON, and what follows, without the fence around it.

    None unless there is exactly one value that has its lines to itself.
    """
    if is_json(text):
        return "", text, ""
    found = []
    with suppress(ValueError):
        for start, end in _outermost_values(text):
            before, value, after = text[:start].rstrip(" "), text[start:end], text[end:]
            opening, closing = _OPENING_FENCE.search(before), _CLOSING_FENCE.match(after)
            if opening and closing:
                before, after = before[: opening.start()], after[closing.end() :]
            is_alone = before[-1:] in ("", "\n") and not after.partition("\n")[0].strip()
            if is_alone and before.count("```") % 2 == 0 and is_json(value):
                found.append((before.strip(), value, after.strip()))
    return found[0] if len(found) == 1 else None


def _candidates(text: str) -> list[tuple[str, bool]]:
    """Each piece that may be the answer, and whether it may as well be part of a sentence.

    Models wrap their JSON in fences and prose, whatever they are told.
    """
    if is_json(text):
        return [(text, False)]
    found = []
    # Where the chat template opens the tag, the reply has only its end.
    prose = text.rpartition("</think>")[2].strip()
    for start, end in _outermost_values(prose):
        value, before = prose[start:end], prose[max(0, start - 30) : start]
        if value == prose or _OPENING_FENCE.search(before):
            found.append((value, False))
        elif value[0] == "[" and re.search(r"[A-Za-z0-9_)\]]\Z", before):
            continue  # An index, as in row["name"].
        elif not re.fullmatch(_MAY_BE_PROSE, value):
            found.append((value, False))
        elif not re.search(_CITED, before):
            is_label = re.match(r"[:(]| +\w", prose[end : end + 3])
            found.append((value, bool(is_label) or not re.search(_PRESENTED, before)))
    for fenced in re.findall(r"(?is)```(?:json)?(.*?)```", prose):
        if is_json(fenced) and fenced.strip()[0] not in "[{":
            found.append((fenced.strip(), False))
    if found or is_json(prose):
        return found or [(prose, False)]
    # A bare word answers for a string or an enum. The JSON error says more than its failure would.
    return [(jsonio.dumps(text), False), (text, True)]


def _outermost_values(text: str) -> Iterator[tuple[int, int]]:
    """Never a piece of a larger value, even a broken one: that would pass for the answer."""
    end = 0
    for _ in range(_MOST_VALUES):
        if not (opening := _OPENING.search(text, end)):
            return
        depth, end = 0, len(text)
        for token in _STRING_OR_BRACKET.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                end = token.end()
                break
        yield opening.start(), end
    raise ValueError(_UNCLEAR)


def is_json(text: str) -> bool:
    try:
        jsonio.loads(text)
    except ValueError:
        return False
    return True
