"""Structured output."""

import pytest
from pydantic import BaseModel

from py_agent import Agent, Conversation
from py_agent.providers import Mock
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
    ],
)
async def test_the_answer_is_found_amid_prose(kind, text, value):
    assert (await Conversation(Agent(Mock([text]), output=kind)).send("go")).output == value


@pytest.mark.parametrize("text", [f"So: [{OSLO}]", f'{{"cities": [{OSLO}, ', "[" * 100_000])
async def test_a_piece_of_a_wrong_answer_is_not_the_answer(text):
    result = await finish(Conversation(Agent(Mock(default=text), output=City)).send("go"))
    assert result.outcome == "execution_error"
