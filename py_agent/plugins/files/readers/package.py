"""Finds and parses the parts of an Office file, which is a zip of XML."""

import posixpath
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from py_agent.plugins.files.readers.document import Unreadable

#: A tree takes about ten times the memory of its XML.
_MOST_PART_BYTES = 40 * 2**20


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
