import json
import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from py_agent import (
    Agent,
    Conversation,
    Delta,
    Limits,
    RunError,
    UsageError,
    UserMessage,
    tool,
)
from py_agent.hosts.browser.dev import pace, recorder
from py_agent.model import Request
from py_agent.providers import Call, Fail, Mock, Replay, Think, replay
from py_agent.providers.recording import recorded_prompts
from py_agent.toolkit import secrets

FROZEN = Path(__file__).with_name("recording-v1.json")
EMPTY = {"prompt": "a", "replies": []}


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording.json"


async def save(conversation, path, paces=None):
    path.write_text((await recorder.record(conversation.scope, paces or {})).text)


async def record(agent, path, *prompts):
    conversation, stopwatch = Conversation(agent), pace.Stopwatch()
    conversation.subscribe(stopwatch)
    for prompt in prompts:
        await conversation.send(prompt)
    await save(conversation, path, stopwatch.paces)
    return conversation


def player(path, **options):
    return Conversation(Agent(Replay(path, speed=math.inf, **options), tools=[add]))


def story(conversation):
    return [
        (message.role, [getattr(part, "arguments", None) or part.text for part in message.parts])
        for message in conversation.messages
    ]


async def test_the_frozen_sample_plays_while_its_tool_really_runs():
    conversation = player(FROZEN, strict=True)
    result = await conversation.send("what is  2 + 3? ")
    assert story(conversation)[1:] == [
        ("assistant", ["A sum.", {"a": 2, "b": 3}]),
        ("tool", ["5"]),
        ("assistant", ["It is five."]),
    ]
    assert (result.usage.input, result.usage.output) == (100, 16)


async def test_a_recording_plays_back_the_same_conversation(path):
    replies = [[Think("Hm."), Call("add", {"a": 1, "b": 2})], "Three\n\n  🌍", "First.", "Second."]
    prompts = ["Add", "Again", "Again"]
    original = await record(Agent(Mock(replies), tools=[add]), path, *prompts)
    conversation = player(path, strict=True)
    for prompt in prompts:
        await conversation.send(prompt)
    assert story(conversation) == story(original)
    assert [*recorded_prompts(path.read_text())] == ["Add", "Again"]


async def test_prompts_may_come_in_any_order_and_others_get_the_default(path):
    await record(Agent(Mock(["A.", "B."])), path, "a", "b")
    conversation = player(path, default="Sorry.")
    assert [(await conversation.send(p)).text for p in "bcab"] == ["B.", "Sorry.", "A.", "B."]


async def test_strict_mode_shows_the_difference():
    with pytest.raises(RunError, match=r"- What is 2 \+ 3\?\n\+ What is 2 \+ 4\?"):
        await player(FROZEN, strict=True).send("What is 2 + 4?")


async def test_a_failed_attempt_and_keys_are_left_out(path):
    secrets.remember("sk-never-recorded")
    model = Mock([["Half a", Fail("server")], "Got sk-never-recorded."])
    await record(Agent(model, limits=Limits(backoff_seconds=0)), path, "Hi")
    assert (await player(path, strict=True).send("Hi")).text == "Got [redacted]."


async def test_a_sub_agent_plays_from_the_same_file_and_suggests_nothing(path):
    def team(boss, checker):
        return Agent(boss, sub_agents=[Agent(checker, name="checker", description="Checks.")])

    boss = Mock(["Hello."])
    await Conversation(team(boss, Mock([]))).send("Hi")
    boss = Mock([Call(boss.requests[0].tools[0].name, {"task": "Check it."}), "Checked."])
    original = await record(team(boss, Mock(["Fine."])), path, "Go")
    model = Replay(path, strict=True, speed=math.inf)
    conversation = Conversation(team(model, model))
    await conversation.send("Go")
    assert story(conversation) == story(original)
    assert ("tool", ["Fine."]) in story(conversation)
    assert [*recorded_prompts(path.read_text())] == ["Go"]


async def test_a_steered_run_plays_to_its_end_with_or_without_the_steering(path):
    async def run(model, steering):
        @tool(sandbox=False)
        async def work() -> str:
            """Work."""
            if steering:
                await conversation.steer(steering)
            return "done"

        conversation = Conversation(Agent(model, tools=[work]))
        return (await conversation.send("Go")).text, conversation

    _, original = await run(Mock([Call("work", {}), "Briefly."]), "Be brief.")
    await save(original, path)
    assert [*recorded_prompts(path.read_text())] == ["Go"]
    for steering in ("Be brief.", None):
        assert (await run(Replay(path, strict=True, speed=math.inf), steering))[0] == "Briefly."


async def test_the_pace_is_recorded_and_played(monkeypatch, path):
    clock = SimpleNamespace(now=0.0)

    async def sleep(seconds):
        clock.now += seconds

    class Slow:
        async def stream(self, request):
            for wait, word in [(2, "a"), (0.5, " b"), (0.5, " c")]:
                await sleep(wait)
                yield Delta("text", word)

    monkeypatch.setattr(pace, "monotonic", lambda: clock.now)
    monkeypatch.setattr(replay, "monotonic", lambda: clock.now)
    monkeypatch.setattr(replay, "asyncio", SimpleNamespace(sleep=sleep))
    await record(Agent(Slow()), path, "Hi")
    clock.now = 0
    chunks = Replay(path, speed=2).stream(Request(messages=[UserMessage("Hi")]))
    assert [clock.now async for chunk in chunks if isinstance(chunk, Delta)] == [1, 1.25, 1.5]


async def test_a_relative_path_is_beside_the_calling_file_or_else_in_the_working_folder(
    monkeypatch, tmp_path, path
):
    await record(Agent(Mock(["Here."])), path, "Hi")
    script = tmp_path / "agent.py"
    script.write_text("from py_agent.providers import Replay\nmodel = Replay('recording.json')")
    assert (await Conversation(Agent(runpy.run_path(script)["model"])).send("Hi")).text == "Here."
    with pytest.raises(UsageError, match="include"):
        Replay("recording.json")
    monkeypatch.chdir(tmp_path)
    assert (await player("recording.json").send("Hi")).text == "Here."


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("# Notes", "not JSON"),
        ("[]", "not a recording"),
        ({"version": 3}, "Upgrade"),
        ({"version": 2, "exchanges": [{**EMPTY, "follows": 7}]}, "follows 7"),
        ({"version": 2, "exchanges": [{**EMPTY, "id": 1}] * 2}, "have the id 1"),
        ({"version": 2, "exchanges": [{**EMPTY, "files": [{"name": "a"}]}]}, "either 'text'"),
        ({"exchanges": [{**EMPTY, "files": [{"name": "a", "data": "é"}]}]}, "not base64"),
        ({"exchanges": [{"prompt": "a"}]}, "'replies' is missing"),
        ({"exchanges": [{"prompt": 1, "replies": []}]}, "should be a string"),
    ],
)
def test_a_file_that_is_no_recording_is_explained_and_has_no_prompts(path, change, words):
    text = (
        change if isinstance(change, str) else json.dumps(json.loads(FROZEN.read_text()) | change)
    )
    path.write_text(text)
    with pytest.raises(UsageError, match=words):
        Replay(path)
    assert [*recorded_prompts(text)] == []
