"""Runs `uv pip`, with an agent file's indexes."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from py_agent.agent_file import Script
from py_agent.build.target import UV_FLAGS
from py_agent.errors import UsageError


class UvError(Exception):
    """Its text is uv's explanation."""


def pip(script: Script, verb: str, arguments: Sequence[str], *, for_browser: bool) -> str:
    """Returns what it prints. Raises `UvError`."""
    command = [find_uv_bin(), "pip", verb, "--quiet", "--color=never", "--python", sys.executable]
    if for_browser:
        command += UV_FLAGS
    with tempfile.TemporaryDirectory() as scratch:
        for number, index in enumerate(script.settings.indexes):
            if "://" not in index:
                folder = script.path.parent / index
                index = _as_index(folder, Path(scratch, str(number)), for_browser)
            command.append(f"--index={index}")
        command += arguments
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise UvError(done.stderr.strip())
    return done.stdout


def _as_index(folder: Path, index: Path, for_browser: bool) -> str:
    """Not --find-links, with which a stranger's package of the same name on PyPI could win."""
    if not folder.is_dir():
        raise UsageError(f"indexes: {folder} is neither a URL nor a folder of wheels.")
    index.mkdir()
    for wheel in folder.glob("*.whl"):
        if for_browser or "wasm32" not in wheel.name:
            project = index / canonicalize_name(wheel.name.partition("-")[0])
            project.mkdir(exist_ok=True)
            with (project / "index.html").open("a") as page:
                page.write(f'<a href="{wheel.resolve().as_uri()}"></a>')
    return index.as_uri()
