"""Turns a file's bytes into text."""

import codecs
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

#: How much of its beginning tells a binary file from text.
_HEAD = 8192
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
#: chardet gives this much only for a byte order mark, or a good deal of multi-byte text.
_CERTAIN = 0.99
#: On the web, these labels stand for larger encodings.
_AS_ON_THE_WEB = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "iso8859-11": "cp874",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}

#: The package that guesses an encoding, and the role of its asset in a site.
DETECTOR = "chardet"
#: Called before chardet is imported. A browser, which starts without it, sets this to install it.
install_detector: Callable[[], None] | None = None


@dataclass(frozen=True, slots=True)
class DecodedText:
    """A text file's content, and how it was read."""

    #: With "\n" line ends, and no byte order mark.
    text: str
    #: Python's name for it.
    encoding: str
    is_guess: bool

    @property
    def note(self) -> str:
        """What to tell a model of a guess. Empty if the encoding is certain."""
        if not self.is_guess:
            return ""
        return (
            f"[The encoding, {self.encoding}, is a guess. If characters look wrong, ask for the "
            "file as UTF-8.]"
        )


def decode_file(data: bytes) -> DecodedText | None:
    """Read bytes in whichever encoding they have. None for a binary file."""
    if data.startswith(b"%PDF-"):
        return None
    # A mark settles it, even if a later byte is damaged.
    errors = "replace" if data.startswith(codecs.BOM_UTF8) else "strict"
    try:
        text = data.decode("utf-8", errors)
    except UnicodeDecodeError as error:
        if error.end == len(data) and not data[: error.start].isascii():
            # UTF-8 up to its last character, as a log is that was cut off in the middle of one.
            return _unless_binary(data.decode("utf-8", "replace"), "utf-8", is_guess=True)
        # chardet reads only a beginning, so it is given the block with the first telling byte.
        start = error.start - error.start % 1024
    else:
        if not _may_be_utf16(text):
            return _unless_binary(text, "utf-8", is_guess=False)
        start = 0
    encoding, confidence = _detect(data[start:])
    if encoding is None:
        return None
    return _unless_binary(data.decode(encoding, "replace"), encoding, confidence < _CERTAIN)


def web_encoding(label: str) -> str:
    """The codec for a declared charset. Raises `LookupError` if there is none."""
    name = codecs.lookup(label).name
    return _AS_ON_THE_WEB.get(name, name)


def decode_unicode(data: bytes) -> str:
    """For a reader of ASCII or JSON, which needs no guess. Empty for a binary file."""
    encoding = json.detect_encoding(data)
    decoded = _unless_binary(data.decode(encoding, "replace"), encoding, is_guess=False)
    return decoded.text if decoded and not data.startswith(b"%PDF-") else ""


def _may_be_utf16(text: str) -> bool:
    """UTF-16 with no mark is often valid UTF-8 too, in which every other character is a control."""
    head = text[:_HEAD]
    return len(_CONTROL.findall(head)) * 3 > len(head)


def _detect(data: bytes) -> tuple[str | None, float]:
    if install_detector:
        install_detector()
    import chardet

    found = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False
    )
    return found["encoding"], found["confidence"]


def _unless_binary(text: str, encoding: str, is_guess: bool) -> DecodedText | None:
    head = text[:_HEAD]
    if encoding == "utf-8":
        head = head.replace("\0", "")  # A stray NUL turns up in exports and logs.
    if _CONTROL.search(head):
        return None
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return DecodedText(text, encoding, is_guess)
