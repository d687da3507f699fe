"""Listens to a conversation, and saves its replies and their pace for `Replay`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from py_agent.events import Event
from py_agent.messages import AssistantMessage, UserMessage
from py_agent.providers import recording
from py_agent.providers.recording import Exchange, RecordedCall, RecordedText, Reply, Tokens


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
        text = recording.dumps(exchanges)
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
