"""Reads a PDF by page, with pypdf."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import pypdf
from pypdf.errors import DependencyError, LimitReachedError

from py_agent.documents.document import LOCKED, TOO_COMPRESSED, Document, Unreadable

#: Far more than a page's text and drawing take. Pictures are never unpacked.
_MOST_STREAM_BYTES = 20_000_000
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
            return [page.extract_text().translate(_LIGATURES), *_filled_in(page)]

    def has_pictures(index: int) -> bool:
        with _within_limits():
            return len(reader.pages[index].images) > 0

    return Document("page", [str(number + 1) for number in range(count)], lines, has_pictures)


def _filled_in(page: pypdf.PageObject) -> Iterator[str]:
    """What was typed into a form is no part of the page's own text."""
    for reference in page.annotations or ():
        widget = reference.get_object()
        if not isinstance(widget, dict) or widget.get("/Subtype") != "/Widget":
            continue
        field = widget["/Parent"] if "/T" not in widget and "/Parent" in widget else widget
        value = field["/V"] if "/V" in field else None  # noqa: SIM401 - `get` follows no reference.
        if isinstance(value, str) and value.strip() and "/T" in field:
            yield f"[Form field {field['/T']}: {value}]"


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
            raise Unreadable(TOO_COMPRESSED) from None
        raise
    except DependencyError as error:
        if "AES" in str(error):
            raise Unreadable(
                "it is locked with AES encryption, even if it opens without a password. Ask the "
                "user to print it to a new PDF"
            ) from None
        raise
