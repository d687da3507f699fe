"""Works out what a log's entries become when the visitor erases a file."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from hashlib import sha256
from typing import Any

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
from py_agent.messages import Message, Part, Text, ToolCall, attached_line
from py_agent.toolkit.files import NOTEBOOK_FOLDER

#: A note with this topic sums up earlier content, and its plugin makes it again when needed.
_SUMMARY_TOPIC = "compaction"
#: In a log from release 0.2, this plugin's state is a cache, and does not say so.
_UNMARKED_CACHE = "ImageFallback"
_EMPTY = sha256().hexdigest()


def erased_result(path: str) -> str:
    return f"[This call ran, but its result was erased when the user deleted {path}.]"


class Versions:
    """Tells apart the files that have had one path, on all the branches of a tree.

    A file is every version of it since it was made or attached, and is known by its first.
    """

    def __init__(self, path: str, root: Node) -> None:
        self.path = path
        #: Each node's own version.
        self.own: dict[Node, FileEntry] = {}
        #: The file that has the path at the end of each node, if one does.
        self.file_at: dict[Node | None, FileEntry | None] = {None: None}
        hashes: dict[Node | None, str | None] = {None: None}
        for node in root.subtree():
            file, hash = self.file_at[node.parent], hashes[node.parent]
            if isinstance(version := node.latest.get(("file", path)), FileEntry):
                is_attached = any(
                    isinstance(each, AttachedEntry) and path in each.paths for each in node.entries
                )
                if not version.hash:
                    file = None
                elif file is None or (is_attached and version.hash != hash):
                    file = version
                self.own[node], hash = version, version.hash
            self.file_at[node], hashes[node] = file, hash

    def hashes_of(self, files: Collection[FileEntry | None]) -> set[str]:
        return {e.hash for node, e in self.own.items() if e.hash and self.file_at[node] in files}

    def files_with(self, hashes: Collection[str]) -> set[FileEntry | None]:
        return {self.file_at[node] for node, each in self.own.items() if each.hash in hashes}


def erasures(entry: ErasedEntry, leaf: Node, started: set[str]) -> Iterator["Erasure"]:
    """One for the file's path, and one for each that it had before it was renamed."""
    root = leaf.path()[0]
    versions = Versions(entry.path, root)
    if entry.hashes is None:
        yield Erasure(versions, {versions.file_at[leaf]} - {None}, root, started)
        return
    yield Erasure(versions, versions.files_with(entry.hashes), root, started)
    hashes = set(entry.hashes) - {_EMPTY}
    entries = (each for node in root.subtree() for each in node.latest.values())
    for path in sorted({e.path for e in entries if isinstance(e, FileEntry) and e.hash in hashes}):
        versions = Versions(path, root)
        # A copy that the visitor can see, and has not deleted, stays.
        files = versions.files_with(hashes) - {versions.file_at[leaf]}
        yield Erasure(versions, files, root, started)


