"""A mocked model that makes whichever calls its prompt lists, and the means to pull its strings."""

import json
import re
import textwrap

import py_agent.plugins
from tests.support.browser import ask, tool_ends

_MODEL = """
import json
from py_agent.providers import Call, Mock

def obey(request):
    if request.messages[-1].role == "tool" or request.messages[-1].source:
        return "Done."
    if not request.last_user_text.startswith("[["):
        return "Heard: " + request.last_user_text
    calls, _ = json.JSONDecoder().raw_decode(request.last_user_text)
    return [Call(name, arguments) for name, arguments in calls]

puppet = Mock(obey)
"""


def agent_file(source, block=""):
    """An agent file in which `puppet` is the model. `block` is the script block's TOML.

    A sandboxed tool in the file, or `Code` in the agent that runs, starts one more Python for each
    conversation, whether or not it is called.
    """
    lines = ["/// script", *textwrap.dedent(block).strip().splitlines(), "///"]
    header = "".join(f"# {line}\n" for line in lines)
    return header + _imports_for(source) + _MODEL + textwrap.dedent(source)


def _imports_for(source):
    """Imports the public names that it uses. With `import *`, each start of Python is slower."""
    words, imports = set(re.findall(r"\w+", source)), []
    for package in (py_agent, py_agent.plugins):
        if used := sorted(words.intersection(package.__all__)):
            imports.append(f"from {package.__name__} import {', '.join(used)}")
    return "\n".join(imports)


def prompt(*calls):
    return json.dumps(calls)


def calls(page, *wanted):
    """Make (name, arguments) calls in one turn. Gives their `tool_end`s, with their `updates`."""
    result = ask(page, prompt(*wanted))
    assert result["outcome"] == "success", result["error"]
    order = [e["call_id"] for e in result["events"] if e["type"] == "tool_start"]
    own = [end for end in tool_ends(result) if not end.get("parent_call_id")]
    ends = sorted(own, key=lambda end: order.index(end["call_id"]))
    for end in ends:
        own = [e for e in result["events"] if e.get("call_id") == end["call_id"]]
        end["updates"] = [e["update"] for e in own if e["type"] == "tool_progress"]
    return ends


def call(page, name, /, **arguments):
    return calls(page, (name, arguments))[0]


def as_agent(page, name):
    """Hands the conversation to another of the file's agents."""
    page.evaluate("(agent) => collect(conversation.send('Hello', {agent}))", name)
    return page


def new_conversation(page, options="{}"):
    page.evaluate(
        f"conversation.close().then(async () => {{ conversation = await runtime.conversation({options}) }})"  # noqa: E501
    )
