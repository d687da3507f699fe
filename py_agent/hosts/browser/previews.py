"""Gives the chat a history without its large files, and then each image that it comes to draw."""

import asyncio
from dataclasses import replace

from py_agent.errors import UsageError
from py_agent.host import Host
from py_agent.log.state import State
from py_agent.loop.history.file_parts import ScalesImages
from py_agent.messages import File, Message, Part
from py_agent.toolkit.files import shown_media_type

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
    if isinstance(host, ScalesImages) and part.media_type != "image/gif":
        async with _one_at_a_time:
            if scaled := await host._scale_image(original, part.media_type):
                return scaled, shown_media_type(scaled) or part.media_type
    return original, part.media_type


def _emptied_if_large(part: Part) -> Part:
    if part.type == "file" and len(part.to_bytes() or b"") > _MOST_INLINE_BYTES:
        return File(part.name, part.media_type, "")
    return part
