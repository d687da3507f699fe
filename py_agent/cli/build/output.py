"""Writes a site into a folder, replacing and removing only what an earlier build put there."""

import json
from collections.abc import Mapping
from pathlib import Path

from py_agent.agent_file.script import BUILD_MARKER
from py_agent.errors import UsageError

_SIGNATURE = b'<meta name="generator" content="py-agent">'


def write_site(files: Mapping[str, bytes], folder: Path) -> list[str]:
    """Returns any warnings."""
    warnings = []
    try:
        ours, home = _built_before(folder), folder / "index.html"
        if home.is_file() and not _is_generated(home):
            if len(files) == 1:
                raise UsageError(f"{home} is your own page. Choose another folder with -o.")
            warnings.append(f"{home} is your own page, so it is kept. Delete it to get the chat's.")
            ours.discard(home.name)
            files = {name: data for name, data in files.items() if name != home.name}
        # Entry points last, so that a server never hands out a page whose assets are missing.
        for name in sorted(files, key=lambda name: "/" not in name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)
            (folder / name).write_bytes(files[name])
        for name in ours - files.keys():
            (folder / name).unlink(missing_ok=True)
        if (folder / "assets").is_dir() and not any((folder / "assets").iterdir()):
            (folder / "assets").rmdir()
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return warnings


def _is_generated(page: Path) -> bool:
    return _SIGNATURE in page.read_bytes()[:500]


def _built_before(folder: Path) -> set[str]:
    """What an earlier build left. Raises if the folder holds someone else's files instead."""
    if not folder.exists():
        return set()
    if not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give -o a folder.")
    try:
        listed = json.loads((folder / BUILD_MARKER).read_bytes())["files"]
        inside = folder.resolve()
        return {BUILD_MARKER, *(n for n in listed if (inside / n).resolve().is_relative_to(inside))}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        present = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    if present == {"index.html"} and _is_generated(folder / "index.html"):
        return present
    if present:
        raise UsageError(
            f"{folder} has files that py-agent did not build, such as {min(present)}. "
            "Choose a new or empty folder with -o."
        )
    return set()
