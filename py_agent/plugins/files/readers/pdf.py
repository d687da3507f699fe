"""Reads a PDF by page, with PDFium, which gives each word and where it is."""

import ctypes
import math
import re
import threading
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from py_agent.plugins.files.readers.document import (
    EXPLOSIVE,
    LOCKED,
    Content,
    Document,
    Unreadable,
    numbered,
    shifted,
)
from py_agent.plugins.files.readers.layout import Layout, Table
from py_agent.plugins.files.readers.words import Word

_STREAM = re.compile(rb"stream(?<!endstream)\r?\n")
_BOMB_BYTES = 20 * 2**20
_MOST_RATIO = 200
#: How far to look for the headings of a table that a page goes on with.
_MOST_PAGES_BACK = 30
_LONGEST_STAMP = 80
#: In points. A smaller picture is taken for a bullet or a rule.
_SMALLEST_PICTURE = 24
#: PDFium puts U+FFFE or U+0002 for a hyphen at the end of a line, and no line break.
_LINE = re.compile("[^\r\n\ufffe\x02]+[\ufffe\x02]?")
#: It puts no space after a Latin word in a line that runs to the left.
_WORD = re.compile(r"[!-~]*[A-Za-z](?=[\u0590-\u08ff])|\S+")
#: It turns such a line round letter by letter, and so too the two letters of one Arabic shape.
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")
_CLEANED = str.maketrans({"\ufffe": "-", "\x02": "-", "\x00": None, "\uf0b7": "•"})
_UNKNOWN = re.compile("[\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")

#: PDFium must never run in two threads at once, even for different documents.
_lock = threading.Lock()


def open_pdf(data: bytes) -> Document:
    _check_streams(data)
    with _lock:
        try:
            pdf = pdfium.PdfDocument(data[data.index(b"%PDF-") :])
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise Unreadable(LOCKED) from None
            raise
        count, is_xfa = len(pdf), pdf.get_formtype() == raw.FORMTYPE_XFA_FULL
        if not is_xfa:
            pdf.init_forms()

    tables: dict[int, list[Table]] = {-1: []}

    def read_page(index: int, reach: int) -> Content:
        def before() -> list[Table]:
            if reach and index - 1 not in tables:
                with suppress(pdfium.PdfiumError):
                    read_page(index - 1, reach - 1)
            return tables.get(index - 1, [])

        layout = Layout(before)
        tables[index] = layout.tables
        with closing(pdf[index]) as page:
            return _read_page(page, layout)

    def read(index: int) -> Content:
        with _lock:
            return Content("", "dynamic") if is_xfa else read_page(index, _MOST_PAGES_BACK)

    def close() -> None:
        with _lock:
            pdf.close()

    return Document("page", numbered(count), read, close)


