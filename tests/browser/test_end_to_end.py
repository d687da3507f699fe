"""The main job: a page calls a model on another origin and runs the tool that it asks for."""

import json
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.support import chat_server
from tests.support.browser import ask, start, tool_ends

pytestmark = pytest.mark.first_visit

AGENT = '''
import sys
from py_agent import Agent, tool
from py_agent.providers import OpenAIChat

@tool
def convert(km: float) -> dict:
    """Convert kilometres to miles."""
    return {{"miles": round(km * 0.621371, 1), "platform": sys.platform}}

agent = Agent(OpenAIChat("small", base_url="{url}/v1"), tools=[convert])
'''


def converting(exchange):
    last = exchange.json()["messages"][-1]
    if last["role"] == "tool":
        chat_server.say(exchange, "That is ", str(json.loads(last["content"])["miles"]), " miles.")
    else:
        chat_server.call(exchange, "convert", {"km": 42})


@pytest.fixture(scope="module")
def visit(module_site, module_servers, module_page):
    """One question on a first visit. Only Playwright tells what a page has `asked` for."""
    model, asked = module_servers(converting), None
    if hasattr(module_page, "context"):
        asked = []
        module_page.context.on("request", lambda request: asked.append(request.url))
    start(module_page, module_site.build(AGENT.format(url=model.url)))
    result = ask(module_page, "How far is 42 km?")
    module_page.goto("about:blank")
    return SimpleNamespace(site=module_site, model=model, asked=asked, result=result)


def without_tools(url):
    return AGENT.format(url=url).replace("tools=[convert]", "")


def test_a_question_is_answered_with_a_sandboxed_tool(visit):
    result = visit.result

    assert (result["outcome"], result["text"]) == ("success", "That is 26.1 miles.")
    assert json.loads(tool_ends(result)[0]["content"])["platform"] == "emscripten"
    assert (result["usage"]["input"], result["usage"]["output"]) == (24, 10)


def test_the_page_asks_no_other_host(visit):
    site, model, asked = visit.site, visit.model, visit.asked
    if asked is None:
        pytest.skip("This browser's driver does not list requests.")

    assert visit.result["outcome"] == "success"
    assert f"{model.url}/v1/chat/completions" in asked
    assert [url for url in asked if not url.startswith((site.url, model.url, "blob:"))] == []


@pytest.mark.first_visit(False)
def test_abort_closes_the_stream_and_keeps_the_partial_text(site, servers, any_page):
    hung_up = threading.Event()

    def stalling(exchange):
        chat_server.delta(exchange, content="Once upon")
        if exchange.wait_for_hangup():
            hung_up.set()

    start(any_page, site.build(without_tools(servers(stalling).url)))

    result = any_page.evaluate("""async () => {
        const run = conversation.send("A story");
        for await (const event of run) if (event.type === "part_delta") conversation.abort();
        return run.result;
    }""")

    assert hung_up.wait(30)
    assert (result["outcome"], result["text"]) == ("cancelled", "Once upon")
    assert any_page.evaluate("conversation.messages()")[-1]["stop"] == "aborted"


@pytest.mark.first_visit(False)
def test_replies_share_a_connection_though_each_body_ends_after_its_last_event(site, servers, page):
    ports, ended = [], threading.Semaphore(0)

    def model(exchange):
        ports.append(exchange.client_address[1])
        chat_server.say(exchange, "Hello.")
        exchange.wait_for_hangup(0.02)
        ended.release()

    start(page, site.build(without_tools(servers(model).url)))
    for _ in range(6):
        assert ask(page, "Hi")["text"] == "Hello."
        assert ended.acquire(timeout=30)

    assert len(set(ports)) < len(ports)


def test_the_terminal_gives_the_same_events(visit):
    file, in_page = visit.site.source / "agent.py", visit.result["events"]
    command = [sys.executable, "-m", "py_agent", "run", file, "How far is 42 km?", "--json"]

    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()

    def joined(events):
        steps = []
        for event in events:
            if event["type"] == "part_delta" and steps[-1][0] == "part_delta":
                steps[-1][1] += event["text"]
            else:
                steps.append([event["type"], event.get("text", "")])
        return steps

    assert joined(in_page) == joined(map(json.loads, lines))
    assert ["part_delta", "That is 26.1 miles."] in joined(in_page)
