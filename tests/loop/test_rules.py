"""The loop's seven rules, under random interleavings. RULES_EXAMPLES sets how many."""

import asyncio
import gc
import json
import logging
import os
import statistics
import sys
import tracemalloc
from collections import Counter
from itertools import count
from random import Random

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from py_agent import (
    Agent,
    Busy,
    Conversation,
    Delta,
    Finish,
    Limits,
    MemoryStore,
    Plugin,
    StoreError,
    ToolContext,
    UsageError,
    tool,
)
from py_agent.log.state import State
from py_agent.plugins import Questions
from py_agent.providers import Call, Fail, Mock, Think
from tests.support.runs import check_events, check_request

EXAMPLES = int(os.environ.get("RULES_EXAMPLES", "150"))
TRIPS = st.integers(0, 25)
TOOLS = ["plain", "plain", "guarded", "proposed", "nonesuch", "delegate_to_b", "transfer_to_b"]
TOOLS.append("ask_user")


class World(MemoryStore):
    """A store, a model, tools and a listener that dawdle and fail at random, and keep watch."""

    def __init__(self, random):
        super().__init__()
        self.random = random
        self.is_calm = False
        self.released = asyncio.Event()
        self.numbers = count()
        self.log = []
        self.ran = Counter()
        self.forbidden = set()
        self.withheld = set()
        self.faults = []

    def chance(self, probability):
        return not self.is_calm and self.random.random() < probability

    async def dawdle(self, may_hang=True):
        for _ in range(self.random.choice([0, 0, 1, 3])):
            await asyncio.sleep(0)
        if may_hang and self.chance(0.03):
            await self.released.wait()

    def expect(self, condition, *fault):
        # The loop would swallow an assertion made in a tool or listener.
        if not condition:
            self.faults.append(fault)

    def logged(self, type, **fields):
        return [e for e in self.log if e["type"] == type and fields.items() <= e.items()]

    def messages(self):
        return [entry["message"] for entry in self.logged("message")]

    async def append(self, id, position, lines, *, title):
        await self.dawdle(may_hang=False)
        if self.chance(0.01):
            raise StoreError("The store failed.")
        self.expect(position == len(self.log), "an append was torn")
        await super().append(id, position, lines, title=title)
        self.log += map(json.loads, lines)
        await self.dawdle(may_hang=False)

    async def reply(self, request):
        try:
            check_request(request)
        except AssertionError:
            self.faults.append(("rule 2", request))
        stored = {message["id"] for message in self.messages()}
        for message in request.messages:
            is_stored = message.id in stored or getattr(message, "source", "") == "turn_start"
            self.expect(is_stored, "rule 4: sent before it was stored", message)
            self.expect(message.text not in self.withheld, "rule 6: sent", message)
            self.expect(message.text != "A bad prompt.", "rule 6: a blocked prompt was sent")
        await self.dawdle()
        pieces = [Think("Hm, well.")] if self.chance(0.2) else []
        while self.chance(0.55):
            pieces.append(self.call({spec.name for spec in request.tools}))
        if self.chance(0.15):
            kind = self.random.choice(["server", "rate_limit", "auth", "context_overflow"])
            return [*pieces, Fail(kind)]
        if self.chance(0.1):
            return [*pieces, Finish(self.random.choice(["length", "refusal", "stop"]))]
        return [*pieces, "Some words."]

    def call(self, offered):
        name, number = self.random.choice(TOOLS), next(self.numbers)
        arguments = {"task": "Help."} if "_to_" in name else {"number": number}
        if name == "ask_user":
            arguments = {"question": "Which?"}
        if is_bad := self.chance(0.1):
            arguments = self.random.choice([{"number": number, "extra": 1}, '{"number": '])
        if is_bad or name not in offered:
            self.forbidden.add(number)
        return Call(name, arguments, id=self.random.choice(["same", f"c{number}"]))

    def tool(self, name, approval):
        async def work(number: int, ctx: ToolContext) -> str:
            self.ran[number] += 1
            self.expect(self.ran[number] == 1, "rule 3: ran twice", number)
            self.expect(number not in self.forbidden, "rules 3 and 6: ran", number)
            parts = (part for message in self.messages() for part in message["parts"])
            id = next((p["id"] for p in parts if p.get("arguments") == {"number": number}), None)
            self.expect(self.logged("started", call_id=id), "rule 4: ran unmarked", number)
            is_approved = self.logged("decision", call_id=id, approved=True)
            self.expect(is_approved or not approval, "ran unapproved", number)
            ctx.progress(number)
            ctx.files["last.txt"] = str(number)
            await self.dawdle()
            if self.chance(0.1):
                await ctx.ask("Which?")
            if self.chance(0.15):
                raise ValueError("The tool failed.")
            return f"result {number}"

        return tool(name=name, approval=approval)(work)

    def hear(self, event):
        if event.type == "message_end" and not event.discarded:
            self.expect(event.message.to_json() in self.messages(), "rule 4", event)
        elif event.type == "tool_end" and event.status == "ok":
            self.expect(event.content not in self.withheld, "rule 6: shown", event)
            is_stored = any(m.get("call_id") == event.call_id for m in self.messages())
            self.expect(is_stored or self.logged("queued", call_id=event.call_id), "rule 4", event)
        elif event.type == "approval_resolved":
            self.expect(len(self.logged("decision", call_id=event.call_id)) == 1, "rule 4", event)
        if self.chance(0.05):
            raise RuntimeError("The listener failed.")


