"""Spans."""

import json
from base64 import b64encode
from types import SimpleNamespace

import pytest
from pydantic import SecretStr

from py_agent import (
    Agent,
    Block,
    Conversation,
    Limits,
    MemoryStore,
    Plugin,
    ToolContext,
    ToolResult,
    UsageError,
    tool,
)
from py_agent.plugins import ImageFallback, Redaction, Telemetry
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import add, finish, of_type


async def echo(text: str) -> str:
    raise ValueError(text)


async def trace(telemetry):
    helper = Agent(Mock(["private"], name="small"), name="helper", plugins=[telemetry])
    replies = [
        ["private", Fail("server", "private")],
        Call("echo", {"text": "private"}),
        Call("delegate_to_helper", {"task": "private"}),
        Fail("auth", "private"),
    ]
    agent = Agent(
        Mock(replies, price=(1, 1)),
        instructions="private",
        tools=[echo],
        sub_agents=[helper],
        plugins=[telemetry],
        limits=Limits(backoff_seconds=0),
    )
    return await finish(Conversation(agent).send("private"))


async def test_spans_nest_and_carry_timings_usage_and_outcome_but_no_content():
    spans = []
    result = await trace(Telemetry(spans.append))
    names = {span.id: span.name for span in spans}
    run = "invoke_agent agent"
    assert [(s.name, names.get(s.parent_id), s.attributes.get("error.type")) for s in spans] == [
        ("chat mock", run, "server"),
        ("chat mock", run, None),
        ("execute_tool echo", run, "tool_error"),
        ("chat mock", run, None),
        ("chat small", "execute_tool delegate_to_helper", None),
        ("execute_tool delegate_to_helper", run, None),
        ("chat mock", run, "auth"),
        (run, None, "auth"),
    ]
    chat, whole = spans[1], spans[-1].attributes
    assert 0 <= chat.attributes["gen_ai.response.time_to_first_chunk"] <= chat.end - chat.start
    assert chat.attributes["gen_ai.usage.output_tokens"] == result.messages[1].usage.output
    assert whole["gen_ai.usage.input_tokens"] == result.usage.input
    assert whole["py_agent.outcome"] == "provider_error"
    assert "private" not in repr([span.to_json() for span in spans])


async def test_times_stay_in_order_on_a_clock_too_coarse_to_move(monkeypatch):
    monkeypatch.setattr("py_agent.plugins.telemetry.time", SimpleNamespace(time=lambda: 1e9))
    spans = []
    await trace(Telemetry(spans.append))
    chat = spans[1]
    assert 0 <= chat.attributes["gen_ai.response.time_to_first_chunk"] <= chat.end - chat.start
    assert len({span.start for span in spans}) == len(spans)


async def test_the_runs_span_ends_after_a_handoff_to_an_agent_without_the_plugin():
    spans, other = [], Agent(Mock(["ok"]), name="b")
    agent = Agent(
        Mock([Call("transfer_to_b")]), handoffs=[other], plugins=[Telemetry(spans.append)]
    )
    await Conversation(agent).send("go")
    assert spans[-1].attributes["py_agent.outcome"] == "success"


async def test_a_plugins_side_calls_have_spans_so_that_the_usage_adds_up():
    spans, eyes = [], Mock(["private", Fail("quota", "private")], name="eyes")
    plugins = [ImageFallback(model=eyes), Telemetry(spans.append)]
    images = [("a.png", b"\x89PNG a"), ("b.png", b"\x89PNG b")]
    conversation = Conversation(Agent(Mock(["ok"], vision=False), plugins=plugins))
    result = await finish(conversation.send("go", attachments=images))
    *chats, run = spans
    assert [
        (s.name, s.parent_id, s.attributes.get("py_agent.plugin"), s.attributes.get("error.type"))
        for s in chats
    ] == [
        ("chat eyes", run.id, "ImageFallback", None),
        ("chat eyes", run.id, "ImageFallback", "quota"),
        ("chat mock", run.id, None, None),
    ]
    assert sum(s.attributes["gen_ai.usage.input_tokens"] for s in chats) == result.usage.input
    assert "private" not in repr(spans)
    assert [event.topic for event in of_type(result, "notice")] == ["image_fallback"]


async def test_spans_go_to_opentelemetry_where_it_is_installed():
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter, own = sdk.TracerProvider(), InMemorySpanExporter(), []
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    await trace(Telemetry(own.append, tracer_provider=provider))
    spans = exporter.get_finished_spans()
    assert [(s.name, set(s.attributes)) for s in spans] == [
        (s.name, set(s.attributes)) for s in own
    ]
    assert spans[0].parent.span_id == spans[-1].context.span_id and not spans[0].status.is_ok


