"""Reads Word and PowerPoint files, whose text is in XML of nearly the same shape.

python-docx and python-pptx need lxml, which is compiled, so this uses the standard library.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from py_agent.documents.document import Document, Unreadable

#: A tree takes about ten times the memory of its XML.
_MOST_PART_BYTES = 40 * 2**20
#: Deleted text, a second copy of a text box, and the settings of a paragraph, which list tabs.
_SKIPPED = {"del", "moveFrom", "Fallback", "pPr", "rt"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
#: The other parts of a Word file that have text, by the type of their relationship.
_WORD_EXTRAS = {
    "footnotes": "Footnotes",
    "endnotes": "Endnotes",
    "comments": "Comments",
    "header": "Page headers",
    "footer": "Page footers",
}


def main_part(archive: ZipFile) -> str:
    """The path of the part that makes it a document, workbook or presentation. Empty if none."""
    return next(iter(_related(archive, "", "officeDocument").values()), "")


def open_word(archive: ZipFile, main: str) -> Document:
    def lines(index: int) -> Iterator[str]:
        headings = _heading_levels(archive, main)
        for block in _blocks(_tree(archive, main), headings):
            yield from (block, "")
        for kind, title in _WORD_EXTRAS.items():
            trees = [_tree(archive, path) for path in _related(archive, main, kind).values()]
            if blocks := dict.fromkeys(block for tree in trees for block in _blocks(tree, {})):
                yield from (f"[{title}]", *blocks, "")

    def has_pictures(index: int) -> bool:
        return bool(_related(archive, main, "image"))

    return Document("document", [""], lines, has_pictures)


def open_slides(archive: ZipFile, main: str) -> Document:
    paths = _related(archive, main, "slide")
    listed = _tree(archive, main).iterfind("{*}sldIdLst/{*}sldId")
    # Each has a plain `id`, and that of its relationship, which has a namespace.
    slides = [paths[id] for each in listed for key, id in each.items() if key.endswith("}id")]

    def lines(index: int) -> Iterator[str]:
        yield from _blocks(_tree(archive, slides[index]), {})
        for path in _related(archive, slides[index], "diagramData").values():
            yield from _blocks(_tree(archive, path), {})
        for path in _related(archive, slides[index], "chart").values():
            yield from _chart(_tree(archive, path))
        for path in _related(archive, slides[index], "notesSlide").values():
            for shape in _tree(archive, path).iterfind(".//{*}sp"):
                if shape.find(".//{*}ph[@type='body']") is not None:
                    yield from (f"Notes: {block}" for block in _blocks(shape, {}))

    def has_pictures(index: int) -> bool:
        return bool(_related(archive, slides[index], "image"))

    return Document("slide", [str(n + 1) for n in range(len(slides))], lines, has_pictures)


def _tree(archive: ZipFile, path: str) -> Element:
    if (size := archive.getinfo(path).file_size) > _MOST_PART_BYTES:
        raise Unreadable(
            f"its text unpacks to {size >> 20} MB, and {_MOST_PART_BYTES >> 20} MB is the most"
        )
    data = archive.read(path)
    if b"<!ENTITY" in data:
        raise Unreadable("it is damaged (its XML declares entities, which Office never does)")
    return fromstring(data)


def _related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """By relationship id, the paths of the parts of one kind that this part refers to."""
    folder, name = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing not in archive.NameToInfo:
        return {}
    found = {}
    for each in _tree(archive, listing):
        path = posixpath.normpath(posixpath.join("/", folder, unquote(each.get("Target", ""))))[1:]
        is_there = path in archive.NameToInfo or kind == "slide"
        if each.get("Type", "").endswith(f"/{kind}") and is_there:
            found[each.get("Id", "")] = path
    return found


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element | None, name: str) -> str:
    items = [] if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def _heading_levels(archive: ZipFile, main: str) -> dict[str, int]:
    """By style id. An id is in the author's language, but a built-in style's name is in English."""
    levels = {}
    for path in _related(archive, main, "styles").values():
        for style in _tree(archive, path):
            name = _attribute(style.find("{*}name"), "val")
            if found := re.fullmatch(r"(?i)title|heading ([1-6])", name):
                levels[_attribute(style, "styleId")] = int(found[1] or 1)
    return levels


def _blocks(parent: Element, headings: Mapping[str, int]) -> Iterator[str]:
    """Paragraphs and tables, as Markdown."""
    for element in parent:
        name = _name(element)
        if name == "tbl":
            yield "\n".join(
                f"| {' | '.join(map(_cell, _within(row, 'tc')))} |"
                for row in _within(element, "tr")
            )
        elif name == "p":
            if text := "".join(_runs(element)).strip():
                yield _marker(element, headings) + text
        elif name not in _SKIPPED:
            yield from _blocks(element, headings)


def _marker(paragraph: Element, headings: Mapping[str, int]) -> str:
    if level := headings.get(_attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")):
        return "#" * level + " "
    return "" if paragraph.find("{*}pPr/{*}numPr") is None else "- "


def _within(parent: Element, name: str) -> Iterator[Element]:
    """Its nearest descendants of that name. A content control may wrap a row or a cell."""
    for element in parent:
        if _name(element) == name:
            yield element
        else:
            yield from _within(element, name)


def _cell(cell: Element) -> str:
    text = " ".join(" ".join(_blocks(cell, {})).split()).replace("|", "\\|")
    # Word has one cell for those that are merged, and the rest must stay under their headings.
    span = _attribute(cell.find("{*}tcPr/{*}gridSpan"), "val")
    return text + " |" * (min(int(span), 63) - 1 if span.isdecimal() else 0)


def _runs(parent: Element) -> Iterator[str]:
    for element in parent:
        name = _name(element)
        if name == "t":
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "txbxContent":
            yield "".join(f"\n{block}" for block in _blocks(element, {})) + "\n"
        elif name not in _SKIPPED:
            yield from _runs(element)


def _chart(tree: Element) -> Iterator[str]:
    """Its title, and the figures that it was last drawn from."""
    yield from _blocks(tree, {})
    for series in tree.iterfind(".//{*}ser"):
        name, labels, values = (_points(series.find(f"{{*}}{t}")) for t in ("tx", "cat", "val"))
        pairs = ", ".join(f"{labels.get(at, '')} {value}".strip() for at, value in values.items())
        yield f"Chart: {' '.join(name.values())}: {pairs}"


def _points(parent: Element | None) -> dict[str, str]:
    points = [] if parent is None else parent.findall(".//{*}pt")
    return {point.get("idx", ""): point.findtext("{*}v", "") for point in points}
