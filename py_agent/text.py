"""Reads text as people save it, and writes it back the same way."""

import codecs
import re

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_BEYOND_ASCII = re.compile("[^\x00-\x7f]")


def decode_text(data: bytes) -> str | None:
    """The text, with "\\n" line ends; None for a binary file."""
    text = _decode(data)[0]
    if data.startswith(b"%PDF-") or _CONTROL.search(text, 0, 8192):
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def encode_like(original: bytes, text: str) -> bytes:
    """With the original's line ends and encoding; in UTF-8 if that cannot hold the text."""
    before, bom, encoding = _decode(original)
    if line_end := re.search("\r\n?|\n", before):
        text = text.replace("\n", line_end[0])
    try:
        return bom + text.encode(encoding)
    except UnicodeEncodeError:
        return codecs.BOM_UTF8 + text.encode(errors="replace")


def _decode(data: bytes) -> tuple[str, bytes, str]:
    """The text, its byte order mark and its encoding."""
    bom = next((mark for mark in _BOMS if data.startswith(mark)), b"")
    encoding = _BOMS.get(bom) or _guess(data)
    return data[len(bom) :].decode(encoding, "replace"), bom, encoding


def _guess(data: bytes) -> str:
    # UTF-16 with no mark shows in the zero half of each space, digit and Latin letter.
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if len(data) % 2 == 0 and min(even, odd) * 10 < max(even, odd) > min(len(data), 4096) // 40:
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        data.decode()
    except UnicodeDecodeError:
        # Windows-1252 all but never makes valid UTF-8, so a stray byte among it is only damage.
        sample = _BEYOND_ASCII.findall(data[: 2**20].decode(errors="replace"))
        if sample.count("\ufffd") * 2 >= len(sample):
            return "cp1252"
    return "utf-8"
