"""Defining agents and limits, and the flat public API."""

import runpy
import subprocess
import sys

import pytest

import py_agent
from py_agent import Agent, Limits, Plugin, UsageError, plugins
from py_agent.agent import roster
from py_agent.providers import Mock
from tests.support.runs import add


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "gpt"}, "provider:name"),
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
