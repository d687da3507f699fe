"""Recognises what `py-agent build` has made, and whether its page has been edited since."""

import re
from hashlib import sha256
from pathlib import Path

#: Marks a folder that `py-agent build` made, and lists what it put there.
BUILD_MARKER = "py-agent.json"

_SIGNATURE = b'<meta name="generator" content="py-agent">'
_CHECKSUM = re.compile(rb'\n<meta name="py-agent-checksum" content="\w*">')


def is_generated(page: Path) -> bool:
    with page.open("rb") as file:
        return _SIGNATURE in file.read(500)


def with_checksum(page: bytes) -> bytes:
    digest = sha256(page.replace(b"\r\n", b"\n")).hexdigest()[:16]
    line = f'\n<meta name="py-agent-checksum" content="{digest}">'
    return page.replace(_SIGNATURE, _SIGNATURE + line.encode(), 1)


def is_unedited(old: bytes, new: bytes) -> bool:
    """Release 0.1 wrote no checksum, so its page can only be compared with the new one."""
    # Git may have changed the line ends.
    old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    if _CHECKSUM.search(old):
        return old == with_checksum(_CHECKSUM.sub(b"", old, 1))
    return old == _CHECKSUM.sub(b"", new, 1)
