"""One stretch of a log's tree."""

from collections.abc import Iterator

from py_agent.log.entries import Entry
from py_agent.log.totals import is_prompt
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
        #: What the first prompt on the way here would name the conversation.
        self.title: str = parent.title if parent else ""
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
