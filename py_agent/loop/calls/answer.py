"""Answers tool calls, whether a model makes them or a tool does, as for model-written code."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from py_agent.errors import ToolError
from py_agent.events import ToolStart
from py_agent.log.entries import AgentEntry
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.calls.arguments import titled
from py_agent.loop.calls.execution import execute
from py_agent.loop.calls.permission import (
    NOT_AWAITED,
    Answer,
    Execute,
    Plan,
    Tools,
    Wait,
    confirm_started,
    mark_started,
    prepare,
    working_copy,
)
from py_agent.loop.calls.results import finish
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.team import Delegate
from py_agent.loop.waiting import is_decided
from py_agent.messages import AssistantMessage, ToolCall, new_id
from py_agent.tool import Tool, ToolResult
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.tasks import TaskSet

MOST_INNER_CALLS = 1000


class _Outcome(NamedTuple):
    result: ToolResult
    #: Whether the tool returned a value that is not text, whatever plugins have made of it.
    is_json: bool = False


async def answer_calls(
    conversation: ConversationScope, agent: AgentScope, calls: Sequence[ToolCall], tools: Tools
) -> None:
    """Give each call a result, unless it must wait. Even a stopped run gets to the end of this."""
    if agent.definition.tool_mode == "sequential" or len(calls) < 2:
        for call in calls:
            await _answer(conversation, agent, call, tools, _Group(1, asyncio.Lock()))
            if call.id in agent.thread.open:
                break  # It waits, and the calls after it may depend on it.
        return
    group = _Group(len(calls), asyncio.Lock())
    tasks = [asyncio.create_task(_answer(conversation, agent, c, tools, group)) for c in calls]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def _answer(
    conversation: ConversationScope,
    agent: AgentScope,
    asked: ToolCall,
    tools: Tools,
    group: "_Group",
    abandoned: asyncio.Future[None] | None = None,
) -> _Outcome | None:
    """Prepare, execute and finish one call. None if it stays open.

    A tool that makes a call waits for the visitor's decision within the run, until `abandoned`.
    """
    run, call = conversation.run, working_copy(agent, asked)
    async with group.preparing:
        plan = Wait() if abandoned and abandoned.done() else await prepare(run, agent, call, tools)
    request = plan.request if isinstance(plan, Wait) else None
    if abandoned and request and await is_decided(conversation, request, abandoned):
        call = working_copy(agent, asked)
        plan = await prepare(run, agent, call, tools)
    if abandoned and abandoned.done():
        plan = Wait()
    plan = await group.start(conversation, agent, call, plan)
    match plan:
        case Wait():
            return None
        case Answer(result):
            seconds = None
        case Execute(Delegate() as delegate):
            # The time of a sub-agent that began in an earlier run is not known.
            is_resumed, began = call.id in agent.state.threads, time.perf_counter()
            result = await delegate.answer(call)
            seconds = None if is_resumed else time.perf_counter() - began
        case Execute(tool):
            inner = _InnerCalls(conversation, agent, call, tool) if tool.tools else None
            call_tool = inner.call if inner else None
            result, seconds = await execute(conversation, agent, call, tool, call_tool, abandoned)
            if inner:
                await inner.close()
    final = await finish(run, agent, call, plan, result, seconds)
    await group.let_others_go()  # Calls that end together share one write.
    await agent.journal.save()
    return _Outcome(final, result.is_json)


class _Group:
    """Calls that run side by side. They are prepared in order, and then start together."""

    def __init__(self, size: int, preparing: asyncio.Lock) -> None:
        self.preparing = preparing
        self._size = size
        self._prepared: list[tuple[ToolCall, Plan]] = []
        self._started = asyncio.Event()

    async def start(
        self, conversation: ConversationScope, agent: AgentScope, call: ToolCall, plan: Plan
    ) -> Plan:
        """Wait for the others, and for the one write that marks them all as started."""
        run, place = conversation.run, len(self._prepared)
        self._prepared.append((call, plan))
        if len(self._prepared) == self._size:
            self._prepared = [(c, mark_started(run, agent, c, p)) for c, p in self._prepared]
            await agent.journal.save()
            self._prepared = [(c, confirm_started(agent, c, p)) for c, p in self._prepared]
            for each, plan in self._prepared:
                if not isinstance(plan, Wait):
                    agent.emit(_start(each, plan))
            self._started.set()
            await self.let_others_go()
        await self._started.wait()
        return self._prepared[place][1]

    async def let_others_go(self) -> None:
        if self._size > 1:
            await asyncio.sleep(0)


def _start(call: ToolCall, plan: Plan) -> ToolStart:
    if isinstance(plan, Execute):
        call = titled(plan.tool, call)
    return ToolStart(call_id=call.id, name=call.name, arguments=call.arguments, title=call.title)


class _InnerCalls:
    """Lives while a tool that has `tools` runs. Its calls are logged in a history under its own."""

    def __init__(
        self,
        conversation: ConversationScope,
        agent: AgentScope,
        outer: ToolCall,
        tool: Tool[..., Any],
    ) -> None:
        self._conversation = conversation
        self._agent = agent
        self._outer = outer
        self._tools = {each.name: each for each in tool.tools}
        self._logging, self._preparing = asyncio.Lock(), asyncio.Lock()
        is_sequential = agent.definition.tool_mode == "sequential"
        self._slots = asyncio.Semaphore(1 if is_sequential else MOST_INNER_CALLS)
        self._answers = TaskSet()
        #: For each call so far, what is done once the tool no longer awaits it.
        self._abandoned: list[asyncio.Future[None]] = []
        self._is_closed = False

    async def call(self, name: str, arguments: JsonObject) -> Any:
        if self._is_closed:
            raise ToolError("ctx.call_tool works only until its tool call ends.")
        if len(self._abandoned) >= MOST_INNER_CALLS:
            raise ToolError(f"One run of {self._outer.name} may make {MOST_INNER_CALLS:,} calls.")
        if name not in self._tools:
            raise ToolError(f"From here, call only these tools: {', '.join(self._tools)}.")
        call = titled(self._tools[name], ToolCall(new_id("call"), name, secrets.scrub(arguments)))
        self._abandoned.append(abandoned := asyncio.get_running_loop().create_future())
        try:
            result, is_json = await asyncio.shield(
                self._answers.start(self._answer(call, abandoned))
            )
        finally:
            abandoned.cancel()
        if result.status != "ok":
            raise ToolError(result.content)
        if is_json:
            # A plugin may have put plain text in its place.
            with suppress(ValueError):
                return jsonio.loads(result.content)
        return result.content

    async def close(self) -> None:
        """Interrupt what the tool has left running, and wait until that is in the log."""
        self._is_closed = True
        for abandoned in self._abandoned:
            abandoned.cancel()
        if self._answers:
            await asyncio.wait(self._answers)

    async def _answer(self, call: ToolCall, abandoned: asyncio.Future[None]) -> _Outcome:
        async with self._slots:
            async with self._logging:
                if abandoned.done() or not (agent := await self._log(call)):
                    return _Outcome(NOT_AWAITED)
            group = _Group(1, self._preparing)
            outcome = await _answer(self._conversation, agent, call, self._tools, group, abandoned)
            return outcome or _Outcome(NOT_AWAITED)

    async def _log(self, call: ToolCall) -> AgentScope | None:
        """The agent as it works on the inner history, unless the store has failed."""
        outer, threads = self._agent, self._agent.state.threads
        if self._outer.id not in threads:
            outer.journal.add(AgentEntry(outer.name, under=self._outer.id))
            await outer.journal.save()
        if self._outer.id not in threads:
            return None
        agent = outer.working_on(threads[self._outer.id])
        agent.add_message(AssistantMessage((call,), stop="tool_use", agent=agent.name))
        await agent.journal.save()
        return agent if call.id in agent.thread.open else None
