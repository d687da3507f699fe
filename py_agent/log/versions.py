"""The alternatives to a branch's prompts and answers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from py_agent.errors import UsageError
from py_agent.log.entries import ApprovalEntry, BranchEntry, Entry, MessageEntry
from py_agent.log.node import Node
from py_agent.log.tree import Tree
from py_agent.messages import Data, ToolCall
from py_agent.toolkit.jsonio import JsonObject

#: Enough of a text to tell it from any other memory.
_LONGEST_MEMORY = 2000


@dataclass
class Remembered(Data):
    """One of the notes of a plugin that `lists_memories`."""

    id: str
    text: str


@dataclass
class Fork(Data):
    """A prompt on the current branch that has other versions, or other answers."""

    message_id: str
    #: The ids of its versions, oldest first.
    prompts: tuple[str, ...]
    #: For each answer, an id to switch to. The current answer's is the prompt's own.
    answers: tuple[str, ...]
    #: The calls that were approved, and ran, after those other versions and in those answers.
    effects: tuple[ToolCall, ...]
    #: What was remembered there and not on this branch, and still is.
    remembered: tuple[Remembered, ...]


@dataclass
class AskedCall(Data):
    """A call that the visitor was asked about."""

    id: str
    #: As they were shown. The reply has those of the model's own call, which a plugin may change.
    title: str | None
    shown: JsonObject


def node_of(tree: Tree, message_id: str) -> Node:
    if not (isinstance(message_id, str) and message_id in tree.nodes):
        raise UsageError(f"This conversation has no message {message_id!r:.60}.")
    return tree.nodes[message_id]


def is_reply(node: Node, message_id: str) -> bool:
    return any(
        isinstance(entry, MessageEntry)
        and (entry.message.id, entry.message.role) == (message_id, "assistant")
        for entry in node.entries
    )


def versions(tree: Tree, message_id: str) -> list[str]:
    """Another answer may have several replies, and its last stands for it."""
    node = node_of(tree, message_id)
    if not (is_reply(node, message_id) or node.message_id == message_id):
        return [message_id]
    ids = (message_id if each is node else each.message_id for each in node.siblings)
    return [id for id in ids if id]


def forks(tree: Tree, memories: Mapping[str, str]) -> list[Fork]:
    """`memories` are the texts that are remembered, by id."""
    path, found = tree.leaf.path(), []
    own = _texts_given(tree, tree.leaf.path_entries()) if memories else set()
    for prompt, answer in zip(path[1::2], path[2::2], strict=False):
        others = [each for node in (prompt, answer) for each in node.siblings if each is not node]
        if not (others and prompt.message_id):
            continue
        prompts = (each.message_id for each in prompt.siblings)
        answers = (prompt.message_id if n is answer else _first_id(n) for n in answer.siblings)
        ids = tuple(filter(None, prompts)), tuple(filter(None, answers))
        entries = [entry for top in others for node in top.subtree() for entry in node.entries]
        approved = (entry.call for entry in entries if isinstance(entry, ApprovalEntry))
        effects = tuple(call for call in approved if call.id in tree.totals.started)
        texts = _texts_given(tree, entries) - own if memories else set()
        remembered = tuple(Remembered(*each) for each in memories.items() if _key(each[1]) in texts)
        found.append(Fork(prompt.message_id, *ids, effects, remembered))
    return found


def asked_calls(tree: Tree) -> Iterator[AskedCall]:
    for entry in tree.leaf.path_entries():
        if isinstance(entry, ApprovalEntry):
            yield AskedCall(entry.call.id, entry.call.title, entry.shown or entry.call.arguments)


def after_no_reply(tree: Tree) -> Iterator[str]:
    """The ids of the prompts that were sent after a run had ended with no last reply."""
    path = tree.leaf.path()
    for answer, prompt in zip(path[2::2], path[3::2], strict=False):
        messages = (e.message for e in reversed(answer.entries) if isinstance(e, MessageEntry))
        last = next((each for each in messages if each.role != "note"), None)
        # Queued input joins a run that is still going.
        was_queued = prompt.siblings[0].message_id in tree.totals.queued
        if prompt.message_id and not was_queued and (last is None or last.role != "assistant"):
            yield prompt.message_id


def _first_id(answer: Node) -> str | None:
    """One with no reply is reached through a later prompt. Without any, only the latest counts."""
    later = next((each.message_id for each in reversed(answer.children)), None)
    start = next(iter(answer.entries), None)
    is_latest = answer is answer.siblings[-1]
    own = start.id if is_latest and isinstance(start, BranchEntry) else None
    return answer.message_id or later or own


def _texts_given(tree: Tree, entries: Iterable[Entry]) -> set[str]:
    """The text arguments of the calls that ran. A memory is one of those."""
    parts = (p for each in entries if isinstance(each, MessageEntry) for p in each.message.parts)
    calls = (p for p in parts if p.type == "tool_call" and p.id in tree.totals.started)
    values = (value for call in calls for value in call.arguments.values())
    return {_key(value) for value in values if isinstance(value, str)}


def _key(text: str) -> str:
    return " ".join(text[:_LONGEST_MEMORY].split()).casefold()
