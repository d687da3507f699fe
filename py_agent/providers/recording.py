"""The file that `Recorder` writes and `Replay` reads."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic_core import to_jsonable_python

from py_agent.errors import UsageError
from py_agent.messages import Stop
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
