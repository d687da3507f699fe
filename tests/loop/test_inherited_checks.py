"""A plugin's checks follow the conversation to other agents."""

import json
from pathlib import Path

import pytest

from py_agent import Agent, Block, Conversation, Limits, MemoryStore, Plugin, ToolContext
from py_agent.plugins import Redaction
from py_agent.providers import Call, Mock
from tests.support.runs import add, counted, finish, of_type, plugin, statuses


def obey(request):
    """Calls the tools that the prompt names, one in each turn. After a colon comes a task."""
    last = max(n for n, m in enumerate(request.messages) if m.role == "user" and not m.source)
    done = sum(message.role == "tool" for message in request.messages[last:])
    steps = request.last_user_text.partition("[")[0].split()
    if done >= len(steps) or steps[done] == "hello":
        return "Done."
    name, _, task = steps[done].partition(":")
    return Call(name, {"task": task} if task else {})


def member(name, *plugins, **options):
    return Agent(Mock(obey), name=name, plugins=plugins, **options)


class NoPaying(Plugin):
    def before_tool(self, ctx, call):
        return Block("No.") if call.name == "pay" else None


class Watch(Plugin):
    """Notes whose prompts it checks."""

    def __init__(self):
        self.agents = []

    def before_input(self, ctx, message):
        self.agents.append(ctx.agent.name)


def desk(*plugins, **options):
    """`sales` has the plugins and is not the default, so `billing` has them only through it."""
    pay, ran = counted(**options)
    clerk = member("clerk", tools=[pay])
    billing = member("billing", tools=[pay], sub_agents=[clerk], handoffs=["triage"])
    sales = member("sales", *plugins, handoffs=[billing], sub_agents=[billing, clerk])
    return member("triage", tools=[pay], handoffs=[sales, billing]), ran


@pytest.mark.parametrize(
    ("route", "runs"),
    [
        ("transfer_to_sales transfer_to_billing pay", False),
        ("transfer_to_sales delegate_to_clerk:pay", False),
        ("transfer_to_sales transfer_to_billing delegate_to_clerk:pay", False),
        ("transfer_to_sales delegate_to_billing:delegate_to_clerk:pay", False),
        ("transfer_to_sales transfer_to_billing transfer_to_triage pay", False),
        ("transfer_to_billing pay", True),
        ("pay", True),
    ],
)
async def test_a_check_covers_the_agents_that_its_own_has_reached(route, runs):
    triage, ran = desk(NoPaying())
    result = await finish(Conversation(triage).send(route))
    assert bool(ran) == runs
    ends = [end.status for end in of_type(result, "tool_end") if end.name == "pay"]
    assert ends == ["ok" if runs else "blocked"]


async def test_all_five_checks_are_inherited_once_and_nothing_else_is():
    heard = []

    def noting(name, answer=None):
        def hook(ctx, *_):
            if ctx.agent.name == "billing":
                heard.append(name)
            return answer

        return hook

    async def work(ctx: ToolContext) -> None:
        ctx.progress(1)

    checks = ["before_input", "after_reply", "before_tool", "tool_progress", "after_tool"]
    others = ["instructions", "conversation_start", "turn_context", "turn_start"]
    guard = plugin(
        **{name: noting(name) for name in (*checks, "transform", "before_finish", "on_event")},
        **{name: noting(name, "Triage's own.") for name in others},
        tools=noting("tools", [add]),
    )
    billing = member("billing", tools=[work])
    sales = member("sales", guard, handoffs=[billing])
    conversation = Conversation(member("triage", guard, handoffs=[sales]))
    await conversation.send("transfer_to_sales transfer_to_billing")
    heard.clear()

    await conversation.send("work")

    assert heard == [*checks, "after_reply"]
    request = billing.model.requests[-1]
    assert (request.system, [each.name for each in request.tools]) == ("", ["work"])


