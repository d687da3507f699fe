"""What holds across all of a conversation's branches."""

from dataclasses import dataclass
from typing import Literal, TypeGuard

from py_agent.log import entries
from py_agent.log.entries import DecisionEntry, Entry, MessageEntry, QueuedEntry
from py_agent.messages import Data, Message, Usage


@dataclass(frozen=True, slots=True)
class Rating(Data):
    message_id: str
    rating: Literal["up", "down"]
    comment: str | None


class Totals:
    """The fold over every entry, on whichever branch. Going back undoes none of this."""

    def __init__(self) -> None:
        #: The tree sets it, as it may depend on the current branch.
        self.title = ""
        self.usage = Usage()
        self.call_ids: set[str] = set()
        #: Every call that ever asked for approval.
        self.asked: set[str] = set()
        self.decisions: dict[str, DecisionEntry] = {}
        self.started: set[str] = set()
        #: What came of each proposed call.
        self.outcomes: dict[str, QueuedEntry] = {}
        #: The id of every message that was ever queued.
        self.queued: set[str] = set()
        #: The path of every file that a call has read.
        self.read: set[str] = set()
        #: By the id of the reply.
        self.ratings: dict[str, Rating] = {}

    def apply(self, entry: Entry) -> None:
        if isinstance(entry, MessageEntry | QueuedEntry) and entry.read:
            self.read.update(entry.read)
        match entry:
            case entries.MessageEntry(message=message) if message.role == "assistant":
                self.usage += message.usage
                self.call_ids.update(call.id for call in message.tool_calls)
            case entries.StartedEntry():
                self.started.add(entry.call_id)
            case entries.UsageEntry():
                self.usage += entry.usage
            case entries.ApprovalEntry():
                self.asked.add(entry.call.id)
            case entries.DecisionEntry() if entry.call_id in self.asked:
                self.decisions.setdefault(entry.call_id, entry)
            case entries.RatingEntry(message_id=id):
                self.ratings.pop(id, None)
                if entry.rating:
                    self.ratings[id] = Rating(id, entry.rating, entry.comment)
            case entries.WithdrawnEntry():
                self.queued.add(entry.message_id)
            case entries.QueuedEntry():
                self.queued.add(entry.message.id)
                if entry.call_id:
                    self.outcomes.setdefault(entry.call_id, entry)


def is_prompt(entry: Entry) -> TypeGuard[MessageEntry]:
    """Whether it is a message of the visitor's own."""
    if not isinstance(entry, MessageEntry) or entry.under:
        return False
    return entry.message.role == "user" and entry.message.source is None


def title_of(prompt: Message) -> str:
    return shorten(prompt.written or ", ".join(getattr(prompt, "attachments", None) or ()), 60)


def shorten(text: str, length: int) -> str:
    line = " ".join(text.lstrip()[: length * 10].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
