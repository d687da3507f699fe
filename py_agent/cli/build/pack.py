"""Writes the compressed assets that a browser reads."""

import gzip
import hashlib
import io
import json
import lzma
import zipfile
from collections.abc import Mapping


def pack(files: Mapping[str, bytes]) -> bytes:
    """Compressed at build time, because many static hosts compress nothing but text."""
    return gzip.compress(joined(files), 6, mtime=0)


def joined(files: Mapping[str, bytes]) -> bytes:
    """For `web/src/boot/pack.ts`: a line of JSON with paths and sizes, and then their bytes."""
    paths = sorted(files)
    index = json.dumps([[path, len(files[path])] for path in paths], separators=(",", ":"))
    return b"".join([index.encode(), b"\n", *(files[path] for path in paths)])


def zipped(files: Mapping[str, bytes]) -> bytes:
    """A zip with no compression and no dates."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    return buffer.getvalue()


def module_archive(files: Mapping[str, bytes]) -> bytes:
    """For `hosts/browser/startup.py`. As one xz stream, a zip is 40% smaller than if deflated."""
    return lzma.compress(zipped(files))


def hashed_name(stem: str, data: bytes) -> str:
    # Not ".gz" or ".wasm": hosts treat those specially, and not all in the same way.
    return f"assets/{stem}-{hashlib.sha256(data).hexdigest()[:16]}.bin"