@pytest.mark.parametrize(
    ("name", "provider", "model"),
    [("ollama:qwen3:8b", "ollama", "qwen3:8b"), ("gemini:gemini-4", "gcp.gemini", "gemini-4")],
)
async def test_a_model_calls_span_names_the_provider_and_the_model_apart(name, provider, model):
    spans = []
    await Conversation(Agent(Mock(["ok"], name=name), plugins=[Telemetry(spans.append)])).send("go")
    assert spans[0].name == f"chat {model}"
    assert spans[0].attributes["gen_ai.request.model"] == model
    assert spans[0].attributes["gen_ai.provider.name"] == provider


def quoting(spans, replies, *plugins, **options):
    return Agent(
        Mock(replies), plugins=[Telemetry(spans.append, content=True), *plugins], **options
    )


async def test_content_goes_under_opentelemetrys_names_without_a_files_bytes():
    spans, image = [], b"\x89PNG private"
    agent = quoting(spans, [Call("add", {"a": 1, "b": 2}), "3"], tools=[add], instructions="Add.")
    await Conversation(agent).send("Sum", attachments=[("a.png", image)])
    first, called, second, _ = (span.attributes for span in spans)
    id, arguments = called["gen_ai.tool.call.id"], {"a": 1, "b": 2}
    call = {"type": "tool_call", "id": id, "name": "add", "arguments": arguments}

    assert json.loads(first["gen_ai.system_instructions"]) == [{"type": "text", "content": "Add."}]
    assert json.loads(first["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [call], "finish_reason": "tool_call"}
    ]
    assert json.loads(called["gen_ai.tool.call.arguments"]) == arguments
    assert called["gen_ai.tool.call.result"] == "3"
    prompt, *rest = json.loads(second["gen_ai.input.messages"])
    file = {"type": "file", "file_id": "a.png", "modality": "image", "mime_type": "image/png"}
    assert prompt["parts"][0] == {"type": "text", "content": "Sum"} and file in prompt["parts"]
    assert rest == [
        {"role": "assistant", "parts": [call]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": "3"}]},
    ]
    assert b64encode(image).decode() not in repr(spans)
    with pytest.raises(UsageError, match="True or False"):
        Telemetry(content="false")
    with pytest.raises(UsageError, match="callback takes a function"):
        Telemetry(True)


async def test_content_has_no_key_and_nothing_that_was_redacted_or_blocked(monkeypatch):
    class Guard(Plugin):
        def before_input(self, ctx, message):
            return Block("Not that.") if "private" in message.text else None

        after_reply = before_input

    def settings(key: str):
        return ToolResult("colour: red, password: private", details="private")

    monkeypatch.setenv("OPENAI_API_KEY", own := "private-key-of-a-gateway")
    spans, shaped = [], "sk-private0123456789abcdef"
    replies = [Call("settings", {"key": shaped}), "It is private."]
    agent = quoting(spans, replies, Guard(), Redaction(), tools=[settings], instructions=own)
    conversation = Conversation(agent)
    await conversation.send("Something private")
    await conversation.send("Go", attachments=[("a.txt", b"size: 4, secret: private")])

    assert "private" not in repr(spans)
    assert all(kept in repr(spans) for kept in ("colour: red", "size: 4", "Not that."))


async def log_in(ctx: ToolContext):
    return (await ctx.ask("Password?", SecretStr)).get_secret_value()


@tool(asks=True)
def unlock():
    pin = {"type": "string", "format": "password"}
    return "Password?", {"type": "object", "properties": {"pin": pin}}


@pytest.mark.parametrize("is_heard", [True, False])
@pytest.mark.parametrize(
    ("name", "answer"), [("log_in", "private"), ("unlock", {"pin": "private"})]
)
async def test_content_stops_for_good_at_a_password(name, answer, is_heard):
    spans, store = [], MemoryStore()
    agent = quoting(spans, [Call(name), "It is private."], tools=[log_in, unlock])
    first = agent if is_heard else agent.replace(plugins=[])
    async with await Conversation.open(first, store, "c") as conversation:
        async for event in conversation.send("Let me in"):
            if event.type == "question_asked":
                await conversation.answer(event.question_id, answer)
        await conversation.resume()
    assert ("Let me in" in repr(spans)) == is_heard

    again = agent.replace(model=Mock(default="Still private."))
    async with await Conversation.open(again, store, "c") as conversation:
        await conversation.send("What was it?")
    assert spans[-2].name == "chat mock" and "private" not in repr(spans)


async def test_calls_start_in_their_order_even_by_a_coarse_clock(monkeypatch):
    spans, calls = [], [Call("add", {"a": n, "b": 0}) for n in range(3)]
    monkeypatch.setattr("py_agent.plugins.telemetry.time", SimpleNamespace(time=lambda: 1.8e9))
    await Conversation(quoting(spans, [calls, "Done."], tools=[add])).send("Go")
    starts = {s.start: s.attributes.get("gen_ai.tool.call.result") for s in spans}
    assert [starts[each] for each in sorted(starts)] == [None, None, "0", "1", "2", None]
