"""Reads a Word file, after writing into its text what anydoc would pass over."""

from collections.abc import Mapping
from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement

from py_agent.plugins.files.readers.archive import (
    Archive,
    attribute,
    name_of,
    plain_text,
    relationship,
)
from py_agent.plugins.files.readers.charts import chart_text
from py_agent.plugins.files.readers.document import Content, comment, shifted
from py_agent.plugins.files.readers.prose import BLANK, read_prose
from py_agent.plugins.files.readers.symbols import is_symbol_font, symbol_text

_POSITIONS = {"superscript": 1, "subscript": -1}
_OFF = ("0", "false", "off")


def read_word(archive: Archive, main: str) -> Content:
    paths = [main, *archive.related(main, "footnotes|endnotes").values()]
    trees = {path: archive.parse(path) for path in paths}
    styles = {
        attribute(style, "styleId"): style
        for tree in archive.trees(main, "styles")
        for style in tree
    }
    additions = {
        attribute(each, "id"): comment(plain_text(each), attribute(each, "author"))
        for tree in archive.trees(main, "comments")
        for each in tree
    }
    for id, path in archive.related(main, "chart|chartEx").items():
        additions[id] = f"\n{chart_text(archive.parse(path))}\n"
    for numbering in archive.trees(main, "numbering"):
        _join_lists(trees[main], numbering, styles)
    settings = {id: style.findall("{*}rPr/*") for id, style in styles.items()}
    for tree in trees.values():
        namespace = tree.tag.rpartition("}")[0] + "}"
        inherited = {
            run: settings.get(attribute(paragraph.find("{*}pPr/{*}pStyle"), "val"), [])
            for paragraph in tree.iter(f"{namespace}p")
            for run in paragraph.iter(f"{namespace}r")
        }
        for run, of_paragraph in inherited.items():
            style = settings.get(attribute(run.find("{*}rPr/{*}rStyle"), "val"), [])
            _spell_out(run, [*of_paragraph, *style], additions)
        # anydoc drops a paragraph that has only its number, as a table's first column may.
        for paragraph in tree.iterfind(".//{*}tc/{*}p/{*}pPr/{*}numPr/../.."):
            if not "".join(paragraph.itertext()).strip():
                SubElement(SubElement(paragraph, f"{namespace}r"), f"{namespace}t").text = BLANK
    body = read_prose(archive.changed(trees), "docx").text
    blocks = [body]
    for kind in ("header", "footer"):
        lines = "\n".join(map(plain_text, archive.trees(main, kind))).split("\n")
        if any(lines):
            blocks.append("\n".join([f"[Page {kind}s]", *dict.fromkeys(filter(None, lines))]))
    if archive.related(main, "aFChunk"):
        blocks.append("[Some content is embedded in another format, and was not read.]")
    return Content("\n\n".join(filter(None, blocks)))


def _join_lists(document: Element, numbering: Element, styles: Mapping[str, Element]) -> None:
    """In Word, lists of one definition share a count. anydoc would count each from its start."""
    lists = {attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
    counting: dict[str, str] = {}
    for settings in document.iterfind(".//{*}p/{*}pPr"):
        style = styles.get(attribute(settings.find("{*}pStyle"), "val"), Element("style"))
        own, inherited = settings.findall("{*}numPr"), style.findall("{*}pPr/{*}numPr")
        for place in own or deepcopy(inherited):
            use = place.find("{*}numId")
            if use is None or (definition := lists.get(id := attribute(use, "val"))) is None:
                continue
            shared = attribute(definition.find("{*}abstractNumId"), "val")
            if shared not in counting or definition.find("{*}lvlOverride") is not None:
                counting[shared] = id
            if counting[shared] != id:
                use.attrib = dict.fromkeys(use.attrib, counting[shared])
                settings.extend([] if own else [place])


def _spell_out(run: Element, inherited: list[Element], additions: Mapping[str, str]) -> None:
    """`additions` has the text of comments and charts, by their ids."""
    own = [*run.iterfind("{*}rPr/*")]
    settings = {name_of(each): each for each in (*inherited, *own)}
    is_hidden = "vanish" in settings and attribute(settings["vanish"], "val") not in _OFF
    font = attribute(settings.get("rFonts"), "ascii")
    rise = _rise(settings)
    namespace = run.tag.removesuffix("r")
    for each in own:
        if name_of(each) == "dstrike":
            each.tag = f"{namespace}strike"
    children = list(run)
    del run[:]
    for child in children:
        name = name_of(child)
        if name != "t" and (text := _text_for(child, additions)):
            for number, line in enumerate(text.split("\n")):
                if number:
                    SubElement(run, f"{namespace}br")
                SubElement(run, f"{namespace}t").text = line
            # A field's start must stay, and goes last, or the field would swallow the text.
            if name != "fldChar":
                continue
        if name == "t" and is_symbol_font(font):
            child.text = symbol_text(font, child.text or "")
        if name == "t" and rise:
            child.text = shifted(child.text or "", is_raised=rise > 0)
        if name != "t" or not is_hidden:
            run.append(child)


def _rise(settings: Mapping[str, Element]) -> int:
    if position := _POSITIONS.get(attribute(settings.get("vertAlign"), "val")):
        return position
    # In half points. Converters nudge ordinary text by a little.
    offset = attribute(settings.get("position"), "val")
    return int(offset) if offset.lstrip("-").isdecimal() and abs(int(offset)) >= 6 else 0


def _text_for(child: Element, additions: Mapping[str, str]) -> str:
    match name_of(child):
        case "noBreakHyphen":
            return "-"
        case "sym":
            return symbol_text(attribute(child, "font"), chr(int(attribute(child, "char"), 16)))
        case "ruby":
            return "".join(each.text or "" for each in child.iterfind("{*}rubyBase//{*}t"))
        case "commentReference":
            return additions.get(attribute(child, "id"), "")
        case "drawing" | "AlternateContent":
            return additions.get(relationship(child.find(".//{*}chart")), "")
        case "fldChar":
            return _form_field(child)
    return ""


def _form_field(start: Element) -> str:
    """A check box or a list to choose from keeps its value outside the text."""
    if (box := start.find(".//{*}checkBox")) is not None:
        settings = box.findall("{*}checked") or box.findall("{*}default")
        return "☑" if settings and attribute(settings[0], "val") not in _OFF else "☐"
    choices = start.findall(".//{*}ddList/{*}listEntry")
    chosen = int(attribute(start.find(".//{*}ddList/{*}result"), "val") or 0)
    return attribute(choices[chosen], "val") if chosen < len(choices) else ""
