"""Takes files' bytes out of entries, leaving their hashes, and puts them back."""

from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256

from py_agent.log.entries import Entry, FileEntry, MessageEntry, QueuedEntry
from py_agent.messages import File, Message, Part, Text

#: Bytes by their SHA-256.
Blobs = Mapping[str, bytes]


class BlobCollector:
    """Gathers the blobs of some entries. A file and the message that shows it are hashed once."""

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        self._seen: dict[int, tuple[bytes, str]] = {}

    def add(self, data: bytes) -> str:
        if id(data) not in self._seen:
            self._seen[id(data)] = data, sha256(data).hexdigest()
        _, hash = self._seen[id(data)]
        self.blobs.setdefault(hash, data)
        return hash

    def file_entry(self, path: str, data: bytes | None) -> FileEntry:
        return FileEntry(path, None if data is None else self.add(data))

    def stripped(self, entry: Entry) -> Entry:
        """The entry as it is stored."""
        if not isinstance(entry, MessageEntry | QueuedEntry) or entry.blobs:
            return entry
        if not entry.message.has_files:
            return entry
        parts, hashes = list(entry.message.parts), list[str | None]()
        for place, part in enumerate(parts):
            if part.type == "file":
                content = part.to_bytes()
                hashes.append(None if content is None else self.add(content))
                if content is not None:
                    parts[place] = File(part.name, part.media_type, "")
        if not any(hashes):
            return entry
        return replace(entry, message=replace(entry.message, parts=tuple(parts)), blobs=hashes)


def hashes_in(entry: Entry) -> list[str]:
    if isinstance(entry, FileEntry):
        return [entry.hash] if entry.hash else []
    if isinstance(entry, MessageEntry | QueuedEntry) and entry.blobs:
        return [hash for hash in entry.blobs if hash]
    return []


def whole_message(entry: MessageEntry | QueuedEntry, blobs: Blobs) -> Message:
    """A file whose blob the store has lost becomes a line that says so."""
    if not entry.blobs:
        return entry.message
    hashes, parts = iter(entry.blobs), list[Part]()
    for part in entry.message.parts:
        if part.type != "file" or (hash := next(hashes, None)) is None:
            parts.append(part)
        elif hash in blobs:
            parts.append(File.from_bytes(part.name, part.media_type, blobs[hash]))
        elif part.name not in (getattr(entry.message, "attachments", None) or ()):
            parts.append(Text(f"[The file {part.name} is no longer stored.]"))
    return replace(entry.message, parts=tuple(parts))
