"""Writes to the terminal. Whatever a model, tool or file says stays plain text."""

import re

from rich.console import Console

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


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
