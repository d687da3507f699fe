"""Reads an OpenDocument text, after writing into it what anydoc would pass over."""

from xml.etree.ElementTree import Element

from py_agent.plugins.files.readers.archive import Archive, attribute, name_of
from py_agent.plugins.files.readers.document import Content, comment, shifted
from py_agent.plugins.files.readers.prose import read_prose

_SPAN = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}span"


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
        if name == "annotation":
            _replace(element, annotation_text(element))
        elif name in ("span", "p") and attribute(style, "display") == "none":
            _replace(element, "")
        elif name == "span" and offset and element.find(".//{*}note") is None:
            is_lowered = offset.startswith(("sub", "-"))
            _replace(element, shifted(text_of(element), is_raised=not is_lowered))
    blocks = [read_prose(archive.changed({"content.xml": content}), "odt").text]
    for kind in ("header", "footer"):
        lines = map(text_of, shared.iterfind(f".//{{*}}master-page/{{*}}{kind}//{{*}}p"))
        if texts := dict.fromkeys(filter(str.strip, lines)):
            blocks.append("\n".join([f"[Page {kind}s]", *texts]))
    return Content("\n\n".join(filter(None, blocks)))


def _replace(element: Element, text: str) -> None:
    element.tag, element.attrib, element.text = _SPAN, {}, text
    del element[:]


def text_of(element: Element) -> str:
    """Of a paragraph, or a part of one."""
    if name_of(element) in ("s", "tab", "line-break"):
        return " "
    return (element.text or "") + "".join(text_of(each) + (each.tail or "") for each in element)


def annotation_text(annotation: Element) -> str:
    text = " ".join(map(text_of, annotation.iterfind(".//{*}p")))
    return comment(text, annotation.findtext("{*}creator"))
