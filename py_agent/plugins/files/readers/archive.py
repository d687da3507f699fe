"""An Office or OpenDocument file, which is a zip of XML parts."""

import io
import posixpath
import re
from collections.abc import Mapping
from typing import IO
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring, iterparse, tostring
from zipfile import ZipFile

from py_agent.plugins.files.readers.document import EXPLOSIVE, LOCKED, Unreadable

#: Real files' XML packs about 10 to 50 times. A small file may go beyond that harmlessly.
_MOST_RATIO = 200
_HARMLESS_BYTES = 10 * 2**20
_MOST_XML_BYTES = 500 * 2**20
#: A tree takes about ten times the memory of its XML.
_MOST_TREE_BYTES = 40 * 2**20
_MEDIA = re.compile("/(media|embeddings)/|^Pictures/")
#: `mc:Choice` names these by their prefixes, which ElementTree does not keep.
_PREFIXES = {
    "xmlns:a14": "http://schemas.microsoft.com/office/drawing/2010/main",
    "xmlns:wpg": "http://schemas.microsoft.com/office/word/2010/wordprocessingGroup",
    "xmlns:wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
}


class Archive:
    """Lives for one read. It refuses a file that would unpack to too much."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._zip = ZipFile(io.BytesIO(data))
        # Paths ignore case, and some programs write them with backslashes.
        self._members = {_key(each.filename): each for each in self._zip.infolist()}
        if any(member.flag_bits & 1 for member in self._members.values()):
            raise Unreadable(LOCKED)
        # `zipfile` reads no more than the sizes that are declared, so those can be trusted.
        parts = [each for each in self._members.values() if not _MEDIA.search(each.filename)]
        size, packed = sum(p.file_size for p in parts), sum(p.compress_size for p in parts)
        if size > _MOST_XML_BYTES or size > max(_HARMLESS_BYTES, _MOST_RATIO * packed):
            raise Unreadable(f"{EXPLOSIVE}: {packed:,} bytes become {size:,}")

    def __contains__(self, path: str) -> bool:
        return _key(path) in self._members

    def open(self, path: str) -> IO[bytes]:
        return self._zip.open(self._members[_key(path)])

    def read(self, path: str) -> bytes:
        return self._zip.read(self._members[_key(path)])

    def parse(self, path: str) -> Element:
        if (size := self._members[_key(path)].file_size) > _MOST_TREE_BYTES:
            raise Unreadable(
                f"its text unpacks to {size >> 20} MB, and {_MOST_TREE_BYTES >> 20} MB is the most"
            )
        return fromstring(without_entities(self.read(path)))

    def root_name(self, path: str) -> str:
        with self.open(path) as part:
            start = io.BytesIO(without_entities(part.read(2**14)))
        return name_of(next(iterparse(start, ["start"]))[1])

    def targets(self, part: str, kind: str) -> dict[str, str]:
        """By relationship id, the addresses of one kind that this part refers to."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        return {
            each.get("Id", ""): each.get("Target", "")
            for each in (self.parse(listing) if listing in self else ())
            if re.fullmatch(kind, each.get("Type", "").rpartition("/")[2])
        }

    def related(self, part: str, kind: str) -> dict[str, str]:
        """By relationship id, the paths of the parts whose kind matches a pattern."""
        folder = posixpath.dirname(part)
        paths = {
            id: posixpath.normpath(posixpath.join("/", folder, unquote(target)))[1:]
            for id, target in self.targets(part, kind).items()
        }
        return {id: path for id, path in paths.items() if path in self}

    def trees(self, part: str, kind: str) -> list[Element]:
        return [self.parse(path) for path in self.related(part, kind).values()]

    def changed(self, parts: Mapping[str, Element | bytes]) -> bytes:
        """A copy with these parts replaced, and with its pictures empty."""
        new, buffer = {_key(path): part for path, part in parts.items()}, io.BytesIO()
        with ZipFile(buffer, "w") as copy:
            for key, member in self._members.items():
                content = new.get(key, b"" if _MEDIA.search(member.filename) else None)
                if isinstance(content, Element):
                    content.attrib |= _PREFIXES
                    content = tostring(content, "unicode").encode()
                name = member.filename.replace("\\", "/")
                copy.writestr(name, self._zip.read(member) if content is None else content)
        return buffer.getvalue()


def _key(path: str) -> str:
    return path.replace("\\", "/").lower()


def without_entities(xml: bytes) -> bytes:
    if b"<!ENTITY" in xml:
        raise Unreadable("it is damaged (its XML declares entities, which Office never does)")
    return xml


def name_of(element: Element) -> str:
    """Without its namespace, which Strict Open XML spells differently."""
    return element.tag.rpartition("}")[2]


def attribute(element: Element | None, name: str) -> str:
    """In any namespace. Empty if it is missing."""
    items = [] if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def relationship(element: Element | None) -> str:
    """The `r:id` of an element, which may have a plain `id` too."""
    items = [] if element is None else element.items()
    return next((value for key, value in items if key.endswith("}id")), "")


def plain_text(element: Element) -> str:
    """Of Office's paragraphs, a line for each."""
    lines = (
        "".join(
            (each.text or "") if name_of(each) == "t" else " "
            for each in paragraph.iter()
            if name_of(each) in ("t", "tab", "br")
        )
        for paragraph in element.iterfind(".//{*}p")
    )
    return "\n".join(filter(None, map(str.strip, lines)))
