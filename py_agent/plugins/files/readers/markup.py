"""Turns the XML of Word and PowerPoint, which has nearly the same shape, into Markdown."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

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


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element | None, name: str) -> str:
    items = [] if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def blocks(parent: Element, headings: Mapping[str, int]) -> Iterator[str]:
    """Paragraphs and tables, as Markdown."""
    for element in parent:
        name = _name(element)
        if name == "tbl":
            yield "\n".join(map(_row, _within(element, "tr")))
        elif name == "p":
            if text := "".join(_runs(element)).strip():
                yield _marker(element, headings) + text
        elif name not in _SKIPPED:
            yield from blocks(element, headings)


def _marker(paragraph: Element, headings: Mapping[str, int]) -> str:
    if level := headings.get(attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")):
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
        cells.append(" ".join(" ".join(blocks(cell, {})).split()).replace("|", "\\|"))
        cells += [""] * (_count(cell.find("{*}tcPr/{*}gridSpan")) - 1)
    return f"| {' | '.join(cells)} |"


def _count(element: Element | None) -> int:
    value = attribute(element, "val")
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
            font, code = attribute(element, "font"), attribute(element, "char")[-2:].upper()
            yield _SYMBOLS.get(font, {}).get(code, "[symbol]")
        elif name == "checkBox":
            is_set = element.find("{*}checked") is not None
            yield "☑" if _is_on(element, "checked" if is_set else "default") else "☐"
        elif name in _MATHS:
            text = "".join(_runs(element))
            yield _MATHS[name].format(text) if text else ""
        elif name == "txbxContent":
            yield "".join(f"\n{block}" for block in blocks(element, {})) + "\n"
        elif name not in _SKIPPED:
            yield from _runs(element)


def _formatted(run: Element) -> str:
    """Only what changes the meaning: unmarked, 10² would read as 102."""
    text, style = "".join(_runs(run)), run.find("{*}rPr")
    if style is None or not text.strip():
        return text
    if _is_on(style, "vanish"):
        return ""
    position = attribute(style.find("{*}vertAlign"), "val") or style.get("baseline", "0")
    if position not in ("0", "baseline"):
        text = f"_({text})" if position.startswith(("sub", "-")) else f"^({text})"
    is_struck = style.get("strike", "noStrike") not in _OFF
    return (
        f"~~{text}~~" if is_struck or _is_on(style, "strike") or _is_on(style, "dstrike") else text
    )


def _is_on(parent: Element, name: str) -> bool:
    setting = parent.find(f"{{*}}{name}")
    return setting is not None and attribute(setting, "val") not in _OFF


def chart_lines(tree: Element) -> Iterator[str]:
    """Its title, and the figures that it was last drawn from."""
    yield from blocks(tree, {})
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
