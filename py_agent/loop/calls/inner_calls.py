"""Answers the calls that model-written code makes, by the same three steps as the model's own."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from py_agent.errors import ToolError
from py_agent.events import ToolStart
from py_agent.log.entries import AgentEntry
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.calls.execution import INTERRUPTED, execute
from py_agent.loop.calls.permission import NOT_AWAITED, Plan, mark_started, prepare, working_copy
from py_agent.loop.calls.results import finish
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.run_scope import Ended, RunScope
from py_agent.messages import AssistantMessage, ToolCall, new_id
from py_agent.tool import Tool, ToolResult
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.clocks import waiting_for_visitor
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.tasks import TaskSet

MOST_CALLS = 1000

T = TypeVar("T")


class InnerCalls:
    """Lives while one call runs code. Its calls are logged in a history under that call."""

    def __init__(
        self,
        conversation: ConversationScope,
        run: RunScope,
        agent: AgentScope,
        outer: ToolCall,
        tools: Sequence[Tool[..., Any]],
    ) -> None:
        self._conversation = conversation
        self._run = run
        self._outer_agent = agent
        self._outer = outer
        self._tools = {tool.name: tool for tool in tools}
        self._count = 0
        self._preparing = asyncio.Lock()
        is_sequential = agent.definition.tool_mode == "sequential"
        self._slots = asyncio.Semaphore(1 if is_sequential else MOST_CALLS)
        self._answers = TaskSet()
        #: The ids of the calls that the code still awaits.
        self._awaited: set[str] = set()
        #: By call id, the step to cancel if the code gives up. It never writes to the store.
        self._steps: dict[str, asyncio.Future[Any]] = {}

    async def call(self, name: str, arguments: JsonObject) -> Any:
        """The tool's value. Raises `ToolError` for any other outcome."""
        self._count += 1
        if self._count > MOST_CALLS:
            raise ToolError(f"One run of code may make {MOST_CALLS:,} calls.")
        if name not in self._tools:
            raise ToolError(f"Code may call only these tools: {', '.join(self._tools)}.")
        call = ToolCall(new_id("call"), name, secrets.scrub(arguments))
        self._awaited.add(call.id)
        try:
            result, is_json = await asyncio.shield(self._answers.start(self._answer(call)))
        finally:
            self._give_up(call.id)
        if result.status != "ok":
            raise ToolError(result.content)
        if is_json:
            # A plugin may have put plain text in its place.
            with suppress(ValueError):
                return jsonio.loads(result.content)
        return result.content

    async def close(self) -> None:
        """Interrupts what the code has left running, and waits until that is in the log."""
        self._count = MOST_CALLS
        for call_id in list(self._awaited):
            self._give_up(call_id)
        if self._answers:
            await asyncio.wait(self._answers)

    def _give_up(self, call_id: str) -> None:
        self._awaited.discard(call_id)
        if step := self._steps.pop(call_id, None):
            step.cancel()

    async def _while_awaited(self, call: ToolCall, work: Callable[[], Awaitable[T]]) -> T | None:
        """None if the code gives up on the call first."""
        if call.id not in self._awaited:
            return None
        step = self._steps[call.id] = asyncio.ensure_future(work())
        await asyncio.wait([step])
        return None if step.cancelled() else step.result()

    async def _answer(self, call: ToolCall) -> tuple[ToolResult, bool]:
        run, journal = self._run, self._conversation.journal
        async with self._slots:
            async with self._preparing:
                if call.id not in self._awaited or not (agent := await self._log(call)):
                    return NOT_AWAITED, False
                call = working_copy(agent, call)
                plan = await prepare(run, agent, call, self._tools)
            if plan is None and await self._is_decided(call):
                call = working_copy(agent, call)
                plan = await prepare(run, agent, call, self._tools)
            plan = mark_started(run, agent, call, plan) if call.id in self._awaited else None
            await journal.save()
            agent.emit(ToolStart(call_id=call.id, name=call.name, arguments=call.arguments))
            result, seconds = await self._execute(agent, call, plan)
            final = await finish(run, agent, call, plan, result, seconds)
            await journal.save()
            return final, result._is_json

    async def _log(self, call: ToolCall) -> AgentScope | None:
        """The agent as it works on the code's history, unless the store has failed."""
        outer, threads = self._outer_agent, self._outer_agent.state.threads
        if self._outer.id not in threads:
            outer.journal.add(AgentEntry(outer.name, under=self._outer.id))
            await outer.journal.save()
        if self._outer.id not in threads:
            return None
        agent = outer.working_on(threads[self._outer.id])
        agent.add_message(AssistantMessage((call,), stop="tool_use", agent=agent.name))
        await agent.journal.save()
        return agent if call.id in agent.thread.open else None

    async def _is_decided(self, call: ToolCall) -> bool:
        """Waits for the visitor. False if the code or the run ends first."""
        conversation = self._conversation
        decided = conversation.undecided[call.id] = asyncio.Event()

        async def wait() -> None:
            with suppress(Ended), waiting_for_visitor():
                await self._run.call(decided.wait)

        try:
            await conversation.journal.save()
            await self._while_awaited(call, wait)
        finally:
            del conversation.undecided[call.id]
        return decided.is_set()

    async def _execute(
        self, agent: AgentScope, call: ToolCall, plan: Plan
    ) -> tuple[ToolResult, float | None]:
        if isinstance(plan, ToolResult):
            return plan, None
        if plan is None:
            return NOT_AWAITED, None
        work = partial(execute, self._conversation, self._run, agent, call, plan)
        return await self._while_awaited(call, work) or (INTERRUPTED, None)
