"""What the reader of each format gives."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

TOO_COMPRESSED = "it is compressed so explosively that unpacking it could exhaust the memory"
LOCKED = "it is locked with a password. Ask the user for a copy without one"


class Unreadable(Exception):
    """Its text completes "The file cannot be read: "."""


class TooCompressed(Unreadable):
    """The document's other parts may still be readable."""


@dataclass(frozen=True)
class Document:
    #: What its parts are. A Word file is one part.
    unit: Literal["page", "slide", "sheet", "document"]
    #: Each part's name or number.
    names: Sequence[str]
    #: Reads the part at an index, a line or more at a time.
    lines: Callable[[int], Iterable[str]]
    #: Given a part's index and its text: whether what it shows is probably not in that text.
    is_pictorial: Callable[[int, str], bool] = lambda index, text: False
