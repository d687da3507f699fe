"""`MCP` from a page in Chromium, across origins."""

import json
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest

from tests.support.browser import start
from tests.support.firefox import until
from tests.support.mcp_server import CORS, PNG, serve_mcp
from tests.support.puppet import agent_file, call, prompt

TOKEN = "a-token-for-the-test-server"
#: These were enough before 2026-07-28, whose preflight they make fail.
HEADERS = ["authorization", "content-type", "mcp-session-id", "mcp-protocol-version"]


@pytest.fixture(scope="module")
def world(module_site, chromium):
    hidden = {"allow_origins": [module_site.origin], "allow_headers": HEADERS}
    cors = hidden | {"expose_headers": ["mcp-session-id"]}
    with ExitStack() as stack:
        servers = {
            "sse": stack.enter_context(serve_mcp(cors=cors, token=TOKEN)),
            "json": stack.enter_context(serve_mcp(cors=cors, json_response=True)),
            "modern": stack.enter_context(serve_mcp(cors=CORS)),
            "no_cors": stack.enter_context(serve_mcp()),
            "hidden_session": stack.enter_context(serve_mcp(cors=hidden)),
        }
        source = f"""
        headers = {{"authorization": "Bearer {TOKEN}"}}
        agents = [
            Agent(puppet, name=name, plugins=[MCP(url, headers=headers)])
            for name, url in { ({name: server.url for name, server in servers.items()}) }.items()
        ]"""
        page = stack.enter_context(chromium.new_page())
        start(page, module_site.build(agent_file(source)))
        yield SimpleNamespace(page=page, **servers)


def greet(page, agent):
    return page.evaluate("(agent) => collect(conversation.send('Hello', {agent}))", agent)


@pytest.mark.parametrize("agent", ["sse", "json", "modern"])
def test_tools_from_every_page_of_the_list_give_their_results(world, agent):
    greet(world.page, agent)
    assert call(world.page, "add", a=2, b=3)["content"] == "5"
    assert "Invalid arguments" in call(world.page, "add", a="two", b=3)["content"]
    assert call(world.page, "weather", city="Oslo")["details"] == {"city": "Oslo", "degrees": 21}
    assert call(world.page, "whoami")["content"] == "Bearer [redacted]"
    call(world.page, "picture")
    assert world.page.evaluate("conversation.messages()")[-2]["parts"][-1]["data"] == PNG
    assert bool(getattr(world, agent).sessions) == (agent != "modern")


@pytest.mark.parametrize("agent", ["sse", "modern"])
def test_progress_arrives_and_an_abort_reaches_the_server(world, agent):
    greet(world.page, agent)
    server = getattr(world, agent)
    assert [update["progress"] for update in call(world.page, "count")["updates"]] == [1, 2]
    world.page.evaluate("(text) => { window.run = conversation.send(text) }", prompt(("hang", {})))
    until(server.hanging.is_set, "the call to start")
    assert world.page.evaluate("(conversation.abort(), run.result)")["outcome"] == "cancelled"
    until(server.cancelled.is_set, "the call to be cancelled")


def test_an_expired_session_is_replaced(world):
    greet(world.page, "json")
    [session] = world.json.sessions
    httpx.delete(world.json.url, headers={"mcp-session-id": session}).raise_for_status()
    assert call(world.page, "add", a=4, b=4)["content"] == "8"
    assert len(world.json.sessions) == 2


@pytest.mark.parametrize(
    ("agent", "advice"),
    [("no_cors", "must allow the headers"), ("hidden_session", "must expose mcp-session-id")],
)
def test_wrong_cors_settings_are_explained(world, agent, advice):
    events = greet(world.page, agent)["events"]
    assert advice in json.dumps([event["data"] for event in events if event["type"] == "notice"])
