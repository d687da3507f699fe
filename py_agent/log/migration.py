"""Reads version 1 of the log, which held files in base64, and some data only as prose."""

import re
from base64 import b64decode
from collections.abc import Container
from dataclasses import replace
from typing import Any

from py_agent.log.blobs import BlobCollector
from py_agent.log.entries import (
    AttachedEntry,
    Entry,
    FileEntry,
    MessageEntry,
    QueuedEntry,
    TaggedEntry,
)
from py_agent.messages import File, ProposalOutcome, UserMessage
from py_agent.toolkit.validation import validate

_ATTACHED = r"\[Attached: (.+)\]"
_OUTCOME = r"(?s)The outcome of your proposed call to \S+ \((.+?)\) is (\w+):\n(.*)"
_MOST_COMMAS_IN_A_NAME = 10


class Version1:
    """Lives while one log is read, and knows its files at the line that has been reached."""

    def __init__(self, shipped: Container[str]) -> None:
        self._shipped = shipped
        self._hashes: dict[str, str | None] = {}
        self._ever_attached: set[str] = set()

    def upgrade(self, data: Any, found: BlobCollector) -> list[Entry]:
        """What would be written today for one line's JSON. Its bytes go to `found`."""
        hashes = self._take_file_parts(data, found)
        entry: Entry = validate(TaggedEntry, data)
        if isinstance(entry, FileEntry):
            if data.get("data") is not None:
                entry.hash = found.add(b64decode(data["data"], validate=True))
            self._hashes[entry.path] = entry.hash
        if not isinstance(entry, MessageEntry | QueuedEntry):
            return [entry]
        entry.blobs, message = hashes if any(hashes) else None, entry.message
        if message.role != "user":
            return [entry]
        if message.source == "approval" and message.proposal is None:
            message = entry.message = _with_proposal(message)
        elif message.source is None and message.attachments is None:
            message = entry.message = _with_attachments(message, self._hashes, self._shipped)
        names = dict.fromkeys(message.attachments or ())
        added = [name for name in names if name in self._hashes and name not in self._ever_attached]
        self._ever_attached.update(added)
        return [AttachedEntry(message.id, added), entry] if added else [entry]

    def _take_file_parts(self, data: Any, found: BlobCollector) -> list[str | None]:
        """A part with no `data` had the bytes of the file of its name."""
        hashes: list[str | None] = []
        for part in data["message"]["parts"] if "message" in data else ():
            if part["type"] != "file":
                continue
            if "data" not in part:
                hashes.append(self._hashes[part["name"]])
            elif (content := File("", "", part["data"]).to_bytes()) is not None:
                hashes.append(found.add(content))
            else:
                hashes.append(None)
                continue
            part["data"] = ""
        return hashes


def _with_proposal(message: UserMessage) -> UserMessage:
    first = next((part.text for part in message.parts if part.type == "text"), "")
    if not (found := re.fullmatch(_OUTCOME, first)):
        return message
    status: Any = found[2]
    return replace(message, proposal=ProposalOutcome(found[1], status, found[3]))


def _with_attachments(
    message: UserMessage, logged: Container[str], shipped: Container[str]
) -> UserMessage:
    """A name may hold a comma, so the list is split where that gives the names of files."""
    last = next((part.text for part in reversed(message.parts) if part.type == "text"), "")
    if not (found := re.fullmatch(_ATTACHED, last)):
        return message
    pieces, names = found[1].split(", "), []
    while pieces:
        for length in range(_MOST_COMMAS_IN_A_NAME + 1, 0, -1):
            name = ", ".join(pieces[:length])
            if name in logged or name in shipped:
                break
        else:
            return message  # The visitor typed it.
        names.append(name)
        del pieces[:length]
    return replace(message, attachments=tuple(names))
