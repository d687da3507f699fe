"""Imports the author's file, in the worker or in the tool sandbox."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from py_agent import plugins, providers
from py_agent.agent import Agent
from py_agent.hosts.loader import load_agents
from py_agent.toolkit import jsonio


@cache
def app() -> dict[str, Any]:
    """What `py_agent/build/contents.py` noted: the agent file's name, and what the site has."""
    noted: dict[str, Any] = jsonio.loads(Path("/app/.py-agent.json").read_bytes())
    return noted


def is_dev() -> bool:
    """Whether the site is served by `py-agent dev` or `in_browser`, which add a package to it."""
    return Path(__file__).with_name("dev").is_dir()


@cache
def agents() -> list[Agent]:
    if app()["has_http_client"]:
        from py_agent.hosts.browser.http_clients import transports

        transports.install()
    # So that `import *` asks only for what the site has.
    for module in (plugins, providers):
        names = [
            name
            for name in vars(module)["__all__"]
            if f"{module.__name__}.{name}" in app()["exports"]
        ]
        vars(module)["__all__"] = names
    os.chdir("/app")
    return load_agents(Path("/app", app()["entry"]))
