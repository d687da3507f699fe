"""Defining agents and limits, and the flat public API."""

import copy
import inspect
import runpy
import subprocess
import sys
from functools import cached_property

import pytest

import py_agent
from py_agent import Agent, Conversation, Limits, Plugin, UsageError, plugins
from py_agent.agent import roster
from py_agent.providers import Call, Mock
from tests.support.runs import add, finish


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "gpt"}, "provider:name"),
        ({"instructions": lambda: "Be brief."}, "takes one argument"),
        ({"model": Mock}, "provider:name"),
        ({"name": " "}, "name"),
        ({"instructions": None}, "instructions takes a string"),
        ({"tools": add}, "list of functions"),
        ({"tools": ["add"]}, "functions"),
        ({"tools": [add, add]}, "two tools named 'add'"),
        ({"plugins": [Plugin]}, "instances"),
        ({"handoffs": "billing"}, "list of agents"),
        ({"fallbacks": [3]}, "provider:name"),
        ({"limits": {"turns": 3}}, "a Limits"),
        ({"tool_mode": "serial"}, "sequential"),
        ({"output": {"type": "object"}}, "a type"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        Agent(**{"model": Mock()} | arguments)
    with pytest.raises(UsageError, match=message):
        Agent(Mock()).replace(**arguments)


@pytest.mark.parametrize(
    "arguments",
    [{"turns": -1}, {"turns": 1.5}, {"cost": "1"}, {"seconds": 0}, {"cost": float("nan")}],
)
def test_a_bad_limit_is_named(arguments):
    with pytest.raises(UsageError, match=next(iter(arguments))):
        Limits(**arguments)


def test_an_agent_is_immutable():
    with pytest.raises(AttributeError, match="immutable"):
        Agent(Mock()).name = "other"


def test_a_copy_differs_only_in_what_was_replaced():
    arguments = {
        "model": "a:b",
        "name": "first",
        "description": "Adds.",
        "instructions": "Be brief.",
        "tools": [add],
        "plugins": [Plugin()],
        "handoffs": ["second"],
        "sub_agents": ["third"],
        "fallbacks": ["c:d"],
        "output": int,
        "limits": Limits(turns=2),
        "tool_mode": "sequential",
        "send_attachments": False,
    }
    assert list(arguments) == list(inspect.signature(Agent).parameters)
    agent = Agent(**arguments)
    # Python has `copy.replace` from 3.13.
    for replace in (Agent.replace, getattr(copy, "replace", Agent.__replace__)):
        changed = replace(agent, instructions="Be kind.", output=None)
        assert vars(changed) == vars(agent) | {"instructions": "Be kind.", "output": None}
    assert agent.instructions == "Be brief."
    with pytest.raises(TypeError, match="system_prompt"):
        agent.replace(system_prompt="Be kind.")


def test_a_copy_of_a_subclass_keeps_its_attributes_but_not_what_it_had_cached():
    class Translator(Agent):
        def __init__(self, language):
            super().__init__("a:b", instructions=f"Translate into {language}.")
            vars(self)["language"] = language

        @cached_property
        def label(self):
            return f"{self.name}: {self.language}"

    agent = Translator("Welsh")
    assert agent.label == "agent: Welsh"
    changed = agent.replace(name="other")
    assert (type(changed), changed.label) == (Translator, "other: Welsh")


async def test_a_copy_with_no_limits_still_has_those_of_the_default_agent():
    second = Agent(Mock([Call("add", {"a": 1, "b": 2}), "3"]), tools=[add]).replace(name="second")
    conversation = Conversation([Agent(Mock(), limits=Limits(turns=1)), second])
    assert (await finish(conversation.send("Add", agent="second"))).outcome == "limit_reached"


async def test_a_copy_has_the_agent_files_files_and_skills_wherever_it_is_made(tmp_path):
    (tmp_path / "skills/brew").mkdir(parents=True)
    (tmp_path / "skills/brew/SKILL.md").write_text("---\nname: brew\ndescription: Tea\n---\nBoil.")
    (tmp_path / "menu.txt").write_text("tea")
    (tmp_path / "agent.py").write_text(
        '# /// script\n# [tool.py-agent]\n# files = ["menu.txt"]\n# ///\n'
        "from py_agent.plugins import Skills\nagent = base.replace(plugins=[Skills('skills')])"
    )
    agent = runpy.run_path(str(tmp_path / "agent.py"), {"base": Agent("a:b")})["agent"]
    model = Mock([Call("use_skill", {"name": "brew"}), "Done."])
    conversation = Conversation(agent.replace(model=model))
    await conversation.send("Tea, please")
    assert conversation.files.read_text("menu.txt") == "tea"
    assert "Boil." in repr(model.requests[-1].messages)


def test_the_roster_has_every_reachable_agent_with_the_default_first():
    deep = Agent(Mock(), name="deep", handoffs=["first"])
    first = Agent(Mock(), name="first", handoffs=[Agent(Mock(), name="middle", sub_agents=[deep])])
    assert list(roster(first)) == ["first", "middle", "deep"]
    with pytest.raises(UsageError, match="Two agents are named 'deep'"):
        roster([first, Agent(Mock(), name="deep")])
    with pytest.raises(UsageError, match=r"no agent named 'first'. The agents are: deep"):
        roster(deep)


def test_an_agent_knows_the_file_that_defined_it(tmp_path):
    path = tmp_path / "agent.py"
    path.write_text("from py_agent import Agent\ndef make(): return Agent('a:b')\nagent = make()")
    assert runpy.run_path(str(path))["agent"].source_files[0] == str(path)


@pytest.mark.parametrize("package", [py_agent, plugins])
def test_every_public_name_exists(package):
    assert all(getattr(package, name) for name in package.__all__)
    assert not hasattr(package, "Nonsense")


def test_defining_an_agent_loads_neither_the_loop_nor_pydantic():
    code = (
        "import sys; from py_agent import Agent, tool; Agent('a:b', tools=[tool(name='f')(len)]);"
        "print([m for m in ('pydantic', 'asyncio', 'py_agent.loop') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
