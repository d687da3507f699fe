"""What small and local models do: think in tags, call in text, and nearly fit a schema."""

import random

import pytest
from pydantic import BaseModel

from py_agent import Agent, Conversation, Delta, MemoryStore, Tool
from py_agent.providers import Call, Mock, Think
from tests.support.runs import add, counted, finish, of_type, plugin, said


class Pieces:
    def __init__(self, pieces):
        self.pieces = pieces

    async def stream(self, request):
        for piece in self.pieces:
            yield Delta("text", piece)


@pytest.mark.parametrize(
    ("whole", "thinking", "text"),
    [
        ("<think>\nIs a < b?</t</think>\n\nYes.", "Is a < b?</t", "Yes."),
        ("\n <think>Hm.</think>Use <think> tags.", "Hm.", "Use <think> tags."),
        ("<think>\n\n</think>\n\nYes.", "", "Yes."),
        ("Use <think>x</think>.", "", "Use <think>x</think>."),
        (" <thing> is a tag", "", " <thing> is a tag"),
        ("<thin", "", "<thin"),
    ],
)
async def test_reasoning_in_tags_at_the_start_is_thinking_however_it_is_split(
    whole, thinking, text
):
    rng = random.Random(whole)
    for chance in (0, 0.2, 0.2, 0.5, 1):
        cuts = [0, *(n for n in range(1, len(whole)) if rng.random() < chance)]
        pieces = [whole[a:b] for a, b in zip(cuts, [*cuts[1:], None], strict=True)]
        result = await finish(Conversation(Agent(Pieces(pieces))).send("go"))
        wanted = [(kind, each) for kind, each in [("thinking", thinking), ("text", text)] if each]
        assert [(part.type, part.text) for part in result.messages[-1].parts] == wanted
        assert "".join(e.text for e in of_type(result, "part_delta") if e.kind == "text") == text


@pytest.mark.parametrize(
    "text",
    [
        'On it.\n<tool_call>\n{"name": "pay", "arguments": {"amount": 3}}\n</tool_call>',
        '<tool_call>{"arguments": {"amount": 3,}, "name": "pay"',
        "<function=pay>\n<parameter=amount>3</parameter>\n</function>",
        '[TOOL_CALLS]pay[ARGS]{"amount": 3}',
        '{"name": "pay", "parameters": {"amount": 3}}',
        '{"name": "pay", "arguments": {}}\n{"name": "pay", "arguments": {}}',
        '{"type": "function", "function": {"name": "pay", "arguments": "{}"}}',
        "[pay(amount=3)]",
        '<|channel|>commentary to=functions.pay json<|message|>{"amount": 3}',
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>pay\n{}",
        "<tool_call>pay\n<arg_key>amount</arg_key>",
        '```json\n{"name": "pay", "arguments": {"amount": 3}}\n```',
    ],
)
async def test_a_call_in_text_is_asked_for_again_and_then_fails_with_the_cause(text):
    pay, ran = counted()
    mock = Mock([text, Call("pay", {"amount": 3}), "Paid."], default=text)
    conversation = Conversation(Agent(mock, tools=[pay]))
    assert (await finish(conversation.send("go"))).text == "Paid." and ran == [3]
    assert "tool interface" in mock.requests[1].messages[-1].text
    assert text not in [message.text for message in conversation.messages]

    result = await finish(conversation.send("again"))
    assert result.outcome == "provider_error" and "call to pay as text" in result.error.message
    assert len(mock.requests) == 6 and ran == [3]


@pytest.mark.parametrize(
    "text",
    [
        'Qwen writes `<tool_call>{"name": "pay"}` for that.',
        'Like this:\n```\n<tool_call>{"name": "pay"}</tool_call>\n```',
        '<tool_call>{"name": "other"}</tool_call>',
        '{"name": "pay"}',
        '{"name": "pay", "parameters": {"properties": {}}}',
        "Qwen wraps calls in <tool_call> tags; I did not need to pay for that.",
    ],
)
async def test_talk_of_a_call_is_an_answer(text):
    assert (await Conversation(Agent(Mock([text]), tools=[counted()[0]])).send("go")).text == text


