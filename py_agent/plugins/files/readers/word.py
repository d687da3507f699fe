"""Reads a Word file, after writing into its text what anydoc would pass over."""

from collections.abc import Mapping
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
from py_agent.plugins.files.readers.prose import read_prose

#: By font and code, the commonest of the characters that old fonts keep at codes of their own.
_SYMBOLS = {
    "Symbol": {"6D": "µ", "B0": "°", "B1": "±", "A3": "≤", "B3": "≥", "B4": "×", "57": "Ω"},
    "Wingdings": {"FE": "☑", "FD": "☒", "78": "☒", "A8": "☐", "6F": "☐", "FC": "✓", "FB": "✗"},
}
_OFF = ("0", "false", "off")


def read_word(archive: Archive, main: str) -> Content:
    paths = [main, *archive.related(main, "footnotes|endnotes").values()]
    trees = {path: archive.parse(path) for path in paths}
    styles = {
        attribute(style, "styleId"): [*style.iterfind("{*}rPr/*")]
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
        _join_lists(trees[main], numbering)
    for tree in trees.values():
        for run in list(tree.iter(tree.tag.rpartition("}")[0] + "}r")):
            _spell_out(run, styles, additions)
    body = read_prose(archive.changed(trees), "docx").text
    blocks = [body]
    for kind in ("header", "footer"):
        lines = "\n".join(map(plain_text, archive.trees(main, kind))).split("\n")
        if any(lines):
            blocks.append("\n".join([f"[Page {kind}s]", *dict.fromkeys(filter(None, lines))]))
    if archive.related(main, "aFChunk"):
        blocks.append("[Some content is embedded in another format, and was not read.]")
    return Content("\n\n".join(filter(None, blocks)))


def _join_lists(document: Element, numbering: Element) -> None:
    """In Word, lists of one definition share a count. anydoc would count each from its start."""
    lists = {attribute(each, "numId"): each for each in numbering.iterfind("{*}num")}
    counting: dict[str, str] = {}
    for use in document.iterfind(".//{*}numPr/{*}numId"):
        if (definition := lists.get(id := attribute(use, "val"))) is not None:
            shared = attribute(definition.find("{*}abstractNumId"), "val")
            if shared not in counting or definition.find("{*}lvlOverride") is not None:
                counting[shared] = id
            use.attrib = dict.fromkeys(use.attrib, counting[shared])


def _spell_out(
    run: Element, styles: Mapping[str, list[Element]], additions: Mapping[str, str]
) -> None:
    """`additions` has the text of comments and charts, by their ids."""
    own = [*run.iterfind("{*}rPr/*")]
    style = next((attribute(each, "val") for each in own if name_of(each) == "rStyle"), "")
    settings = {name_of(each): attribute(each, "val") for each in (*styles.get(style, ()), *own)}
    is_hidden = settings.get("vanish", "0") not in _OFF
    position = settings.get("vertAlign", "baseline")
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
        if name == "t" and position != "baseline":
            child.text = shifted(child.text or "", is_raised=position == "superscript")
        if name != "t" or not is_hidden:
            run.append(child)


def _text_for(child: Element, additions: Mapping[str, str]) -> str:
    match name_of(child):
        case "noBreakHyphen":
            return "-"
        case "sym":
            code = attribute(child, "char")[-2:].upper()
            return _SYMBOLS.get(attribute(child, "font"), {}).get(code, "[symbol]")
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
