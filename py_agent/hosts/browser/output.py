"""Passes on what the author's code prints or logs, with the file and line that it came from."""

import asyncio
import inspect
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO, cast

from py_agent.hosts.browser.app import is_isolated

_APP = "/app/"
_LONGEST = 20_000
#: Below the rate at which the agent worker ends a sandbox.
_BURST, _MOST_IN_A_SECOND = 1200, 200
_OWN_FRAME = re.compile(r'(?m)^  File "[^"]*py_agent/[^"]*", line .*\n(?:    .*\n)*')


def capture(send: Callable[..., None]) -> Callable[[], None]:
    """`send` is given `text` and `place`. Returns what sends all that is being held back."""
    limited = _Limited(send)
    out, errors = _Copying(sys.stdout, limited), _Copying(sys.stderr, limited)
    out.other, errors.other = errors, out
    sys.stdout, sys.stderr = cast(TextIO, out), cast(TextIO, errors)

    def flush() -> None:
        out.pass_on()
        errors.pass_on()
        limited.release()

    return flush


class _Limited:
    """After a burst, joins each second's lines into one report."""

    def __init__(self, send: Callable[..., None]) -> None:
        self._send = send
        self._left: float = _BURST
        self._checked = self._held_since = time.monotonic()
        self._held: list[str] = []
        self._held_place = ""

    def __call__(self, text: str, place: str) -> None:
        now = time.monotonic()
        self._left = min(_BURST, self._left + (now - self._checked) * _MOST_IN_A_SECOND)
        self._checked = now
        if now - self._held_since > 1:
            self.release()
        is_traceback = "Traceback (most recent call last):" in text
        # A tool that prints in a loop and then fails must still show why.
        has_room = self._left > 0 and not self._held
        if has_room or (is_traceback and self._left > -_MOST_IN_A_SECOND):
            self.release()
            self._report(text, "" if is_traceback else place)
            return
        if not self._held:
            self._held_place, self._held_since = place, now
            with suppress(RuntimeError):
                asyncio.get_running_loop().call_later(1, self.release)
        self._held.append(text)

    def release(self) -> None:
        if self._held:
            text, self._held = "\n".join(self._held), []
            self._report(text, self._held_place)

    def _report(self, text: str, place: str) -> None:
        self._left -= 1
        if len(text) > _LONGEST:
            text = f"{text[: _LONGEST // 2]}\n[...]\n{text[-_LONGEST // 2 :]}"
        text = _OWN_FRAME.sub("", text).replace(f'File "{_APP}', 'File "')
        self._send(text=text, place=place)


class _Copying:
    """Stands in for a stream, and reports it a line, or one write of several lines, at a time."""

    #: The other standard stream, whose unfinished line goes first.
    other: "_Copying"

    def __init__(self, stream: TextIO, report: Callable[[str, str], None]) -> None:
        self._stream = stream
        self._report = report
        self._pieces: list[str] = []
        self._place = ""
        # A loop that prints to the console can hang the page, which then cannot stop it.
        self._is_logged = not is_isolated()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        written = self._stream.write(text) if self._is_logged else len(text)
        if not self._pieces:
            self.other.pass_on()
            self._place = _authors_line()
            # For a line that never gets its end.
            with suppress(RuntimeError):
                asyncio.get_running_loop().call_soon(self.pass_on)
        self._pieces.append(text)
        if text.endswith("\n"):
            self.pass_on()
        return written

    def pass_on(self) -> None:
        text, self._pieces = "".join(self._pieces), []
        if text.strip():
            self._report(text.removesuffix("\n"), self._place)


def _authors_line() -> str:
    frame = inspect.currentframe()
    while frame and not frame.f_code.co_filename.startswith(_APP):
        frame = frame.f_back
    return f"{frame.f_code.co_filename.removeprefix(_APP)}:{frame.f_lineno}" if frame else ""
