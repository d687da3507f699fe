"""What every wire format's decoder shares: framing, joining deltas, and knowing the end."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

from py_agent import jsonio, keys
from py_agent.errors import ProviderError
from py_agent.jsonio import JsonObject
from py_agent.messages import PartKind, Stop, Usage
from py_agent.model import Chunk, Delta, Finish
from py_agent.providers import failures
from py_agent.sse import MAX_SIZE, LineParser, ServerEvent, SseParser, TooLarge

# Decoders take an event's shape on trust, which keeps them short and fast. These are what an
# event of another shape raises.
MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError)

_BLANK = b"\xef\xbb\xbf \t\r\n"
_SSE_STARTS = (b":", b"data", b"event", b"id", b"retry")


class _JsonParser:
    """One JSON value a line, or else one value over many lines, given like events."""

    def __init__(self) -> None:
        self._lines = LineParser()
        self._is_by_line: bool | None = None
        self._held: list[str] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        lines = [line for line in self._lines.feed(chunk) if line.strip()]
        if lines and self._is_by_line is None:
            self._is_by_line = lines[0].rstrip().endswith("}") and lines[0].lstrip()[0] == "{"
        if self._is_by_line:
            return [("message", line) for line in lines]
        self._held += lines
        self._size += sum(map(len, lines))
        if self._size > MAX_SIZE:
            raise TooLarge
        return []

    def rest(self) -> list[ServerEvent]:
        return self.feed(b"\n") or [("message", "\n".join(self._held))]


class Decoder:
    """Bytes in, chunks out. A subclass reads one format's events, streamed or whole."""

    #: Names the format in stored messages, so it must never change.
    format: ClassVar[str]

    def __init__(self, scope: str) -> None:
        #: Set by a subclass: the finish reason, and whether the terminal event has come.
        self.stop: Stop | None = None
        self.done = False
        self._scope = scope
        self._parser: SseParser | _JsonParser | None = None
        self._head = b""
        self._has_events = False
        self._has_parts = False
        self._chunks: list[Chunk] = []
        self._kind: PartKind = "text"
        self._key = 0
        self._pieces: list[str] = []

    @property
    def has_parts(self) -> bool:
        return self._has_parts or bool(self._pieces)

    def read(self, event: JsonObject) -> None:
        raise NotImplementedError

    def conclude(self) -> None:
        """Add what could only be known at the end."""

    def feed(self, data: bytes) -> Iterator[Chunk]:
        """The chunks in these bytes, and then any `ProviderError` that they hold."""
        try:
            if self._parser is None:
                data = self._head = (self._head + data).lstrip(_BLANK)
                if len(data) < 8:
                    return
                self._parser = _JsonParser() if data[0] in b"{[" else SseParser()
                self._head = data[:2000]
            self._read_all(self._parser.feed(data))
        except ProviderError:
            yield from self._take()
            raise
        except MISSHAPEN as error:
            raise _unreadable(error) from None
        yield from self._take()

    def end(self) -> Iterator[Chunk]:
        """The last chunks. Raises unless the reply was whole."""
        try:
            if not self.done and self._parser:
                self._read_rest(self._parser)
            if not (self.done or self.stop):
                raise self._unfinished()
            self.conclude()
        except ProviderError:
            yield from self._take()
            raise
        except MISSHAPEN as error:
            raise _unreadable(error) from None
        yield from self._take()
        yield Finish(self.stop or "stop")

    def add(self, kind: PartKind, text: str, key: int = 0) -> None:
        """More text for a part. This runs for every delta."""
        if kind is not self._kind or key != self._key:
            self._join()
            self._kind, self._key = kind, key
        if type(text) is not str:
            raise TypeError("a piece of text is not a string")
        self._pieces.append(text)

    def think_aloud(self, text: str) -> None:
        """More thinking, of the kind whose text this provider wants back."""
        is_new = self._kind != "thinking"
        self.add("thinking", text)
        if is_new:
            self.keep("thinking", 0)

    def call(self, key: int, call_id: str | None, name: str | None) -> None:
        """Start a tool call, or name one that had no name."""
        if not isinstance(name or "", str):
            raise TypeError("a tool's name is not a string")
        self._put(Delta("tool_call", key=key, call_id=str(call_id or ""), name=name or ""))

    def keep(self, kind: PartKind, key: int, **fields: Any) -> None:
        """Put on a part what this provider will need back."""
        self._put(Delta(kind, key=key, opaque={"for": self._scope, **fields}))

    def count(
        self, input: Any, output: Any, read: Any = 0, write: Any = 0, cost: Any = None
    ) -> None:
        """Report the usage so far."""
        is_money = isinstance(cost, int | float) and math.isfinite(cost) and cost >= 0
        tokens = [min(max(0, int(each or 0)), 2**40) for each in (input, output, read, write)]
        usage = Usage(tokens[0], tokens[1], tokens[2], tokens[3], float(cost) if is_money else None)
        # Some formats repeat it with every delta, and it must not keep those from being joined.
        if self._chunks and isinstance(self._chunks[-1], Usage):
            self._chunks.pop()
        self._chunks.append(usage)

    def _read_all(self, events: list[ServerEvent]) -> None:
        read, loads = self.read, jsonio.loads
        for name, data in events:
            try:
                event = loads(data)
            except ValueError:
                if name == "error":
                    raise failures.from_body(data) from None
                if data.strip() == "[DONE]":
                    self.done = True
                    return
                if data.strip() and name not in ("ping", "keepalive", "keep-alive"):
                    raise
                continue
            self._has_events = True
            if name == "error":
                raise failures.from_body(event)
            if type(event) is dict:
                read(event)
            else:
                for each in event or ():
                    read(each)
            if self.done:
                return

    def _read_rest(self, parser: SseParser | _JsonParser) -> None:
        """Read an event that the server left open, unless it was cut short."""
        for event in parser.feed(b"\n\n") if isinstance(parser, SseParser) else parser.rest():
            try:
                self._read_all([event])
            except ValueError as error:
                if "EOF" not in str(error) and not "[DONE]".startswith(event[1]):
                    raise

    def _unfinished(self) -> ProviderError:
        is_stream = self._head.startswith(_SSE_STARTS) or self._parser is None
        is_cut_json = isinstance(self._parser, _JsonParser) and not self._has_events
        if is_stream or is_cut_json or self.has_parts:
            return ProviderError("network", "The reply broke off before its end.")
        start = keys.scrub(self._head.decode("utf-8", "replace"))[:100]
        return ProviderError(
            "protocol", f"The answer is no model's reply; check base_url. It begins {start!r}."
        )

    def _put(self, delta: Delta) -> None:
        self._join()
        self._has_parts = True
        self._chunks.append(delta)

    def _join(self) -> None:
        if self._pieces:
            self._has_parts = True
            self._chunks.append(Delta(self._kind, "".join(self._pieces), self._key))
            self._pieces.clear()

    def _take(self) -> list[Chunk]:
        self._join()
        chunks, self._chunks = self._chunks, []
        return chunks


def arguments_text(arguments: Any) -> str:
    """A call's arguments as JSON text, whether they came as text or as a value."""
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else jsonio.dumps(arguments)


def _unreadable(error: Exception) -> ProviderError:
    reason = keys.scrub(str(error))[:200]
    return ProviderError("protocol", f"The reply could not be read: {reason}.")
