"""Answers tool calls. Each is one coroutine of three steps: prepare, execute, finish."""

import asyncio
import time
from collections.abc import Sequence

from py_agent.events import ToolStart
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.calls.execution import execute
from py_agent.loop.calls.inner_calls import InnerCalls
from py_agent.loop.calls.permission import (
    Plan,
    Tools,
    confirm_started,
    mark_started,
    prepare,
    working_copy,
)
from py_agent.loop.calls.results import finish
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.run_scope import RunScope
from py_agent.loop.team import Delegate
from py_agent.messages import ToolCall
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
        elif isinstance(plan, Tool) and plan._inner_tools:
            inner = InnerCalls(conversation, run, agent, call, plan._inner_tools)
            result, seconds = await execute(conversation, run, agent, call, plan, inner.call)
            await inner.close()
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
            if call.id in agent.thread.open:
                break  # It waits, and the calls after it may depend on it.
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
            self._prepared = [(c, mark_started(run, agent, c, p)) for c, p in self._prepared]
            await agent.journal.save()
            self._prepared = [(c, confirm_started(agent, c, p)) for c, p in self._prepared]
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


async def _delegate(
    agent: AgentScope, call: ToolCall, plan: Delegate
) -> tuple[ToolResult, float | None]:
    """The time of a sub-agent that began in an earlier run is not known."""
    is_resumed, began = call.id in agent.state.threads, time.perf_counter()
    result = await plan.answer(call)
    return result, None if is_resumed else time.perf_counter() - began
