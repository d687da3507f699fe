"""The kinds of request that wait for the visitor.

A stored request is an entry in the log. Its run ends `paused`, so it outlasts a reload. A live
one is awaited inside `waiting_for_visitor()`. Either way no clock runs, and the chat draws it
from one list.
"""

from dataclasses import dataclass
from typing import Any

from py_agent.messages import Data, optional
from py_agent.toolkit.jsonio import JsonObject


@dataclass(frozen=True, slots=True)
class Pending(Data):
    """Stored: a call that waits for `decide`. If it was only `proposed`, the run did not wait."""

    call_id: str
    name: str
    arguments: JsonObject
    agent: str
    proposed: bool
    #: As on the call.
    title: str | None = optional(compare=False)
    host: str | None = optional(compare=False)
    #: The arguments as the tool will get them, with defaults and labels, if that is different.
    shown: JsonObject | None = optional(compare=False)


@dataclass(frozen=True, slots=True)
class Question(Data):
    """Waits for `answer` or `decline`. Live from `ctx.ask`, and stored from `ask_user`."""

    question_id: str
    call_id: str
    #: That of the tool which is asking, or the host of the MCP server which is.
    name: str
    question: str
    #: The JSON Schema of the answer.
    schema: JsonObject
    #: A page that an MCP server wants the visitor to open first. The answer is then `{}`.
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Decision:
    """What the visitor says to a `Pending` call or a `Question`. To answer is to approve."""

    approved: bool
    reason: str | None = None
    value: Any = None
