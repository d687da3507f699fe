"""Turns bytes into lines and server-sent events, in linear time however they are split."""

from collections.abc import AsyncGenerator, AsyncIterable

#: The most that one line, or one event, may hold.
MAX_SIZE = 32 * 1024 * 1024

#: An event's type and its data.
ServerEvent = tuple[str, str]


class TooLarge(ValueError):
    def __init__(self) -> None:
        super().__init__(f"a line or an event is over {MAX_SIZE >> 20} MB")


class LineParser:
    """Lines of UTF-8 that end in LF, CRLF or CR. A byte order mark at the start is dropped."""

    def __init__(self) -> None:
        self._rest = bytearray()
        self._after_cr = False
        self._is_first = True

    def feed(self, chunk: bytes) -> list[str]:
        """The lines that this chunk completes. Raises `TooLarge`."""
        if not chunk:
            return []
        if self._after_cr and chunk[0] == 10:
            chunk = chunk[1:]
        self._after_cr = chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        whole, newline, rest = chunk.rpartition(b"\n")
        lines = []
        if newline:
            if self._rest:
                whole = b"".join((self._rest, whole))
                self._rest.clear()
            if len(whole) > MAX_SIZE and max(map(len, whole.split(b"\n"))) > MAX_SIZE:
                raise TooLarge
            text = whole.decode("utf-8", "replace")
            if self._is_first:
                text, self._is_first = text.removeprefix("\ufeff"), False
            lines = text.split("\n")
        self._rest += rest
        if len(self._rest) > MAX_SIZE:
            raise TooLarge
        return lines


class SseParser:
    """The event stream format of the HTML standard.

    As the standard says, an event is only given once its blank line has come. To get one that a
    careless server left open, feed two newlines after the body.
    """

    def __init__(self) -> None:
        #: The `id` of the last whole event that had one, and the last `retry`.
        self.position: dict[str, str] = {}
        self._id: str | None = None
        self._lines = LineParser()
        self._type = "message"
        self._data: list[str] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[ServerEvent]:
        """The events that this chunk completes. Raises `TooLarge`."""
        events = []
        data, size = self._data, self._size
        for line in self._lines.feed(chunk):
            if not line:
                if data:
                    events.append((self._type, "\n".join(data)))
                    data, size = [], 0
                if self._id is not None:
                    self.position["id"] = self._id
                self._type = "message"
                continue
            # Nearly every line, which is worth sparing two calls.
            if line[:6] == "data: ":
                name, value = "data", line[6:]
            else:
                name, _, value = line.partition(":")
                value = value.removeprefix(" ")
            if name == "data":
                data.append(value)
                size += len(line)
                if size > MAX_SIZE:
                    raise TooLarge
            elif name == "event":
                self._type = value or "message"
            elif name == "id":
                self._id = value
            elif name == "retry" and value.isdecimal():
                self.position["retry"] = value
        self._data, self._size = data, size
        return events


async def server_events(
    body: AsyncIterable[bytes], position: dict[str, str] | None = None
) -> AsyncGenerator[tuple[str, str], None]:
    """Each server-sent event's type and data. Raises ValueError for one that is too large.

    The stream's last `id` and `retry`, which serve to resume it, are kept in `position`.
    """
    parser = SseParser()
    if position is not None:
        parser.position = position
    async for chunk in body:
        for event in parser.feed(chunk):
            yield event