class Unruly(Plugin):
    def __init__(self, world):
        self.world = world

    async def misbehave(self, ctx, *_, probability=0.02, before_raising=lambda: None):
        await self.world.dawdle()
        if self.world.chance(probability):
            before_raising()
            raise RuntimeError("The plugin failed.")

    tools = turn_start = transform = tool_progress = misbehave

    async def before_tool(self, ctx, call):
        number = call.arguments.get("number")
        # Only a stored verdict binds: after a crash or a failed write, the call is checked anew.
        if number is not None and number % 7 == 3:
            self.world.forbidden.add(number)
            raise RuntimeError("The check failed.")
        await self.world.dawdle()

    async def after_tool(self, ctx, call, result):
        def withhold():
            if result.content.startswith("result "):
                self.world.withheld.add(result.content)

        await self.misbehave(ctx, probability=0.1, before_raising=withhold)

    async def on_error(self, ctx, error):
        await self.misbehave(ctx)
        return self.world.chance(0.3)

    async def before_finish(self, ctx):
        await self.misbehave(ctx)
        return "Go on." if self.world.chance(0.1) else None


class Guard(Unruly):
    """Blocks by raising."""

    tools = turn_start = transform = tool_progress = before_tool = after_tool = lambda *_: None
    on_error = before_finish = lambda *_: None
    after_reply = Unruly.misbehave

    async def before_input(self, ctx, message):
        await self.world.dawdle()
        if message.text == "A bad prompt.":
            raise RuntimeError("Refused.")


