"""Structured output."""

import pytest
from pydantic import BaseModel

from py_agent import Agent, Conversation, UsageError
from py_agent.loop.structured_output import split_answer
from py_agent.providers import Call, Mock
from tests.support.runs import finish


class City(BaseModel):
    name: str
    people: int


OSLO = '{"name": "Oslo", "people": 7}'


@pytest.mark.parametrize("text", [OSLO, f"```json\n{OSLO}\n```", f"Here:\n```\n{OSLO}\n```\nBye."])
async def test_the_answer_is_validated_into_the_output(text):
    mock = Mock([text])
    result = await Conversation(Agent(mock, output=City)).send("go")
    assert result.output == City(name="Oslo", people=7) and '"people"' in mock.requests[0].system
    assert result.to_json()["output"] == {"name": "Oslo", "people": 7}


async def test_validation_errors_are_sent_back_for_another_try():
    mock = Mock(['[{"name": "Oslo"}]', f"[{OSLO}]"])
    result = await finish(Conversation(Agent(mock, output=list[City])).send("go"))
    assert "0.people: Field required" in mock.requests[1].messages[-1].text
    assert result.to_json()["output"] == [{"name": "Oslo", "people": 7}]


async def test_an_answer_that_never_fits_ends_the_run():
    mock = Mock(default="Oslo")
    result = await finish(Conversation(Agent(mock, output=City)).send("go"))
    assert (result.outcome, result.output, len(mock.requests)) == ("execution_error", None, 3)


async def test_a_step_gives_the_output_too():
    conversation = Conversation(Agent(Mock(["no", OSLO]), output=City))
    await conversation.steer("go")
    assert (await conversation.step()).output is None and conversation.unfinished
    assert (await conversation.step()).output.name == "Oslo"


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (dict[str, int], 'For {name}, see [this](x) and [1]: {"a": 1}. Bye.', {"a": 1}),
        (dict[str, int], '<think>{"a": 0}?</think>{"a": 1}', {"a": 1}),
        (dict[str, str], 'So: {"a": "```[1]```"}', {"a": "```[1]```"}),
        (list[int], "```JSON [1, 2]```", [1, 2]),
        (int, "```json\n7\n```", 7),
        (str, "Oslo", "Oslo"),
        (str, "Close it with </think> and go on", "Close it with </think> and go on"),
        (list[int], "Hm, [1]?</think>\n[2]", [2]),
        (list[int], "```json\n[]\n```", []),
        (list[int], "The primes are [2, 3, 5], see source [1].", [2, 3, 5]),
        (list[int], "The only one is [2].", [2]),
        (list[int], "Taking rows[0]: [4, 4]. So: [4,4]", [4, 4]),
        (dict[str, int], 'From rows [2-4]: {"total": 7}', {"total": 7}),
        (dict[str, int], 'From rows [2, 3 and 4]: {"total": 7} [1]', {"total": 7}),
        (dict[str, str], 'So: {"a": "}\\"]"}', {"a": '}"]'}),
    ],
)
async def test_the_answer_is_found_amid_prose(kind, text, value):
    assert (await Conversation(Agent(Mock([text]), output=kind)).send("go")).output == value


@pytest.mark.parametrize("text", [f"So: [{OSLO}]", f'{{"cities": [{OSLO}, ', "[" * 100_000])
async def test_a_piece_of_a_wrong_answer_is_not_the_answer(text):
    result = await finish(Conversation(Agent(Mock(default=text), output=City)).send("go"))
    assert result.outcome == "execution_error"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (list[int], "I found none, see source [1]."),
        (list[int], "They are 2, 3 and 5 [1]."),
        (list[int], "They are 2, 3 and 5.\n\n[1] Euclid"),
        (list[int], "It is [1], not [2, 3]."),
        (list[int], "They are 2, 3 and 5 (Hardy [2008])."),
        (list[int], "They are 2, 3 and 5.\n[1]"),
        (list[int], "- [ ] 2\n- [ ] 3"),
        (list[int], "Use row[0] to get 2 and 3."),
        (dict[str, int], "I use {} for sets. It is 7."),
        (dict[str, int], 'The form is {"a": 0}. My answer: {"a": 1}'),
        (dict[str, int], 'The form is {"a": 0}. My answer: {"a": "one"}'),
        (dict[str, int], 'The form is {"a": 0}. My answer: {"a": '),
    ],
)
async def test_where_prose_leaves_a_doubt_the_model_is_asked_again(kind, text):
    mock = Mock([text, "[9]" if kind == list[int] else '{"a": 9}'])
    result = await Conversation(Agent(mock, output=kind)).send("go")
    assert result.output in ([9], {"a": 9})


async def test_partial_outputs_grow_start_again_with_the_model_and_end_validated():
    second = '```json\n{"name": "Oslo by the fjord", "people": "7"}\n```'
    run = Conversation(Agent(Mock(['{"name": "Bern"}', second]), output=City)).send("go")
    seen = [value async for value in run.partial_outputs()]
    assert [value["name"] for value in seen if value] == [
        "Bern",
        "Oslo ",
        "Oslo by ",
        "Oslo by the ",
        *["Oslo by the fjord"] * 3,
    ]
    assert seen[-1] == (await run).output.model_dump()


async def test_partial_outputs_leave_out_sub_agents_and_need_an_output():
    below = Agent(Mock(['{"name": "Bern", "people": 1}']), name="below", output=City)
    mock = Mock([Call("delegate_to_below", {"task": "Look."}), OSLO])
    run = Conversation(Agent(mock, sub_agents=[below], output=City)).send("go")
    assert "Bern" not in str([value async for value in run.partial_outputs()])
    run = Conversation(Agent(Mock(["ok"]))).send("go")
    with pytest.raises(UsageError, match="output="):
        await anext(run.partial_outputs())
    await run


async def test_a_long_answer_is_read_a_few_hundred_times_at_most():
    run = Conversation(Agent(Mock([str(list(range(5000)))]), output=list[int])).send("go")
    lengths = [len(value) async for value in run.partial_outputs()]
    assert 100 < len(lengths) < 500 and lengths[-1] == 5000


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        (OSLO, ("", OSLO, "")),
        (f"Take care.\n```json\n{OSLO}\n```\nAsk again.", ("Take care.", OSLO, "Ask again.")),
        (f"Here:\n{OSLO}", ("Here:", OSLO, "")),
        ('"Aspirin" is ambiguous.', None),
        ("[1] says that I cannot.", None),
        (f"```python\nx = \\\n{OSLO}\n```", None),
        (f"{OSLO}\nor\n{OSLO}", None),
        (OSLO[:-1], None),
    ],
)
def test_an_answer_is_split_from_its_words_and_none_of_them_is_lost(text, pieces):
    assert split_answer(text) == pieces
