"""`MCP` under CPython, against a server made with the official package."""

import asyncio
import json

import httpx
import pytest

from py_agent import Agent, Conversation, MemoryStore, UsageError
from py_agent.plugins import MCP
from py_agent.providers import Mock
from tests.support.calls import Caller
from tests.support.mcp_server import PNG, TOOLS, serve_mcp
from tests.support.plain_mcp import Legacy

TOKEN = "a-token-for-the-test-server"


@pytest.fixture
def server(request):
    with serve_mcp(legacy=getattr(request, "param", "") == "legacy") as server:
        yield server


LEGACY = pytest.mark.parametrize("server", ["legacy"], indirect=True)
BOTH = pytest.mark.parametrize("server", ["legacy", "modern"], indirect=True)


async def complaint(plugin):
    async with Caller(plugin) as caller:
        return await caller.complaint()


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"legacy": True, kind: True} for kind in ("json_response", "stateless_http")),
        {"legacy": True},
    ],
    ids=str,
)
async def test_every_page_of_tools_and_every_kind_of_result_arrives(options):
    with serve_mcp(**options) as server:
        async with Caller(MCP(server.url)) as caller:
            assert await caller.offered() == TOOLS
            assert "Add before you count." in caller.mock.requests[-1].system
            assert (await caller.call("add", a=2, b=3)).text == "5"

            weather = await caller.call("weather", city="Tromsø")
            assert weather.details == json.loads(weather.text) == {"city": "Tromsø", "degrees": 21}

            picture = await caller.call("picture")
            shown = [(part.media_type, part.data) for part in picture.parts if part.type == "file"]
            assert shown == [("image/png", PNG)] and "image/svg+xml" in picture.text

            failed = await caller.call("fail")
            assert failed.status == "error" and "Out of paper" in failed.text


async def test_bad_arguments_are_refused_without_asking_the_server(server):
    async with Caller(MCP(server.url)) as caller:
        assert "Invalid arguments" in (await caller.call("add", a="two", b=3)).text
    assert not any("mcp-name" in headers for _, headers in server.seen)


@BOTH
async def test_progress_is_passed_on(server):
    async with Caller(MCP(server.url)) as caller:
        await caller.call("count")
    assert caller.updates == [{"progress": n, "total": 2, "message": f"Step {n}"} for n in (1, 2)]


@pytest.mark.parametrize("how", ["abort", "timeout"])
@BOTH
async def test_a_stopped_call_is_cancelled_on_the_server(server, how):
    async with Caller(MCP(server.url, timeout=1 if how == "timeout" else None)) as caller:
        run = caller.start("hang")
        assert await asyncio.to_thread(server.hanging.wait, 20)
        if how == "abort":
            caller.abort()
        await run
        assert await asyncio.to_thread(server.cancelled.wait, 20)


@LEGACY
async def test_an_expired_session_is_replaced_and_the_call_runs_once(server):
    async with Caller(MCP(server.url)) as caller:
        await caller.offered()
        httpx.delete(server.url, headers={"mcp-session-id": server.sessions[0]}).raise_for_status()
        assert (await caller.call("add", a=1, b=1)).text == "2"
    assert server.added == [(1, 1)] and len(server.sessions) == 2


@LEGACY
async def test_each_conversation_has_a_session_and_ends_it(server):
    plugin = MCP(server.url)
    async with Caller(plugin) as first, Caller(plugin) as second:
        await asyncio.gather(first.offered(), second.offered())
    ended = [headers["mcp-session-id"] for method, headers in server.seen if method == "DELETE"]
    assert len(ended) == 2 and set(ended) == set(server.sessions)


@LEGACY
async def test_conversations_with_one_id_in_two_stores_share_no_session(server):
    agent = Agent(Mock(default="ok"), plugins=[MCP(server.url)])
    first, second = [await Conversation.open(agent, MemoryStore(), "main") for _ in range(2)]
    async with first, second:
        await first.send("go")
        await second.send("go")
    assert len(server.sessions) == 2


