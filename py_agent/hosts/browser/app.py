"""Imports the author's file, or the source that replaces it, in the worker or the tool sandbox."""

import io
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from py_agent import plugins, providers
from py_agent.agent import Agent
from py_agent.hosts.loader import load_agents
from py_agent.toolkit import jsonio

#: The text that was given to `load({ source })`.
_SOURCE = Path("/source.py")
_GIVEN_FILE = "/app/agent.py"


@cache
def app() -> dict[str, Any]:
    """What `py_agent/build/contents.py` noted: the agent file's name, and what the site has."""
    noted: dict[str, Any] = jsonio.loads(Path("/app/.py-agent.json").read_bytes())
    return noted


def is_dev() -> bool:
    """Whether the site is served by `py-agent dev` or `in_browser`, which add a package to it."""
    return Path(__file__).with_name("dev").is_dir()


def is_isolated() -> bool:
    """Whether the agent file is one that the site's author did not write."""
    return _SOURCE.exists()


def shows_output() -> bool:
    """Whether someone is watching what the agent's code prints."""
    return is_dev() or (is_isolated() and Path(__file__).with_name("output.pyc").exists())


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
    if not is_isolated():
        return load_agents(Path("/app", app()["entry"]))
    Path(_GIVEN_FILE).write_bytes(_SOURCE.read_bytes())
    sys.meta_path.append(_NotShipped())
    sys.stdin = _NoTerminal()
    return load_agents(Path(_GIVEN_FILE))


class _NoTerminal(io.StringIO):
    def readline(self, *_: object) -> NoReturn:
        raise OSError("A browser has no terminal to read. In an async tool, use `await ctx.ask()`.")


class _NotShipped:
    """Tells a reader what to do about an import of theirs that nothing else has found."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> None:
        frame = sys._getframe(1)  # noqa: SLF001
        while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            frame = frame.f_back
        is_package = path is None and name not in sys.stdlib_module_names
        if is_package and frame.f_code.co_filename == _GIVEN_FILE:
            raise ModuleNotFoundError(
                f"This site does not have {name}. To use it, download agent.py, add the package "
                "to its `dependencies`, and build it locally with `py-agent build`.",
                name=name,
            )
