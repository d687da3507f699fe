"""`py-agent run`, as a real process."""

import json
import os
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

from tests.support.puppet import agent_file, prompt
from tests.support.wheels import make_wheel

AGENT = """
import os, time

print("importing")
os.write(1, b"as a child process prints")

@tool(approval=True)
def pay(amount: int) -> str:
    print("paying")
    return f"paid {amount}"

@tool
def hang():
    time.sleep(600)

agent = Agent(puppet, tools=[pay, hang])
"""


@pytest.fixture
def command(tmp_path):
    path = tmp_path / "mon café.py"
    path.write_text(agent_file(AGENT), encoding="utf-8-sig", newline="\r\n")
    return [sys.executable, "-m", "py_agent", "run", path]


def run(command, *arguments, typed="", **options):
    return subprocess.run(
        [*command, *arguments], input=typed, capture_output=True, text=True, **options
    )


def events(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_only_the_answer_is_on_standard_output_and_it_stays_text(command):
    done = run(command, "hi \x1b[2J[bold]")

    assert (done.returncode, done.stdout) == (0, "Heard: hi \ufffd[2J[bold]\n")


def test_a_reader_that_leaves_stops_the_run_quietly(command):
    arguments = [*command, prompt(("hang", {})), "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()

        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == 1


def test_with_no_prompt_it_is_a_chat(command):
    assert run(command, typed="one\n\ntwo\n").stdout == "Heard: one\nHeard: two\n"


@pytest.mark.parametrize(("typed", "says"), [("y\n", "paid 3"), ("too dear\n", "too dear")])
def test_an_approval_is_asked_for(command, typed, says):
    done = run(command, prompt(("pay", {"amount": 3})), "--json", typed=typed)

    assert done.returncode == 0
    assert 'Allow pay({"amount":3})?' in done.stderr
    assert says in next(e["content"] for e in events(done) if e["type"] == "tool_end")


def test_an_unanswered_approval_is_no_success(command):
    done = run(command, prompt(("pay", {"amount": 3})), "--json")

    assert (done.returncode, events(done)[-1]["outcome"]) == (1, "paused")
    assert "paying" not in done.stderr


def test_ctrl_c_stops_a_run_even_in_a_blocked_tool(command):
    arguments = [*command, prompt(("hang", {})), "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if (event := json.loads(line))["type"] == "tool_start":
                process.send_signal(signal.SIGINT)

    assert (process.returncode, event["outcome"]) == (1, "cancelled")


@pytest.mark.parametrize(
    ("source", "says"),
    [("x = 1\nraise KeyError('oops')", "line 2"), ("x = 1", "must define `agent = Agent(...)`")],
)
def test_a_bad_agent_file_is_explained(command, source, says):
    command[-1].write_text(source)

    done = run(command, "hi")

    assert done.returncode == 1
    assert says in done.stderr and "py_agent" not in done.stderr


def test_missing_dependencies_are_installed_aside(command, tmp_path):
    make_wheel(tmp_path / "wheels", "greeting", "TEXT = 'from a wheel'")
    block = 'dependencies = ["greeting"]\n[tool.py-agent]\nindexes = ["wheels"]'
    command[-1].write_text(
        agent_file("import greeting\nagent = Agent(Mock([greeting.TEXT]))", block)
    )

    done = run(command, "hi", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")})

    assert done.stdout == "from a wheel\n"


ASKING = """
from typing import Literal
from pydantic import BaseModel

class Order(BaseModel):
    count: int
    sizes: list[Literal["small", "large"]]
    is_gift: bool = False
    note: str | None = None

@tool
async def order(ctx: ToolContext):
    return await ctx.ask("Your order?", Order)

agent = Agent(puppet, tools=[order], plugins=[Questions()])
"""
COLOUR = ("ask_user", {"question": "Colour?", "options": ["red", "blue"]})


@pytest.mark.parametrize(
    ("wanted", "typed", "content"),
    [
        (
            ("order", {}),
            "many\n3\n2, Small\ny\n\n",
            '{"count":3,"sizes":["large","small"],"is_gift":true,"note":null}',
        ),
        (("order", {}), "\n", "The user declined to answer."),
        (("order", {}), "", "The user declined to answer."),
        (COLOUR, "green\n2\n", "blue"),
        (COLOUR, "", None),
    ],
)
def test_a_question_is_a_prompt(command, wanted, typed, content):
    command[-1].write_text(agent_file(ASKING))

    done = run(command, prompt(wanted), "--json", typed=typed)

    ends = [event["content"] for event in events(done) if event["type"] == "tool_end"]
    assert (ends, done.returncode) == (([content], 0) if content else ([], 1))
    assert f"{wanted[0]} asks: " in done.stderr


def test_a_question_at_a_terminal_drops_arrow_keys_and_can_be_stopped(command):
    pty = pytest.importorskip("pty")
    command[-1].write_text(agent_file(ASKING))
    ours, theirs = pty.openpty()
    arguments = [*command, prompt(("order", {}))]
    with subprocess.Popen(arguments, stdin=theirs, stderr=subprocess.PIPE, text=True) as process:
        os.write(ours, b"1\x1b[D2\nsmall\x04")
        before = "".join(takewhile(lambda line: "1. small" not in line, process.stderr))
        process.send_signal(signal.SIGINT)

        assert "Warning" not in before and "Stopped." in process.stderr.read()
    for end in (ours, theirs):
        os.close(end)


def test_a_recording_has_every_prompt_and_is_never_replaced(command, tmp_path):
    path = tmp_path / "demo.json"
    assert run(command, "--record", path).returncode == 0 and not path.exists()
    run(command, "--record", path, typed="One\nTwo\n")
    recorded = path.read_text()
    assert [each["prompt"] for each in json.loads(recorded)["exchanges"]] == ["One", "Two"]

    again = run(command, "Three", "--record", path)

    assert again.returncode == 1 and "already exists" in again.stderr
    assert path.read_text() == recorded


def test_attachments_go_with_the_first_prompt_and_come_back_in_a_replay(command, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"1,2")
    (tmp_path / "b é.bin").write_bytes(b"\xff\x00")
    attach = ["--attach", "a.csv", "--attach", tmp_path / "b é.bin"]
    first = run(command, *attach, "--record", "demo.json", typed="\nOne\nTwo\n", cwd=tmp_path)
    assert first.returncode == 0

    command[-1].write_text(
        "from py_agent import Agent\nfrom py_agent.providers import Replay\n"
        "agent = Agent(Replay('demo.json', strict=True, speed=99))"
    )
    again = events(run(command, "--json", typed="one\ntwo\n"))

    prompts = [e["message"] for e in again if e["type"] == "message_end" and e["role"] == "user"]
    assert [each.get("attachments") for each in prompts] == [["a.csv", "b é.bin"], None]
    assert [e["outcome"] for e in again if e["type"] == "run_end"] == ["success"] * 2


@pytest.mark.parametrize(
    ("megabytes", "words"), [(None, "Cannot attach"), (21, "20 MB in all"), (51, "may have 50 MB")]
)
def test_a_bad_attachment_is_refused_before_the_agent_loads(command, tmp_path, megabytes, words):
    if megabytes:
        with (tmp_path / "big").open("wb") as file:
            file.truncate(megabytes * 2**20)

    done = run(command, "Hi", "--attach", "big", "--record", "demo.json", cwd=tmp_path)

    assert done.returncode == 1 and words in " ".join(done.stderr.split())
    assert "importing" not in done.stderr and not (tmp_path / "demo.json").exists()
