"""Tells a document's format by its bytes, and reads some of it within bounds.

Each format's module is imported when it is needed, as its library is a download of its own.
"""

import re
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from py_agent.plugins.files.flaws import flaw_note
from py_agent.plugins.files.readers.archive import Archive
from py_agent.plugins.files.readers.document import LOCKED, Content, Document, Unreadable, whole

#: As UTF-8. With the parts before it, this fits in one message from a sandbox.
MOST_PART_BYTES = 16 * 2**20

#: What Office used before 2007, and still uses to wrap an encrypted file.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_MAIL_HEADER = re.compile(rb"(\xef\xbb\xbf)?(From |[!-9;-~]+:)")
#: The main stream of each kind of compound file.
_STREAMS = {"WordDocument": "doc", "PowerPoint Document": "ppt", "Workbook": "xls", "Book": "xls"}
_OPEN_DOCUMENT = b"application/vnd.oasis.opendocument."
_UNKNOWN = (
    "it is damaged, or of a kind that is not read here. Ask the user to save it as PDF, .docx, "
    ".xlsx or .pptx"
)
#: By anydoc's name, the formats whose text cannot be mended first, and what to tell the model.
_PARTLY_READ = {
    "doc": "Comments and page headers are left out, and 10² reads as 102. A .docx has them",
    "ppt": "Text may be out of order, and comments and charts are left out. A .pptx has them",
    "odp": "Text may be out of order, and comments and charts are left out. A .pptx has them",
    "epub": "10² reads as 102",
}


def read(
    data: bytes, parts: Sequence[int] | None, characters: int, seconds: float
) -> dict[str, Any]:
    """Reads the parts at these indexes, or from the first, until either budget is spent.

    Gives the document's `unit` and `names`, and the `parts` that were read. Or else it gives a
    `problem`, or the module that is `missing`.
    """
    deadline, found = time.monotonic() + seconds, []
    try:
        with closing(_open(data)) as document:
            indexes = range(len(document.names))
            for index in indexes if parts is None else filter(indexes.__contains__, parts):
                content = _read_part(document, index)
                found.append({"index": index, **asdict(content)})
                characters -= len(content.text) or 1
                if characters <= 0 or time.monotonic() > deadline:
                    break
    except ModuleNotFoundError as error:
        return {"missing": error.name}
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        return {"problem": _problem(error)}
    return {"unit": document.unit, "names": document.names, "parts": found}


def _problem(error: Exception) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    detail = " ".join(str(error).split())[:150].rstrip(".") or type(error).__name__
    return f"it is damaged ({detail})"


def _read_part(document: Document, index: int) -> Content:
    try:
        content = document.read(index)
    except (Unreadable, MemoryError, ImportError):
        raise
    except Exception:
        if len(document.names) == 1:
            raise
        return Content("", "damaged")
    if len(encoded := content.text.encode()) > MOST_PART_BYTES:
        text = encoded[:MOST_PART_BYTES].decode(errors="ignore")
        return Content(text.rpartition("\n")[0] or text, "cut", content.note)
    return content


def _open(data: bytes) -> Document:
    if data.startswith(b"PK"):
        return _open_archive(Archive(data))
    if data.startswith(_COMPOUND_FILE):
        return _open_compound_file(data)
    if data.startswith(b"{\\rtf"):
        from py_agent.plugins.files.readers.rtf import read_rtf

        return whole(partial(read_rtf, data))
    if b"%PDF-" in data[:1024]:
        from py_agent.plugins.files.readers.pdf import open_pdf

        return open_pdf(data)
    if _MAIL_HEADER.match(data):
        from py_agent.plugins.files.readers.mail import read_mail

        return whole(partial(read_mail, data, _attachment_text))
    raise Unreadable(_UNKNOWN)


def _open_archive(archive: Archive) -> Document:
    main = next(iter(archive.related("", "officeDocument").values()), "")
    if main.endswith(".bin"):
        raise Unreadable("it is a binary workbook. Ask the user to save it as .xlsx")
    root = archive.root_name(main) if main else ""
    if root == "workbook":
        from py_agent.plugins.files.readers.xlsx import open_xlsx

        return open_xlsx(archive, main)
    if root == "document":
        from py_agent.plugins.files.readers.word import read_word

        return whole(partial(read_word, archive, main))
    if root == "presentation":
        from py_agent.plugins.files.readers.slides import open_slides

        return open_slides(archive, main)
    kind = archive.read("mimetype") if "mimetype" in archive else b""
    manifest = "META-INF/manifest.xml"
    if manifest in archive and archive.parse(manifest).findall(".//{*}encryption-data"):
        raise Unreadable(LOCKED)
    if kind.startswith(_OPEN_DOCUMENT + b"text"):
        from py_agent.plugins.files.readers.odt import read_odt

        return whole(partial(read_odt, archive))
    if kind.startswith(_OPEN_DOCUMENT + b"spreadsheet"):
        from py_agent.plugins.files.readers.ods import open_ods

        return open_ods(archive)
    if kind.startswith(_OPEN_DOCUMENT + b"presentation"):
        return _partly_read(archive.data, "odp")
    if kind.startswith(b"application/epub"):
        return _partly_read(archive.data, "epub")
    raise Unreadable(_UNKNOWN)


def _open_compound_file(data: bytes) -> Document:
    def has(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in data

    if has("EncryptedPackage"):
        raise Unreadable(LOCKED)
    if has("__properties_version1.0"):
        raise Unreadable("it is a message of Outlook's. Ask the user to save it as .eml or PDF")
    # Each may have one of the others inside it, whose streams come later.
    places = {
        format: data.find(f"{stream}\0".encode("utf-16-le"))
        for stream, format in _STREAMS.items()
        if has(stream)
    }
    if not places:
        raise Unreadable(_UNKNOWN)
    if (format := min(places, key=places.__getitem__)) != "xls":
        return _partly_read(data, format)
    from py_agent.plugins.files.readers.xls import open_xls

    return open_xls(data)


def _partly_read(data: bytes, format: str) -> Document:
    from py_agent.plugins.files.readers.prose import read_prose

    note = f"[This format is not read reliably. {_PARTLY_READ[format]}.]"
    return whole(partial(read_prose, data, format, note))


def _attachment_text(data: bytes) -> str:
    try:
        with closing(_open(data)) as document:
            blocks = []
            for index, name in enumerate(document.names):
                content = _read_part(document, index)
                label = f"[{document.unit.capitalize()} {name}]" if name else ""
                blocks += [label, content.text, content.note, flaw_note(content.flaw)]
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        return f"[It cannot be read: {_problem(error)}.]"
    return "\n".join(filter(None, blocks))
