"""What pydantic-evals makes of an agent's spans."""

import pytest
from pydantic_evals.evaluators import (
    ArgumentCorrectness,
    MaxModelRequests,
    MaxToolCalls,
    ToolCorrectness,
    TrajectoryMatch,
)

from py_agent import Agent, Conversation, Limits, tool
from py_agent.plugins import ImageFallback, Telemetry
from py_agent.providers import Call, Fail, Mock
from tests.support.browser import ROOT
from tests.support.evals import evaluate, passed
from tests.support.manual import blocks, run_python
from tests.support.runs import add


async def test_each_check_passes_for_what_happened_and_fails_for_what_did_not():
    def model(request):
        if request.tool_results:
            return "Done."
        return [Call("add", {"a": int(request.last_user_text), "b": 1}), Call("double", {"n": 2})]

    def double(n: int):
        return 2 * n

    async def task(prompt):
        return (await Conversation(agent).send(prompt)).text

    agent = Agent(Mock(model), tools=[add, double], plugins=[Telemetry(content=True)])
    right = [
        ToolCorrectness(["double", "add"]),
        TrajectoryMatch(["add", "double"], order="exact"),
        ArgumentCorrectness("double", {"n": 2}, match_mode="exact"),
        MaxToolCalls(2),
        MaxModelRequests(2),
    ]
    wrong = [
        ToolCorrectness(["add"]),
        TrajectoryMatch(["double", "add"], order="exact"),
        ArgumentCorrectness("double", {"n": 3}),
        MaxToolCalls(1),
        MaxModelRequests(1),
    ]
    assert [passed(case) for case in await evaluate(task, ["1", "2"], right)] == [[True] * 5] * 2
    assert [passed(case) for case in await evaluate(task, ["1", "2"], wrong)] == [[False] * 5] * 2
    # Cases run side by side, and each has its own spans.
    cases = await evaluate(task, ["1", "2"], [ArgumentCorrectness("add", {"a": 2})])
    assert [passed(case) for case in cases] == [[False], [True]]


async def test_requests_tokens_and_cost_are_counted_once_for_retries_teams_and_side_calls():
    def priced(*replies, **options):
        return Mock(list(replies), price=(3, 15), **options)

    async def task(prompt):
        return (await Conversation(agent).send(prompt, attachments=[("a.png", b"\x89PNG")])).usage

    telemetry = Telemetry()
    agent = Agent(
        priced(
            ["Cut", Fail("server")],
            Call("delegate_to_helper", {"task": "Help"}),
            Call("transfer_to_closer"),
            vision=False,
        ),
        sub_agents=[Agent(priced("Helped."), name="helper", plugins=[telemetry])],
        handoffs=[Agent(priced("Bye."), name="closer", plugins=[telemetry])],
        plugins=[ImageFallback(model=priced("A cat.")), telemetry],
        limits=Limits(backoff_seconds=0),
    )
    [case] = await evaluate(task, ["Go"], [])
    usage = case.output
    assert usage.cost > 0
    assert case.metrics == {
        "requests": 6,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cost": pytest.approx(usage.cost),
    }


@pytest.mark.parametrize("approve", [True, False])
@pytest.mark.parametrize("approval", [True, "propose"])
async def test_a_call_that_waited_counts_once_if_it_ran_and_not_if_it_was_denied(approval, approve):
    @tool(approval=approval)
    def pay():
        return "Paid."

    async def task(prompt):
        conversation = Conversation(agent)
        await conversation.send(prompt)
        await conversation.decide(conversation.pending[0].call_id, approve=approve)
        await conversation.resume()

    agent = Agent(Mock([Call("pay")], default="Done."), tools=[pay], plugins=[Telemetry()])
    checks = [ToolCorrectness(["pay"] if approve else []), MaxToolCalls(1)]
    [case] = await evaluate(task, ["Pay"], checks)
    assert passed(case) == [True, True]


TEAM = """
from py_agent.plugins import Telemetry

sums = Mock([Call("convert", {"km": 42}), "26.1 miles."])
maths = Agent(sums, name="maths", tools=[convert], plugins=[Telemetry()])
other = Agent(Mock(), name="other", handoffs=[maths, "agent"])


def route(request):
    is_needed = "km" in request.last_user_text and "tool" in request.system
    return Call("transfer_to_maths", {}) if is_needed else "Hello!"


agent = Agent(Mock(route), handoffs=[maths, other], plugins=[Telemetry()])
"""


async def test_the_recipe_counts_each_request_once_in_a_team_that_has_telemetry(monkeypatch):
    agent, recipe, *_ = blocks((ROOT / "docs/evals.md").read_text(), "python")
    check = 'assert [case.metrics["requests"] for case in new.cases] == [3, 1]'

    await run_python("evals.md", [agent, TEAM, recipe, check], monkeypatch)
