"""Writes and reads the terminal. Whatever a model, tool or file says stays plain text."""

import asyncio
import logging
import os
import re
import sys
import webbrowser
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

from rich.console import Console

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_KEY_CODE = re.compile(r"\x1b(\[[\d;]*|O)[A-Za-z~]")


def plain(text: str) -> str:
    """Without the control characters that would let text command the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    print(plain(text), flush=True)


def aside(text: str, style: str = "dim", end: str = "\n") -> None:
    """On standard error, which leaves standard output to the answer."""
    Console(stderr=True).out(plain(text), style=style, end=end, highlight=False)


def warn(text: str) -> None:
    aside(f"Warning: {text}", "yellow")


def error(text: str) -> None:
    aside(f"Error: {text}", "red")


class LogHandler(logging.Handler):
    """A warning may quote a server."""

    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno < logging.ERROR else error)(record.getMessage())


def open_in_browser(url: str) -> Future[bool]:
    """Whether one was found. A browser's command may last as long as its window does."""
    opened: Future[bool] = Future()
    opened.set_running_or_notify_cancel()
    Thread(target=lambda: opened.set_result(webbrowser.open(url)), daemon=True).start()
    return opened


def can_wait_for_line() -> bool:
    """Whether `ask_during_run` lets other work go on, and can be cancelled."""
    return sys.stdin.isatty() and sys.platform != "win32"


def ask(question: str) -> str | None:
    """None once input has ended."""
    is_typed = sys.stdin.isatty()
    if is_typed:
        with suppress(ImportError):
            import readline  # noqa: F401 (gives `input` editing and history)
    try:
        line = input(plain(question)).rstrip("\r")
    except (EOFError, KeyboardInterrupt):
        line = None
    if line is None or not is_typed:
        aside(line or "", "none")
    return line


async def ask_during_run(question: str) -> str | None:
    """Reads an answer while other tools go on, and Ctrl-C can stop the run."""
    if not can_wait_for_line():
        return ask(question)
    aside(question, "none", end="")
    typed = b""
    while not typed.endswith(b"\n"):
        if not (piece := await _read_terminal()):
            aside("", "none")
            return None
        typed += piece
    # With no readline, an arrow key leaves its code in the line.
    return _KEY_CODE.sub("", typed.decode(sys.stdin.encoding, "replace")).rstrip("\r\n")


async def _read_terminal() -> bytes:
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return os.read(sys.stdin.fileno(), 2**16)
