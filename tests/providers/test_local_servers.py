"""Ollama and servers on loopback: their windows, and models whose templates have no tools."""

import json
from dataclasses import replace

import pytest

from py_agent import Agent, AssistantMessage, Conversation, Plugin, UsageError, UserMessage
from py_agent.plugins import Compaction
from py_agent.providers import Anthropic, Mock, Ollama, OpenAIChat
from tests.providers.servers import LlamaServer, OllamaServer, chats
from tests.providers.wire import Playback, attempt
from tests.support.runs import add, finish

KEY = "sk-a-key-for-the-chat-alone"


def conversation(model, words=0, word="word ", **options):
    history = [
        kind(word * 20) for _ in range(words // 40) for kind in (UserMessage, AssistantMessage)
    ]
    return Conversation(Agent(model, **options), history=history)


def ollama_model(kind, url, **options):
    return kind("m", base_url=url if kind is Ollama else f"{url}/v1", **options)


@pytest.mark.parametrize(
    ("server", "kind"),
    [(LlamaServer, OpenAIChat), (OllamaServer, OpenAIChat), (OllamaServer, Ollama)],
)
async def test_a_model_whose_template_has_no_tools_calls_them_by_schema(servers, server, kind):
    server = servers(server(takes_tools=False))
    model = ollama_model(kind, server.url, api_key=KEY, headers={"x-team": "blue"})
    result = await conversation(model, tools=[add]).send("Add 2 and 3.")
    assert result.text == "It is 5." and result.messages[-2].text == "5"

    asked = [each for each in server.requests if each not in chats(server)]
    assert len({each.path for each in asked}) == len(asked) > 0
    assert not any("authorization" in each.headers or "x-team" in each.headers for each in asked)
    assert all(KEY in each.headers["authorization"] for each in chats(server))


@pytest.mark.parametrize(
    ("takes_tools", "tool_calling", "is_sent"),
    [
        (True, "auto", True),
        (None, "auto", True),
        (False, "template", True),
        (True, "schema", False),
    ],
)
async def test_tools_go_in_the_template_unless_it_has_none_or_the_author_says_otherwise(
    servers, takes_tools, tool_calling, is_sent
):
    server = servers(LlamaServer(takes_tools=takes_tools))
    model = OpenAIChat("m", base_url=f"{server.url}/v1", tool_calling=tool_calling)
    await conversation(model, tools=[add]).send("Add 2 and 3.")
    assert ("tools" in chats(server)[0].json()) == is_sent


async def test_a_format_with_no_schema_for_calls_fails_and_does_not_lose_the_tools(servers):
    server = servers(LlamaServer(takes_tools=False))
    run = conversation(Anthropic("m", base_url=server.url), tools=[add]).send("Add 2 and 3.")
    assert "no place for tools" in (await finish(run)).error.message and not chats(server)
    with pytest.raises(UsageError, match="Only OpenAIChat"):
        Anthropic("m", tool_calling="schema")


@pytest.mark.parametrize(
    ("server", "options", "window"),
    [
        (LlamaServer(window=700), {}, 700),
        (OllamaServer(window=700), {}, 700),
        (OllamaServer(parameters="stop <a>\nnum_ctx      900"), {}, 900),
        (OllamaServer(window=700), {"context_window": 5000}, 5000),
        (OllamaServer(), {"context_window": 10**6}, OllamaServer.TRAINED),
    ],
)
async def test_the_window_is_the_one_that_the_server_really_gives(servers, server, options, window):
    kind = Ollama if isinstance(server, OllamaServer) else OpenAIChat
    model = ollama_model(kind, servers(server).url, **options)
    await conversation(model).send("Hi")
    assert model.context_window == window


@pytest.mark.parametrize(
    ("kind", "is_old", "words", "word"),
    [(Ollama, False, 600, "7 "), (OpenAIChat, False, 600, "7 "), (Ollama, True, 1000, "word ")],
)
async def test_ollama_never_cuts_a_history_in_silence(servers, kind, is_old, words, word):
    ollama = OllamaServer(window=500, is_old=is_old)
    url = servers(ollama).url
    result = await finish(conversation(ollama_model(kind, url), words, word).send("Hi"))
    assert result.outcome == "context_overflow"

    plugins = [Compaction(model=Mock(default="The gist."))]
    result = await conversation(ollama_model(kind, url), words, word, plugins=plugins).send("Hi")
    assert result.outcome == "success" and not ollama.has_cut


async def test_a_server_that_was_still_loading_is_asked_again(servers):
    llama = LlamaServer(takes_tools=False, is_loading=True)
    model = OpenAIChat("m", base_url=f"{servers(llama).url}/v1", retries=0)
    assert (await finish(conversation(model, tools=[add]).send("Add."))).outcome == "provider_error"
    llama.is_loading = False
    assert (await conversation(model, tools=[add]).send("Add.")).text == "It is 5."


@pytest.mark.parametrize(
    "said", ["<html>", "[]", json.dumps({"default_generation_settings": {"n_ctx": "many"}})]
)
async def test_an_answer_that_says_nothing_means_unknown(servers, said):
    server = servers(LlamaServer(props=said))
    model = OpenAIChat("m", base_url=f"{server.url}/v1")
    chat = conversation(model, tools=[add])
    for _ in range(2):
        await chat.send("Hi")
    assert model.context_window is None and "tools" in chats(server)[0].json()
    assert [each.path for each in server.requests].count("/props") == 1


@pytest.mark.parametrize("base_url", ["https://llm.example.com/v1", "/api/llm"])
async def test_no_other_server_is_asked(base_url):
    class Page(Playback):
        def resolve(self, url):
            return f"http://localhost:8000{url}" if url.startswith("/") else url

    host = Page()
    await attempt(OpenAIChat("m", base_url=base_url), host)
    assert len(host.requests) == 1 and host.questions == []


@pytest.mark.parametrize(("window", "outcome"), [(16, "context_overflow"), (17, "success")])
async def test_a_reply_that_ran_past_the_window_is_not_taken_for_an_answer(
    servers, window, outcome
):
    model = OpenAIChat("m", base_url=f"{servers(OllamaServer(window=window)).url}/v1")
    # The server counts 12 tokens in and 5 out.
    assert (await finish(conversation(model).send("Hi"))).outcome == outcome


@pytest.mark.parametrize("path", ["/api/show", "/api/ps"])
async def test_an_ollama_that_did_not_give_its_window_is_asked_at_the_next_turn(servers, path):
    ollama = OllamaServer(busy=(path,))
    model = ollama_model(OpenAIChat, servers(ollama).url)
    chat = conversation(model)
    await chat.send("Hi")
    ollama.busy = ()
    await chat.send("Hi")
    assert model.context_window == ollama.window


@pytest.mark.parametrize("path", ["/api/version", "/api/show"])
async def test_an_ollama_that_stops_answering_questions_still_cuts_nothing(servers, path):
    ollama = OllamaServer()
    model = ollama_model(OpenAIChat, servers(ollama).url)
    await conversation(model).send("Hi")
    ollama.busy, ollama.window = (path,), 500
    result = await finish(conversation(model, 600).send("Hi"))
    assert result.outcome == "context_overflow" and not ollama.has_cut


async def test_each_conversation_asks_once_and_so_notices_another_model(servers):
    server = servers(llama := LlamaServer())
    model = ollama_model(OpenAIChat, server.url)
    first, second = conversation(model, tools=[add]), conversation(model, tools=[add])
    await first.send("Hi")
    llama.takes_tools = False
    assert (await second.send("Add.")).text == "It is 5."
    await first.send("Hi")
    assert [each.path for each in server.requests].count("/props") == 2


@pytest.mark.parametrize(("kind", "window", "words"), [(Ollama, 500, 1000), (OpenAIChat, 16, 1)])
async def test_a_window_that_has_grown_is_noticed_before_refusing(servers, kind, window, words):
    ollama = OllamaServer(window=window)
    chat = conversation(ollama_model(kind, servers(ollama).url))
    await finish(chat.send("Hi"))
    ollama.window = 4096
    assert (await finish(chat.send("word " * words))).outcome == "success"


async def test_a_request_may_have_a_window_of_its_own(servers):
    class Wide(Plugin):
        def transform(self, ctx, request):
            return replace(request, options={"context_window": 2000})

    model = ollama_model(Ollama, servers(OllamaServer(window=500)).url)
    await conversation(model).send("Hi")
    result = await finish(conversation(model, 1000, plugins=[Wide()]).send("Hi"))
    assert result.outcome == "success" and model.context_window == 500
