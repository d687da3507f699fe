"""When `MCP` lists a server's tools, and what a turn does if that is slow or fails."""

import asyncio
import threading

import pytest

from py_agent.plugins import MCP
from py_agent.plugins.mcp import listing
from tests.support.calls import Caller
from tests.support.plain_mcp import GREET, Modern, requests_for
from tests.support.runs import finish, of_type

WAVE = GREET | {"name": "wave"}


async def until_offered(caller, names):
    async with asyncio.timeout(20):
        while await caller.offered() != names:
            await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("second", "names"),
    [
        ({"tools": [WAVE]}, ["greet", "wave"]),
        ({"tools": [GREET], "nextCursor": ""}, ["greet"]),
        ({"error": {"code": -32602, "message": "Invalid cursor"}}, ["greet"]),
    ],
    ids=["another page", "the first again", "a refusal"],
)
async def test_an_empty_cursor_is_followed(servers, second, names):
    first = {"tools": [GREET], "nextCursor": ""}
    server = servers(Modern(lambda params: second if params.get("cursor") == "" else first))
    async with Caller(MCP(server.url)) as caller:
        assert await caller.offered() == names
    assert len(requests_for(server, "tools/list")) == 2


async def test_a_list_is_kept_for_as_long_as_the_server_says(servers):
    page = {"tools": [GREET], "ttlMs": 0}
    server = servers(Modern(page))
    async with Caller(MCP(server.url)) as caller:
        assert await caller.offered() == ["greet"]
        page |= {"tools": [WAVE], "ttlMs": 60_000}
        await until_offered(caller, ["wave"])
        asked = len(server.requests)
        await caller.offered()
    assert len(server.requests) == asked


async def test_only_one_turn_waits_for_a_slow_server_whose_tools_come_later(servers, monkeypatch):
    awake = threading.Event()
    server = servers(Modern(lambda _: awake.wait(60) and {"tools": [GREET]}))
    plugin = MCP(server.url)
    async with Caller(plugin) as caller, Caller(plugin) as another:
        monkeypatch.setattr(listing, "_LONG_WAIT", 0.05)
        assert "is slow" in await caller.complaint()
        assert "are not available" in caller.mock.requests[-1].system
        # Any more such waits would outlast the server's sleep, and so give its tools.
        monkeypatch.setattr(listing, "_LONG_WAIT", 100)
        assert not of_type(await finish(caller.send("Again")), "notice")
        assert await caller.offered() == await another.offered() == []
        awake.set()
        await until_offered(caller, ["greet"])


async def test_a_server_that_is_down_is_reported_once_and_its_last_list_stays(servers):
    modern, is_up = Modern({"tools": [GREET], "ttlMs": 0}), threading.Event()
    server = servers(lambda each: modern(each) if is_up.is_set() else each.reply("", status=503))
    async with Caller(MCP(server.url)) as caller:
        assert "answered 503" in await caller.complaint()
        assert not of_type(await finish(caller.send("Again")), "notice")
        is_up.set()
        await until_offered(caller, ["greet"])
        is_up.clear()
        assert "answered 503" in (await caller.call("greet")).text


async def test_an_endless_list_is_refused(servers):
    def page(params):
        return {"tools": [], "nextCursor": params.get("cursor", "") + "x"}

    async with Caller(MCP(servers(Modern(page)).url)) as caller:
        assert "over 100 pages" in await caller.complaint()


async def test_the_failure_of_a_slow_server_is_reported_too(servers, monkeypatch):
    awake = threading.Event()
    server = servers(lambda exchange: awake.wait(60) and exchange.reply("", status=502))
    monkeypatch.setattr(listing, "_LONG_WAIT", 0.05)
    async with Caller(MCP(server.url)) as caller, asyncio.timeout(20):
        assert "is slow" in await caller.complaint()
        awake.set()
        while not (notices := of_type(await finish(caller.send("Again")), "notice")):
            await asyncio.sleep(0.01)
    assert "answered 502" in notices[0].data["message"]
