"""A server's requests for input, as questions."""

import asyncio
import json
import threading
from queue import Queue

import pytest

from py_agent import Agent, Conversation
from py_agent.plugins import MCP
from py_agent.providers import Call, Mock
from tests.support.calls import Caller
from tests.support.mcp_server import LINK, serve_mcp
from tests.support.plain_mcp import HELLO, Legacy, Modern, requests_for
from tests.support.runs import finish, results


def asking(params, method="elicitation/create"):
    """A server whose tool asks once, and then gives the answer as its result."""

    def call(given):
        if "inputResponses" in given:
            return {"structuredContent": given["inputResponses"]["only"]}
        request = {"method": method, "params": {"message": "Well?", **params}}
        return {"resultType": "input_required", "inputRequests": {"only": request}}

    return Modern(call=call)


def form(**properties):
    return {"requestedSchema": {"type": "object", "properties": properties}}


@pytest.mark.parametrize("legacy", [False, True])
async def test_a_form_and_a_link_name_the_server_and_can_be_declined(legacy):
    with serve_mcp(legacy=legacy) as server:
        async with Caller(MCP(server.url)) as caller:
            asked = caller.answer_with({"guests": 2}, None, {}, None)
            assert (await caller.call("book")).text == "2 inside"
            assert (await caller.call("book")).text == "decline"
            assert (await caller.call("pay")).text == "Paid."
            server.has_paid = False
            assert (await caller.call("pay")).status == "error"
    assert {each.name for each in asked} == {server.url.split("/")[2]}
    assert [each.url for each in asked] == [None, None, LINK, LINK]
    assert asked[0].question == "How many?"


@pytest.mark.parametrize("legacy", [False, True])
async def test_the_calls_clock_stops_while_the_visitor_thinks(legacy):
    with serve_mcp(legacy=legacy) as server:
        async with Caller(MCP(server.url, timeout=1.5)) as caller:
            run = caller.start("book")
            async for event in run:
                if event.type == "question_asked":
                    await asyncio.sleep(1.6)
                    await caller.answer(event.question_id, {"guests": 1})
            assert results((await finish(run)).messages)[-1].text == "1 inside"


async def test_choices_go_by_their_titles_and_defaults_fill_the_gaps(servers):
    colours = [{"const": "#f00", "title": "Red"}, {"const": "#0f0", "title": "Green"}]
    server = asking(
        form(
            one={"type": "string", "oneOf": colours, "default": "#0f0"},
            many={"type": "array", "items": {"anyOf": colours}},
            old={"type": "string", "enum": ["a", "b"], "enumNames": ["Same", "Same"]},
            note={"type": "string", "format": "password", "pattern": "(?<=x)"},
        )
    )
    async with Caller(MCP(servers(server).url)) as caller:
        asked = caller.answer_with({"many": ["Red"], "old": "Same (b)"})
        content = (await caller.call("greet")).details["content"]
    assert content == {"one": "#0f0", "many": ["#f00"], "old": "b"}
    fields = asked[0].schema["properties"]
    assert fields["one"] == {"type": "string", "enum": ["Red", "Green"], "default": "Green"}
    assert fields["note"] == {"type": "string"}


@pytest.mark.parametrize(
    ("server", "said"),
    [
        *(
            (asking({"mode": "url", "url": url}), "must be an HTTPS or loopback URL")
            for url in (
                *("javascript:alert(1)", "http://example.com/", "http://localhost.example.com/"),
                *("https://bank.example@example.com/", "https://b\u0430nk.example/", None),
            )
        ),
        (asking(form(a={"type": "object"})), "cannot be asked for in a form"),
        (asking({"requestedSchema": []}), "not in MCP's form"),
        (asking({"mode": "voice"}), "Its mode is 'voice'"),
        (asking({}, "sampling/createMessage"), "needs sampling/createMessage"),
        (Modern(call={"resultType": "task"}), "cannot be read, 'task'"),
        (Modern(call={"resultType": "input_required"}), "does not say what"),
    ],
)
async def test_what_cannot_be_put_to_the_visitor_fails_the_call(servers, server, said):
    async with Caller(MCP(servers(server).url)) as caller:
        asked = caller.answer_with({})
        result = await caller.call("greet")
    assert result.status == "error" and said in result.text and not asked


