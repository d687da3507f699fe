"""`ctx.ask`, and the model's own questions through `Questions`."""

import asyncio
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from py_agent import (
    Agent,
    Conversation,
    Declined,
    Limits,
    MemoryStore,
    ToolContext,
    UsageError,
    tool,
)
from py_agent.plugins import Questions
from py_agent.providers import Call, Mock
from tests.support.runs import counted, finish, of_type, results, said, statuses


class Size(Enum):
    """For programmers."""

    SMALL = "s"
    LARGE = "l"


class Booking(BaseModel):
    name: str
    """As in the passport."""
    day: date
    size: Size = Size.SMALL
    note: str | None

    @field_validator("name")
    @classmethod
    def has_two_words(cls, name):
        if " " not in name:
            raise ValueError("Give a first and a last name.")
        return name


class Nested(BaseModel):
    booking: Booking


def asking(kind=str, limits=None, store=None, **options):
    """A conversation whose first run asks for that type, and the list of the tool's answers."""
    answers = []

    @tool(**options)
    async def book(ctx: ToolContext) -> str:
        answers.append(await ctx.ask("Which?", kind))
        return "Booked."

    agent = Agent(Mock([Call("book")], default="Done."), tools=[book], limits=limits)
    return Conversation.open(agent, store or MemoryStore(), "c"), answers


async def asked(run, number=1):
    async for event in run:
        number -= event.type == "question_asked"
        if not number:
            return event
    raise AssertionError(f"Nothing was asked: {(await run).messages}")


@pytest.mark.parametrize(
    ("kind", "wrong", "given", "value"),
    [
        (str, 5, "five", "five"),
        (bool, "yes", False, False),
        (Annotated[int, Field(ge=0)], -1, 0, 0),
        (float, "1.5", 1.5, 1.5),
        (Literal["a"], "b", "a", "a"),
        (Literal["a"] | Literal[2], "b", 2, 2),
        (Size, "SMALL", Size.LARGE, Size.LARGE),
        (list[Size], ["m"], ["s", "l"], [Size.SMALL, Size.LARGE]),
        (list[str], "a", [], []),
        (set[int], [1, 1], [1, 2], {1, 2}),
        (int, True, 1, 1),
        (int | float, "1", 1.5, 1.5),
        (Decimal, True, 1.5, Decimal("1.5")),
        (float, True, 2, 2.0),
        (date, "soon", "2027-01-02", date(2027, 1, 2)),
        (
            Booking,
            {"name": "A B", "day": "2027-01-02", "typo": 1},
            {"name": "A B", "day": "2027-01-02", "note": None},
            Booking(name="A B", day=date(2027, 1, 2), note=None),
        ),
    ],
)
async def test_a_tool_gets_a_typed_answer_and_a_wrong_one_leaves_it_asking(
    kind, wrong, given, value
):
    opening, answers = asking(kind)
    conversation = await opening
    run = conversation.send("Go")
    event = await asked(run)

    with pytest.raises(UsageError, match="does not fit"):
        await conversation.answer(event.question_id, wrong)
    [question] = conversation.questions
    assert conversation.running and (question.name, question.question) == ("book", "Which?")
    assert "$ref" not in str(question.schema) and "programmers" not in str(question.schema)
    await conversation.answer(question.question_id, given)

    result = await finish(run)
    assert answers == [value] and not conversation.questions
    assert [each.declined for each in of_type(result, "question_answered")] == [False]
    with pytest.raises(UsageError, match="No question"):
        await conversation.answer(question.question_id, given)


async def test_a_validators_refusal_asks_again_with_the_reason_and_the_old_answers():
    opening, answers = asking(Booking)
    conversation = await opening
    run = conversation.send("Go")
    await conversation.answer((await asked(run)).question_id, {"name": "A", "day": "2027-01-02"})

    again = await asked(run, 2)

    assert again.question == "Which?\nName: Give a first and a last name."
    assert again.schema["properties"]["day"]["default"] == "2027-01-02"
    await conversation.answer(again.question_id, {"name": "A B", "day": "2027-01-02"})
    await run
    assert answers[0].name == "A B"


@pytest.mark.parametrize("kind", [Nested, dict, list[list[int]], object, Conversation, int | str])
async def test_a_type_that_no_form_can_show_is_refused(kind):
    conversation = await asking(kind)[0]

    result = await finish(conversation.send("Go"))

    assert "An answer is str, bool" in results(result.messages)[0].text


@pytest.mark.parametrize(
    ("how", "status"), [("decline", "error"), ("steer", "error"), ("abort", "interrupted")]
)
async def test_a_question_that_gets_no_answer_is_closed_before_its_call_ends(how, status):
    conversation = await asking()[0]
    run = conversation.send("Go")
    event = await asked(run)

    if how == "abort":
        conversation.abort()
    else:
        await getattr(conversation, how)(event.question_id if how == "decline" else "Never mind")

    result = await finish(run)
    types = [each.type for each in result.events]
    assert types.index("question_answered") < types.index("tool_end")
    assert [each.declined for each in of_type(result, "question_answered")] == [True]
    assert statuses(result.messages) == [status] and not conversation.questions


