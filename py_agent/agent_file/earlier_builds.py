"""Recognises what `py-agent build` has made, and whether its page has been edited since."""

import json
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

#: Marks a folder that `py-agent build` made, and lists what it put there.
BUILD_MARKER = "py-agent.json"

_SIGNATURE = b'<meta name="generator" content="py-agent">'
_CHECKSUM = re.compile(rb'\n<meta name="py-agent-checksum" content="\w*">')
_SOURCE = re.compile(rb'\n<meta name="py-agent-source" content="(\w+)">')


def is_generated(page: Path) -> bool:
    with page.open("rb") as file:
        return _SIGNATURE in file.read(500)


def with_checksum(page: bytes) -> bytes:
    digest = sha256(page.replace(b"\r\n", b"\n")).hexdigest()[:16]
    line = f'\n<meta name="py-agent-checksum" content="{digest}">'
    return page.replace(_SIGNATURE, _SIGNATURE + line.encode(), 1)


def with_source(page: bytes, source: str) -> bytes:
    """Notes in a page that stands alone which agent file it was built from."""
    line = f'\n<meta name="py-agent-source" content="{source}">'.encode()
    return with_checksum(_CHECKSUM.sub(b"", page, 1).replace(_SIGNATURE, _SIGNATURE + line, 1))


def source_of(folder: Path) -> str | None:
    """Which agent file a folder was built from. Builds before 0.3 do not say."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / BUILD_MARKER).read_bytes())["source"])
    with suppress(OSError), (folder / "index.html").open("rb") as page:
        if found := _SOURCE.search(page.read(1000)):
            return found[1].decode()
    return None


def is_unedited(old: bytes, new: bytes) -> bool:
    """Release 0.1 wrote no checksum, so its page can only be compared with the new one."""
    # Git may have changed the line ends.
    old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    if _CHECKSUM.search(old):
        return old == with_checksum(_CHECKSUM.sub(b"", old, 1))
    return old == _SOURCE.sub(b"", _CHECKSUM.sub(b"", new, 1), 1)