class Line(BaseModel):
    tags: list[str]
    count: int = 1


@pytest.mark.parametrize(
    ("given", "changed"),
    [
        ({"ids": "[1, 2]"}, {"ids": [1, 2]}),
        ({"line": '{"tags": "[\\"a\\"]", "count": null}'}, {"line": Line(tags=["a"])}),
        ({"limit": None, "line": None}, {}),
        (
            {"limit": None, "note": '{"a": 1}', "either": "[1]"},
            {"note": '{"a": 1}', "either": "[1]"},
        ),
        ({"limit": None, "either": None}, {"either": None}),
        ({"ids": "1, 2"}, None),
        ({"ids": None}, None),
    ],
)
async def test_a_near_miss_is_accepted_only_where_it_can_mean_one_thing(given, changed):
    ran = []

    async def order(
        ids: list[int],
        line: Line | None = None,
        limit: int = 5,
        note: str = "",
        either: str | list[int] | None = "",
    ):
        ran.append({"ids": ids, "line": line, "limit": limit, "note": note, "either": either})

    mock = Mock([Call("order", {"ids": []} | given), "ok"])
    result = await Conversation(Agent(mock, tools=[order])).send("go")
    usual = {"ids": [], "line": None, "limit": 5, "note": "", "either": ""}
    assert ran == ([] if changed is None else [usual | changed])
    assert result.messages[1].tool_calls[0].arguments == {"ids": []} | given


async def test_guards_and_the_visitor_see_a_near_miss_as_it_will_run():
    seen = []
    schema = {"properties": {"paths": {"type": "array"}}}

    def problems(schema, value):
        return [] if isinstance(value["paths"], list) else ["not a list"]

    remove = Tool.from_schema("remove", "", schema, print, problems=problems, approval=True)
    guard = plugin(before_tool=lambda ctx, call: seen.append(call.arguments))
    agent = Agent(Mock([Call("remove", {"paths": '["a"]'})]), tools=[remove], plugins=[guard])
    conversation = Conversation(agent)
    await conversation.send("go")
    assert seen == [conversation.pending[0].arguments] == [{"paths": ["a"]}]


async def stopped(conversation, after):
    text = ""
    async for event in (run := conversation.send("List three.")):
        text += event.text if event.type == "part_delta" else ""
        if after in text:
            conversation.abort()
    return (await run).text


LIST = [Think("Hm."), "1. Oslo 2. Rome ", Call("add", {"a": 1, "b": 2}), "3. Bern " * 50]


async def test_what_the_visitor_saw_of_a_stopped_reply_is_in_the_next_request():
    mock, store = Mock([LIST], default="ok", delay=0.002), MemoryStore()
    agent = Agent(mock, tools=[add], plugins=[plugin(transform=lambda ctx, request: request)])
    seen = await stopped(await Conversation.open(agent, store, "c"), "Bern")
    await (await Conversation.open(agent, store, "c")).send("Tell me about number 2.")
    _, partial, prompt = mock.requests[1].messages
    assert "2. Rome" in seen and [part.text for part in partial.parts] == [seen]
    assert prompt.text == "Tell me about number 2."


async def test_resume_asks_for_the_rest_of_a_stopped_reply_and_runs_no_call_again():
    mock = Mock([Call("add", {"a": 1, "b": 2}), LIST], default="The rest.", delay=0.002)
    conversation = Conversation(Agent(mock, tools=[add]))
    await stopped(conversation, "Rome")
    assert (await conversation.resume()).text == "The rest."
    request = mock.requests[-1]
    assert "Rome" in request.messages[-2].text and "Carry on" in request.messages[-1].text
    assert request.last_user_text == "List three." and len(request.tool_results) == 1
    assert said(conversation.messages) == ["List three."]
