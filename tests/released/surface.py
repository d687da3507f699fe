"""Lists what the package offers, one promise a line.

`python -m tests.released.surface VERSION` freezes a release's lists beside this file.
"""

import dataclasses
import importlib
import inspect
import re
import sys
from pathlib import Path
from typing import get_args

import typer

from py_agent import events, messages
from py_agent.agent_file import Settings
from py_agent.build.runtime import Runtime
from py_agent.cli.main import app

FOLDER = Path(__file__).parent
PACKAGES = ("py_agent", "py_agent.providers", "py_agent.plugins")
MODULES = ("py_agent.host", "py_agent.errors", "py_agent.toolkit", "py_agent.testing")
SPECIAL_METHODS = ("__aenter__", "__aexit__", "__aiter__", "__await__", "__call__", "__add__")


def python():
    from py_agent import Agent, Conversation, Tool, tool
    from py_agent.errors import ErrorKind, NetworkError, ProviderError, RunError
    from py_agent.log.state import Queued
    from py_agent.model import ToolSpec, Traits
    from py_agent.providers import Mock, OpenAIChat
    from py_agent.store import Stored
    from py_agent.tool import Response, ToolContext
    from py_agent.waiting import Pending

    for name in PACKAGES + MODULES:
        module = importlib.import_module(name)
        own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == name]
        for member in getattr(module, "__all__", own):
            yield from _described(f"{name}.{member}", getattr(module, member))
    files = Conversation(Agent(Mock())).files
    # These are handed to an author's code, and have no public path.
    for kind in (Pending, Queued, Response, Stored, ToolSpec, Traits, type(files)):
        yield from _members(kind.__name__, kind)
    yield from _members("ErrorInfo", events.ErrorInfo)
    instances = [
        Mock(),
        OpenAIChat("m"),
        tool(name="f")(len),
        ToolContext(files=files, context=None, progress=print, fetch=print),
        ProviderError("auth", ""),
        NetworkError(""),
        RunError("", None),
    ]
    for instance in instances:
        yield from (f"{type(instance).__name__}().{n}" for n in vars(instance) if n[0] != "_")
    for option in list(inspect.signature(Tool).parameters)[2:]:
        yield f"@tool({option}=)"
    for event in get_args(events.Event):
        fields = {field.name: field for field in dataclasses.fields(event)}
        yield from (f"event {fields['type'].default}.{name}" for name in fields)
    literals = {name: getattr(messages, name) for name in ("Role", "Stop", "Status", "PartKind")}
    for name, kind in (literals | {"Outcome": events.Outcome, "ErrorKind": ErrorKind}).items():
        yield from (f"{name} {value}" for value in get_args(kind))


def _described(path, value):
    yield path
    if inspect.isclass(value):
        yield from _members(path, value)
        if not issubclass(value, Exception) or "__init__" in vars(value):
            yield from _parameters(path, value)
        for base in value.__mro__[1:] if issubclass(value, Exception) else ():
            yield f"{path} is a {base.__name__}"
    elif inspect.isfunction(value):
        yield from _parameters(path, value)


def _members(path, kind):
    own = [base for base in kind.__mro__ if base.__module__.startswith(("py_agent", "collections"))]
    for name in {n for base in own for n in (*vars(base), *inspect.get_annotations(base))}:
        if name[0] != "_" or name in SPECIAL_METHODS:
            yield f"{path}.{name}"
            member = getattr(kind, name, None)
            if inspect.isfunction(member) or inspect.ismethod(member):
                yield from _parameters(f"{path}.{name}", member)
            elif isinstance(member, property) and member.fset:
                yield f"{path}.{name} can be set"


def _parameters(path, function):
    """A new required parameter breaks callers too, so those are listed as one line."""
    listed = inspect.signature(function).parameters.values()
    named = [p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    yield f"{path} requires ({', '.join(p.name for p in named if p.default is p.empty)})"
    if inspect.iscoroutinefunction(function):
        yield f"{path} is async"
    for place, each in enumerate(listed):
        if each.name.startswith("_") or each.name == "self":
            continue
        if each.kind is each.VAR_POSITIONAL:
            yield f"{path}(*{each.name})"
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            yield f"{path}({each.name}=)"
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.POSITIONAL_ONLY):
            yield f"{path} takes {each.name} at {place}"


def command():
    for name, each in typer.main.get_command(app).commands.items():
        yield f"py-agent {name}"
        arguments = [p for p in each.params if p.param_type_name == "argument"]
        yield from (f"py-agent {name} takes {p.name} at {n}" for n, p in enumerate(arguments))
        yield f"py-agent {name} requires ({', '.join(p.name for p in each.params if p.required)})"
        for option in each.params:
            yield from (f"py-agent {name} {flag}" for flag in option.opts if flag[0] == "-")
    for name, field in Settings.model_fields.items():
        yield f"[tool.py-agent] {field.alias or name}"


def page():
    """What can be read from the built scripts. `test_javascript.py` looks at the live objects."""
    runtime = Runtime.find()
    scripts = "\n".join(runtime.read(name).decode() for name in ("py-agent.js", *runtime.chunks))
    yield from (f"property {name}" for name in re.findall(r"var\(\s*(--py-agent-[\w-]+)", scripts))
    yield from (f"csp {digest}" for digest in re.findall(r"sha256-[\w+/]{43}=", scripts))
    types = re.sub(r"(?s)/\*.*?\*/", "", runtime.read("py-agent.d.ts").decode())
    yield from (f"type {name}" for name in re.findall(r"export \w+ (\w+)", types))
    for name, body in re.findall(r"(?ms)^export interface (\w+)[^{]*\{(.*?)^\}", types):
        for member, rest in re.findall(r"(?ms)^  (?:readonly )?(\w+)(.*?;)$", body):
            yield f"type {name}.{member}"
            inner = re.findall(r'[{;] (\w+)\??:|"(\w+)"', rest)
            yield from (f"type {name}.{member} has {key or value}" for key, value in inner)


LISTS = {"python": python, "command": command, "page": page}

if __name__ == "__main__":
    for subject, lines in LISTS.items():
        text = "".join(f"{line}\n" for line in sorted(set(lines())))
        (FOLDER / f"{subject}-{sys.argv[1]}.txt").write_text(text)
