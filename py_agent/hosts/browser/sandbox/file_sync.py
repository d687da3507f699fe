"""How files cross a sandbox's port: in as `Blob`s, and out as parcels of bytes.

A `Blob` crosses without a copy, and the sandbox reads it only if its code does. None comes back,
because reading one that untrusted code made might never finish.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from weakref import WeakValueDictionary

from py_agent.hosts.browser.blobs import PIECE_BYTES, Assembly, to_blob
from py_agent.hosts.browser.javascript import JsBlob
from py_agent.workspace import MAX_FILES, MAX_TOTAL_BYTES

#: A path, its file's size (None deletes it), and how many of the parcel's bytes come next in it.
Piece = tuple[str, int | None, int]
#: A path, which of the message's `Blob`s holds its file, and the file's offset and size there.
Span = tuple[str, int, int, int]


class Version:
    """A file's bytes, for as long as any sandbox has them. The sandboxes share its `Blob`."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        #: Made when a sandbox is first sent this version, which begins at `offset` in it.
        self.blob: JsBlob | None = None
        self.offset = 0


_versions: WeakValueDictionary[int, Version] = WeakValueDictionary()


def version_of(data: bytes) -> Version:
    return _versions.setdefault(id(data), Version(data))


def as_blobs(files: Mapping[str, Version]) -> tuple[list[JsBlob | None], list[Span]]:
    """Lists each `Blob` once, as WebKit would deliver one that is repeated as several."""
    _make_blobs(files.values())
    blobs = {id(each.blob): each.blob for each in files.values()}
    places = {key: place for place, key in enumerate(blobs)}
    spans = [
        (path, places[id(each.blob)], each.offset, len(each.data)) for path, each in files.items()
    ]
    return list(blobs.values()), spans


def _make_blobs(versions: Iterable[Version]) -> None:
    """Small files share a `Blob`, because each read of one is a trip to another process."""
    groups: list[list[Version]] = []
    filled = 0
    for version in dict.fromkeys(each for each in versions if each.blob is None):
        if not groups or filled + len(version.data) > PIECE_BYTES:
            groups.append([])
            filled = 0
        groups[-1].append(version)
        version.offset = filled
        filled += len(version.data)
    for group in groups:
        blob = to_blob(b"".join([version.data for version in group]))
        for version in group:
            version.blob = blob


def cut(folder: str, sizes: Mapping[str, int | None]) -> Iterator[tuple[list[Piece], bytes]]:
    """Reads changed files into parcels of a bounded size."""
    pieces: list[Piece] = []
    parts, filled = [], 0
    for path, size in sizes.items():
        for part in _read(f"{folder}/{path}", size) if size else [b""]:
            pieces.append((path, size, len(part)))
            parts.append(part)
            filled += len(path) + len(part)
            if filled >= PIECE_BYTES:
                yield pieces, b"".join(parts)
                pieces, parts, filled = [], [], 0
    if pieces:
        yield pieces, b"".join(parts)


def _read(path: str, size: int) -> Iterator[bytes]:
    with open(path, "rb") as file:
        for _ in range(0, size, PIECE_BYTES):
            yield file.read(PIECE_BYTES)


class Arrivals:
    """The parcels so far. Raises ValueError or TypeError for anything else, or for too much."""

    def __init__(self) -> None:
        self._files: dict[str, Assembly | None] = {}
        self._size = 0

    def add(self, pieces: Any, content: bytes) -> None:
        rest = memoryview(content)
        for path, size, length in pieces:
            if not isinstance(path, str) or not 0 <= length <= len(rest):
                raise ValueError("not a piece of a file")
            file = self._files.get(path)
            if file is None or not file.missing:
                file = self._begin(path, size)
            if length > (file.missing if file else 0):
                raise ValueError("a file is longer than its size")
            if file:
                file.add(rest[:length])
            rest = rest[length:]

    def take(self) -> dict[str, bytes | None]:
        """The changes, with deletions first: they make room, and may turn a folder into a file."""
        files, self._files, self._size = self._files, {}, 0
        if any(file and file.missing for file in files.values()):
            raise ValueError("a file is shorter than its size")
        in_order = sorted(files.items(), key=lambda each: each[1] is not None)
        return {path: file.finish() if file else None for path, file in in_order}

    def _begin(self, path: str, size: int | None) -> Assembly | None:
        self._size += size or 0
        if self._size > MAX_TOTAL_BYTES or len(self._files) >= 2 * MAX_FILES:
            raise ValueError("more files than a conversation can hold")
        if size is not None and size < 0:
            raise ValueError("not a size")
        file = self._files[path] = None if size is None else Assembly(size)
        return file
