"""What the reader of each format gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

EXPLOSIVE = "it is compressed so explosively that unpacking it could exhaust the memory"
LOCKED = "it is locked with a password. Ask the user for a copy without one"


class Unreadable(Exception):
    """Its text completes "The file cannot be read: "."""


@dataclass(frozen=True)
class Content:
    """What one page, slide or sheet holds."""

    text: str
    #: A key of `FLAWS`.
    flaw: str | None = None
    #: What the model must be told, whichever lines it reads.
    note: str = ""


@dataclass(frozen=True)
class Document:
    #: What its parts are. A Word file is one part.
    unit: Literal["page", "slide", "sheet", "document"]
    #: Each part's name or number.
    names: Sequence[str]
    #: Reads the part at an index.
    read: Callable[[int], Content]
    close: Callable[[], object] = lambda: None


def whole(read: Callable[[], Content]) -> Document:
    """A document of one part."""
    return Document("document", [""], lambda index: read())


def numbered(count: int) -> list[str]:
    return [str(number + 1) for number in range(count)]


def comment(text: str, author: str | None = None) -> str:
    """Goes in the text, right after what it is about."""
    by = f" by {author}" if author else ""
    return f" [Comment{by}: {' '.join(text.split())}]"


def picture(description: str | None = None) -> str:
    words = " ".join((description or "").split())
    return f"[Picture, not read: {words}]" if words else "[Picture, not read]"


def shifted(text: str, *, is_raised: bool) -> str:
    """Unmarked, 10² would read as 102."""
    if not text.strip():
        return text
    return f"^({text})" if is_raised else f"_({text})"
