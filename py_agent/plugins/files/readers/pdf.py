"""Reads a PDF by page, with pypdf."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pypdf
from pypdf.errors import DependencyError, LimitReachedError

from py_agent.plugins.files.readers.document import (
    LOCKED,
    TOO_COMPRESSED,
    Document,
    TooCompressed,
    Unreadable,
)

#: Far more than a page's text and drawing take. Pictures are never unpacked.
_MOST_STREAM_BYTES = 20_000_000
_LONGEST_STAMP = 80
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\r": None})

# It warns of each small fault that it gets past, and real files have many.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def open_pdf(data: bytes) -> Document:
    with _within_limits():
        reader = pypdf.PdfReader(io.BytesIO(data[data.index(b"%PDF-") :]))
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable(LOCKED)
        count = len(reader.pages)

    def lines(index: int) -> list[str]:
        with _within_limits():
            page = reader.pages[index]
            return [page.extract_text().translate(_LIGATURES), *dict.fromkeys(_annotations(page))]

    def is_pictorial(index: int, text: str) -> bool:
        # Letters may be drawn as shapes, and a scanner may stamp its name on a page.
        with _within_limits():
            return not text or (len(text) < _LONGEST_STAMP and _draws_image(reader.pages[index]))

    return Document("page", [str(number + 1) for number in range(count)], lines, is_pictorial)


def _draws_image(page: pypdf.PageObject) -> bool:
    """Pages may share one list of images, so this also looks for an operator that draws one."""
    contents = page.get_contents()
    has_operator = contents is not None and re.search(rb"\s(Do|BI)\b", contents.get_data())
    return bool(has_operator and page.images)


def _annotations(page: pypdf.PageObject) -> Iterator[str]:
    """What was typed on a page, or into its form, is no part of the page's own text."""
    for reference in page.annotations or ():
        annotation = reference.get_object()
        if _entry(annotation, "/Subtype") == "/Widget":
            field = annotation if "/T" in annotation else _entry(annotation, "/Parent")
            name, value = _entry(field, "/T"), _entry(field, "/V")
            if isinstance(value, str) and value.strip() and value != "/Off":
                yield f"[Form field {name}: {value}]"
        elif isinstance(text := _entry(annotation, "/Contents"), str) and text.strip():
            yield f"[Note: {' '.join(text.split())}]"


def _entry(dictionary: Any, key: str) -> Any:
    """Unlike `get`, indexing follows a reference."""
    return dictionary[key] if isinstance(dictionary, dict) and key in dictionary else None


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        with pypdf.apply_configuration(
            zlib_maximum_output_length=_MOST_STREAM_BYTES,
            lzw_maximum_output_length=_MOST_STREAM_BYTES,
            run_length_maximum_output_length=_MOST_STREAM_BYTES,
            array_based_stream_maximum_output_length=_MOST_STREAM_BYTES,
        ):
            yield
    except LimitReachedError as error:
        if "decompress" in str(error).lower():
            raise TooCompressed(TOO_COMPRESSED) from None
        raise
    except DependencyError as error:
        if "AES" in str(error):
            raise Unreadable(
                "it is locked with AES encryption, whether or not it has a password. Ask the user "
                "to open it and print it to a new PDF"
            ) from None
        raise
