"""The entries of a log, one class for each. `docs/log-format.md` describes their JSON."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform

from py_agent.messages import Data, TaggedMessage, ToolCall, Usage
from py_agent.toolkit.files import clean_path
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.validation import FromString, TaggedBy

#: A `prompt` waits only while earlier calls are settled; a `result` is that of a proposed call.
InboxKind = Literal["steer", "follow_up", "prompt", "result"]

_T = TypeVar("_T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def _entry(cls: type[_T]) -> type[_T]:
    # Each method that a dataclass is given is compiled while the visitor waits for the start.
    return dataclass(eq=False, repr=False)(cls)


@_entry
class MessageEntry(Data):
    type: Literal["message"] = field(default="message", init=False)
    message: TaggedMessage
    #: The call whose sub-agent it belongs to.
    under: str | None = None
    #: It came from `history=` or a plugin, so its calls never run.
    given: bool | None = None
    #: Its calls to tools that the request did not list.
    unoffered: list[str] | None = None
    #: Once stored: for each file part, the hash of its bytes, or None if it still has its `data`.
    blobs: list[str | None] | None = None
    #: For a result, the paths of the files that its call read.
    read: list[str] | None = None


@_entry
class QueuedEntry(Data):
    """Input that waits until a `MessageEntry` has the same message."""

    type: Literal["queued"] = field(default="queued", init=False)
    kind: InboxKind
    message: TaggedMessage
    #: For a `result`, the proposed call that it settles.
    call_id: str | None = None
    blobs: list[str | None] | None = None
    read: list[str] | None = None


@_entry
class WithdrawnEntry(Data):
    """Queued input is taken back."""

    type: Literal["withdrawn"] = field(default="withdrawn", init=False)
    message_id: str


@_entry
class AttachedEntry(Data):
    """These files came with a message, so they go if it is withdrawn, or edited to have others."""

    type: Literal["attached"] = field(default="attached", init=False)
    message_id: str
    paths: list[str]


@_entry
class BranchEntry(Data):
    """What follows is on a new branch: in place of a prompt, or of the answer to it."""

    type: Literal["branch"] = field(default="branch", init=False)
    kind: Literal["edit", "regenerate"]
    message_id: str
    #: Stands for a new answer in a switch, as its run may fail before it has any message.
    id: str | None = None


@_entry
class SwitchEntry(Data):
    """What follows is on the latest branch through a message."""

    type: Literal["switch"] = field(default="switch", init=False)
    message_id: str


@_entry
class StartedEntry(Data):
    """A tool is about to run, so this call must never run again."""

    type: Literal["started"] = field(default="started", init=False)
    call_id: str


@_entry
class ApprovalEntry(Data):
    """A call waits for the visitor: for their permission or, with a `question`, their answer."""

    type: Literal["approval"] = field(default="approval", init=False)
    call: ToolCall
    agent: str
    proposed: bool
    question: str | None = None
    schema: JsonObject | None = None
    #: The arguments as the visitor is shown them, if that is not as the call has them.
    shown: JsonObject | None = None


@_entry
class DecisionEntry(Data):
    type: Literal["decision"] = field(default="decision", init=False)
    call_id: str
    approved: bool
    reason: str | None = None
    #: The answer to a question.
    value: Any = None


@_entry
class AgentEntry(Data):
    """Who holds a history from here on. The first `under` a call starts its sub-agent."""

    type: Literal["agent"] = field(default="agent", init=False)
    name: str
    under: str | None = None


@_entry
class UsageEntry(Data):
    """The cost of a reply that is in no history: a discarded attempt, or a side call."""

    type: Literal["usage"] = field(default="usage", init=False)
    usage: Usage


@_entry
class ContextEntry(Data):
    """What a plugin's `conversation_start` returned."""

    type: Literal["context"] = field(default="context", init=False)
    plugin: str
    text: str


@_entry
class StateEntry(Data):
    type: Literal["state"] = field(default="state", init=False)
    plugin: str
    value: JsonObject
    #: It was made from files, and goes when one is erased.
    cache: bool | None = None


@_entry
class FileEntry(Data):
    """The hash of a file's new bytes or, with none, its deletion."""

    type: Literal["file"] = field(default="file", init=False)
    path: Annotated[str, FromString(clean_path)]
    hash: str | None = None


@_entry
class ErasedEntry(Data):
    """The visitor has deleted a file of the current branch, which no branch is to keep."""

    type: Literal["erased"] = field(default="erased", init=False)
    path: str
    #: Those of its versions, which then go wherever they are. Without them, only this file does.
    hashes: list[str] | None = None


@_entry
class TitleEntry(Data):
    type: Literal["title"] = field(default="title", init=False)
    title: str


@_entry
class RatingEntry(Data):
    """What the visitor thinks of a reply. With no `rating`, they have taken it back."""

    type: Literal["rating"] = field(default="rating", init=False)
    message_id: str
    rating: Literal["up", "down"] | None = None
    comment: str | None = None


Entry = (
    MessageEntry
    | QueuedEntry
    | WithdrawnEntry
    | AttachedEntry
    | BranchEntry
    | SwitchEntry
    | StartedEntry
    | ApprovalEntry
    | DecisionEntry
    | AgentEntry
    | UsageEntry
    | ContextEntry
    | StateEntry
    | FileEntry
    | ErasedEntry
    | TitleEntry
    | RatingEntry
)
TaggedEntry = Annotated[Entry, TaggedBy("type")]
