"""Reads Word and PowerPoint files.

python-docx and python-pptx need lxml, which is compiled, so this uses the standard library.
"""

import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from py_agent.plugins.files.readers.document import Document, parse, related

#: The other parts of a Word file that have text, by the type of their relationship.
_WORD_EXTRAS = {
    "footnotes": "Footnotes",
    "endnotes": "Endnotes",
    "comments": "Comments",
    "header": "Page headers",
    "footer": "Page footers",
}
#: Deleted text, a second copy of a text box, a paragraph's list of tabs, and pronunciation.
_SKIPPED = {"del", "moveFrom", "Fallback", "pPr", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
#: By font and code, the commonest of the characters that old fonts keep at codes of their own.
_SYMBOLS = {
    "Symbol": {"6D": "µ", "B0": "°", "B1": "±", "A3": "≤", "B3": "≥", "B4": "×", "57": "Ω"},
    "Wingdings": {"FE": "☑", "FD": "☒", "78": "☒", "A8": "☐", "6F": "☐", "FC": "✓", "FB": "✗"},
}
#: The parts of an equation, with what keeps each apart from its neighbours.
_MATHS = {
    "num": "({})/",
    "den": "({})",
    "sup": "^({})",
    "sub": "_({})",
    "rad": "√({})",
    "d": "({})",
}
_OFF = ("0", "false", "off", "noStrike")


def open_word(archive: ZipFile, main: str) -> Document:
    def lines(index: int) -> Iterator[str]:
        headings = _heading_levels(archive, main)
        for block in _blocks(parse(archive, main), headings):
            yield from (block, "")
        for path in related(archive, main, "chart").values():
            yield from _chart_lines(parse(archive, path))
        if related(archive, main, "aFChunk"):
            yield "[Some content is embedded in another format, and was not read.]"
        for kind, title in _WORD_EXTRAS.items():
            trees = [parse(archive, path) for path in related(archive, main, kind).values()]
            if texts := dict.fromkeys(block for tree in trees for block in _blocks(tree, {})):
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
        yield from _blocks(slide, {})
        for path in related(archive, slides[index], "diagramData").values():
            yield from _blocks(parse(archive, path), {})
        for path in related(archive, slides[index], "chart").values():
            yield from _chart_lines(parse(archive, path))
        for path in related(archive, slides[index], "notesSlide").values():
            for shape in parse(archive, path).iterfind(".//{*}sp"):
                if shape.find(".//{*}ph[@type='body']") is not None:
                    yield from (f"Notes: {block}" for block in _blocks(shape, {}))

    def is_pictorial(index: int, text: str) -> bool:
        return not text and bool(related(archive, slides[index], "image"))

    return Document("slide", [str(n + 1) for n in range(len(slides))], lines, is_pictorial)


def _heading_levels(archive: ZipFile, main: str) -> dict[str, int]:
    """By style id. An id is in the author's language, but a built-in style's name is in English."""
    levels = {}
    for path in related(archive, main, "styles").values():
        for style in parse(archive, path):
            name = _attribute(style.find("{*}name"), "val")
            if found := re.fullmatch(r"(?i)title|heading ([1-6])", name):
                levels[_attribute(style, "styleId")] = int(found[1] or 1)
    return levels


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _attribute(element: Element | None, name: str) -> str:
    items = [] if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def _blocks(parent: Element, headings: Mapping[str, int]) -> Iterator[str]:
    """Paragraphs and tables, as Markdown. Word's XML and PowerPoint's have nearly one shape."""
    for element in parent:
        name = _name(element)
        if name == "tbl":
            yield "\n".join(map(_row, _within(element, "tr")))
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


def _row(row: Element) -> str:
    """Word leaves out cells that are merged or skipped, and the rest must keep their columns."""
    cells = [""] * _count(row.find("{*}trPr/{*}gridBefore"))
    for cell in _within(row, "tc"):
        cells.append(" ".join(" ".join(_blocks(cell, {})).split()).replace("|", "\\|"))
        cells += [""] * (_count(cell.find("{*}tcPr/{*}gridSpan")) - 1)
    return f"| {' | '.join(cells)} |"


def _count(element: Element | None) -> int:
    value = _attribute(element, "val")
    return min(int(value), 63) if value.isdecimal() else 0


def _runs(parent: Element) -> Iterator[str]:
    for element in parent:
        name = _name(element)
        if name == "t":
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "r":
            yield _formatted(element)
        elif name == "sym":
            font, code = _attribute(element, "font"), _attribute(element, "char")[-2:].upper()
            yield _SYMBOLS.get(font, {}).get(code, "[symbol]")
        elif name == "checkBox":
            is_set = element.find("{*}checked") is not None
            yield "☑" if _is_on(element, "checked" if is_set else "default") else "☐"
        elif name in _MATHS:
            text = "".join(_runs(element))
            yield _MATHS[name].format(text) if text else ""
        elif name == "txbxContent":
            yield "".join(f"\n{block}" for block in _blocks(element, {})) + "\n"
        elif name not in _SKIPPED:
            yield from _runs(element)


def _formatted(run: Element) -> str:
    """Only what changes the meaning: unmarked, 10² would read as 102."""
    text, style = "".join(_runs(run)), run.find("{*}rPr")
    if style is None or not text.strip():
        return text
    if _is_on(style, "vanish"):
        return ""
    position = _attribute(style.find("{*}vertAlign"), "val") or style.get("baseline", "0")
    if position not in ("0", "baseline"):
        text = f"_({text})" if position.startswith(("sub", "-")) else f"^({text})"
    is_struck = style.get("strike", "noStrike") not in _OFF
    return (
        f"~~{text}~~" if is_struck or _is_on(style, "strike") or _is_on(style, "dstrike") else text
    )


def _is_on(parent: Element, name: str) -> bool:
    setting = parent.find(f"{{*}}{name}")
    return setting is not None and _attribute(setting, "val") not in _OFF


def _chart_lines(tree: Element) -> Iterator[str]:
    """Its title, and the figures that it was last drawn from."""
    yield from _blocks(tree, {})
    for series in tree.iterfind(".//{*}ser"):
        name = _points(series, "tx")
        labels = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        pairs = ", ".join(f"{labels.get(at, '')} {value}".strip() for at, value in values.items())
        yield f"Chart: {' '.join(name.values())}: {pairs}"


def _points(series: Element, name: str) -> dict[str, str]:
    """By index. Where categories have several levels, a point has those that begin at it."""
    found: dict[str, str] = {}
    for point in series.iterfind(f"{{*}}{name}//{{*}}pt"):
        at = point.get("idx", "")
        found[at] = f"{point.findtext('{*}v', '')} {found.get(at, '')}".strip()
    return found