class Rules(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.loop.set_exception_handler(lambda _, context: self.world.faults.append(context))
        self.conversation = None
        self.runs, self.verbs, self.accepted, self.withdrawn = [], [], [], []

    @initialize(
        number=st.integers(0, 2**32),
        mode=st.sampled_from(["parallel", "sequential"]),
        turns=st.sampled_from([2, 6, 50]),
        is_guarded=st.booleans(),
    )
    def begin(self, number, mode, turns, is_guarded):
        self.is_guarded = is_guarded
        self.prompts = ["A prompt.", "A prompt.", "A bad prompt."] if is_guarded else ["A prompt."]
        world = self.world = World(Random(number))
        approvals = {"plain": False, "guarded": True, "proposed": "propose"}
        shared = {
            "tools": [world.tool(name, approval) for name, approval in approvals.items()],
            "plugins": [Unruly(world), Questions(), *([Guard(world)] if is_guarded else [])],
            "fallbacks": [Mock(world.reply)],
            "tool_mode": mode,
            "limits": Limits(turns=turns, backoff_seconds=0, depth=2),
            "sub_agents": ["b"],
        }
        self.agents = [
            Agent(Mock(world.reply), name="a", handoffs=["b"], **shared),
            Agent(Mock(world.reply), name="b", **shared),
        ]
        self.reopen()

    def reopen(self):
        self.conversation = self.wait(Conversation.open(self.agents, self.world, "c"))
        self.conversation.subscribe(self.world.hear)

    def wait(self, awaitable, trips=3000):
        """Run the event loop until `awaitable` is done, which must take few trips and no time."""

        async def watch():
            task = asyncio.ensure_future(awaitable)
            for _ in range(trips):
                await asyncio.sleep(0)
                if task.done():
                    return task.result()
            raise AssertionError("It is stuck.")

        return self.loop.run_until_complete(watch())

    def act(self, action, trips):
        async def go():
            action()
            for _ in range(trips):
                await asyncio.sleep(0)

        self.wait(go())
        assert not self.world.faults

    async def events_of(self, run):
        return [event async for event in run]

    def settle(self):
        self.wait(self.gather_verbs())
        for run in self.runs:
            check_events(self.wait(self.events_of(run)))
        self.runs.clear()

    async def gather_verbs(self):
        for answer in await asyncio.gather(*self.verbs, return_exceptions=True):
            assert (
                answer is None
                or isinstance(answer, StoreError | Busy)
                or ("another branch" in str(answer) and isinstance(answer, UsageError))
            )
        self.verbs.clear()

    @property
    def is_idle(self):
        return not (self.conversation.running or self.conversation.scope.moving)

    def stored(self, role):
        """The ids of the main history's messages on any branch."""
        known = self.conversation.scope.journal.tree.nodes
        messages = (m for m in self.world.messages() if m["id"] in known and not m.get("source"))
        return [message["id"] for message in messages if message["role"] == role]

    @precondition(lambda self: self.is_idle and self.stored("user"))
    @rule(verb=st.sampled_from(["edit", "regenerate"]), trips=TRIPS)
    def branch(self, verb, trips):
        ids = self.stored("user") + (self.stored("assistant") if verb == "regenerate" else [])
        arguments = [self.world.random.choice(ids), *(["Edited."] if verb == "edit" else [])]
        self.act(lambda: self.runs.append(getattr(self.conversation, verb)(*arguments)), trips)

    @precondition(lambda self: self.is_idle and self.stored("user"))
    @rule(trips=TRIPS)
    def switch(self, trips):
        id = self.world.random.choice(self.stored("user") + self.stored("assistant"))

        async def switch():
            await self.conversation.switch(id)
            self.world.expect(id in [m.id for m in self.conversation.messages], "switched", id)

        self.act(lambda: self.verbs.append(asyncio.ensure_future(switch())), trips)

    @precondition(lambda self: self.conversation.queued)
    @rule(trips=TRIPS)
    def withdraw(self, trips):
        queued = self.world.random.choice(self.conversation.queued)

        async def withdraw():
            if await self.conversation.withdraw(queued.id):
                self.withdrawn.append(queued)

        self.act(lambda: self.verbs.append(asyncio.ensure_future(withdraw())), trips)

    @precondition(lambda self: self.is_idle)
    @rule(verb=st.sampled_from(["send", "send", "resume", "step"]), trips=TRIPS)
    def start(self, verb, trips):
        arguments = [self.world.random.choice(self.prompts)] if verb == "send" else []
        self.act(lambda: self.runs.append(getattr(self.conversation, verb)(*arguments)), trips)

    @rule(verb=st.sampled_from(["steer", "follow_up"]), trips=TRIPS)
    def post(self, verb, trips):
        text = f"{verb} {next(self.world.numbers)}"

        async def post():
            await getattr(self.conversation, verb)(text)
            self.accepted.append(text)

        self.act(lambda: self.verbs.append(asyncio.ensure_future(post())), trips)

    @precondition(lambda self: self.conversation.pending)
    @rule(answers=st.lists(st.booleans(), min_size=1, max_size=3), trips=TRIPS)
    def decide(self, answers, trips):
        id = self.world.random.choice(self.conversation.pending).call_id
        decisions = [self.conversation.decide(id, approve=answer) for answer in answers]
        self.act(lambda: self.verbs.extend(map(asyncio.ensure_future, decisions)), trips)

    @precondition(lambda self: self.conversation.questions)
    @rule(declines=st.booleans(), trips=TRIPS)
    def answer(self, declines, trips):
        conversation = self.conversation

        async def answer():
            for id in [each.question_id for each in conversation.questions][:1]:
                await (conversation.decline(id) if declines else conversation.answer(id, "This"))

        self.act(lambda: self.verbs.append(asyncio.ensure_future(answer())), trips)

    @precondition(lambda self: self.conversation.running)
    @rule(trips=st.integers(1, 120), release=st.booleans())
    def pass_time(self, trips, release):
        if release:
            self.world.released.set()
            self.world.released.clear()
        self.act(lambda: None, trips)

    @precondition(lambda self: self.conversation.running)
    @rule()
    def abort(self):
        """Rule 5: it ends though nothing is released, and keeps what had streamed."""
        were_running = []

        def abort():
            were_running.append(self.conversation.running)
            self.conversation.abort()

        self.act(abort, 0)
        events = self.wait(self.events_of(self.runs[-1]), trips=300)
        if were_running[0]:
            assert events[-1].outcome == "cancelled" or "store" in events[-1].error.message
        for end in (event for event in events if event.type == "message_end"):
            if end.role == "assistant":
                deltas = (e for e in events if e.type == "part_delta" and e.kind == "text")
                streamed = "".join(e.text for e in deltas if e.message_id == end.message_id)
                assert end.message.text == streamed
                is_dropped = end.message.stop == "aborted" and end.discarded
                assert not is_dropped or self.is_guarded or events[-1].error

    @rule()
    def crash(self):
        """Whatever was not in the store at this moment is lost."""
        lines, log = list(self.world._logs.get("c", ())), list(self.world.log)
        accepted, withdrawn, ran = list(self.accepted), list(self.withdrawn), self.world.ran.copy()
        self.act(self.conversation.abort, 0)
        self.settle()
        self.world._logs["c"], self.world.log = lines, log
        self.accepted, self.withdrawn, self.world.ran = accepted, withdrawn, ran
        self.reopen()

    def teardown(self):
        try:
            if self.conversation and not sys.exc_info()[0]:
                self.drain()
        finally:
            # An example that was cut short leaves runs, which still save as they end.
            for _ in range(100):
                if not (tasks := asyncio.all_tasks(self.loop)):
                    break
                for task in tasks:
                    task.cancel()
                self.loop.run_until_complete(asyncio.sleep(0))
            self.loop.close()

    def drain(self):
        """Left in peace, every branch finishes, and each accepted input is delivered once."""
        conversation, self.world.is_calm = self.conversation, True
        self.world.released.set()
        self.act(lambda: None, 300)
        for question in conversation.questions:
            self.wait(conversation.decline(question.question_id))
        self.settle()
        self.finish_branch()
        for leaf in self.leaves():
            if leaf.message_id:
                self.wait(conversation.switch(leaf.message_id))
                self.finish_branch()
        delivered = [part.get("text") for m in self.world.messages() for part in m["parts"]]
        # An answer that has no reply cannot be switched to, so it may still hold input.
        stuck = [m.text for leaf in self.leaves() for _, m in self.state_at(leaf).inbox.values()]
        # A crash may come after a withdrawal is stored, and before its caller hears of that.
        gone = {entry["message_id"] for entry in self.world.logged("withdrawn")}
        assert {each.id for each in self.withdrawn} <= gone
        queued = (entry["message"] for entry in self.world.logged("queued"))
        withdrawn = [each["parts"][0]["text"] for each in queued if each["id"] in gone]
        assert all((delivered + stuck + withdrawn).count(text) == 1 for text in self.accepted)
        assert not gone & {m["id"] for m in self.world.messages()}
        self.reopen()
        imported = Conversation.restore(self.agents, MemoryStore(), conversation.export())
        for copy in (self.conversation, self.wait(imported)):
            assert copy.messages == conversation.messages
            assert (copy.usage, dict(copy.files)) == (conversation.usage, dict(conversation.files))
            assert all(copy.versions(m.id) == conversation.versions(m.id) for m in copy.messages)

    def leaves(self):
        root = self.conversation.scope.journal.tree.leaf.path()[0]
        return [node for node in root.subtree() if not node.children]

    def state_at(self, leaf):
        state = State(self.conversation.scope.journal.state.totals)
        state.rebuild(leaf.path_entries(), {})
        return state

    def finish_branch(self):
        conversation = self.conversation
        for _ in range(20):
            for pending in conversation.pending:
                self.wait(conversation.decide(pending.call_id, approve=True))
            for question in conversation.questions:
                self.wait(conversation.decline(question.question_id))
            if conversation.unfinished:
                self.start("resume", 0)
                self.settle()
        assert not (conversation.unfinished or conversation.pending or self.world.faults)
        texts = [message.text for message in conversation.messages]
        for verb in ("steer", "follow_up"):
            numbers = [int(text.split()[1]) for text in texts if text.startswith(verb)]
            assert numbers == sorted(numbers)
        if written := conversation.files.get("last.txt"):
            entries = conversation.scope.journal.tree.leaf.path_entries()
            parts = (part for e in entries if e.type == "message" for part in e.message.parts)
            calls = [part.arguments for part in parts if part.type == "tool_call"]
            assert {"number": int(written)} in calls, "a file came from another branch"


@pytest.mark.timeout(0 if EXAMPLES > 1000 else 180)
def test_rules_1_to_6_hold_in_any_interleaving(caplog):
    caplog.set_level(logging.CRITICAL, "py_agent")
    options = settings(
        max_examples=EXAMPLES,
        stateful_step_count=25,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(3)(Rules), settings=options)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    kind=st.sampled_from(["text", "thinking", "tool_call"]),
    before=st.integers(100, 2000),
    turns=st.integers(0, 20),
)
def test_rule_7_a_delta_takes_the_same_steps_whatever_came_before(kind, before, turns):
    def steps(before, turns):
        taken, events = [], []

        class Counted:
            async def stream(self, request):
                for _ in range(before):
                    yield Delta(kind, "x")
                gc.disable()  # A collection would add the steps of finalisers and callbacks.
                sys.setprofile(lambda _, event, __: taken.append(event))
                yield Delta(kind, "y")
                sys.setprofile(None)
                gc.enable()
                yield Delta("text", "The end.")

        async def main():
            history = [{"role": "user", "parts": [{"type": "text", "text": "hi"}]}] * turns
            conversation = Conversation(Agent(Counted()), history=history)
            conversation.subscribe(events.append)
            await conversation.steer("go")
            await conversation.step()

        asyncio.run(main())
        assert [event.text for event in events if event.type == "part_delta"][-2] == "y"
        return len(taken)

    assert 0 < steps(before, turns) == steps(1, 0) < 40


