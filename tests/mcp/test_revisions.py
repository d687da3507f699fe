"""Which revision `MCP` speaks, and what is particular to each."""

import json

import pytest

from py_agent.agent_file import Settings
from py_agent.cli.sign_in import TerminalHost
from py_agent.plugins import MCP
from tests.support.calls import Caller
from tests.support.mcp_server import serve_mcp
from tests.support.plain_mcp import HELLO, Legacy, Modern, requests_for


@pytest.mark.parametrize(("legacy", "version"), [(False, "2026-07-28"), (True, "2025-11-25")])
async def test_the_newest_shared_revision_is_spoken(legacy, version):
    with serve_mcp(legacy=legacy) as server:
        async with Caller(MCP(server.url)) as caller:
            assert (await caller.call("add", a=2, b=3)).text == "5"
    assert server.seen[-1][1]["mcp-protocol-version"] == version
    assert bool(server.sessions) == legacy


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, ""),
        (404, "Not found"),
        (500, "<html>"),
        (401, "Only known methods are open to strangers"),
        (200, {"id": 1, "error": {"code": -32601, "message": "Method not found"}}),
        (400, {"error": {"code": -32022, "message": "No", "data": {"supported": ["2025-06-18"]}}}),
    ],
)
async def test_any_sign_of_an_older_server_leads_to_initialize(servers, status, body):
    legacy = Legacy()

    def handle(exchange):
        if exchange.headers["mcp-method"]:
            exchange.reply(body, status=status)
        else:
            legacy(exchange)

    server = servers(handle)
    plugin = MCP(server.url)
    for _ in range(2):
        async with Caller(plugin, host=TerminalHost(Settings())) as caller:
            assert (await caller.call("greet")).text == "Hello."
    is_certain = status not in (401, 500) and "-32022" not in str(body)
    assert len(requests_for(server, "server/discover")) == (1 if is_certain else 2)


async def test_a_new_servers_outage_is_not_reported_as_its_refusal_of_initialize(servers):
    def handle(exchange):
        is_new = exchange.headers["mcp-method"]
        exchange.reply("No database" if is_new else "No header", status=503 if is_new else 400)

    async with Caller(MCP(servers(handle).url)) as caller:
        assert "No database" in await caller.complaint()


async def test_an_error_of_the_new_revision_is_reported_and_not_taken_for_an_older_server(servers):
    error = {"error": {"code": -32021, "message": "It needs sampling"}}
    server = servers(lambda exchange: exchange.reply(error, status=400))
    async with Caller(MCP(server.url)) as caller:
        assert "answered 400: It needs sampling" in await caller.complaint()
    assert len(server.requests) == 1


async def test_marked_arguments_are_repeated_in_headers_and_stay_text(servers, caplog):
    def tool(name, **properties):
        return {"name": name, "inputSchema": {"properties": properties}}

    marked = {"type": "string", "x-mcp-header": "City"}
    optional = {"anyOf": [{"type": "integer"}, {"type": "null"}], "x-mcp-header": "Days"}
    tools = [
        tool("book", place={"properties": {"city": marked}}, days=optional),
        tool("in_a_list", cities={"items": marked}),
        tool("named_so", **{"x-mcp-header": {"type": "string", "default": marked}}),
    ]
    server = servers(Modern({"tools": tools}))
    async with Caller(MCP(server.url)) as caller:
        assert await caller.offered() == ["book", "named_so"]
        await caller.call("book", place={"city": "Oslo"}, days=2.0)
        await caller.call("book", place={"city": "a\r\nCookie: b"}, days=None)
    sent = [each.headers for each in requests_for(server, "tools/call")]
    assert [(each["mcp-param-city"], each["mcp-param-days"]) for each in sent] == [
        ("Oslo", "2"),
        ("=?base64?YQ0KQ29va2llOiBi?=", None),
    ]
    assert "'in_a_list' is left out" in caplog.text


class Closing(Legacy):
    """Closes a call's stream, and the first one that resumes it."""

    refusal = None

    def call(self, exchange, message):
        self.id = message["id"]
        exchange.write("id: 1\nretry: 10\ndata:\n\n")

    def get(self, exchange):
        last = exchange.headers["last-event-id"]
        if not last or self.refusal:
            exchange.reply("", status=self.refusal if last else 405)
        elif last == "1":
            progress = {"method": "notifications/progress", "params": {"progress": 1}}
            exchange.write(f"id: 2\ndata: {json.dumps(progress)}\n\nid: 3\ndata: cut off")
        elif last == "2":
            exchange.write(f"id: 3\ndata: {json.dumps({'id': self.id, 'result': HELLO})}\n\n")


async def test_a_stream_that_the_server_closes_is_resumed_from_its_last_whole_event(servers):
    async with Caller(MCP(servers(Closing()).url)) as caller:
        assert (await caller.call("greet")).text == "Hello."
    assert caller.updates == [{"progress": 1}]


async def test_a_call_that_cannot_be_resumed_is_not_made_again(servers):
    server = servers(closing := Closing())
    closing.refusal = 404
    async with Caller(MCP(server.url)) as caller:
        assert "could not be resumed" in (await caller.call("greet")).text
    assert len(requests_for(server, "tools/call")) == 1
