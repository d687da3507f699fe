"""Works out what a log's entries become when the visitor erases a file."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

from py_agent.files.attachments import attached_line
from py_agent.files.workspace import NOTEBOOK_FOLDER
from py_agent.log.entries import (
    ApprovalEntry,
    AttachedEntry,
    Entry,
    ErasedEntry,
    FileEntry,
    MessageEntry,
    QueuedEntry,
    StateEntry,
)
from py_agent.log.node import Node
from py_agent.messages import Message, Part, Text, ToolCall

# Both are a model's account of earlier content, and their plugins make them again when needed.
_SUMMARY_TOPIC = "compaction"
_DESCRIPTIONS_PLUGIN = "ImageFallback"


class Erasure:
    """Lives while one `ErasedEntry` is applied to a tree.

    A file is every version of it since it was made or attached, on whichever branch.
    """

    def __init__(self, entry: ErasedEntry, leaf: Node, started: set[str]) -> None:
        self._path = entry.path
        self._started = started
        self._note = f"[{entry.path} was deleted by the user, and so was what had been read of it.]"
        # As a whole argument, or as a string in code.
        name = re.escape(unicodedata.normalize("NFKC", entry.path))
        self._mention = re.compile(rf"""(\A|["'`])(\./|{NOTEBOOK_FOLDER}/)?{name}(\Z|["'`])""")
        self._root = leaf.path()[0]
        #: For each node, the first version of the file that has the path at its end, if one does.
        self._origins: dict[Node | None, FileEntry | None] = {None: None}
        self._versions: dict[Node, FileEntry] = {}
        self._trace_versions()
        self._erased = {self._origins[leaf]} - {None}
        if entry.copies:
            hashes = self._hashes()
            self._erased |= {
                self._origins[n] for n, v in self._versions.items() if v.hash in hashes
            }
        self.hashes = self._hashes()
        self._calls: dict[str, ToolCall] = {}

    def replacements(self) -> dict[Entry, Entry]:
        changed: dict[Entry, Entry] = {}
        # What a model wrote while it could see the file may outlast the file.
        after: set[Node | None] = set()
        for node in self._root.subtree():
            has_it = self._origins[node] in self._erased
            had_it = has_it or (not node.is_prompt and self._origins[node.parent] in self._erased)
            if had_it or node.parent in after:
                after.add(node)
            for entry in node.entries if node in after else ():
                if has_it and entry is self._versions.get(node):
                    changed[entry] = FileEntry(self._path)
                elif new := _without_summary(entry) or (had_it and self._without_file(entry)):
                    changed[entry] = new
        return changed

    def _trace_versions(self) -> None:
        latest: dict[Node | None, str | None] = {None: None}
        for node in self._root.subtree():
            origin, hash = self._origins[node.parent], latest[node.parent]
            if isinstance(version := node.latest.get(("file", self._path)), FileEntry):
                is_attached = any(
                    isinstance(each, AttachedEntry) and self._path in each.paths
                    for each in node.entries
                )
                if not version.hash:
                    origin = None
                elif origin is None or (is_attached and version.hash != hash):
                    origin = version
                self._versions[node], hash = version, version.hash
            self._origins[node], latest[node] = origin, hash

    def _hashes(self) -> set[str]:
        own = (each for node, each in self._versions.items() if self._origins[node] in self._erased)
        return {each.hash for each in own if each.hash}

    def _without_file(self, entry: Entry) -> Entry | None:
        """None if it has nothing of the file."""
        if isinstance(entry, ApprovalEntry):
            return replace(entry, call=self._call_without_content(entry.call))
        if not isinstance(entry, MessageEntry | QueuedEntry):
            return None
        message, hashes = entry.message, iter(entry.blobs or ())
        parts, blobs = list[Part](), list[str | None]()
        for part in message.parts:
            if part.type == "tool_call":
                self._calls[part.id] = part
                part = self._call_without_content(part)
            if part.type != "file":
                parts.append(part)
            elif (hash := next(hashes, None)) not in self.hashes or not self._is_this(part.name):
                parts.append(part)
                blobs.append(hash)
            elif not getattr(message, "attachments", None):
                parts.append(Text(f"\n{self._note}"))
        new = self._marked(replace(message, parts=tuple(parts)))
        if new == message:
            return None
        return replace(entry, message=new, blobs=blobs if any(blobs) else None)

    def _is_this(self, name: str) -> bool:
        """False for the name of another file with the same bytes, which the visitor is keeping."""
        nodes = self._root.subtree()
        return name == self._path or not any(("file", name) in node.latest for node in nodes)

    def _marked(self, message: Message) -> Message:
        """A prompt says that its attachment is gone. A result loses what was read of the file."""
        if message.role == "user" and self._path in (message.attachments or ()):
            deleted = tuple(dict.fromkeys((*(message.deleted or ()), self._path)))
            parts = list(message.parts)
            last = max(place for place, part in enumerate(parts) if part.type == "text")
            parts[last] = Text(attached_line(message.attachments or (), deleted))
            return replace(message, parts=tuple(parts), deleted=deleted)
        if message.role == "tool":
            call_id = message.call_id
        elif message.role == "user" and message.proposal:
            call_id = message.proposal.call_id
        else:
            return message
        details = message.details if isinstance(message.details, dict) else {}
        files = details["files"] if isinstance(details.get("files"), list) else []
        marked = [e | {"deleted": True} if self._is_listed(e) else e for e in files]
        if marked != files:  # The call made the file.
            return replace(message, details=details | {"files": marked})
        call = self._calls.get(call_id)
        texts = _strings([call.arguments if call else None, message.details])
        if call_id not in self._started or not any(map(self._is_named_in, texts)):
            return message
        kept: list[Part] = [Text(self._note), *(e for e in message.parts if e.type == "file")]
        message = replace(message, parts=tuple(kept), details={"files": files} if files else None)
        if message.role == "user" and message.proposal:
            return replace(message, proposal=replace(message.proposal, content=self._note))
        return message

    def _is_listed(self, file: Any) -> bool:
        return isinstance(file, dict) and file.get("path") == self._path

    def _is_named_in(self, text: str) -> bool:
        return bool(self._mention.search(unicodedata.normalize("NFKC", text)))

    def _call_without_content(self, call: ToolCall) -> ToolCall:
        """A call that wrote the file has all of it among its arguments."""
        if call.id not in self._started:
            return call
        content = [
            name
            for name, value in call.arguments.items()
            if isinstance(value, str) and value
            if sha256(value.encode(errors="replace")).hexdigest() in self.hashes
        ]
        return replace(call, arguments=call.arguments | dict.fromkeys(content, self._note))


def _without_summary(entry: Entry) -> Entry | None:
    if isinstance(entry, StateEntry) and entry.plugin.partition("#")[0] == _DESCRIPTIONS_PLUGIN:
        return StateEntry(entry.plugin, {})
    if isinstance(entry, MessageEntry):
        note = entry.message
        if note.role == "note" and note.topic == _SUMMARY_TOPIC:
            return replace(entry, message=replace(note, parts=(), topic="", details=None))
    return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
