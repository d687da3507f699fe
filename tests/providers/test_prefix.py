"""What depends on the start of a request staying the same: bound thinking, and prompt caches."""

import json
import os
from itertools import count, pairwise

import pytest

from py_agent import Agent, Conversation, Limits, MemoryStore
from py_agent.plugins import Compaction, Files, Tasks
from py_agent.providers import Anthropic, Mock
from tests.providers.test_requests import objects
from tests.providers.wire import FORMATS, Script, calling, model_for, saying
from tests.support.claude import Claude
from tests.support.runs import add, counted, finish, plugin

ADD = "add", {"a": 1, "b": 2}


def write(number):
    return "write_file", {"path": f"note-{number}.md", "content": f"Note {number}. " * 10}


def plan(number):
    states = ["done" if step < number else "pending" for step in range(0, 18, 6)]
    return "update_tasks", {"tasks": [{"title": f"Step {s}", "state": s} for s in states]}


@pytest.fixture
def claude(servers):
    def start(script, **options):
        server = Claude(script)
        url = servers(server).url
        return server, Anthropic("claude-sonnet-5-5", base_url=url, api_key="k", **options)

    return start


async def test_the_server_refuses_a_changed_prefix_that_comes_without_the_control(claude):
    server, model = claude([ADD, "Done."], extra_body={"thinking": {"block_binding": None}})
    ticks = count()
    clock = plugin(instructions=lambda ctx: f"Tick {next(ticks)}")
    await Conversation(Agent(model, tools=[add], plugins=[clock])).send("go")
    assert "different conversation" in server.refusals[0]


async def test_files_and_tasks_cost_no_thinking_block_even_across_a_reload(claude):
    server, model = claude([write(1), plan(0), ADD, write(2), plan(99), "Done.", ADD, "Again."])
    agent, store = Agent(model, tools=[add], plugins=[Files(), Tasks()]), MemoryStore()
    await (await Conversation.open(agent, store, "c")).send("go")
    assert (await (await Conversation.open(agent, store, "c")).send("more")).text == "Again."
    assert server.blocks == [(n, n) for n in range(8)] and not server.refusals
    assert json.dumps(server.bodies[-1]).count("The conversation's files:") == 2


def _changing_tools(model):
    turns = count()
    tools = plugin(tools=lambda ctx: [counted(f"tool_{next(turns)}")[0]])
    return Agent(model, tools=[add], plugins=[tools])


CHANGES = {
    "files": lambda model: Agent(model, plugins=[Files()]),
    "turn_start": lambda m: Agent(m, tools=[add], plugins=[plugin(turn_start=lambda _: "Now.")]),
    "compaction": lambda model: Agent(
        model, tools=[add], plugins=[Compaction(context_window=60, model=Mock(default="Gist."))]
    ),
    "handoff": lambda model: Agent(model, handoffs=[Agent(model, name="b", instructions="Be B.")]),
    "tools": _changing_tools,
    "summing up": lambda model: Agent(model, tools=[add], limits=Limits(turns=2)),
}


@pytest.mark.parametrize("thinking", [None, False, "high"])
@pytest.mark.parametrize("change", CHANGES)
async def test_a_change_of_prefix_is_never_refused(claude, change, thinking):
    first = {"handoff": ("transfer_to_b", {}), "files": write(1)}.get(change, ADD)
    server, model = claude([first, ADD, "Done.", "Again."], thinking=thinking, temperature=0)
    conversation = Conversation(CHANGES[change](model))
    assert (await finish(conversation.send("go"))).text == "Done."
    assert (await conversation.send("more")).text == "Again."
    assert not server.refusals
    if thinking is not False and change != "files":
        assert any(held < sent for sent, held in server.blocks)


MODELS = [
    *((format, "m", {}) for format in FORMATS),
    ("openai-chat", "anthropic/claude-sonnet-5.5", {"provider": "openrouter"}),
]


@pytest.mark.parametrize(("format", "name", "options"), MODELS)
async def test_nine_tenths_of_what_a_run_sends_repeats_the_request_before(format, name, options):
    calls = [plan(turn) if turn % 6 == 0 else write(turn) for turn in range(19)]
    host = Script(*(calling(format, *call) for call in calls), saying(format, "Done."))
    agent = Agent(model_for(format, name, **options), plugins=[Files(), Tasks()])
    conversation = Conversation(agent, host=host)
    assert (await conversation.send("Write the notes.")).text == "Done."

    bodies = [request.body for request in host.requests]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(bodies))  # noqa: RUF071
    assert len(bodies) == 20 and repeated / sum(map(len, bodies)) >= 0.9
    last = host.bodies[-2]
    ending = json.dumps((last.get("messages") or last.get("input") or last["contents"])[-1])
    assert "note-17.md (90 bytes)" in ending and "note-1.md (80 bytes)" in ending
    assert "note-17.md" in conversation.prompt_snapshot()["Files"]
    assert "[done] Step" in conversation.prompt_snapshot()["Tasks"]


@pytest.mark.parametrize(("name", "marks"), [("anthropic/claude-sonnet-5.5", 2), ("x/y", 0)])
async def test_claude_through_openrouter_gets_cache_marks(name, marks):
    host = Script(calling("openai-chat", *write(1)), saying("openai-chat", "Done."))
    model = model_for("openai-chat", name, provider="openrouter")
    await Conversation(Agent(model, instructions="Be brief.", plugins=[Files()]), host=host).send(
        "go"
    )
    marked = [each["text"] for each in objects(host.bodies[-1]) if "cache_control" in each]
    assert [text[-9:] for text in marked] == ["Be brief.", "80 bytes)"][:marks]


async def test_behind_an_alias_refused_thinking_is_left_out(servers):
    server = Claude([ADD, "Done.", "Again."])
    model = Anthropic("our-model", base_url=servers(server).url, api_key="k")
    conversation = Conversation(CHANGES["turn_start"](model))
    assert [(await conversation.send("go")).text for _ in range(2)] == ["Done.", "Again."]
    assert len(server.refusals) == 1
