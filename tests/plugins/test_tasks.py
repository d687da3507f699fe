"""The task list."""

from py_agent import Agent, Conversation, MemoryStore
from py_agent.plugins import Tasks
from py_agent.providers import Call, Mock
from tests.support.runs import finish, of_type, statuses


def update(state, count=1):
    task = {"title": "Book", "state": state, "done_when": "It is paid."}
    return Call("update_tasks", {"tasks": [task] * count})


def ending(request):
    return "".join(m.text for m in request.messages if getattr(m, "source", "") == "turn_context")


async def test_the_list_is_in_each_prompt_in_notices_and_in_the_store():
    mock, store = Mock([update("in_progress"), update("done")], default="ok"), MemoryStore()
    agent = Agent(mock, plugins=[Tasks()])
    result = await finish((await Conversation.open(agent, store, "c")).send("go"))
    assert [e.data["tasks"][0]["state"] for e in of_type(result, "notice")] == [
        "in_progress",
        "done",
    ]
    assert "[in_progress] Book (done when: It is paid.)" in ending(mock.requests[1])
    await (await Conversation.open(agent, store, "c")).send("more")
    assert len(mock.requests) == 4 and "[done] Book" in ending(mock.requests[3])


async def test_a_run_that_would_end_with_tasks_open_gets_one_reminder():
    conversation = Conversation(Agent(Mock([update("pending")], default="Bye."), plugins=[Tasks()]))
    for _ in range(2):
        result = await conversation.send("go")
        assert [m.source for m in result.messages if m.role == "user"] == [None, "tasks"]


async def test_a_bad_list_is_refused_and_not_kept():
    mock = Mock([update("maybe"), update("pending", 101), "ok"])
    result = await Conversation(Agent(mock, plugins=[Tasks()])).send("go")
    assert statuses(result.messages) == ["error", "error"] and "Book" not in ending(
        mock.requests[2]
    )


async def test_a_sub_agent_that_shares_the_plugin_has_a_list_of_its_own():
    tasks, below = Tasks(), Mock([update("done"), "Booked."])
    mock = Mock([update("pending"), Call("delegate_to_clerk", {"task": "Book."})], default="ok")
    clerk = Agent(below, name="clerk", plugins=[tasks])
    await Conversation(Agent(mock, sub_agents=[clerk], plugins=[tasks])).send("go")
    assert "Book" not in ending(below.requests[0]) and "[done] Book" in ending(below.requests[1])
    assert "[pending] Book" in ending(mock.requests[-1])
