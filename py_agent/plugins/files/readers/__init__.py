"""Tells a document's format by its bytes, and reads some of it within bounds."""

import io
import re
import time
from collections.abc import Iterable, Sequence
from typing import Any
from zipfile import ZipFile

from py_agent.plugins.files.readers import office
from py_agent.plugins.files.readers.document import (
    LOCKED,
    TOO_COMPRESSED,
    Document,
    TooCompressed,
    Unreadable,
    main_part,
)

MOST_PART_CHARACTERS = 4 * 2**20

#: Real files' XML packs about 10 to 50 times. A small file may go beyond that harmlessly.
_MOST_RATIO = 200
_HARMLESS_BYTES = 10 * 2**20
_MOST_XML_BYTES = 500 * 2**20
#: What Office used before 2007, and still uses to wrap an encrypted file.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def read(
    data: bytes, parts: Sequence[int] | None, characters: int, seconds: float
) -> dict[str, Any]:
    """Reads the parts at these indexes, or from the first, until either budget is spent.

    Gives the document's `unit` and `names`, and the `parts` that were read, or else a `problem`.
    """
    deadline, found = time.monotonic() + seconds, []
    try:
        document = _open(data)
        indexes = range(len(document.names))
        for index in indexes if parts is None else filter(indexes.__contains__, parts):
            found.append(part := _read_part(document, index, time.monotonic() + seconds))
            characters -= len(part["text"])
            if characters <= 0 or time.monotonic() > deadline:
                break
    except Unreadable as error:
        return {"problem": str(error)}
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[:150].rstrip(".") or type(error).__name__
        return {"problem": f"it is damaged ({detail})"}
    return {"unit": document.unit, "names": document.names, "parts": found}


def _read_part(document: Document, index: int, deadline: float) -> dict[str, Any]:
    try:
        text, flaw = _gathered(document.lines(index), deadline)
        if document.is_pictorial(index, text.strip()):
            flaw = "scanned"
    except TooCompressed:
        text, flaw = "", "explosive"
    except (Unreadable, MemoryError, ImportError):
        raise
    except Exception:
        if len(document.names) == 1:
            raise
        text, flaw = "", "damaged"
    return {"index": index, "text": text, "flaw": flaw}


def _gathered(lines: Iterable[str], deadline: float) -> tuple[str, str | None]:
    kept: list[str] = []
    size = 0
    for line in lines:
        if kept and (size > MOST_PART_CHARACTERS or time.monotonic() > deadline):
            return "\n".join(kept)[:MOST_PART_CHARACTERS], "cut"
        kept.append(line)
        size += len(line) + 1
    flaw = "cut" if size > MOST_PART_CHARACTERS else None
    return "\n".join(kept).rstrip()[:MOST_PART_CHARACTERS], flaw


def _open(data: bytes) -> Document:
    if not data.startswith(b"PK") and b"%PDF-" in data[:1024]:
        from py_agent.plugins.files.readers.pdf import open_pdf

        return open_pdf(data)
    if data.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable(LOCKED)
        raise Unreadable(
            "it is in a format of Office 2003 or earlier. Ask the user to save it as .docx, .xlsx "
            "or .pptx"
        )
    if not data.startswith(b"PK"):
        raise Unreadable("it is damaged, or is not the kind of file that its name says")
    archive = ZipFile(io.BytesIO(data))
    _check_archive(archive)
    main = main_part(archive)
    if main.startswith("xl/") and main.endswith(".xml"):
        from py_agent.plugins.files.readers.workbook import open_workbook

        return open_workbook(data, archive)
    if main.startswith("word/"):
        return office.open_word(archive, main)
    if main.startswith("ppt/"):
        return office.open_slides(archive, main)
    raise Unreadable(
        "it is not laid out as a .docx, .xlsx or .pptx. Ask the user to save it as one"
    )


def _check_archive(archive: ZipFile) -> None:
    """`zipfile` reads no more than the sizes that are declared, so those can be trusted."""
    members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise Unreadable(LOCKED)
    # Only pictures and the like are sure never to be opened.
    parts = [each for each in members if not re.search("/(media|embeddings)/", each.filename)]
    size, packed = sum(p.file_size for p in parts), sum(p.compress_size for p in parts)
    if size > _MOST_XML_BYTES or size > max(_HARMLESS_BYTES, _MOST_RATIO * packed):
        raise Unreadable(f"{TOO_COMPRESSED}: {packed:,} bytes become {size:,}")
