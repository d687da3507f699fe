"""Runs an agent file and finds its agents."""

import importlib.util
import re
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path

from py_agent.agent import Agent, roster
from py_agent.errors import UsageError

#: How the top level fails when it tries to run a conversation.
_WAITS = re.compile(r"'(await|async for|async with)' outside|stack switch|running event loop")
_ONLY_DEFINE = (
    "An agent file only defines `agent`, and the chat talks to it. Remove the lines that run it, "
    "and use `await` only inside an async function."
)


class AgentFileError(UsageError):
    """The agent file raised. The message is the traceback, from the author's first line on."""


def load_agents(path: Path) -> list[Agent]:
    """The file's `agents`, or its `agent`. Modules beside it can be imported."""
    # Under its own name, so that a module beside it can import it, unless that hides another.
    is_free = path.stem not in sys.modules and path.stem not in sys.stdlib_module_names
    name = path.stem if is_free and path.stem.isidentifier() else "__agent__"
    loader = SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        advice = f"\n{_ONLY_DEFINE}" if _WAITS.search(str(error)) else ""
        raise AgentFileError(_authors_traceback(error, path.parent) + advice) from None
    found = getattr(module, "agents", None) or [getattr(module, "agent", None)]
    if not isinstance(found, list | tuple) or not all(isinstance(a, Agent) for a in found):
        raise AgentFileError(
            f"{path.name} must define `agent = Agent(...)`, or `agents`, a list of them."
        )
    roster(found)
    return list(found)


def _authors_traceback(error: BaseException, folder: Path) -> str:
    report = traceback.TracebackException.from_exception(error)
    inside = str(folder / "_")[:-1]
    report.stack[:] = [frame for frame in report.stack if frame.filename.startswith(inside)]
    return "".join(report.format()).replace(f'File "{inside}', 'File "').rstrip()
