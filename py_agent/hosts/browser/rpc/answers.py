"""What the page's calls give back, besides the public types."""

from dataclasses import dataclass
from typing import Literal

from py_agent.hosts.browser.javascript import JsBlob
from py_agent.log.state import Queued
from py_agent.log.totals import Rating
from py_agent.log.versions import AskedCall, Fork
from py_agent.messages import Data, Usage
from py_agent.waiting import Pending, Question


@dataclass
class TeamTool(Data):
    """A tool that leads to one of the agents."""

    name: str
    kind: Literal["handoff", "delegate"]
    agent: str


@dataclass
class Team(Data):
    #: The agents' names, the default first.
    agents: tuple[str, ...]
    tools: tuple[TeamTool, ...]
    #: The agents that have another model to go on to.
    with_fallbacks: tuple[str, ...]
    #: The agents whose answer is structured.
    with_output: tuple[str, ...]
    #: Whether an attachment can make any difference to a reply.
    takes_files: bool
    has_memory: bool


@dataclass
class BranchMarks(Data):
    """What the chat draws beside the current branch's prompts and calls."""

    forks: tuple[Fork, ...]
    after_no_reply: tuple[str, ...]
    asked: tuple[AskedCall, ...]


@dataclass
class Opened(Data):
    handle: int
    id: str
    #: False if it is only in memory.
    is_stored: bool


@dataclass
class KeyAttempt(Data):
    """One try at signing in to a provider. The page keeps it until the visitor is back."""

    url: str
    redirect_uri: str
    state: str
    verifier: str


@dataclass
class SignedIn(Data):
    """What came of it. With no key and no problem, the visitor said no."""

    key: str | None = None
    seconds: float | None = None
    problem: str | None = None


@dataclass
class FileSize(Data):
    path: str
    size: int


@dataclass
class FileContent:
    """Reaches the page as it is, and not as JSON."""

    blob: JsBlob


@dataclass
class ConversationState(Data):
    title: str
    #: The agent that answers next.
    agent: str
    usage: Usage
    pending: tuple[Pending, ...]
    questions: tuple[Question, ...]
    ratings: tuple[Rating, ...]
    #: `prompt` is what the visitor typed, and `text` all that the model will read.
    queued: tuple[Queued, ...]
    #: Whether `resume()` has something to continue.
    unfinished: bool
    files: tuple[FileSize, ...]
    #: The paths of those that came with the site, and are as they came.
    shippedFiles: tuple[str, ...]
    #: Why a conversation with an id is not being saved, or null.
    storageProblem: str | None
