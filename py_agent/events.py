"""What a run reports as it goes. `web/src/events.ts` is generated from these classes."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, dataclass_transform

from py_agent.messages import Data, Exchange, Message, PartKind, Role, Status, Usage, optional
from py_agent.toolkit.jsonio import JsonObject

Outcome = Literal[
    "success",
    "paused",
    "cancelled",
    "blocked",
    "limit_reached",
    "timeout",
    "context_overflow",
    "empty_response",
    "provider_error",
    "execution_error",
]

_T = TypeVar("_T")


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def _event(cls: type[_T]) -> type[_T]:
    # Not frozen: a frozen dataclass takes several times as long to make, and deltas are many.
    return dataclass(slots=True, kw_only=True)(cls)


@dataclass(frozen=True, slots=True)
class ErrorInfo(Data):
    """`kind` is a provider's error kind, or else the run's outcome."""

    kind: str
    message: str
    #: Set if another API key may mend it.
    wants_key: bool | None = optional()


@_event
class _Event(Data):
    type: str
    run_id: str = ""
    agent: str = ""
    parent_call_id: str | None = optional()


@_event
class RunStart(_Event):
    type: Literal["run_start"] = "run_start"


@_event
class RunEnd(_Event):
    type: Literal["run_end"] = "run_end"
    outcome: Outcome
    usage: Usage
    error: ErrorInfo | None


@_event
class TurnStart(_Event):
    type: Literal["turn_start"] = "turn_start"
    turn: int


@_event
class TurnEnd(_Event):
    type: Literal["turn_end"] = "turn_end"
    turn: int


@_event
class MessageStart(_Event):
    type: Literal["message_start"] = "message_start"
    message_id: str
    role: Role


@_event
class MessageEnd(_Event):
    type: Literal["message_end"] = "message_end"
    message_id: str
    role: Role
    message: Message
    discarded: bool = False


@_event
class ModelProgress(_Event):
    type: Literal["model_progress"] = "model_progress"
    phase: Literal["download", "load", "prompt"]
    #: In bytes, or for a prompt in tokens.
    loaded: int
    total: int


@_event
class PartStart(_Event):
    type: Literal["part_start"] = "part_start"
    message_id: str
    index: int
    kind: PartKind
    call_id: str | None = optional()
    name: str | None = optional()


@_event
class PartDelta(_Event):
    type: Literal["part_delta"] = "part_delta"
    message_id: str
    index: int
    kind: PartKind
    text: str


@_event
class PartEnd(_Event):
    type: Literal["part_end"] = "part_end"
    message_id: str
    index: int
    kind: PartKind


@_event
class ToolStart(_Event):
    type: Literal["tool_start"] = "tool_start"
    call_id: str
    name: str
    arguments: JsonObject
    #: Its tool's `title`, with these arguments in it.
    title: str | None = optional()


@_event
class ToolProgress(_Event):
    type: Literal["tool_progress"] = "tool_progress"
    call_id: str
    name: str
    update: Any


@_event
class ToolEnd(_Event):
    type: Literal["tool_end"] = "tool_end"
    call_id: str
    name: str
    status: Status
    #: The result's whole text. Its images are on the tool message.
    content: str
    details: Any


@_event
class ApprovalRequested(_Event):
    type: Literal["approval_requested"] = "approval_requested"
    call_id: str
    name: str
    arguments: JsonObject
    #: Its tool's `title`, with these arguments in it.
    title: str | None = optional()


@_event
class ApprovalResolved(_Event):
    type: Literal["approval_resolved"] = "approval_resolved"
    call_id: str
    name: str
    approved: bool
    reason: str | None


@_event
class QuestionAsked(_Event):
    type: Literal["question_asked"] = "question_asked"
    question_id: str
    call_id: str
    #: That of the tool which is asking, or the host of the MCP server which is.
    name: str
    question: str
    #: The JSON Schema of the answer.
    schema: JsonObject
    #: A page that an MCP server wants the visitor to open first. The answer is then `{}`.
    url: str | None = None


@_event
class QuestionAnswered(_Event):
    type: Literal["question_answered"] = "question_answered"
    question_id: str
    value: Any
    #: Also true if the call ended first.
    declined: bool
    call_id: str = ""
    #: This question, and those that its call has asked before.
    asked: tuple[Exchange, ...] = ()


@_event
class Retry(_Event):
    type: Literal["retry"] = "retry"
    error: ErrorInfo
    wait: float
    model: str


@_event
class Handoff(_Event):
    type: Literal["handoff"] = "handoff"
    to: str


@_event
class Notice(_Event):
    type: Literal["notice"] = "notice"
    topic: str
    data: Any


Event = (
    RunStart
    | RunEnd
    | TurnStart
    | TurnEnd
    | MessageStart
    | MessageEnd
    | ModelProgress
    | PartStart
    | PartDelta
    | PartEnd
    | ToolStart
    | ToolProgress
    | ToolEnd
    | ApprovalRequested
    | ApprovalResolved
    | QuestionAsked
    | QuestionAnswered
    | Retry
    | Handoff
    | Notice
)
