"""Reads Word and PowerPoint files.

python-docx and python-pptx need lxml, which is compiled, so this uses the standard library.
"""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from py_agent.plugins.files.readers.document import Document, parse, related
from py_agent.plugins.files.readers.markup import attribute, blocks, chart_lines

#: The other parts of a Word file that have text, by the type of their relationship.
_WORD_EXTRAS = {
    "footnotes": "Footnotes",
    "endnotes": "Endnotes",
    "comments": "Comments",
    "header": "Page headers",
    "footer": "Page footers",
}


def open_word(archive: ZipFile, main: str) -> Document:
    def lines(index: int) -> Iterator[str]:
        headings = _heading_levels(archive, main)
        for block in blocks(parse(archive, main), headings):
            yield from (block, "")
        for path in related(archive, main, "chart").values():
            yield from chart_lines(parse(archive, path))
        if related(archive, main, "aFChunk"):
            yield "[Some content is embedded in another format, and was not read.]"
        for kind, title in _WORD_EXTRAS.items():
            trees = [parse(archive, path) for path in related(archive, main, kind).values()]
            if texts := dict.fromkeys(block for tree in trees for block in blocks(tree, {})):
                yield from (f"[{title}]", *texts, "")

    def is_pictorial(index: int, text: str) -> bool:
        return not text and bool(related(archive, main, "image"))

    return Document("document", [""], lines, is_pictorial)


def open_slides(archive: ZipFile, main: str) -> Document:
    paths = related(archive, main, "slide")
    listed = parse(archive, main).iterfind("{*}sldIdLst/{*}sldId")
    # Each has a plain `id`, and that of its relationship, which has a namespace.
    slides = [paths[id] for each in listed for key, id in each.items() if key.endswith("}id")]

    def lines(index: int) -> Iterator[str]:
        slide = parse(archive, slides[index])
        if slide.get("show") == "0":
            yield "[This slide is hidden.]"
        yield from blocks(slide, {})
        for path in related(archive, slides[index], "diagramData").values():
            yield from blocks(parse(archive, path), {})
        for path in related(archive, slides[index], "chart").values():
            yield from chart_lines(parse(archive, path))
        for path in related(archive, slides[index], "notesSlide").values():
            for shape in parse(archive, path).iterfind(".//{*}sp"):
                if shape.find(".//{*}ph[@type='body']") is not None:
                    yield from (f"Notes: {block}" for block in blocks(shape, {}))

    def is_pictorial(index: int, text: str) -> bool:
        return not text and bool(related(archive, slides[index], "image"))

    return Document("slide", [str(n + 1) for n in range(len(slides))], lines, is_pictorial)


def _heading_levels(archive: ZipFile, main: str) -> dict[str, int]:
    """By style id. An id is in the author's language, but a built-in style's name is in English."""
    levels = {}
    for path in related(archive, main, "styles").values():
        for style in parse(archive, path):
            name = attribute(style.find("{*}name"), "val")
            if found := re.fullmatch(r"(?i)title|heading ([1-6])", name):
                levels[attribute(style, "styleId")] = int(found[1] or 1)
    return levels