async def test_a_plugin_can_keep_its_checks_to_its_own_agent():
    watch = Watch()
    watch.inherited = False
    conversation = Conversation(member("triage", watch, handoffs=[member("billing")]))
    await conversation.send("transfer_to_billing")
    await conversation.send("hello")
    assert watch.agents == ["triage"]


async def test_an_agent_that_is_addressed_directly_has_the_default_agents_checks_alone():
    first, second = Watch(), Watch()
    conversation = Conversation([member("a", first), member("b", second), member("c")])
    await conversation.send("hello", agent="b")
    await conversation.send("hello", agent="c")
    assert (first.agents, second.agents) == (["b", "c"], ["b"])


@pytest.mark.parametrize("approval", [True, "propose"])
@pytest.mark.parametrize("route", ["transfer_to_billing pay", "delegate_to_clerk:pay"])
async def test_a_call_that_is_approved_after_a_reload_is_checked(route, approval):
    store, before = MemoryStore(), desk(approval=approval)[0]
    await (await Conversation.open(before, store, "c")).send(f"transfer_to_sales {route}")
    triage, ran = desk(NoPaying(), approval=approval)
    conversation = await Conversation.open(triage, store, "c")

    await conversation.decide(conversation.pending[0].call_id, approve=True)
    result = await finish(conversation.resume())

    assert of_type(result, "tool_end")[0].status == "blocked" and not ran


async def test_each_branch_has_the_checks_of_its_own_handoffs():
    watch = Watch()
    triage, ran = desk(watch, NoPaying())
    conversation = Conversation(triage)
    first = (await conversation.send("transfer_to_sales transfer_to_billing")).messages[0]
    guarded = (await conversation.send("pay")).messages[0]

    await conversation.edit(first.id, "transfer_to_billing")
    free = (await conversation.send("pay")).messages[0]
    assert (len(ran), watch.agents) == (1, ["billing"])

    await conversation.regenerate(guarded.id)
    await conversation.edit(free.id, "pay")
    assert (len(ran), watch.agents) == (2, ["billing"])

    await conversation.edit(guarded.id, "pay")
    assert (len(ran), watch.agents) == (2, ["billing"] * 2)

    await conversation.switch(free.id)
    await conversation.send("pay")
    assert len(ran) == 3


@pytest.mark.parametrize("version", [1, 2])
async def test_a_handoff_that_an_earlier_release_stored_passes_checks_on(version):
    lines = Path(__file__).with_name(f"log-v{version}.jsonl").read_text().splitlines()
    handoff = [json.loads(line) for line in lines].index({"type": "agent", "name": "closer"})
    store, watch = MemoryStore(), Watch()
    await store.append("c", 0, lines[: handoff + 2], title="")
    team = [member("front"), member("boss", watch), member("closer")]

    await (await Conversation.open(team, store, "c")).send("hello")

    assert set(watch.agents) == {"closer"}


@pytest.mark.parametrize("direct", [False, True])
async def test_redaction_covers_another_agents_results_and_attachments(direct):
    async def look_up() -> str:
        return "password=hunter2"

    billing = member("billing", tools=[look_up])
    conversation = Conversation(member("triage", Redaction(), handoffs=[billing]))
    await conversation.send(
        "look_up" if direct else "transfer_to_billing look_up",
        agent="billing" if direct else None,
        attachments=[("env.txt", b"secret=hunter2")],
    )
    sent = "".join(message.text for message in billing.model.requests[-1].messages)
    assert "password=[redacted]" in sent and "secret=[redacted]" in sent
    assert "hunter2" not in sent


async def test_a_handoff_does_not_lift_the_budget_of_later_runs():
    pay, _ = counted()
    others = [member("billing", tools=[pay]), member("free", tools=[pay], limits=Limits())]
    conversation = Conversation(member("triage", handoffs=others, limits=Limits(turns=2)))
    await conversation.send("transfer_to_billing")
    assert (await finish(conversation.send("pay pay pay"))).outcome == "limit_reached"
    result = await conversation.send("pay pay pay", agent="free")
    assert statuses(result.messages) == ["ok"] * 3
