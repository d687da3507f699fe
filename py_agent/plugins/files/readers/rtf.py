"""Reads an RTF file, after writing into its text what anydoc would pass over."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from py_agent.plugins.files.readers.document import Content
from py_agent.plugins.files.readers.prose import read_prose
from py_agent.plugins.files.readers.symbols import is_symbol_font, symbol_text

_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]+|\\'..|\\[\\{}~_-]|\\(?:u-?\d+|e[nm]dash) ?)+)"
    r"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,9})? ?|\\.|.",
    re.DOTALL,
)
_FONT = re.compile(r"\\f(\d+)(?:\\[a-z]+\d* ?|\{[^{}]*\}| )*([\w ]+)[;{]")
_ESCAPE = re.compile(r"\\u(-?\d+) ?(?:\\'..|.)|\\'([0-9a-fA-F]{2})|[\r\n]")
_ASIDE = re.compile(r"\{(?:\\\*)?\\(annotation|header|footer)[lrf]?\b ?")
_LABELS = {"annotation": "Comment", "header": "Page header", "footer": "Page footer"}
#: What these hold is not text of the document's.
_DATA = {"fonttbl", "stylesheet", "listtable", "listtext", "pict", "fldinst", "objdata", "info"}


@dataclass(frozen=True)
class _Style:
    """What is in force within one pair of braces."""

    sign: str = ""
    is_hidden: bool = False
    is_deleted: bool = False
    font: int = -1
    is_data: bool = False

    def after(self, word: str, number: int) -> "_Style":
        match word:
            case "super" | "up":
                return replace(self, sign="^" if number else "")
            case "sub" | "dn":
                return replace(self, sign="_" if number else "")
            case "nosupersub":
                return replace(self, sign="")
            case "v":
                return replace(self, is_hidden=bool(number))
            case "deleted":
                return replace(self, is_deleted=bool(number))
            case "f":
                return replace(self, font=number)
            case "plain" | "footnote":
                return _Style(is_data=self.is_data)
        return replace(self, is_data=True) if word in _DATA else self


def read_rtf(data: bytes) -> Content:
    # As footnotes, these keep their places.
    source = _ASIDE.sub(lambda found: rf"{{\footnote {_LABELS[found[1]]}: ", data.decode("latin-1"))
    return read_prose("".join(_spelled_out(source)).encode("latin-1"), "rtf")


def _spelled_out(source: str) -> Iterator[str]:
    fonts = {int(id): name for id, name in _FONT.findall(source) if is_symbol_font(name)}
    styles, start = [_Style()], 0
    while token := _TOKEN.match(source, start):
        text, style, start = token[0], styles[-1], token.end()
        if text == "{":
            styles.append(style)
        elif text == "}" and styles[1:]:
            styles.pop()
        elif token["word"] == "bin":
            start += max(int(token["number"] or 0), 0)
            text = source[token.start() : start]
        elif token["word"]:
            styles[-1] = style.after(token["word"], int(token["number"] or 1))
        elif token["text"] and not style.is_data:
            if style.font in fonts:
                text = _escaped(symbol_text(fonts[style.font], _ESCAPE.sub(_unescaped, text)))
            if style.sign and text.strip():
                text = f"{{{style.sign}({text})}}"
            if style.is_hidden or style.is_deleted:
                text = "{}"
        yield text


def _unescaped(found: re.Match[str]) -> str:
    if found[1]:
        return chr(int(found[1]) % 2**16)
    return chr(int(found[2], 16)) if found[2] else ""


def _escaped(text: str) -> str:
    return "{\\uc1 " + "".join(f"\\u{ord(each)}?" for each in text) + "}"
