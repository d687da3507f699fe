"""Writes the compressed assets that a browser reads."""

import gzip
import hashlib
import io
import json
import lzma
import re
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


def unjoined(data: bytes) -> dict[str, bytes]:
    """The files that `joined` was given."""
    stream = io.BytesIO(data)
    return {path: stream.read(size) for path, size in json.loads(stream.readline())}


def zipped(files: Mapping[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    """A zip with no dates."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name], compression)
    return buffer.getvalue()


def module_archive(files: Mapping[str, bytes]) -> bytes:
    """For `hosts/browser/startup.py`. As one xz stream, a zip is 40% smaller than if deflated."""
    return lzma.compress(zipped(files))


def package_archive(files: Mapping[str, bytes]) -> bytes:
    """For a sandbox to unpack at its root, one file at a time, since a package can be large."""
    return zipped({path.lstrip("/"): data for path, data in files.items()}, zipfile.ZIP_DEFLATED)


def hashed_name(stem: str, data: bytes) -> str:
    # Not ".gz" or ".wasm": hosts treat those specially, and not all in the same way.
    stem = re.sub(r"[^a-zA-Z0-9]+", "-", stem)[:80]
    return f"assets/{stem}-{hashlib.sha256(data).hexdigest()[:16]}.bin"