def _check_streams(data: bytes) -> None:
    """PDFium would unpack a gigabyte. It unpacks no picture, so those may be as they like."""
    view = memoryview(data)
    for found in _STREAM.finditer(data):
        packed = view[found.end() : found.end() + _BOMB_BYTES // _MOST_RATIO]
        is_picture = b"/Image" in data[data.rfind(b"obj", 0, found.start()) : found.start()]
        with suppress(zlib.error):
            size = 0 if is_picture else len(zlib.decompressobj().decompress(packed, _BOMB_BYTES))
            if size == _BOMB_BYTES:
                raise Unreadable(EXPLOSIVE)


def _read_page(page: Any, layout: Layout) -> Content:
    letters = _Letters(page.get_textpage())
    blocks = [layout.text(words) for words in sorted(letters.words(), key=len, reverse=True)]
    text = "\n".join([*blocks, *dict.fromkeys(_annotations(page))])
    pictures = sum(
        min(right - left, top - bottom) >= _SMALLEST_PICTURE or each.level > 0
        for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
        for left, bottom, right, top in [each.get_bounds()]
    )
    # Letters may be drawn as shapes, and a scanner may stamp its name on a page.
    if not text or (len(text) < _LONGEST_STAMP and pictures):
        return Content(text, "scanned")
    note = f"[{pictures} picture{'s' * (pictures > 1)}, not read]" if pictures else ""
    return Content(text, "garbled" if letters.are_garbled() else None, note)


class _Letters:
    """A page's characters. Each question to PDFium is slow, so most words get only two."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._box = raw.FS_RECTF()
        self._turns = 0
        count = page.count_chars()
        self._text: str = page.get_text_range() if count > 0 else ""
        # The text leaves some out, and then their indexes differ.
        if len(self._text) != count:
            codes = (raw.FPDFText_GetUnicode(page.raw, index) for index in range(count))
            self._text = "".join(chr(min(code, 0x10FFFF)) for code in codes)

    def are_garbled(self) -> bool:
        """A font need not say which letters its shapes are."""
        sample = range(0, len(self._text), len(self._text) // 20 + 1)
        unknown = sum(
            raw.FPDFText_HasUnicodeMapError(self._page.raw, index) == 1
            or bool(_UNKNOWN.match(self._text, index))
            for index in sample
        )
        return unknown > len(sample) / 4

    def words(self) -> list[list[Word]]:
        """A list for each direction that text runs in, turned so that it runs to the right."""
        found = defaultdict[int, list[Word]](list)
        for line in _LINE.finditer(self._text):
            spans = [word.span() for word in _WORD.finditer(self._text, *line.span())]
            if spans:
                self._turns = self._direction(*spans[0])
                for start, end in spans:
                    found[self._turns] += self._split(start, end)
        return [*found.values()]

    def _direction(self, start: int, end: int) -> int:
        """In quarter turns, clockwise."""
        turns = round(raw.FPDFText_GetCharAngle(self._page.raw, start) / (math.pi / 2)) % 4
        self._turns = 0
        first, last = self._place(start), self._place(end - 1)
        # Chinese and Japanese may run down the page with upright letters.
        is_vertical = last[2] >= first[3] and abs(last[0] - first[0]) < 1 and end - start > 2
        return int(turns or is_vertical)

    def _place(self, index: int) -> tuple[float, float, float, float]:
        """A character's left, right, top and bottom, counted down the page."""
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._page.raw, index, box)
        match self._turns:
            case 0:
                return box.left, box.right, -box.top, -box.bottom
            case 1:
                return -box.top, -box.bottom, -box.right, -box.left
            case 2:
                return -box.right, -box.left, box.bottom, box.top
        return box.bottom, box.top, box.left, box.right

    def _split(self, start: int, end: int) -> list[Word]:
        """Letters with no space between them may still be far apart, or raised."""
        text = self._text[start:end]
        if not text.isascii():
            text = _ALEF_LAM.sub(lambda pair: self._in_order(pair[0], start + pair.start()), text)
        left, right, top, bottom = first = self._place(start)
        last = self._place(end - 1) if end - start > 1 else first
        left, right, height = min(left, last[0]), max(right, last[1]), bottom - top
        is_even = abs(last[3] - bottom) < height / 8 and right - left < 0.6 * height * len(text)
        if len(text) == 1 or (is_even and text.rstrip(".,:;").isalpha()):
            return [Word(_cleaned(text), left, right, top, bottom)]
        places = [first, *map(self._place, range(start + 1, end - 1)), last]
        words, begin = [], 0
        for at in range(1, len(text) + 1):
            if at == len(text) or _are_apart(places[at - 1], places[at]):
                words.append(_word(text[begin:at], places[begin:at]))
                begin = at
        return words

    def _in_order(self, pair: str, index: int) -> str:
        return pair[::-1] if self._place(index) == self._place(index + 1) else pair


def _are_apart(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    height = max(one[3] - one[2], other[3] - other[2])
    gap = max(other[0] - one[1], one[0] - other[1])
    return height > 0 and (gap > height / 2 or abs(one[3] - other[3]) > height * 0.8)


def _word(text: str, places: list[tuple[float, float, float, float]]) -> Word:
    lefts, rights, tops, bottoms = zip(*places, strict=True)
    top, bottom = tops[0], bottoms[0]
    if max(bottoms) - min(bottoms) > (bottom - top) / 20:
        heights = [each[3] - each[2] for each in places]
        _, _, top, bottom = places[heights.index(max(heights))]
        middle, height = (top + bottom) / 2, bottom - top

        def level(index: int) -> int:
            rise = (middle - (tops[index] + bottoms[index]) / 2) / (height or 1)
            # A sign may be in another font, with other measures, so it goes with what follows.
            is_sign = text[index] in "+-−–.,/" and text[index + 1 : index + 2].isalnum()
            is_small = 0 < heights[index] < 0.85 * height and (is_sign or text[index].isalnum())
            return (rise > 0.1) - (rise < -0.15) if is_small else 0

        runs = groupby(range(len(text)), level)
        pieces = ((rise, "".join(text[index] for index in run)) for rise, run in runs)
        text = "".join(shifted(each, is_raised=rise > 0) if rise else each for rise, each in pieces)
    return Word(_cleaned(text), min(lefts), max(rights), top, bottom)


def _cleaned(text: str) -> str:
    """A character beyond U+FFFF comes as two halves."""
    if text.isprintable():
        return text
    return text.translate(_CLEANED).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _annotations(page: Any) -> Iterator[str]:
    """What was typed on a page, or into its form, is no part of the page's own text."""
    form = page.pdf.formenv
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation) if form else ""
            if value not in ("", "Off"):
                label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
                name = label or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
                yield f"[Form field {name}: {value}]"
        elif kind != raw.FPDF_ANNOT_POPUP:
            text = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
            if text:
                yield f"[Note: {text}]"
        raw.FPDFPage_CloseAnnot(annotation)


def _string(get: Callable[..., int], *arguments: Any) -> str:
    buffer = ctypes.create_string_buffer(size := get(*arguments, None, 0))
    get(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw.decode("utf-16-le", "replace").rstrip("\0").split())
