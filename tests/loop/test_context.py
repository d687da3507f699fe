"""The app's context, instructions that are made from it, and ratings."""

import pytest

from py_agent import Agent, Conversation, MemoryStore, ToolContext, UsageError, tool
from py_agent.providers import Call, Mock
from tests.support.runs import add, finish, plugin, results


async def test_the_next_turn_and_the_next_call_see_a_new_context():
    @tool
    async def move(ctx: ToolContext) -> int:
        conversation.context = {"page": ctx.context["page"] + 1}
        return ctx.context["page"]

    async def instructions(ctx):
        return f"Page {ctx.context['page']}."

    model = Mock([[Call("move"), Call("move")], "Done."])
    seen = plugin(instructions=lambda ctx: f"Plugin {ctx.context['page']}.")
    agent = Agent(
        model, instructions=instructions, tools=[move], plugins=[seen], tool_mode="sequential"
    )
    conversation = Conversation(agent, context={"page": 1})

    result = await conversation.send("Go")

    assert [each.text for each in results(result.messages)] == ["1", "2"]
    assert [r.system for r in model.requests] == ["Page 1.\n\nPlugin 1.", "Page 3.\n\nPlugin 3."]
    assert conversation.prompt_snapshot()["instructions"] == "Page 3."


def test_a_context_that_is_not_json_is_refused_and_the_old_one_stays():
    conversation = Conversation(Agent(Mock()), context={"a": 1})

    with pytest.raises(UsageError, match="context must be JSON"):
        conversation.context = object()

    assert conversation.context == {"a": 1}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda ctx: ctx.context["name"], "instructions raised TypeError"),
        (lambda ctx: ["a"], "instructions must return a string"),
    ],
)
async def test_instructions_that_fail_end_the_run(function, message):
    result = await finish(Conversation(Agent(Mock(["Hi."]), instructions=function)).send("Go"))

    assert result.outcome == "execution_error" and message in result.error.message


async def test_a_tool_shows_what_the_model_is_told():
    model = Mock(["Hi."])
    await Conversation(Agent(model, tools=[add])).send("Go")

    [spec] = model.requests[0].tools
    assert (add.name, add.description) == ("add", "Add two numbers.")
    assert add.parameters == spec.parameters and add.parameters["required"] == ["a", "b"]


async def test_a_rating_is_stored_for_every_branch_and_no_model_sees_it():
    model, store = Mock(default="Hi."), MemoryStore()
    conversation = await Conversation.open(Agent(model), store, "c")
    first = (await conversation.send("Go")).messages[-1]
    second = (await conversation.regenerate()).messages[-1]

    await conversation.rate(first.id, "up")
    await conversation.rate(first.id, "down", comment=" Too curt ")
    await conversation.rate(second.id, "up")
    await conversation.rate(second.id, None)
    await conversation.send("More")

    copy = await Conversation.restore(Agent(model), store, conversation.export())
    for each in (copy, await Conversation.open(Agent(model), store, "c")):
        assert [r.to_json() for r in each.ratings] == [
            {"message_id": first.id, "rating": "down", "comment": "Too curt"}
        ]
    assert "curt" not in str(model.requests)


async def test_only_a_reply_can_be_rated_and_only_up_or_down():
    conversation = Conversation(Agent(Mock(["Hi."])))
    prompt, reply = (await conversation.send("Go")).messages

    for id, rating, comment, problem in [
        (prompt.id, "up", None, "not a reply"),
        ("nothing", "up", None, "no message"),
        (reply.id, 5, None, '"up", "down" or None'),
        (reply.id, "up", "x" * 10_001, "10,000 characters"),
    ]:
        with pytest.raises(UsageError, match=problem):
            await conversation.rate(id, rating, comment=comment)
    assert conversation.ratings == []
