"""Reads from the log what was said, decided and attached on one branch."""

from hashlib import sha256

from py_agent.log.entries import FileEntry, MessageEntry
from py_agent.log.journal import Journal
from py_agent.log.node import Node
from py_agent.messages import Message
from py_agent.model import LoggedHistory
from py_agent.waiting import Decision


def logged_history(
    journal: Journal, leaf: Node, agent: str = "", under: str | None = None
) -> LoggedHistory:
    threads: dict[str, list[Message]] = {"": []}
    hashes: dict[str, str | None] = {}
    attached: dict[str, dict[str, str]] = {}

    def hash_of(path: str) -> str:
        # Attaching a file that came with the site logs no new version of it.
        return hashes.get(path) or sha256(journal.shipped.get(path, b"")).hexdigest()

    for entry in leaf.path_entries():
        if isinstance(entry, FileEntry):
            hashes[entry.path] = entry.hash
        elif isinstance(entry, MessageEntry):
            message = entry.message
            threads.setdefault(entry.under or "", []).append(message)
            if message.role == "user" and message.attachments:
                attached[message.id] = {path: hash_of(path) for path in message.kept_attachments}
    decisions = {
        id: Decision(e.approved, e.reason) for id, e in journal.tree.totals.decisions.items()
    }
    return LoggedHistory(threads, agent, under or "", decisions, attached)
