"""`py-agent dev`, as an author uses it."""

import re
import shutil
import subprocess
import sys
from itertools import takewhile

import httpx
from playwright.sync_api import expect

from tests.support.browser import ROOT
from tests.support.chat import Chat
from tests.support.firefox import until

AGENT = """from py_agent import Agent
from py_agent.providers import Mock
agent = Agent(Mock([], default="{}"))
"""


def test_each_save_shows_in_the_open_page(built_runtime, tmp_path, page):
    path = tmp_path / "agent.py"
    path.write_text(AGENT.format("First version"))
    command = [sys.executable, "-m", "py_agent", "dev", path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with page.expect_response("**/dev/changes"):
                page.goto(url)

            path.write_text("def broken(:\n")
            expect(page.get_by_role("alert")).to_contain_text("agent.py:1: syntax error")
            path.write_text(AGENT.format("Second version"))
            page.locator("py-agent-chat textarea").fill("Hello")
            page.keyboard.press("Enter")

            expect(
                page.locator("py-agent-chat").get_by_text("Second version").first
            ).to_be_visible()
            assert httpx.get(url + "agent.py").status_code == 404
            assert httpx.get(url, headers={"host": "rebound.test"}).status_code == 403
        finally:
            process.terminate()


def test_a_failure_to_import_the_agent_file_reaches_the_terminal(built_runtime, tmp_path, page):
    path, log = tmp_path / "agent.py", tmp_path.with_suffix(".log")
    path.write_text(AGENT + "print('So far', end='')\n1 / 0\n")
    command = [sys.executable, "-m", "py_agent", "dev", path, "--port", "0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            chat = Chat(page, url)
            expect(chat.part("error")).to_contain_text("ZeroDivisionError")
            until(lambda: "ZeroDivisionError" in log.read_text(), "the traceback")
            assert re.search(
                r'(?s)agent.py:4: So far\nTraceback.*"agent.py", line 5', log.read_text()
            )

            with page.expect_navigation():
                path.write_text(FAILS_IN_THE_SANDBOX)
            chat.send("Go")
            until(lambda: "KeyError: 'here'" in log.read_text(), "the sandbox's traceback")
            assert 'File "agent.py", line 6' in log.read_text()
        finally:
            process.terminate()


FAILS_IN_THE_SANDBOX = """import sys
from py_agent import Agent, tool
from py_agent.providers import Call, Mock

if "py_agent.hosts.browser.worker" not in sys.modules:
    raise KeyError("here")

def nothing():
    pass

agent = Agent(Mock([Call("nothing"), "Done."]), tools=[nothing])
"""

FAILING = """from py_agent import Agent, tool
from py_agent.providers import Call, Mock

def divide():
    print("Dividing \\x1b[2J", end="")
    return 1 / 0

@tool(sandbox=False)
def chatter():
    print("In the worker")

def flood():
    for number in range(3000):
        print(number)

script = [Call("chatter"), Call("divide"), "Done.", Call("flood"), "Again."]
agent = Agent(Mock(script), tools=[divide, chatter, flood])
"""


def test_prints_and_tracebacks_reach_the_terminal_and_the_inspector(built_runtime, tmp_path, page):
    (tmp_path / "agent.py").write_text(FAILING)
    command = [sys.executable, "-m", "py_agent", "dev", tmp_path, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            chat = Chat(page, url)
            chat.send("Go")
            expect(chat.replies).to_have_text(["Done."])
            terminal = "".join(
                takewhile(lambda line: "ZeroDivisionError" not in line, process.stderr)
            )
            inspector = page.get_by_role("complementary", name="Inspector")
            inspector.get_by_role("button", name="Inspect").click()
            inspector.get_by_role("button", name="Output").click()

            for said in ("agent.py:10", "agent.py:5", 'File "agent.py", line 6, in divide'):
                assert said in terminal
                expect(inspector).to_contain_text(said)
            assert "\x1b" not in terminal and "py_agent" not in terminal
            chat.idle().send("Flood")
            expect(chat.replies.last).to_have_text("Again.")
            assert [m["status"] for m in chat.messages() if "status" in m] == ["ok", "error", "ok"]
            elsewhere = {"origin": "http://localhost:1"}
            assert httpx.post(url + "dev/output", json=[], headers=elsewhere).status_code == 403
        finally:
            process.terminate()


def add_up(page):
    for label, option in {"Add up": "Paid", "By": "Who", "one unit": "Yes"}.items():
        page.get_by_role("group", name=label).get_by_label(option, exact=True).check()
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.get_by_role("log").get_by_text("Ask again")).to_be_visible()


def test_a_run_of_the_analyst_is_saved_and_plays_from_one_file_offline(site, tmp_path, page):
    folder = shutil.copytree(ROOT / "examples/analyst", tmp_path / "analyst")
    path, table = folder / "agent.py", tmp_path / "dépenses.csv"
    table.write_text("Who;Paid\nZoé;7\nBob;4\nZoé;5\n", encoding="utf-16")
    (folder / "recording.json").write_text("An earlier one")
    command = [sys.executable, "-m", "py_agent", "dev", path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            chat = Chat(page, re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0])
            chat.idle().element.locator("input[type=file]").first.set_input_files(table)
            chat.send("Who paid what?")
            chat.button("Continue without a key").click()
            add_up(page)
            chat.idle()
            assert chat.element.bounding_box()["width"] > 0.9 * page.viewport_size["width"]
            page.get_by_role("button", name="Inspect").click()
            page.get_by_role("button", name="Save as recording").click()
            status = page.get_by_role("complementary").get_by_role("status")
            expect(status).to_contain_text('Replay("recording-2.json")')
        finally:
            process.terminate()
    assert (folder / "recording.json").read_text() == "An earlier one"

    source = re.sub(r"suggestions = .*", 'include = ["recording-2.json"]', path.read_text())
    path.write_text(
        f"{source}from py_agent.providers import Replay\n"
        "model = Replay('recording-2.json', speed=10)\n"
        "agent = Agent(model, tools=[analyst], plugins=[Files(), Code()])\n"
    )
    site.build(path, single_file=True)
    page.context.set_offline(True)
    chat = Chat(page, (site.folder / "index.html").as_uri())
    chat.button("Who paid what?").click()
    add_up(page)

    expect(chat.part("user")).to_contain_text("dépenses.csv")
    sums = page.get_by_role("table").last.get_by_role("cell")
    expect(sums).to_have_text(["Zoé", "12", "Bob", "4"])
    expect(chat.part("image")).not_to_have_js_property("naturalWidth", 0)
