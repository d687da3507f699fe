"""A run as its caller sees it: a stream of events, and a result."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Generator
from dataclasses import dataclass
from typing import Any, Generic

from pydantic_core import to_jsonable_python

from py_agent.agent import Output
from py_agent.errors import FileError, RunError, StoreError, UsageError
from py_agent.events import ErrorInfo, Event, Outcome, RunEnd, RunStart
from py_agent.loop import structured_output as output
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.run_scope import Blocked, Ended
from py_agent.loop.turn import Turns
from py_agent.messages import Data, Message, Usage
from py_agent.tool import describe_failure
from py_agent.toolkit.failures import log_failure
from py_agent.toolkit.jsonio import JsonObject

# How long `await run` waits for plugins' async `on_event`s.
_OBSERVER_SECONDS = 1


@dataclass(frozen=True)
class RunResult(Data, Generic[Output]):
    #: That of the last reply, or the reason why the run was blocked.
    text: str
    #: The validated answer of an agent with `output=`, or None if the run did not succeed.
    output: Output
    outcome: Outcome
    usage: Usage
    #: What this run added to the history.
    messages: tuple[Message, ...]
    error: ErrorInfo | None

    def to_json(self) -> JsonObject:
        return super().to_json() | {"output": to_jsonable_python(self.output, inf_nan_mode="null")}


class Run(Generic[Output]):
    """Iterate for every event from the start; await for the `RunResult`."""

    def __init__(
        self,
        conversation: ConversationScope,
        agent: AgentScope,
        *,
        once: bool = False,
        first: Callable[[], Awaitable[int | None]] | None = None,
        added: int = 0,
    ) -> None:
        """`Conversation` makes it, for a run that it has started and the agent that acts first.

        `first` comes before the turns. If it starts a new branch, it gives the number of messages
        that this shares with the old. `added` counts those that the run added before a crash.
        """
        self._run = conversation.run
        self._team = conversation.team
        self._result: RunResult[Output] | None = None
        self._done = asyncio.Event()
        self._first = first
        #: How many messages the history had before this run.
        self._before = len(agent.thread.messages) - added
        self.id = self._run.id
        # Delivered later, so that whoever called `send` can still subscribe.
        agent.emit(RunStart(), deliver=False)
        turns = Turns(conversation, self._run, agent)
        conversation.run_tasks.start(self._drive(conversation, turns, once))

    async def __aiter__(self) -> AsyncIterator[Event]:
        events, has_news, seen = self._run.events, self._run.has_news, 0
        while True:
            while seen < len(events):
                yield events[seen]
                seen += 1
            if self._result:
                return
            has_news.clear()
            await has_news.wait()

    def __await__(self) -> Generator[Any, None, RunResult[Output]]:
        yield from self._done.wait().__await__()
        assert self._result
        if self._result.error:
            raise RunError(self._result.error.message, self._result)
        return self._result

    async def partial_outputs(self) -> AsyncIterator[Any]:
        """The answer so far as plain JSON, each time it grows. Only the last is validated.

        It starts again when the model does, and never raises for a failed run: await that.
        """
        if all(agent.output is None for agent in self._team.values()):
            raise UsageError("partial_outputs() needs an agent with output=.")
        async for value in output.partial_values(self, self._has_output, self._final_output):
            yield value

    def _has_output(self, agent: str) -> bool:
        return self._team[agent].output is not None

    def _final_output(self) -> Any:
        assert self._result
        return self._result.to_json()["output"]

    async def _drive(self, conversation: ConversationScope, turns: Turns, once: bool) -> None:
        run, journal, publisher = self._run, conversation.journal, conversation.publisher
        ending = Ended("cancelled")
        try:
            with run.timed():
                publisher.deliver()
                ending = await _outcome_of(self._work(turns, once))
                await journal.save()
        finally:
            self._end(conversation, turns, run.stopped or ending)
            try:
                if publisher.observing and not run.stopped:
                    await asyncio.wait(publisher.observing, timeout=_OBSERVER_SECONDS)
                # What a plugin did on `run_end`: a page is left without being closed.
                await journal.save()
            finally:
                self._done.set()

    async def _work(self, turns: Turns, once: bool) -> None:
        # It holds the attachments, which a finished run must not keep.
        first, self._first = self._first, None
        if first and (shared := await first()) is not None:
            self._before = shared
        await turns.take_all(once=once)

    def _end(self, conversation: ConversationScope, turns: Turns, ending: Ended) -> None:
        run, thread = self._run, turns.agent.thread
        added = tuple(thread.messages[self._before :])
        is_success = ending.outcome == "success"
        has_reply = is_success or any(message is thread.reply for message in added)
        text = thread.reply.text if thread.reply and has_reply else ""
        if isinstance(ending, Blocked):
            text = ending.reason
        answer: Any = turns.output if is_success else None
        self._result = RunResult(text, answer, ending.outcome, run.usage, added, ending.error)
        event = RunEnd(outcome=ending.outcome, usage=run.usage, error=ending.error)
        # A plugin that saw the start of the run hears of its end, even after a handoff.
        observers = {n: hook for each in turns.holders for n, hook in each.hooks.observers.items()}
        turns.agent.emit(event, observers=observers.values(), deliver=False)
        # Idle first, so that a listener may start the next run.
        conversation.end_run()
        conversation.publisher.deliver()


async def _outcome_of(work: Awaitable[None]) -> Ended:
    try:
        await work
    except Ended as ending:
        return ending.with_traceback(None)
    except (UsageError, FileError, StoreError) as error:
        return Ended("execution_error", str(error))
    except Exception as error:
        log_failure("The run", error)
        return Ended("execution_error", describe_failure(error))
    return Ended("success")
