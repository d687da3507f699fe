"""A log's entries as a tree of prompts and their answers."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeGuard

from py_agent.log.blobs import hashes_in
from py_agent.log.entries import (
    AgentEntry,
    BranchEntry,
    DecisionEntry,
    Entry,
    ErasedEntry,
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
from py_agent.log.erasure import erasures
from py_agent.log.node import Node
from py_agent.log.totals import Totals, is_prompt, title_of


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
        self._rename: TitleEntry | None = None
        self._ratings: dict[str, RatingEntry] = {}
        self._sub_agents: set[str | None] = {None}
        self._queued: dict[str, tuple[Node, Entry]] = {}
        self._count = 0

    def add(self, entry: Entry) -> None:
        """Raises ValueError for an entry that refers to something which is not there."""
        if isinstance(entry, ErasedEntry):
            return self._erase(entry)
        if earlier := self._replaced_by(entry):
            del self.entries[earlier]
        if isinstance(entry, TitleEntry):
            self._rename = entry
        elif isinstance(entry, RatingEntry):
            self._ratings[entry.message_id] = entry
        elif isinstance(entry, SwitchEntry):
            self.leaf = self._node_of(entry.message_id).latest_leaf()
        elif isinstance(entry, BranchEntry):
            self.leaf = Node(self._fork(entry))
            if entry.id:
                self.nodes[entry.id] = self.leaf
        if _is_on_a_branch(entry):
            self._add_to_leaf(entry)
        self.totals.apply(entry)
        self.totals.title = self._rename.title if self._rename else self.leaf.title
        self.entries[entry] = None
        self.blobs.update(hashes_in(entry))
        return None

    def title_after(self, entries: Iterable[Entry]) -> str:
        """The last that it was given or, until then, the first prompt of the current branch."""
        rename, title = self._rename, self.leaf.title
        for entry in entries:
            if isinstance(entry, TitleEntry):
                rename = entry
            elif isinstance(entry, SwitchEntry):
                title = self._node_of(entry.message_id).latest_leaf().title
            elif isinstance(entry, BranchEntry):
                title = self._fork(entry).title
            elif not title and is_prompt(entry):
                title = title_of(entry.message)
        return rename.title if rename else title

    def takes_back(self, entry: Entry) -> bool:
        """Whether adding it removes something of the visitor's, which no store should then keep."""
        earlier = self._replaced_by(entry)
        if isinstance(earlier, RatingEntry):
            return bool(earlier.comment)
        if isinstance(entry, WithdrawnEntry):
            return entry.message_id in self._queued
        if isinstance(entry, ErasedEntry):
            return entry.hashes is None or not self.blobs.keys().isdisjoint(entry.hashes)
        return bool(earlier)

    def _replaced_by(self, entry: Entry) -> Entry | None:
        if isinstance(entry, RatingEntry):
            return self._ratings.get(entry.message_id)
        return self._rename if isinstance(entry, TitleEntry) else None

    def _erase(self, entry: ErasedEntry) -> None:
        """The entry itself is not kept: the others are changed to say all that it does."""
        for erasure in erasures(entry, self.leaf, self.totals.started):
            self._swap(erasure.replacements())

    def _swap(self, new: dict[Entry, Entry]) -> None:
        self.entries = {new.get(each, each): None for each in self.entries}
        for node in self.leaf.path()[0].subtree():
            node.entries = {new.get(each, each): None for each in node.entries}
            node.latest = {key: new.get(each, each) for key, each in node.latest.items()}
        self._queued = {id: (node, new.get(e, e)) for id, (node, e) in self._queued.items()}
        outcomes = self.totals.outcomes
        for call_id, outcome in outcomes.items():
            if isinstance(erased := new.get(outcome), QueuedEntry):
                outcomes[call_id] = erased
        before = self.blobs
        self.blobs = Counter(hash for each in self.entries for hash in hashes_in(each))
        self._dropped |= before.keys() - self.blobs.keys()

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
        if is_prompt(entry):
            node.title = node.title or title_of(entry.message)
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
