"""Writes recordings to disk, never over a file that was there."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from py_agent.cli import console
from py_agent.providers.recording import recorded_prompts
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject


class RecordingFile:
    """For one `run --record`. It replaces only what it has written itself."""

    def __init__(self, path: Path) -> None:
        # A tool may change the working folder.
        self._path = path.absolute()
        self._is_own = False

    def write(self, text: str) -> None:
        with self._path.open("w" if self._is_own else "x", encoding="utf-8") as file:
            self._is_own = True
            file.write(text)


def save_beside(agent_file: Path, recording: JsonObject) -> Iterator[bytes]:
    """For "Save as recording". Tells the terminal and the page what to write next."""
    try:
        name = _write_new(agent_file.parent, recording["text"])
        lines = [
            f"Saved {name}. To play it, put these in {agent_file.name}, or in a copy. Its prompts "
            "are the suggestions, unless you set your own.",
            "",
            "# [tool.py-agent]",
            f'# include = ["{name}"]',
            "",
            "from py_agent.providers import Replay",
            f'agent = Agent(Replay("{name}"), ...)',
            "",
            "It has these prompts, from every branch, and a built site makes them public:",
            *(
                f"- {prompt:.200}{'' if can_open else ' (plays only after an earlier one)'}"
                for prompt, can_open in recorded_prompts(recording["text"]).items()
            ),
            *(f"\nWarning: {warning}" for warning in recording["warnings"]),
        ]
    except OSError as error:
        lines = [f"The recording was not saved: {error}"]
    console.say(report := "\n".join(lines))
    yield jsonio.dumps(report).encode()


def _write_new(folder: Path, text: str) -> str:
    for number in count(1):
        name = f"recording-{number}.json" if number > 1 else "recording.json"
        try:
            RecordingFile(folder / name).write(text)
        except FileExistsError:
            continue
        break
    return name
