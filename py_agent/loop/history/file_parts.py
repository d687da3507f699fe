"""Turns a message's files into what a model can be given: a small image, text, or a line."""

import re
from base64 import b64encode
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from py_agent.agent import Agent
from py_agent.host import Host
from py_agent.loop.history.refusal_search import Key
from py_agent.loop.history.repair import cut
from py_agent.messages import File, Message, Text
from py_agent.model import Traits
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.files import SHOWN_TYPES, shown_media_type
from py_agent.toolkit.text import decode_file
from py_agent.workspace import Workspace

Reason = Literal["unreadable", "too_large", "no_room", "refused", "truncated"]

WHY: dict[Reason, str] = {
    "unreadable": "this model cannot read that kind of file",
    "too_large": "it is too large for a request",
    "no_room": "newer files took up the room",
    "refused": "the provider refused it",
    "truncated": "it is too long",
}
#: What a wire format puts round a message or a file, generously.
FRAME_BYTES = 200

_OTHER_PHOTOS = r"(?i)\.(hei[cf]|avif|bmp|tiff?)$"


@dataclass(frozen=True, slots=True)
class FilePart:
    """A file as the model would be given it."""

    key: Key
    part: File | Text
    #: In a request. A line that stands in for the file counts as nothing.
    size: int
    #: Its place in its message. None if the message only names it.
    place: int | None = None
    #: Why the model gets less than the file, whatever else the request holds.
    flaw: Reason | None = None


@dataclass
class FileReader:
    """Reads files for one agent in one run. `call` makes a wait that an abort ends."""

    agent: Agent
    files: Workspace
    host: Host
    has_plugin_tools: bool
    most_characters: int
    call: Callable[..., Awaitable[Any]]


async def file_parts(reader: FileReader, model: Traits, message: Message) -> list[FilePart]:
    """Worked out once for each agent and kind of model, since scaling a photo takes a while."""
    known: dict[object, list[FilePart]] = message.memo(FilePart, dict)
    key = reader.agent.name, model.reads("image/heic")
    if key not in known:
        is_held_back = not reader.agent.send_attachments and getattr(message, "attachments", None)
        found = [
            _held_back(message, part.name, place)
            if is_held_back
            else _of_file(message, await _scaled(reader, part), place)
            for place, part in enumerate(message.parts)
            if part.type == "file"
        ]
        held = {each.key[1] for each in found}
        for name in dict.fromkeys(message.kept_attachments if message.role == "user" else ()):
            if name not in held and (read := await _read(reader, model, message, name)):
                found.append(read)
        known[key] = found
    return known[key]


def left_out(name: str, reason: Reason) -> Text:
    subject = f"The file {name}" if name else "A message"
    return Text(f"\n[{subject} was left out: {WHY[reason]}.]\n")


async def _read(reader: FileReader, model: Traits, message: Message, name: str) -> FilePart | None:
    """What to give the model of a file that is saved, but is no part of its message."""
    key, data, agent = (message.id, name), reader.files.get(name), reader.agent
    if data is None:
        return None
    unreadable = FilePart(key, left_out(name, "unreadable"), 0, flaw="unreadable")
    if found := re.search(_OTHER_PHOTOS, name):
        if not agent.send_attachments:
            return None
        photo = await _scaled(reader, File.from_bytes(name, f"image/{found[1].lower()}", data))
        is_usable = photo.media_type in SHOWN_TYPES or model.reads(photo.media_type)
        return _of_file(message, photo) if is_usable else unreadable
    if any(plugin.reads_files for plugin in agent.plugins):
        return None
    if (decoded := decode_file(data)) is None:
        line = Text(f"[{name} is a binary file. If none of your tools reads it, say so.]")
        has_tools = agent.tools or agent.sub_agents or reader.has_plugin_tools
        return FilePart(key, line, 0) if has_tools else unreadable
    limit = reader.most_characters
    text = decoded.text
    is_long = len(text) > limit
    text = f"[The file {name} follows.]\n{secrets.scrub(cut(text, limit) if is_long else text)}\n"
    if decoded.is_guess:
        text += f"{decoded.note}\n"
    size = len(jsonio.dumps(text).encode())
    return FilePart(key, Text(text), size, flaw="truncated" if is_long else None)


def _held_back(message: Message, name: str, place: int) -> FilePart:
    line = Text(f"\n[{name} is not shown here. It is among the conversation's files.]")
    return FilePart((message.id, name), line, 0, place)


async def _scaled(reader: FileReader, file: File) -> File:
    host = reader.host
    if not file.media_type.startswith("image/"):
        return file
    if (original := file.to_bytes()) is None:
        return file
    data = await reader.call(host.scale_image, original, file.media_type)
    media_type = data and shown_media_type(data)
    return File(file.name, media_type, b64encode(data).decode()) if media_type else file


def _of_file(message: Message, file: File, place: int | None = None) -> FilePart:
    return FilePart((message.id, file.name), file, len(file.data) + FRAME_BYTES, place)
