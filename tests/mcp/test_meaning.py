"""What a server means reaches the model, and what it calls dangerous waits for the visitor."""

import json

import pytest

from py_agent import Agent, Conversation
from py_agent.plugins import MCP
from py_agent.providers import Call, Mock
from tests.support.calls import Caller
from tests.support.plain_mcp import GREET, Modern, requests_for

STOCK = {"shelves": ["C-3", "D-9"]}


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (["Two shelves."], STOCK, 'Two shelves.\n{"shelves":["C-3","D-9"]}'),
        ([""], STOCK, '\n{"shelves":["C-3","D-9"]}'),
        (["Found."], {"result": 7}, 'Found.\n{"result":7}'),
        ([json.dumps(STOCK, indent=1)], STOCK, json.dumps(STOCK, indent=1)),
        (["7"], {"result": 7}, "7"),
        (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
    ],
)
async def test_structured_content_reaches_the_model_once(servers, texts, structured, expected):
    content = [{"type": "text", "text": text} for text in texts]
    server = servers(Modern(call={"content": content, "structuredContent": structured}))
    async with Caller(MCP(server.url)) as caller:
        assert (await caller.call("greet")).text == expected


@pytest.mark.parametrize(
    "field",
    [
        {"type": "string"},
        {"type": "string", "enum": ["soon"]},
        {"allOf": [{"$ref": "#/$defs/Day"}]},
        {"$ref": "#/$defs/Day"},
    ],
)
async def test_null_clears_a_nullable_field_and_is_dropped_from_any_other(servers, field):
    fields = {"due": field | {"nullable": True}, "title": field}
    schema = {"type": "object", "properties": fields, "$defs": {"Day": {"type": "string"}}}
    server = servers(Modern({"tools": [{"name": "edit", "inputSchema": schema}]}))
    async with Caller(MCP(server.url)) as caller:
        await caller.call("edit", due=None)
        await caller.call("edit", due=None, title=None)
    sent = [each.json()["params"]["arguments"] for each in requests_for(server, "tools/call")]
    assert sent == [{"due": None}] * 2


@pytest.mark.parametrize(
    ("options", "waiting"),
    [
        ({}, ["wipe"]),
        ({"approval": False}, []),
        ({"approval": ["greet"]}, ["greet"]),
        ({"approval": ["wpie"]}, ["greet", "wipe"]),
        ({"approval": ["my_wipe"], "prefix": "my_"}, ["greet", "wipe"]),
    ],
)
async def test_a_destructive_tool_or_a_misspelt_name_means_approval(servers, options, waiting):
    wipe = GREET | {"name": "wipe", "annotations": {"destructiveHint": True}}
    server = servers(Modern({"tools": [GREET, wipe]}))
    for name in ("greet", "wipe"):
        async with Caller(MCP(server.url, **options)) as caller:
            result = await caller.start(options.get("prefix", "") + name)
            assert (result.outcome == "paused") == (name in waiting)
    assert len(requests_for(server, "tools/call")) == 2 - len(waiting)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"kind": "list", "value": None}, {"kind": "list"}),
        ({"kind": "list", "value": "[1]"}, {"kind": "list", "value": [1]}),
        ({"kind": "text", "value": "[1]", "page": None}, {"kind": "text", "value": "[1]"}),
        ({"kind": "text", "value": None, "page": None}, {"kind": "text", "value": None}),
    ],
)
async def test_a_slip_is_mended_by_the_branch_that_the_call_chose(servers, given, meant):
    forms = [
        {"properties": {"kind": {"const": "list"}, "value": {"type": "array"}}},
        {"properties": {"kind": {"enum": ["text"]}, "value": {"type": ["string", "null"]}}},
    ]
    schema = {"type": "object", "properties": {"page": {"type": "integer"}}, "oneOf": forms}
    server = servers(Modern({"tools": [{"name": "edit", "inputSchema": schema}]}))
    async with Caller(MCP(server.url)) as caller:
        await caller.call("edit", **given)
    sent = [each.json()["params"]["arguments"] for each in requests_for(server, "tools/call")]
    assert sent == [meant]


@pytest.mark.parametrize(
    ("more", "title"),
    [
        ({"title": "Close {it}", "annotations": {"title": "Older"}}, "Close {it}"),
        ({"annotations": {"title": "Close\n it"}}, "Close it"),
        ({"title": 7}, "Tickets close all"),
    ],
)
async def test_a_call_has_the_servers_title_or_its_name_in_words_and_the_host(servers, more, title):
    server = servers(Modern({"tools": [{**GREET, "name": "tickets.closeAll", **more}]}))
    model = Mock(lambda request: Call(request.tools[0].name))
    agent = Agent(model, plugins=[MCP(server.url, prefix="a_", approval=True)])
    async with Conversation(agent) as conversation:
        await conversation.send("Go")
        [pending] = conversation.pending

    assert (pending.title, pending.host) == (title, server.url.removeprefix("http://"))
