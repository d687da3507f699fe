"""A log's entries as a tree of prompts and their answers."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeGuard

from py_agent.log.blobs import hashes_in
from py_agent.log.entries import (
    AgentEntry,
    BranchEntry,
    DecisionEntry,
    Entry,
    FileEntry,
    MessageEntry,
    QueuedEntry,
    RatingEntry,
    StartedEntry,
    StateEntry,
    SwitchEntry,
    TitleEntry,
    UsageEntry,
    WithdrawnEntry,
)
from py_agent.log.totals import Totals, is_prompt
from py_agent.messages import UserMessage


class Node:
    """Entries that no branch can come between.

    Prompts and answers alternate. A prompt's node ends with the visitor's message, and an
    answer's has all that follows, up to the next prompt. The root counts as an answer.
    """

    def __init__(self, parent: "Node | None") -> None:
        self.parent = parent
        self.children: list[Node] = []
        self.is_prompt: bool = parent is not None and not parent.is_prompt
        #: In order. Of each file and each plugin's state, only the last.
        self.entries: dict[Entry, None] = {}
        self.latest: dict[tuple[str, str], Entry] = {}
        #: The id of its prompt, or of its last reply.
        self.message_id: str | None = None
        #: The higher, the more recently it was added to.
        self.changed = 0
        if parent:
            parent.children.append(self)

    @property
    def siblings(self) -> "list[Node]":
        """Itself among them, oldest first."""
        return self.parent.children if self.parent else [self]

    @property
    def prompt(self) -> UserMessage:
        """The message of a prompt's node, without its files' bytes."""
        entry = next(reversed(self.entries))
        assert is_prompt(entry) and entry.message.role == "user"
        return entry.message

    def path(self) -> "list[Node]":
        """From the root to here."""
        nodes = [self]
        while parent := nodes[-1].parent:
            nodes.append(parent)
        return nodes[::-1]

    def path_entries(self) -> Iterator[Entry]:
        return (entry for node in self.path() for entry in node.entries)

    def subtree(self) -> "list[Node]":
        nodes = [self]
        for node in nodes:
            nodes += node.children
        return nodes

    def latest_leaf(self) -> "Node":
        leaves = (node for node in self.subtree() if not node.children)
        return max(leaves, key=lambda node: node.changed)


class Tree:
    """Every branch of one conversation, with its entries in their stored form."""

    def __init__(self) -> None:
        #: The end of the current branch.
        self.leaf = Node(None)
        self.totals = Totals()
        #: Every entry that still matters, in order. Adding them to a new tree gives this one.
        self.entries: dict[Entry, None] = {}
        #: The node of each message in the conversation's own history, by id.
        self.nodes: dict[str, Node] = {}
        #: How many entries use each blob that some branch can return to.
        self.blobs = Counter[str]()
        self._dropped: set[str] = set()
        self._sub_agents: set[str | None] = {None}
        self._queued: dict[str, tuple[Node, Entry]] = {}
        self._count = 0

    def add(self, entry: Entry) -> None:
        """Raises ValueError for an entry that refers to something which is not there."""
        if isinstance(entry, SwitchEntry):
            self.leaf = self._node_of(entry.message_id).latest_leaf()
        elif isinstance(entry, BranchEntry):
            self.leaf = Node(self._fork(entry))
        if _is_on_a_branch(entry):
            self._add_to_leaf(entry)
        self.totals.apply(entry)
        self.entries[entry] = None
        self.blobs.update(hashes_in(entry))

    def _fork(self, entry: BranchEntry) -> Node:
        """The last node that the new branch shares with the old."""
        node = self._node_of(entry.message_id)
        if not (node.is_prompt and node.parent):
            raise ValueError(f"{entry.message_id!r} is no prompt")
        return node.parent if entry.kind == "edit" else node

    def take_dropped(self) -> set[str]:
        """The blobs that no branch has needed since the last call."""
        dropped, self._dropped = self._dropped, set()
        return {hash for hash in dropped if hash not in self.blobs}

    def _node_of(self, message_id: str) -> Node:
        if message_id not in self.nodes:
            raise ValueError(f"there is no message {message_id!r}")
        return self.nodes[message_id]

    def _add_to_leaf(self, entry: Entry) -> None:
        ends_prompt = is_prompt(entry)
        if ends_prompt and not self.leaf.is_prompt:
            self.leaf = Node(self.leaf)
        node = self.leaf
        node.entries[entry] = None
        if isinstance(entry, FileEntry):
            self._replace(node, ("file", entry.path), entry)
        elif isinstance(entry, StateEntry):
            self._replace(node, ("state", entry.plugin), entry)
        elif isinstance(entry, QueuedEntry):
            self._queued[entry.message.id] = node, entry
        elif isinstance(entry, WithdrawnEntry) and entry.message_id in self._queued:
            self._remove(*self._queued.pop(entry.message_id))
        elif isinstance(entry, AgentEntry):
            self._sub_agents.add(entry.under)
        elif isinstance(entry, MessageEntry):
            if entry.under not in self._sub_agents:
                raise ValueError(f"no sub-agent works under {entry.under!r}")
            if entry.under is None:
                self.nodes[entry.message.id] = node
                if ends_prompt or (entry.message.role == "assistant" and not node.is_prompt):
                    node.message_id = entry.message.id
        if ends_prompt:
            self.leaf = Node(node)
        self.leaf.changed = self._count = self._count + 1

    def _replace(self, node: Node, key: tuple[str, str], entry: Entry) -> None:
        if earlier := node.latest.get(key):
            self._remove(node, earlier)
        node.latest[key] = entry

    def _remove(self, node: Node, entry: Entry) -> None:
        del node.entries[entry], self.entries[entry]
        for hash in hashes_in(entry):
            self.blobs[hash] -= 1
            if not self.blobs[hash]:
                del self.blobs[hash]
                self._dropped.add(hash)


def _is_on_a_branch(entry: Entry) -> bool:
    everywhere = SwitchEntry, TitleEntry, RatingEntry, UsageEntry, DecisionEntry, StartedEntry
    return not isinstance(entry, everywhere)


def moves(entry: Entry) -> TypeGuard[BranchEntry | SwitchEntry]:
    return isinstance(entry, BranchEntry | SwitchEntry)


def hashes_needed(leaf: Node) -> set[str]:
    """The blobs of a branch's messages, and of its files as they are at its end."""
    files: dict[str, list[str]] = {}
    hashes: set[str] = set()
    for entry in leaf.path_entries():
        if isinstance(entry, FileEntry):
            files[entry.path] = hashes_in(entry)
        else:
            hashes.update(hashes_in(entry))
    return hashes.union(*files.values())