class Erasure:
    """Lives while some of the files that have had one path are erased from a tree."""

    def __init__(
        self, versions: Versions, files: set[FileEntry | None], root: Node, started: set[str]
    ) -> None:
        self._versions = versions
        self._files = files
        self._path = versions.path
        self._hashes = versions.hashes_of(files)
        self._nodes = root.subtree()
        self._started = started
        self._note = f"[{self._path} was deleted by the user.]"
        # As a whole argument, or as a string in code.
        name = re.escape(unicodedata.normalize("NFKC", self._path))
        self._mention = re.compile(rf"""(\A|["'`])(\./|{NOTEBOOK_FOLDER}/)?{name}(\Z|["'`])""")
        messages = [
            e.message for n in self._nodes for e in n.entries if isinstance(e, MessageEntry)
        ]
        self._calls = {p.id: p for each in messages for p in each.parts if p.type == "tool_call"}
        # A proposed call's outcome is queued with its reads, and then enters the history.
        entries = (
            e for n in self._nodes for e in n.entries if isinstance(e, MessageEntry | QueuedEntry)
        )
        self._readers = {each.message.id for each in entries if self._path in (each.read or ())}
        self._writers = {call_of(each) for each in messages if self._is_listed_by(each)}

    def replacements(self) -> dict[Entry, Entry]:
        changed: dict[Entry, Entry] = {}
        file_at, seen_by = self._versions.file_at, set[Node | None]()
        for node in self._nodes:
            has_it = file_at[node] in self._files
            had_it = has_it or (not node.is_prompt and file_at[node.parent] in self._files)
            # What a model wrote once it could see the file may outlast the file.
            is_seen = node.parent in seen_by
            for entry in node.entries:
                new: Entry | None = None
                if has_it and entry is self._versions.own.get(node):
                    new, is_seen = FileEntry(self._path), True
                elif is_seen:
                    new = _without_summary(entry)
                if had_it and not new:
                    new = self._without_file(entry, is_seen)
                if new:
                    changed[entry] = new
            if is_seen:
                seen_by.add(node)
        return changed

    def _without_file(self, entry: Entry, is_seen: bool) -> Entry | None:
        """None if it has nothing of the file."""
        if isinstance(entry, ApprovalEntry):
            call = self._call_without_content(entry.call)
            return None if call is entry.call else replace(entry, call=call, shown=None)
        if not isinstance(entry, MessageEntry | QueuedEntry):
            return None
        message, hashes = entry.message, iter(entry.blobs or ())
        parts, blobs = list[Part](), list[str | None]()
        for part in message.parts:
            if part.type == "tool_call":
                parts.append(self._call_without_content(part))
            elif part.type != "file":
                parts.append(part)
            elif (hash := next(hashes, None)) not in self._hashes or self._is_copy(part.name):
                parts.append(part)
                blobs.append(hash)
            elif not getattr(message, "attachments", None):
                parts.append(Text(f"\n{self._note}"))
        # A log from before reads were recorded has only the call's words to go by.
        has_read = message.id in self._readers or (is_seen and self._names_file(message))
        new = self._marked(replace(message, parts=tuple(parts)), has_read)
        if new == message:
            return None
        return replace(entry, message=new, blobs=blobs if any(blobs) else None)

    def _is_copy(self, name: str) -> bool:
        return name != self._path and any(("file", name) in node.latest for node in self._nodes)

    def _marked(self, message: Message, has_read: bool) -> Message:
        """A prompt says that its attachment is gone. A result loses what was read of the file."""
        if message.role == "assistant" or message.role == "note":
            return message
        if message.role == "user" and self._path in (message.attachments or ()):
            deleted = tuple(dict.fromkeys((*(message.deleted or ()), self._path)))
            listing = Text(attached_line(message.attachments or (), deleted))
            parts = (listing if p.type == "text" and p.for_model else p for p in message.parts)
            return replace(message, parts=tuple(parts), deleted=deleted)
        files = [e | {"deleted": True} if self._is_this(e) else e for e in files_of(message)]
        if self._is_listed_by(message):
            return replace(message, details=message.details | {"files": files})
        if not has_read:
            return message
        text = erased_result(self._path)
        kept: list[Part] = [Text(text), *(part for part in message.parts if part.type == "file")]
        message = replace(message, parts=tuple(kept), details={"files": files} if files else None)
        if message.role == "user" and message.proposal:
            return replace(message, proposal=replace(message.proposal, content=text, asked=None))
        return replace(message, asked=None) if message.role == "tool" else message

    def _is_listed_by(self, message: Message) -> bool:
        """Whether it is the result of a call that wrote the file."""
        return any(map(self._is_this, files_of(message)))

    def _is_this(self, file: Any) -> bool:
        return isinstance(file, dict) and file.get("path") == self._path

    def _names_file(self, message: Message) -> bool:
        call = self._calls.get(call_of(message))
        if not (call and call.id in self._started):
            return False
        texts = _strings([call.arguments, getattr(message, "details", None)])
        return any(self._mention.search(unicodedata.normalize("NFKC", each)) for each in texts)

    def _call_without_content(self, call: ToolCall) -> ToolCall:
        """A call that wrote the file has all of it, or the part that it changed, as an argument."""
        if call.id not in self._started:
            return call
        texts = {
            n: value for n, value in call.arguments.items() if isinstance(value, str) and value
        }
        paths = {name for name, text in texts.items() if self._mention.fullmatch(text)}
        if paths and call.id in self._writers:
            content = texts.keys() - paths
        else:
            content = {name for name, text in texts.items() if _hash(text) in self._hashes}
        if not content:
            return call
        arguments = call.arguments | dict.fromkeys(content, self._note)
        return replace(call, arguments=arguments, title=None)


def call_of(message: Message) -> str:
    """The id of the call whose result it is, if it is one."""
    if message.role == "user" and message.proposal:
        return message.proposal.call_id
    return message.call_id if message.role == "tool" else ""


def files_of(message: Message) -> list[Any]:
    details = getattr(message, "details", None)
    files = details.get("files") if isinstance(details, dict) else None
    return files if isinstance(files, list) else []


def _without_summary(entry: Entry) -> Entry | None:
    if isinstance(entry, StateEntry) and (
        entry.cache or entry.plugin.partition("#")[0] == _UNMARKED_CACHE
    ):
        return StateEntry(entry.plugin, {})
    if isinstance(entry, MessageEntry):
        note = entry.message
        if note.role == "note" and note.topic == _SUMMARY_TOPIC:
            return replace(entry, message=replace(note, parts=(), topic="", details=None))
    return None


def _hash(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
