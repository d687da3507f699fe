"""Each released manual's examples run, and its names exist.

Where CHANGELOG.md gives a step for upgrading, take that step in the release's manual-*.json.
"""

import dataclasses
import importlib
import inspect
import re
from typing import get_args

import pytest
import typer

from py_agent import (
    Agent,
    Conversation,
    Limits,
    MemoryStore,
    NativeHost,
    Plugin,
    Tool,
    errors,
    events,
)
from py_agent.agent_file import Settings
from py_agent.build.runtime import Runtime
from py_agent.cli.main import app
from py_agent.plugins import MCP, Code, Files
from py_agent.providers import Local, Mock, OpenAIChat, Replay
from py_agent.providers.lookup import resolve
from tests.released.freeze import PUBLIC_MODULES
from tests.support.manual import RELEASED, released_names, run_python


@pytest.mark.parametrize(
    ("version", "page"), [(v, page) for v in RELEASED for page in RELEASED[v]["python"]]
)
async def test_a_released_pages_python_runs(version, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    await run_python(page, RELEASED[version]["python"][page], monkeypatch)


def missing(subject, offered):
    wanted = released_names(subject)
    assert wanted, f"No manual has {subject}."
    return sorted(wanted - set(offered))


def members(thing):
    """In the form of `names_in`, in freeze.py."""
    for name in dir(thing):
        yield name
        if not name.startswith("_") and inspect.isroutine(method := getattr(thing, name)):
            yield from (f"{name}({each}=)" for each in inspect.signature(method).parameters)


@pytest.mark.parametrize("module", [f"py_agent{each}" for each in PUBLIC_MODULES])
def test_a_module_has_its_names(module):
    imported = importlib.import_module(module)
    assert missing(module, (n for n in released_names(module) if hasattr(imported, n))) == []


KEYWORDS = {
    "Agent()": Agent,
    "tool()": Tool,
    "Limits()": Limits,
    "OpenAIChat()": OpenAIChat,
    "Replay()": Replay,
    "Local()": Local,
    "MCP()": MCP,
    "Code()": Code,
}


@pytest.mark.parametrize("subject", KEYWORDS)
def test_a_class_takes_its_keywords(subject):
    assert missing(subject, inspect.signature(KEYWORDS[subject]).parameters) == []


async def test_the_objects_that_an_author_is_given_have_their_members():
    found = {}

    class Inspector(Plugin):
        def turn_start(self, ctx):
            found["PluginContext"] = [*members(ctx)]

    model = Mock(["Hello"])
    async with Conversation(Agent(model, plugins=[Inspector(), Files()])) as conversation:
        await conversation.send("Hi")
        found["Conversation"] = [*members(conversation)]
        found["files"] = [*members(conversation.files)]
    [request] = model.requests
    found["Request"] = members(request)
    found["file tools"] = [spec.name for spec in request.tools]
    found["Plugin"] = members(Plugin())
    found["Host"] = members(NativeHost())
    found["Store"] = members(MemoryStore())

    gone = {subject: names for subject in found if (names := missing(subject, found[subject]))}
    assert gone == {} and "PluginContext" in found


def test_events_outcomes_and_kinds_of_error_keep_their_names():
    fields = (field for event in get_args(events.Event) for field in dataclasses.fields(event))
    assert missing("events", (field.default for field in fields if field.name == "type")) == []
    assert missing("outcomes", get_args(events.Outcome)) == []
    assert missing("error kinds", get_args(errors.ErrorKind)) == []


@pytest.mark.parametrize("provider", sorted(released_names("providers")))
def test_a_provider_can_be_named(provider):
    assert resolve(f"{provider}:owner/repo/model.gguf").name.startswith(f"{provider}:")


def test_the_commands_have_their_options_and_the_agent_file_its_settings():
    commands = typer.main.get_command(app).commands
    options = [
        f"{name} {flag}" for name in commands for p in commands[name].params for flag in p.opts
    ]
    assert missing("commands", [*commands, *options]) == []
    assert missing("settings", (f.alias or name for name, f in Settings.model_fields.items())) == []


def test_the_built_scripts_have_the_styles_and_the_options_of_load(built_runtime):
    runtime = Runtime.find()
    scripts = "\n".join(runtime.read(name).decode() for name in ("py-agent.js", *runtime.chunks))
    assert missing("css properties", re.findall(r"var\(\s*--py-agent-([\w-]+)", scripts)) == []
    # Some are passed to the template that draws them. test_javascript.py sees 0.1's drawn.
    strings = " ".join(re.findall(r'(?<=")[a-z -]+(?=")', scripts))
    assert missing("parts", strings.split()) == []
    types = runtime.read("py-agent.d.ts").decode()
    options = re.search(r"(?ms)^export interface LoadOptions .*?^\}", types)[0]
    assert missing("js options", re.findall(r"(?m)^  (\w+)", options)) == []
