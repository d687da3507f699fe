"""What the reader of each format gives, and the parts of an Office file, which is a zip of XML."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

TOO_COMPRESSED = "it is compressed so explosively that unpacking it could exhaust the memory"
LOCKED = "it is locked with a password. Ask the user for a copy without one"
#: A tree takes about ten times the memory of its XML.
_MOST_PART_BYTES = 40 * 2**20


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


def main_part(archive: ZipFile) -> str:
    """The path of the part that makes it a document, workbook or presentation. Empty if none."""
    return next(iter(related(archive, "", "officeDocument").values()), "")


def parse(archive: ZipFile, path: str) -> Element:
    if (size := archive.getinfo(path).file_size) > _MOST_PART_BYTES:
        raise Unreadable(
            f"its text unpacks to {size >> 20} MB, and {_MOST_PART_BYTES >> 20} MB is the most"
        )
    data = archive.read(path)
    if b"<!ENTITY" in data:
        raise Unreadable("it is damaged (its XML declares entities, which Office never does)")
    return fromstring(data)


def related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """By relationship id, the paths of the parts of one kind that this part refers to."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing not in archive.NameToInfo:
        return {}
    found = {}
    for each in parse(archive, listing):
        path = posixpath.normpath(posixpath.join("/", folder, unquote(each.get("Target", ""))))[1:]
        is_there = path in archive.NameToInfo or kind == "slide"
        if each.get("Type", "").endswith(f"/{kind}") and is_there:
            found[each.get("Id", "")] = path
    return found
