"""Reads for the chat what it cannot draw as it is: large images, texts, structured answers."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from py_agent.errors import UsageError
from py_agent.host import Host
from py_agent.log.state import State
from py_agent.loop.structured_output import parse, parse_partial, split_answer
from py_agent.messages import Data, File, Message, Part
from py_agent.toolkit import jsonio
from py_agent.toolkit.files import shown_media_type
from py_agent.toolkit.text import decode_file

_MOST_INLINE_BYTES = 100_000

#: A decoded photo takes about 50 MB.
_one_at_a_time = asyncio.Lock()


def without_large_files(message: Message) -> Message:
    """Their `data` is empty."""
    if not message.has_files:
        return message
    return replace(message, parts=tuple(map(_emptied_if_large, message.parts)))


async def preview(state: State, host: Host, message_id: str, place: int) -> tuple[bytes, str]:
    """The image at this place among a message's parts, at a size to show, and its type."""
    messages = (each for thread in state.threads.values() for each in thread.messages)
    parts = next((each.parts for each in messages if each.id == message_id), ())
    part = parts[place] if place < len(parts) else None
    if not (isinstance(part, File) and (original := part.to_bytes())):
        raise UsageError("This branch has no such image.")
    # Scaling would stop an animation.
    if part.media_type != "image/gif":
        async with _one_at_a_time:
            if scaled := await host.scale_image(original, part.media_type):
                return scaled, shown_media_type(scaled) or part.media_type
    return original, part.media_type


def _emptied_if_large(part: Part) -> Part:
    if part.type == "file" and len(part.to_bytes() or b"") > _MOST_INLINE_BYTES:
        return File(part.name, part.media_type, "")
    return part


@dataclass
class TextStart(Data):
    """The beginning of a text file."""

    text: str
    is_cut: bool
    #: Whether its encoding had to be guessed.
    is_guess: bool


def text_start(data: bytes, most_characters: int) -> TextStart | None:
    """None for a binary file."""
    if (decoded := decode_file(data)) is None:
        return None
    text, is_cut = decoded.text[:most_characters], len(decoded.text) > most_characters
    if is_cut:
        # Half of a line could be misread, as half of a number is.
        text = text.rpartition("\n")[0] or text
    return TextStart(text, is_cut, decoded.is_guess)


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
