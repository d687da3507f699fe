"""A run's budgets."""

from itertools import count

import pytest

from py_agent import (
    Agent,
    Conversation,
    Delta,
    Limits,
    ProviderError,
    Request,
    Usage,
    UsageError,
    UserMessage,
)
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import Gate, counted, finish, plugin, statuses


def tireless(last="In sum.", **options):
    amounts = count()
    return Mock(lambda r: Call("pay", {"amount": next(amounts)}) if r.tools else last, **options)


async def run(mock, **limits):
    pay, ran = counted()
    agent = Agent(mock, tools=[pay], limits=Limits(**limits))
    return await finish(Conversation(agent).send("go")), ran


@pytest.mark.parametrize(
    ("limits", "calls"),
    [({}, 50), ({"turns": 2}, 2), ({"tool_calls": 3}, 3), ({"tokens": 5}, 2), ({"cost": 5}, 2)],
)
async def test_reaching_a_limit_allows_a_last_turn_with_no_tools(limits, calls):
    mock = tireless(price=(1e6, 1e6))
    result, ran = await run(mock, **limits)
    assert (result.outcome, result.text, len(ran)) == ("limit_reached", "In sum.", calls)
    assert next(iter(limits), "turns") in result.error.message
    assert "Sum up" in mock.requests[-1].messages[-1].text


@pytest.mark.parametrize("last", [Call("pay", {"amount": 99}), Fail("auth")])
async def test_whatever_the_last_turn_does_no_tool_runs_and_the_outcome_stands(last):
    result, ran = await run(tireless(last), turns=1)
    assert (result.outcome, ran) == ("limit_reached", [0])


async def test_an_answer_on_the_last_allowed_turn_is_a_success():
    assert (await run(Mock([Call("pay"), "ok"]), turns=2))[0].outcome == "success"


async def test_calls_past_the_budget_are_skipped_within_a_turn():
    mock = Mock([[Call("pay")] * 3, "In sum."])
    await run(mock, tool_calls=2)
    assert statuses(mock.requests[1].messages) == ["ok", "ok", "skipped"]


async def test_each_run_has_a_fresh_budget():
    conversation = Conversation(Agent(Mock(default="ok"), limits=Limits(turns=1)))
    assert [(await conversation.send("go")).outcome for _ in range(2)] == ["success"] * 2


async def test_seconds_ends_the_run_wherever_it_waits_with_no_last_turn():
    mock = Mock([Call("wait")])
    agent = Agent(mock, tools=[Gate().tool], limits=Limits(seconds=0.05))
    result = await finish(Conversation(agent).send("go"))
    assert result.outcome == "limit_reached" and "seconds" in result.error.message
    assert len(mock.requests) <= 1


async def test_cost_with_an_unknown_price_is_an_error_at_the_start():
    agent = Agent(Mock(price=(1, 1)), fallbacks=[Mock(name="free?")], limits=Limits(cost=1))
    conversation = Conversation(agent)
    with pytest.raises(UsageError, match=r"price of free\?"):
        conversation.send("go")
    assert not conversation.messages and not conversation.running


async def test_an_unknown_price_is_no_cost_rather_than_zero():
    assert (await run(Mock(["ok"])))[0].usage.cost is None


async def test_the_same_call_with_the_same_result_five_times_running_ends_the_run():
    result, ran = await run(Mock(default=Call("pay")))
    assert (result.outcome, len(ran)) == ("limit_reached", 5)
    assert "5 times running" in result.error.message


async def test_polling_that_gets_new_results_is_no_repetition():
    numbers = count()

    async def poll() -> int:
        return next(numbers) // 4

    agent = Agent(Mock([Call("poll")] * 12, default="ok"), tools=[poll])
    assert (await Conversation(agent).send("go")).outcome == "success"


class Unmetered:
    """Writes 4,000 bytes and calls a tool. The first `failures` replies break off instead."""

    price = (1000, 1000)

    def __init__(self, *reported, failures=0):
        self.reported, self.failures, self.replies = reported, failures, 0

    async def stream(self, request):
        self.replies += 1
        is_failing = self.replies <= self.failures
        for usage in self.reported:
            yield usage
        yield Delta("text", "word" * 1000 if is_failing or not self.failures else "Short.")
        if is_failing:
            raise ProviderError("network", "Cut off.")
        if request.tools:
            yield Delta("tool_call", f'{{"amount": {self.replies}}}', name="pay")


@pytest.mark.parametrize("budget", [{"tokens": 2500}, {"cost": 2.5}])
async def test_a_budget_estimates_what_a_server_does_not_report(budget):
    result, ran = await run(Unmetered(), **budget)
    assert next(iter(budget)) in result.error.message and len(ran) == 2
    assert (result.usage.input, result.usage.output) == (0, 0)


@pytest.mark.parametrize("reported", [(), (Usage(5, 1),)])
async def test_a_budget_counts_a_reply_that_was_cut_off(reported):
    result, ran = await run(Unmetered(*reported, failures=1), tokens=900, backoff_seconds=0)
    assert "tokens" in result.error.message and len(ran) == 1
    assert result.usage.output == 3 * len(reported)


async def test_a_budget_trusts_the_count_of_a_whole_reply():
    assert len((await run(Unmetered(Usage(5, 5)), tokens=30))[1]) == 3


async def test_a_request_that_was_turned_away_uses_no_budget():
    mock = Mock([Fail("overloaded"), Call("pay"), "ok"])
    agent = Agent(mock, tools=[counted()[0]], limits=Limits(tokens=50, backoff_seconds=0))
    assert (await Conversation(agent).send("go")).outcome == "success"


async def test_a_budget_estimates_a_plugins_own_calls():
    async def consult(ctx):
        await ctx.complete(Request(messages=[UserMessage("Hi")]), Unmetered())

    plugins = [plugin(turn_start=consult)]
    agent = Agent(tireless(), tools=[counted()[0]], plugins=plugins, limits=Limits(tokens=900))
    result = await finish(Conversation(agent).send("go"))
    assert "tokens" in result.error.message and statuses(result.messages) == ["ok"]