@pytest.mark.parametrize("use", [bool, "Booked {}".format])
async def test_a_question_with_no_await_is_an_error_and_never_a_yes(use):
    def book(ctx: ToolContext):
        return use(ctx.ask("Sure?", bool))

    result = await Conversation(Agent(Mock([Call("book"), "Done."]), tools=[book])).send("Go")

    assert "needs `await`" in results(result.messages)[0].text


async def test_a_tool_can_ask_in_a_task_and_give_up():
    async def book(ctx: ToolContext) -> bool:
        asking = asyncio.create_task(ctx.ask("Which?"))
        await asyncio.sleep(0)
        asking.cancel()
        await asyncio.wait([asking])
        return asking.cancelled() and not conversation.questions

    conversation = Conversation(Agent(Mock([Call("book"), "Done."]), tools=[book]))

    assert results((await conversation.send("Go")).messages)[0].text == "true"


async def test_a_tool_can_go_on_after_a_refusal():
    async def book(ctx: ToolContext) -> str:
        try:
            return await ctx.ask("Which?")
        except Declined:
            return "The usual."

    conversation = Conversation(Agent(Mock([Call("book"), "Done."]), tools=[book]))
    run = conversation.send("Go")
    await conversation.decline((await asked(run)).question_id)

    assert results((await run).messages)[0].text == "The usual."


async def test_the_tools_clock_and_the_runs_stand_still_meanwhile():
    conversation = await asking(limits=Limits(seconds=1), timeout=1)[0]
    run = conversation.send("Go")
    event = await asked(run)

    await asyncio.sleep(1.2)
    await conversation.answer(event.question_id, "This")

    assert statuses((await run).messages) == ["ok"]


async def test_after_a_reload_a_call_that_was_asking_is_interrupted():
    store, copy = MemoryStore(), MemoryStore()
    conversation = await asking(store=store)[0]
    await asked(conversation.send("Go"))
    await copy.append("c", 0, await store.load("c"), title="")
    await conversation.close()

    reopened = await asking(store=copy)[0]

    assert reopened.questions == []
    assert statuses((await reopened.resume()).messages) == ["interrupted"]


@pytest.mark.parametrize(
    ("arguments", "wrong", "value", "read"),
    [
        ({}, 1, "Mine", "Mine"),
        ({"options": ["a", "b"]}, "c", "b", "b"),
        ({"options": ["a", "b"], "multiple": True}, ["a", "a"], ["a", "b"], '["a","b"]'),
    ],
)
async def test_the_models_question_pauses_and_survives_a_reload(arguments, wrong, value, read):
    model, store = (
        Mock([Call("ask_user", {"question": "Which?", **arguments}), "Ok."]),
        MemoryStore(),
    )
    agent = Agent(model, plugins=[Questions()])
    first = await finish((await Conversation.open(agent, store, "c")).send("Go"))
    conversation = await Conversation.open(agent, store, "c")
    [question] = conversation.questions

    assert (
        first.outcome == "paused" and of_type(first, "question_asked")[0].schema == question.schema
    )
    assert not conversation.pending and not conversation.unfinished
    with pytest.raises(UsageError, match="does not fit"):
        await conversation.answer(question.question_id, wrong)
    with pytest.raises(UsageError, match="Use answer or decline"):
        await conversation.decide(question.call_id, approve=True)
    await conversation.answer(question.question_id, value)
    conversation = await Conversation.open(agent, store, "c")

    assert (await finish(conversation.resume())).text == "Ok."
    assert model.requests[-1].tool_results[0].text == read


@pytest.mark.parametrize("how", ["decline", "send"])
async def test_the_model_hears_that_its_question_got_no_answer(how):
    model = Mock([Call("ask_user", {"question": "Which?"}), "Ok."])
    conversation = Conversation(Agent(model, plugins=[Questions()]))
    await conversation.send("Go")

    if how == "decline":
        await conversation.decline(conversation.questions[0].question_id)
    await finish(conversation.resume() if how == "decline" else conversation.send("Blue"))

    messages = model.requests[-1].messages
    assert "declined to answer" in results(messages)[0].text and not conversation.questions
    assert said(messages) == (["Go"] if how == "decline" else ["Go", "Blue"])


async def test_a_sub_agents_question_waits_beside_an_approval():
    pay, ran = counted(approval=True)
    inner = Mock([Call("ask_user", {"question": "Which?"}), "Found."])
    helper = Agent(inner, name="helper", plugins=[Questions()])
    model = Mock([[Call("delegate_to_helper", {"task": "Find"}), Call("pay")], "Done."])
    conversation = Conversation(Agent(model, tools=[pay], sub_agents=[helper]))
    await conversation.send("Go")

    await conversation.answer(conversation.questions[0].question_id, "This")
    assert (await finish(conversation.resume())).outcome == "paused"
    await conversation.decide(conversation.pending[0].call_id, approve=True)

    assert ((await conversation.resume()).text, ran) == ("Done.", [1])
    assert inner.requests[-1].tool_results[0].text == "This"
