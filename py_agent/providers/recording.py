"""The file that `Replay` reads, and `Recorder`, which makes it from a conversation's events."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Annotated, Any, Literal

from pydantic_core import to_jsonable_python

from py_agent.errors import UsageError
from py_agent.events import Event
from py_agent.messages import AssistantMessage, Stop, UserMessage
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.validation import TaggedBy, validate

_FORMAT = "py-agent-recording"
_VERSION = 1


@dataclass(frozen=True)
class RecordedText:
    """Text or thinking, the silence before it, and how long it took to arrive."""

    type: Literal["text", "thinking"]
    text: str
    wait: float = 0
    seconds: float = 0


@dataclass(frozen=True)
class RecordedCall:
    type: Literal["tool_call"] = field(default="tool_call", init=False)
    name: str
    #: A string is what the model wrote, if that was no JSON object.
    arguments: Any
    wait: float = 0
    seconds: float = 0

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else jsonio.dumps(self.arguments)


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    output: int = 0


@dataclass(frozen=True)
class Reply:
    parts: list[Annotated[RecordedText | RecordedCall, TaggedBy("type")]]
    stop: Stop = "stop"
    usage: Tokens = Tokens()


@dataclass(kw_only=True)
class Exchange:
    """A prompt, and every reply up to the next prompt."""

    prompt: str
    #: The sub-agent that was given this prompt, if the visitor did not write it.
    sub_agent: str | None = None
    #: What the visitor added while the agent was at work.
    steering: list[str] = field(default_factory=list)
    replies: list[Reply]


def dumps(exchanges: Sequence[Exchange]) -> str:
    written = to_jsonable_python(exchanges)
    for exchange in written:
        for name in ("sub_agent", "steering"):
            if not exchange[name]:
                del exchange[name]
    data = {"format": _FORMAT, "version": _VERSION, "exchanges": written}
    return json.dumps(secrets.scrubbed_copy(data), indent=2, ensure_ascii=False) + "\n"


def loads(text: str | bytes, name: str) -> list[Exchange]:
    """Raises `UsageError`, which calls the file `name`."""
    try:
        data = jsonio.loads(text)
    except ValueError as error:
        raise UsageError(f"{name} is not JSON ({error}).") from None
    if not (isinstance(data, dict) and data.get("format") == _FORMAT):
        raise UsageError(f"{name} is not a recording. Make one with `py-agent run --record`.")
    if data.get("version") != _VERSION:
        raise UsageError(
            f"{name} is a version {data.get('version')} recording, and this py-agent reads "
            f"version {_VERSION}. Upgrade py-agent, or record it again."
        )
    try:
        exchanges: list[Exchange] = validate(list[Exchange], data.get("exchanges"))
    except ValueError as error:
        raise UsageError(f"{name} is damaged: {error}. Mend it, or record it again.") from None
    return exchanges


def recorded_prompts(text: str) -> list[str]:
    """What the visitor asked in a recording. Empty for any other text."""
    try:
        exchanges = loads(text, "")
    except UsageError:
        return []
    return list(dict.fromkeys(e.prompt for e in exchanges if e.sub_agent is None and e.prompt))


@dataclass(slots=True)
class _Thread:
    """The main conversation, or one call to a sub-agent."""

    exchange: Exchange | None = None
    #: Whether the next thing that the visitor says is a new prompt, as opposed to steering.
    is_idle: bool = True
    asked_at: float = field(default_factory=monotonic)
    #: When each part of the reply began and last grew.
    times: dict[int, list[float]] = field(default_factory=dict)


class Recorder:
    """A listener for `Conversation.subscribe`. Replies that failed or were aborted are left out."""

    def __init__(self) -> None:
        self._exchanges: list[Exchange] = []
        self._saved: set[Path] = set()
        self._threads: dict[str | None, _Thread] = {}

    def __call__(self, event: Event) -> None:
        thread = self._threads.get(event.parent_call_id)
        if thread is None:
            thread = self._threads[event.parent_call_id] = _Thread()
        now = monotonic()
        if event.type == "part_start":
            thread.times[event.index] = [now, now]
        elif event.type == "part_delta":
            thread.times.setdefault(event.index, [now, now])[1] = now
        elif event.type == "run_start":
            thread.is_idle = True
        elif event.type == "turn_start":
            thread.asked_at = now
        elif event.type == "retry":
            thread.asked_at = now + event.wait
        elif event.type == "message_end":
            message = event.message
            if message.role == "user":
                self._hear(thread, message, event.agent if event.parent_call_id else None)
            elif message.role == "assistant":
                is_whole = not event.discarded and message.stop not in ("error", "aborted")
                if is_whole and thread.exchange:
                    thread.exchange.replies.append(_reply(message, thread))
                    thread.is_idle = not message.tool_calls
                thread.times = {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything so far, with any key in use hidden. It replaces only its own file."""
        exchanges = [each for each in self._exchanges if each.replies]
        if not exchanges:
            return
        target = Path(path).absolute()
        target.parent.mkdir(parents=True, exist_ok=True)
        text = dumps(exchanges)
        with target.open("w" if target in self._saved else "x", encoding="utf-8") as file:
            file.write(text)
        self._saved.add(target)

    def _hear(self, thread: _Thread, message: UserMessage, sub_agent: str | None) -> None:
        if message.source is not None:
            return
        if thread.exchange and not thread.is_idle:
            thread.exchange.steering.append(message.text)
        else:
            thread.exchange = Exchange(prompt=message.text, sub_agent=sub_agent, replies=[])
            thread.is_idle = False
            self._exchanges.append(thread.exchange)


def _reply(message: AssistantMessage, thread: _Thread) -> Reply:
    parts: list[RecordedText | RecordedCall] = []
    clock = thread.asked_at
    for index, part in enumerate(message.parts):
        began, ended = (max(clock, time) for time in thread.times.get(index, (clock, clock)))
        pace = round(began - clock, 3), round(ended - began, 3)
        clock = ended
        if part.type == "tool_call":
            arguments = part.arguments if part.unparsed is None else part.unparsed
            parts.append(RecordedCall(part.name, arguments, *pace))
        elif part.type != "file" and part.text:
            parts.append(RecordedText(part.type, part.text, *pace))
    return Reply(parts, message.stop, Tokens(message.usage.input, message.usage.output))