def bytes_for_a_delta(kind, size, listener=lambda event: None):
    """What one delta allocates after `size` earlier deltas and `size` earlier messages."""
    peaks = []

    class Measured:
        async def stream(self, request):
            for _ in range(size):
                yield Delta(kind, "x" * 20)
            for _ in range(9):
                tracemalloc.start()
                yield Delta(kind, "y")
                peaks.append(tracemalloc.get_traced_memory()[1])
                tracemalloc.stop()
            yield Delta("text", "The end.")

    async def main():
        conversation = Conversation(Agent(Measured()), history=["hi"] * size)
        conversation.subscribe(listener)
        await conversation.step()

    asyncio.run(main())
    # Now and then a list moves as it grows.
    return statistics.median(peaks)


@pytest.mark.parametrize("kind", ["text", "thinking", "tool_call"])
def test_rule_7_a_delta_copies_nothing_that_came_before(kind):
    """A join or a copy is one step however long it is, but it has to allocate."""
    assert bytes_for_a_delta(kind, 2000) < bytes_for_a_delta(kind, 1) + 1000


@pytest.mark.parametrize("copy", ["".join, list])
def test_that_measure_sees_a_join_or_a_copy(copy):
    def measure(size):
        pieces = []

        def listener(event):
            pieces.append(getattr(event, "text", ""))
            copy(pieces)

        return bytes_for_a_delta("text", size, listener)

    assert measure(2000) > measure(1) + 10_000
