"""Imports the author's file, in the worker or in the tool sandbox."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from py_agent import jsonio
from py_agent.agent import Agent
from py_agent.hosts.loader import load_agents


@cache
def app() -> dict[str, Any]:
    """What `py_agent/cli/contents.py` noted: the agent file's name, and the code packages."""
    noted: dict[str, Any] = jsonio.loads(Path("/app/.py-agent.json").read_bytes())
    return noted


@cache
def agents() -> list[Agent]:
    os.chdir("/app")
    return load_agents(Path("/app", app()["entry"]))
