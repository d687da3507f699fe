"""What a plugin needs to treat files, JSON, streams, secrets and time as the loop does."""

from collections.abc import AsyncGenerator, AsyncIterable, Mapping
from typing import Any

from py_agent.data import jsonio, secrets
from py_agent.files.text import DecodedText, decode_file
from py_agent.files.workspace import clean_path, shown_media_type
from py_agent.net.sse import SseParser
from py_agent.waiting.clocks import time_limit

__all__ = [
    "DecodedText",
    "clean_path",
    "decode_file",
    "hide_credentials",
    "parse_json",
    "server_events",
    "time_limit",
    "viewable_type",
]

_LARGEST_VIEWABLE = 5 * 2**20


def viewable_type(data: bytes) -> str | None:
    """The media type of an image or PDF that a model can be shown. None for anything else."""
    return shown_media_type(data) if len(data) <= _LARGEST_VIEWABLE else None


def parse_json(text: str | bytes) -> Any:
    """Decode JSON from outside. Raises ValueError, also for nesting that would crash a browser."""
    return jsonio.loads(text)


async def server_events(
    body: AsyncIterable[bytes], position: dict[str, str] | None = None
) -> AsyncGenerator[tuple[str, str], None]:
    """Each server-sent event's type and data. Raises ValueError for one that is too large.

    The stream's last `id` and `retry`, which serve to resume it, are kept in `position`.
    """
    parser = SseParser()
    if position is not None:
        parser.position = position
    async for chunk in body:
        for event in parser.feed(chunk):
            yield event


def hide_credentials(headers: Mapping[str, str]) -> None:
    """From now on, hide the values of the headers that are named like credentials, as keys are."""
    secrets.remember_headers(headers)
