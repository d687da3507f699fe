"""The alternatives to a branch's prompts and answers."""

from dataclasses import dataclass

from py_agent.errors import UsageError
from py_agent.log.entries import ApprovalEntry, MessageEntry
from py_agent.log.node import Node
from py_agent.log.tree import Tree
from py_agent.messages import Data


@dataclass
class Fork(Data):
    """A prompt on the current branch that has other versions, or other answers."""

    message_id: str
    #: The ids of its versions, oldest first.
    prompts: tuple[str, ...]
    #: For each answer, an id to switch to. The current answer's is the prompt's own.
    answers: tuple[str, ...]
    #: The tools that were approved, and ran, after those other versions and in those answers.
    effects: tuple[str, ...]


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


def forks(tree: Tree) -> list[Fork]:
    path, found = tree.leaf.path(), []
    for prompt, answer in zip(path[1::2], path[2::2], strict=False):
        others = [each for node in (prompt, answer) for each in node.siblings if each is not node]
        if others and prompt.message_id:
            prompts = (each.message_id for each in prompt.siblings)
            answers = (prompt.message_id if n is answer else _first_id(n) for n in answer.siblings)
            ids = tuple(filter(None, prompts)), tuple(filter(None, answers))
            found.append(Fork(prompt.message_id, *ids, _effects(tree, others)))
    return found


def _first_id(node: Node) -> str | None:
    """An answer with no reply is reached through a prompt that came after it, if one did."""
    return node.message_id or next((each.message_id for each in reversed(node.children)), None)


def _effects(tree: Tree, nodes: list[Node]) -> tuple[str, ...]:
    entries = (entry for top in nodes for node in top.subtree() for entry in node.entries)
    calls = (entry.call for entry in entries if isinstance(entry, ApprovalEntry))
    return tuple(dict.fromkeys(call.name for call in calls if call.id in tree.totals.started))