async def test_no_character_of_a_link_can_hide_another(servers):
    server = asking({"mode": "url", "url": "http://127.0.0.1:1/a\u202eb c?d=%20"})
    async with Caller(MCP(servers(server).url)) as caller:
        asked = caller.answer_with({})
        assert (await caller.call("greet")).details == {"action": "accept"}
    assert asked[0].url == "http://127.0.0.1:1/a%E2%80%AEb%20c?d=%20"


async def test_a_server_cannot_ask_without_end(servers):
    again = asking(form()).results["tools/call"]({})
    async with Caller(MCP(servers(Modern(call=again)).url)) as caller:
        asked = caller.answer_with(None)
        assert "over 20 questions" in (await caller.call("greet")).text
    assert len(asked) == 20


async def test_a_server_that_only_needs_time_is_asked_again_with_its_state(servers):
    waiting = {"resultType": "input_required", "requestState": ""}
    server = servers(Modern(call=lambda params: HELLO if "requestState" in params else waiting))
    async with Caller(MCP(server.url)) as caller:
        assert (await caller.call("greet")).text == "Hello."
    assert "inputResponses" not in requests_for(server, "tools/call")[1].json()["params"]


async def test_a_question_closes_when_an_older_server_stops_waiting(servers):
    loop, is_asked, is_closed = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

    class Impatient(Legacy):
        def call(self, exchange, message):
            params = {"message": "Well?", **form()}
            for sent, reaction in [
                ({"id": "q", "method": "elicitation/create", "params": params}, is_asked),
                ({"method": "notifications/cancelled", "params": {"requestId": "q"}}, is_closed),
            ]:
                exchange.write(f"data: {json.dumps(sent)}\n\n")
                asyncio.run_coroutine_threadsafe(reaction.wait(), loop).result(20)
            exchange.write(f"data: {json.dumps({'id': message['id'], 'result': HELLO})}\n\n")

    reactions = {"question_asked": is_asked, "question_answered": is_closed}
    async with Caller(MCP(servers(Impatient()).url)) as caller:
        caller.subscribe(lambda event: reactions.get(event.type, asyncio.Event()).set())
        assert (await caller.call("greet")).text == "Hello."


async def test_a_question_on_the_standalone_stream_outlasts_a_call_that_is_not_its_own(servers):
    are_running, may_end, answers = threading.Barrier(3), threading.Event(), Queue()

    class Unrelated(Legacy):
        def __call__(self, exchange):
            if b'"result"' in exchange.body:
                answers.put(exchange.json()["result"])
            super().__call__(exchange)

        def get(self, exchange):
            exchange.write(": open\n\n")
            are_running.wait(20)
            params = {"message": "Well?", **form()}
            question = {"id": "q", "method": "elicitation/create", "params": params}
            exchange.write(f"data: {json.dumps(question)}\n\n")
            exchange.wait_for_hangup()

        def call(self, exchange, message):
            are_running.wait(20)
            is_asking = message["params"]["arguments"]
            result = answers.get(timeout=20) if is_asking else may_end.wait(20)
            exchange.reply({"id": message["id"], "result": {"structuredContent": result}})

    model = Mock([[Call("greet", {}), Call("greet", {"asks": True})], "Done."])
    async with Conversation(Agent(model, plugins=[MCP(servers(Unrelated()).url)])) as conversation:
        async for event in (run := conversation.send("Go")):
            if event.type == "question_asked" and may_end.is_set():
                await conversation.answer(event.question_id, {})
            elif event.type == "question_asked":
                may_end.set()
        assert results((await run).messages)[-1].details["action"] == "accept"
