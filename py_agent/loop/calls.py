"""Answers tool calls. Each is one coroutine of three steps: prepare, execute, finish."""

import asyncio
import time
from collections.abc import Sequence

from py_agent.events import Handoff, ToolEnd, ToolStart
from py_agent.log.entries import AgentEntry, QueuedEntry, StartedEntry
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.execution import INTERRUPTED, execute
from py_agent.loop.permission import Plan, Tools, prepare, too_late, working_copy
from py_agent.loop.run_scope import Ended, RunScope
from py_agent.loop.team import Delegate, Transfer
from py_agent.messages import Part, ProposalOutcome, Text, ToolCall, ToolMessage, UserMessage
from py_agent.tool import Tool, ToolResult


async def answer_calls(
    conversation: ConversationScope,
    run: RunScope,
    agent: AgentScope,
    calls: Sequence[ToolCall],
    tools: Tools,
) -> None:
    """Give each call a result, unless it must wait. Even a stopped run gets to the end of this."""

    async def answer(call: ToolCall, group: _Group) -> None:
        async with group.preparing:
            plan = await prepare(run, agent, call, tools)
        plan = await group.start(call, plan)
        if plan is None:
            return
        if isinstance(plan, Delegate):
            result, seconds = await _delegate(agent, call, plan)
        elif isinstance(plan, Tool):
            result, seconds = await execute(conversation, run, agent, call, plan)
        else:
            result, seconds = plan, None
        await finish(run, agent, call, plan, result, seconds)
        await group.let_others_go()  # Calls that end together share one write.
        await agent.journal.save()

    calls = [working_copy(agent, call) for call in calls]
    if agent.definition.tool_mode == "sequential" or len(calls) < 2:
        for call in calls:
            await answer(call, _Group(run, agent, 1))
        return
    group = _Group(run, agent, len(calls))
    tasks = [asyncio.create_task(answer(call, group)) for call in calls]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


class _Group:
    """Calls that run side by side. They are prepared in order, and then start together."""

    def __init__(self, run: RunScope, agent: AgentScope, size: int) -> None:
        self.preparing = asyncio.Lock()
        self._size = size
        self._run = run
        self._agent = agent
        self._prepared: list[tuple[ToolCall, Plan]] = []
        self._started = asyncio.Event()

    async def start(self, call: ToolCall, plan: Plan) -> Plan:
        """Wait for the others, and for the one write that marks them all as started."""
        run, agent, place = self._run, self._agent, len(self._prepared)
        self._prepared.append((call, plan))
        if len(self._prepared) == self._size:
            self._prepared = [(c, _mark_started(run, agent, c, p)) for c, p in self._prepared]
            await agent.journal.save()
            for each, plan in self._prepared:
                if plan is not None:
                    agent.emit(ToolStart(call_id=each.id, name=each.name, arguments=each.arguments))
            self._started.set()
            await self.let_others_go()
        await self._started.wait()
        return self._prepared[place][1]

    async def let_others_go(self) -> None:
        if self._size > 1:
            await asyncio.sleep(0)


def _mark_started(run: RunScope, agent: AgentScope, call: ToolCall, plan: Plan) -> Plan:
    """Preparing the other calls took time, in which the run may have been stopped or steered."""
    if not isinstance(plan, Tool):
        return plan
    if agent.state.is_resumed(call):
        if run.stopped:
            return None
    elif refusal := too_late(run, agent):
        return refusal
    # A handoff or a sub-agent has no effect outside the log, so it is safe to take up again.
    if not isinstance(plan, Transfer | Delegate):
        agent.journal.add(StartedEntry(call.id))
    return plan


async def _delegate(
    agent: AgentScope, call: ToolCall, plan: Delegate
) -> tuple[ToolResult, float | None]:
    """The time of a sub-agent that began in an earlier run is not known."""
    is_resumed, began = call.id in agent.state.threads, time.perf_counter()
    result = await plan.answer(call)
    return result, None if is_resumed else time.perf_counter() - began


async def finish(
    run: RunScope,
    agent: AgentScope,
    call: ToolCall,
    plan: Plan,
    result: ToolResult,
    seconds: float | None,
) -> None:
    """Show the result to the plugins, and log it. Its `tool_end` comes once it is stored."""
    sub_agent = agent.state.threads.get(call.id)
    is_paused = result.status == "awaiting_user_approval"
    if sub_agent and (is_paused or (sub_agent.open and run.stopped)):
        agent.emit(_end(call, result))  # The call stays open, to carry on in a later run.
        return
    if isinstance(plan, Tool) or not (is_paused or result.status == "skipped"):
        try:
            result = await agent.hooks.after_tool(call, result)
        except Ended:
            result = INTERRUPTED
    if isinstance(plan, Transfer) and result.status == "ok":
        agent.record(AgentEntry(plan.target.name, agent.thread.under), Handoff(to=plan.target.name))
    agent.journal.then(lambda stored: agent.emit(_end(call, result if stored else INTERRUPTED)))
    _log_result(agent, call, result, None if seconds is None else round(seconds, 3))


def _log_result(
    agent: AgentScope, call: ToolCall, result: ToolResult, seconds: float | None
) -> None:
    approval, status, details = agent.state.approvals.get(call.id), result.status, result.details
    extras: list[Part] = list(result.files)
    if approval and approval.approved and approval.reason:
        extras.insert(0, Text(f"\n[The user approved this call, and said: {approval.reason}]"))
    if call.id in agent.thread.open:
        parts: tuple[Part, ...] = Text(result.content), *extras
        answer = ToolMessage(
            parts, call_id=call.id, name=call.name, status=status, details=details, seconds=seconds
        )
        agent.add_message(answer)
    elif approval:
        # A proposed call was answered long ago, so what came of it enters as a message.
        heading = f"The outcome of your proposed call to {call.name} ({call.id}) is {status}:"
        parts = Text(f"{heading}\n{result.content}"), *extras
        outcome = ProposalOutcome(call.id, status, result.content, seconds=seconds)
        message = UserMessage(parts, source="approval", proposal=outcome, details=details)
        agent.journal.add(QueuedEntry("result", message, call.id))


def _end(call: ToolCall, result: ToolResult) -> ToolEnd:
    status, content, details = result.status, result.content, result.details
    return ToolEnd(call_id=call.id, name=call.name, status=status, content=content, details=details)
