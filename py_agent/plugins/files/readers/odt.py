"""Reads an OpenDocument text, after writing into it what anydoc would pass over."""

from xml.etree.ElementTree import Element

from py_agent.plugins.files.readers.archive import Archive, attribute, name_of
from py_agent.plugins.files.readers.document import Content, comment, shifted
from py_agent.plugins.files.readers.prose import read_prose
from py_agent.plugins.files.readers.symbols import is_symbol_font, symbol_text

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def read_odt(archive: Archive) -> Content:
    content = archive.parse("content.xml")
    shared = archive.parse("styles.xml") if "styles.xml" in archive else Element("styles")
    styles = {
        attribute(style, "name"): style.find("{*}text-properties")
        for tree in (shared, content)
        for style in tree.iterfind(".//{*}style")
    }
    for element in list(content.iter()):
        name, style = name_of(element), styles.get(attribute(element, "style-name"))
        offset = attribute(style, "text-position").partition(" ")[0].strip("0%")
        if name == "span" and is_symbol_font(font := attribute(style, "font-name").rstrip("123")):
            element.text = symbol_text(font, element.text or "")
        if name == "annotation":
            _replace(element, annotation_text(element))
        elif name in ("span", "p") and attribute(style, "display") == "none":
            _replace(element, "")
        elif name == "span" and offset and element.find(".//{*}note") is None:
            is_lowered = offset.startswith(("sub", "-"))
            _replace(element, shifted(text_of(element), is_raised=not is_lowered))
    _number_lists(content, shared)
    blocks = [read_prose(archive.changed({"content.xml": content}), "odt").text]
    for kind in ("header", "footer"):
        lines = map(text_of, shared.iterfind(f".//{{*}}master-page/{{*}}{kind}//{{*}}p"))
        if texts := dict.fromkeys(filter(str.strip, lines)):
            blocks.append("\n".join([f"[Page {kind}s]", *texts]))
    return Content("\n\n".join(filter(None, blocks)))


def _number_lists(content: Element, shared: Element) -> None:
    """Gives each item its number. anydoc would count one that only holds a deeper list."""
    firsts = {
        (attribute(style, "name"), int(attribute(level, "level") or 1)): int(first)
        for tree in (shared, content)
        for style in tree.iterfind(".//{*}list-style")
        for level in style
        if (first := attribute(level, "start-value"))
    }

    def number(element: Element, style: str, counts: list[int], depth: int) -> None:
        for item in element.iterfind("{*}list-item"):
            is_counted = len(counts) >= depth
            if not (is_counted and len(item) and name_of(item[0]) == "list"):
                following = counts[depth - 1] + 1 if is_counted else firsts.get((style, depth), 1)
                counts[depth - 1 :] = [int(attribute(item, "start-value") or following)]
            item.set(f"{_TEXT}start-value", str(counts[depth - 1]))
            for deeper in item.iterfind("{*}list"):
                number(deeper, style, counts, depth + 1)

    nested = set(content.iterfind(".//{*}list-item/{*}list"))
    #: By a list's id, and by its style for the latest, the count at each depth.
    counted: dict[str, list[int]] = {}
    for element in content.iterfind(".//{*}list"):
        if element not in nested:
            style = attribute(element, "style-name")
            goes_on = attribute(element, "continue-numbering") == "true"
            counts = counted.get(attribute(element, "continue-list") or style * goes_on, [])
            counted |= dict.fromkeys(filter(None, [style, attribute(element, "id")]), counts)
            number(element, style, counts, 1)


def _replace(element: Element, text: str) -> None:
    element.tag, element.attrib, element.text = f"{_TEXT}span", {}, text
    del element[:]


def text_of(element: Element) -> str:
    """Of a paragraph, or a part of one."""
    if name_of(element) in ("s", "tab", "line-break"):
        return " "
    return (element.text or "") + "".join(text_of(each) + (each.tail or "") for each in element)


def annotation_text(annotation: Element) -> str:
    text = " ".join(map(text_of, annotation.iterfind(".//{*}p")))
    return comment(text, annotation.findtext("{*}creator"))
