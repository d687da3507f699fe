"""Reads an RTF file, after writing into its text what anydoc would pass over."""

import re

from py_agent.plugins.files.readers.document import Content
from py_agent.plugins.files.readers.prose import read_prose

#: A setting, any others that do not undo it, and the text that they apply to.
_SET_TEXT = re.compile(
    rb"\\(super|sub|v|deleted)(?![a-z0])"
    rb"((?:\s*+\\(?!nosupersub|plain|chftn|par\b|[uv][-\d])[a-z]++-?\d*+)*+ ?+[\r\n]*+)"
    rb"((?:[^\\{}]|\\'..|\\u-?\d+|\\[\\{}~_-])+)"
)
_ASIDE = re.compile(rb"\{(?:\\\*)?\\(annotation|header|footer)[lrf]?\b ?")
_LABELS = {b"annotation": b"Comment", b"header": b"Page header", b"footer": b"Page footer"}


def read_rtf(data: bytes) -> Content:
    # As footnotes, these keep their places.
    data = _ASIDE.sub(lambda found: rb"{\footnote %s: " % _LABELS[found[1]], data)
    return read_prose(_SET_TEXT.sub(_marked, data), "rtf")


def _marked(found: re.Match[bytes]) -> bytes:
    setting, others, text = found.groups()
    sign = {b"super": b"^", b"sub": b"_"}.get(setting)
    if sign and not text.strip():
        return found[0]
    return b"\\%s%s%s" % (setting, others, b"%s(%s)" % (sign, text) if sign else b"{}")