async def test_credentials_are_sent_and_never_shown():
    async def headers():
        return {"Authorization": f"Bearer {TOKEN}"}

    with serve_mcp(token=TOKEN) as server:
        assert "401" in await complaint(MCP(server.url))
        for given in (headers, await headers()):
            async with Caller(MCP(server.url, headers=given)) as caller:
                assert (await caller.call("whoami")).text == "Bearer [redacted]"
                assert TOKEN not in caller.export("json")


@pytest.mark.parametrize("wanted", [["add"], lambda name: name.startswith("a")])
async def test_a_filter_hides_the_other_tools(server, wanted):
    async with Caller(MCP(server.url, tools=wanted, prefix="calc_")) as caller:
        assert await caller.offered() == ["calc_add"]
        assert (await caller.call("calc_add", a=1, b=2)).text == "3"
        assert (await caller.call("calc_count")).status == "error"


async def test_a_name_that_providers_refuse_is_changed(server):
    server.add_tool(lambda: "A note.", name="notes.read")
    async with Caller(MCP(server.url, tools=["notes.read"])) as caller:
        [name] = await caller.offered()
        assert name.startswith("notes_read") and (await caller.call(name)).text == "A note."


async def test_named_tools_wait_for_approval_and_a_misspelt_name_is_reported(server, caplog):
    async with Caller(MCP(server.url, approval=["add", "cuont"])) as caller:
        assert (await caller.start("add", a=1, b=2)).outcome == "paused" and server.added == []
        await caller.decide(caller.pending[0].call_id, approve=True)
        await caller.resume()
    assert server.added == [(1, 2)] and "approval= names 'cuont'" in caplog.text


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("<html>", 200, "not MCP"),
        ("", 200, "without a result"),
        ("Down", 503, "answered 503: Down"),
        ({"id": 1, "result": {"protocolVersion": "1999"}}, 200, "speaks version '1999'"),
        ({"id": 1, "error": {"message": "No."}}, 200, "refused: No."),
    ],
)
async def test_a_broken_server_is_reported_and_the_turn_goes_on(servers, body, status, said):
    broken = servers(lambda exchange: exchange.reply(body, status=status))
    assert said in await complaint(MCP(broken.url))


def test_names_come_in_lists():
    with pytest.raises(UsageError, match="lists of names"):
        MCP("/mcp", tools="search")


async def test_an_older_server_that_forgets_a_session_with_a_400_gets_a_new_one(servers):
    plain = Legacy({}, version="2024-11-05")
    async with Caller(MCP(servers(plain).url, headers=lambda: None)) as caller:
        assert (await caller.call("greet")).text == "Hello."
        plain.session = "second"
        assert (await caller.call("greet")).text == "Hello."


async def test_empty_keywords_of_the_wrong_shape_are_neither_checked_nor_sent(servers):
    plain = Legacy({"type": "object", "properties": [], "required": None, "anyOf": None})
    async with Caller(MCP(servers(plain).url)) as caller:
        assert (await caller.call("greet")).text == "Hello."
    assert caller.mock.requests[0].tools[0].parameters == {"type": "object"}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ({"pattern": r"^\p{L}+$"}, "Hello."),
        ({"pattern": r"^\p{L}+$", "maxLength": 2}, "Invalid arguments"),
        ({"pattern": "^Z"}, "Invalid arguments"),
        ({"$ref": "#/nowhere"}, "The tool's own schema cannot be used"),
    ],
)
async def test_a_schema_is_checked_as_far_as_python_can_read_it(servers, name, said):
    plain = Legacy(
        {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"name": name}}
    )
    async with Caller(MCP(servers(plain).url)) as caller:
        assert (await caller.call("greet", name="Åse")).text.startswith(said)


async def test_an_image_may_come_in_lines(servers):
    plain = Legacy({}, [{"type": "image", "data": f"{PNG[:8]}\n{PNG[8:]}\n"}])
    async with Caller(MCP(servers(plain).url)) as caller:
        image = (await caller.call("greet")).parts[-1]
    assert (image.name, image.data) == ("greet-1.png", PNG)
