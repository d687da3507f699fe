"""Any plugin can ask a question that outlasts a reload, and have its tool call other tools."""

import pytest

from py_agent import Agent, Conversation, MemoryStore, Plugin, ToolContext, UsageError, tool
from py_agent.providers import Call, Mock
from tests.support.runs import results


@tool(asks=True)
async def pick_seat(rows: int):
    """Have the user pick a seat."""
    return "Which row?", {"type": "integer", "minimum": 1, "maximum": rows}


@tool(approval=True)
def pay(amount: int) -> dict:
    """Pay."""
    return {"paid": amount}


class Batch(Plugin):
    def __init__(self, *tools):
        self.inner_tools = tools

    def tools(self, ctx):
        @tool
        async def each(name: str, calls: list[dict], ctx: ToolContext) -> list:
            """Call a tool several times."""
            return [await ctx.call_tool(name, arguments) for arguments in calls]

        return [each.running(each, tools=self.inner_tools)]


async def test_a_tool_that_asks_is_answered_after_a_reload():
    store = MemoryStore()
    agent = Agent(Mock([Call("pick_seat", {"rows": 9}), "Booked."]), tools=[pick_seat])
    async with await Conversation.open(agent, store, "c") as first:
        assert (await first.send("Book")).outcome == "paused"

    second = await Conversation.open(agent, store, "c")
    [question] = second.questions
    assert (question.name, question.question) == ("pick_seat", "Which row?")
    with pytest.raises(UsageError, match="does not fit"):
        await second.answer(question.question_id, 10)
    await second.answer(question.question_id, 4)
    assert [each.text for each in results((await second.resume()).messages)] == ["4"]


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        ("Which?", "a question and a JSON Schema"),
        (("", {"type": "string"}), "A question is text"),
        (("Which?", str), "schema is a dict"),
        (("Which?", {"type": "object"}), "cannot be asked for"),
    ],
)
async def test_a_question_that_no_form_can_show_is_the_calls_error(returned, cause):
    asking = tool(name="ask", asks=True)(lambda: returned)
    result = await Conversation(Agent(Mock([Call("ask"), "Sorry."]), tools=[asking])).send("Go")
    [answer] = results(result.messages)
    assert answer.status == "error" and cause in answer.text


def test_options_that_cannot_work_together_are_refused_where_they_are_written():
    def with_context(ctx: ToolContext): ...

    with pytest.raises(UsageError, match="no approval"):
        tool(asks=True, approval=True)(pay.function)
    with pytest.raises(UsageError, match="no ToolContext"):
        tool(asks=True)(with_context)
    with pytest.raises(UsageError, match="inner_tools must be tools"):
        Agent(Mock(), plugins=[Batch(with_context)])
    assert [each.name for each in pay.running(pay, tools=[with_context]).tools] == ["with_context"]
    with pytest.raises(UsageError, match="sandbox=False"):
        pay.running(pay, tools=[pay], sandbox=True)


async def test_a_plugins_tool_calls_others_with_their_approvals_and_questions():
    replies = [
        Call("each", {"name": "pay", "calls": [{"amount": 1}, {"amount": "2"}]}),
        Call("each", {"name": "pick_seat", "calls": [{"rows": 3}]}),
        "Done.",
    ]
    conversation = Conversation(Agent(Mock(replies), plugins=[Batch(pay, pick_seat)]))
    run, approved = conversation.send("Go"), []
    async for event in run:
        if event.type == "approval_requested":
            approved += [each.name for each in conversation.pending]
            await conversation.decide(event.call_id, approve=True)
        elif event.type == "question_asked":
            await conversation.answer(event.question_id, 2)

    assert approved == ["pay", "pay"]
    texts = [each.text for each in results((await run).messages)]
    assert texts == ['[{"paid":1},{"paid":2}]', "[2]"]


async def test_answering_a_question_of_another_branch_says_where_it_is():
    model = Mock([Call("pick_seat", {"rows": 9}, id="seat"), "No need."])
    conversation = Conversation(Agent(model, tools=[pick_seat]))
    await conversation.send("Book")
    await conversation.regenerate()
    with pytest.raises(UsageError, match="another branch"):
        await conversation.answer("seat", 4)
