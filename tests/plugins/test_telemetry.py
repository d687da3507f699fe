"""Spans."""

import pytest

from py_agent import Agent, Conversation, Limits
from py_agent.plugins import ImageFallback, Telemetry
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import finish, of_type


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
