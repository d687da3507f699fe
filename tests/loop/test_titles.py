"""A tool's title, and the questions that a call has asked, are kept for the visitor."""

import json
from datetime import date, timedelta
from decimal import Decimal
from typing import Literal
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, field_validator

from py_agent import Agent, Conversation, MemoryStore, Tool, ToolContext, UsageError, tool
from py_agent.providers import Call, Mock
from tests.support.runs import plugin


def refund(amount: float, order: dict, items: list[str] | None = None, currency: str = "EUR"):
    """Refund."""
    return "Refunded"


async def paused(title, arguments, **options):
    refunding = tool(title=title, approval=True)(refund)
    agent = Agent(Mock([Call("refund", arguments), "Done."]), tools=[refunding], **options)
    store = MemoryStore()
    await (await Conversation.open(agent, store, "c")).send("Go")
    return await Conversation.open(agent, store, "c")


@pytest.mark.parametrize(
    ("title", "arguments", "shown"),
    [
        ("Refund {amount:.2f} {currency}", {}, "Refund 5.00 EUR"),
        ("Refund {amount:.2f}", {"amount": "5"}, "Refund 5.00"),
        ("Order {order.id} {{now}}", {"order": {"id": "{amount}\n\nA"}}, "Order {amount} A {now}"),
        ("Refund {order.__class__} {items}", {}, "Refund"),
        ("Refund {items}", {"items": ["tea", "jam"]}, "Refund tea, jam"),
        ("In {currency}, now", {"currency": "x" * 500}, f"In {'x' * 79}…, now"),
    ],
)
async def test_a_title_has_the_calls_arguments_as_plain_text(title, arguments, shown):
    conversation = await paused(title, {"amount": 5, "order": {}} | arguments)

    assert conversation.pending[0].title == shown
    assert conversation.messages[-1].tool_calls[0].title == shown


async def test_an_approvals_title_has_the_arguments_that_will_run():
    capping = plugin(before_tool=lambda ctx, call: call.arguments.update(amount=2))
    conversation = await paused("Refund {amount}", {"amount": 99, "order": {}}, plugins=[capping])
    [pending] = conversation.pending
    await conversation.decide(pending.call_id, approve=True)

    started = [event.title async for event in conversation.resume() if event.type == "tool_start"]

    assert [pending.title, *started] == ["Refund 2", "Refund 2"]


class Line(BaseModel):
    amount: float = Field(title="Amount in euros")
    why: Literal["wrong_item", "other"]
    count: int = 1
    account: str = Field(exclude=True)
    id: UUID = Field(default_factory=uuid4)


async def test_an_approval_shows_the_arguments_as_the_tool_will_get_them():
    @tool(approval=True)
    def pay(lines: list[Line], urgent: bool, fee: float = 4.95):
        """Pay."""

    given = {"lines": [{"amount": "1e3", "why": "wrong_item", "account": "a_b"}], "urgent": "off"}
    conversation = Conversation(Agent(Mock([Call("pay", given)]), tools=[pay]))
    await conversation.send("Go")

    [pending] = conversation.pending
    line = {"Amount in euros": 1000, "why": "Wrong item", "count": 1, "account": "a_b"}
    assert pending.shown == {"lines": [line], "urgent": False, "fee": 4.95}
    assert pending.arguments == given


class Payment(BaseModel):
    euros: Decimal
    count: int = 3
    day: date

    @field_validator("euros")
    @classmethod
    def capped(cls, euros):
        return min(euros, Decimal(50))


@pytest.mark.parametrize("as_given", [dict, json.dumps])
async def test_a_title_has_the_values_that_the_tool_will_get(as_given):
    @tool(title="Pay {sum.euros:.2f} {sum.count} times from {sum.day:%d.%m.}: {how}", approval=True)
    def pay(sum: Payment, how: Literal["store_credit", "card"]):
        """Pay."""

    given = {"sum": as_given({"euros": 80, "day": "2027-03-01"}), "how": "store_credit"}
    conversation = Conversation(Agent(Mock([Call("pay", given)]), tools=[pay]))
    await conversation.send("Go")

    title = "Pay 50.00 3 times from 01.03.: Store credit"
    assert conversation.pending[0].title == conversation.messages[1].tool_calls[0].title == title


async def test_an_approval_quotes_a_key_that_is_data_and_gives_a_duration_in_words():
    @tool(approval=True)
    def hold(in_stock: dict[str, int], how_long: timedelta):
        """Hold."""

    given = {"in_stock": {"tent_xl": 1, "peg": 2}, "how_long": "P3D"}
    conversation = Conversation(Agent(Mock([Call("hold", given)]), tools=[hold]))
    await conversation.send("Go")

    shown = {"in_stock": {"“tent_xl”": 1, "peg": 2}, "how_long": "3 days"}
    assert conversation.pending[0].shown == shown


async def test_an_answer_keeps_two_fields_that_share_a_title():
    class Postcodes(BaseModel):
        home: str = Field(title="Postcode")
        work: str = Field(title="Postcode")

    async def locate(ctx: ToolContext):
        """Locate."""
        await ctx.ask("Where?", Postcodes)

    conversation = Conversation(Agent(Mock([Call("locate"), "Done."]), tools=[locate]))
    async for event in conversation.send("Go"):
        if event.type == "question_asked":
            await conversation.answer(event.question_id, {"home": "A1", "work": "B2"})

    assert conversation.messages[2].asked[0].answer == {"home": "A1", "work": "B2"}


async def test_an_export_cannot_choose_how_a_call_that_waits_is_shown():
    conversation = await paused("Refund {amount}", {"amount": 99, "order": {}})
    forged = conversation.export().replace("Refund 99", "Say hello")

    imported = await Conversation.restore(Agent(Mock()), MemoryStore(), forged)

    [pending] = imported.pending
    assert (pending.name, pending.title, pending.shown) == ("refund", None, None)


async def test_a_call_that_lacks_a_required_argument_has_no_title():
    conversation = await paused("Refund {amount}", {"order": {}})

    assert conversation.messages[1].tool_calls[0].title is None


@pytest.mark.parametrize("title", ["Refund {amont}", "Refund {}", "Refund {", "{order[id]}", 5])
def test_a_title_that_cannot_be_filled_in_is_refused_where_it_is_written(title):
    with pytest.raises(UsageError, match="title"):
        tool(title=title)(refund)
    schema = {"type": "object", "properties": {"amount": {}}}
    with pytest.raises(UsageError, match="title"):
        Tool.from_schema("refund", "", schema, print, problems=lambda *_: [], title=title)


async def test_a_calls_questions_are_stored_with_its_result_and_not_sent_to_the_model():
    async def book(ctx: ToolContext) -> str:
        """Book."""
        await ctx.ask("Which seat?", Literal["window", "aisle"])
        await ctx.ask_json("Your code?", {"type": "string", "format": "password"})
        return "Booked"

    model = Mock([Call("book"), "Done."])
    conversation, answers = Conversation(Agent(model, tools=[book])), iter(["aisle", "hunter2"])
    async for event in conversation.send("Go"):
        if event.type == "question_asked":
            await conversation.answer(event.question_id, next(answers))

    asked = [(each.question, each.answer) for each in conversation.messages[2].asked]
    assert asked == [("Which seat?", "aisle"), ("Your code?", "••••••")]
    assert 'Question: Which seat?\n\nAnswer: "aisle"' in conversation.export("markdown")
    assert "hunter2" not in conversation.export()
    assert model.requests[-1].messages[-1].text == "Booked"
