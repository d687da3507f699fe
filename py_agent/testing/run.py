"""A run in a browser, with the events and the result that it would have under CPython."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Generator
from pathlib import Path
from typing import Any, get_args

from py_agent.agent import Agent, roster
from py_agent.errors import RunError
from py_agent.events import ErrorInfo, Event
from py_agent.hosts.loader import AgentFileError, load_agents
from py_agent.loop.structured_output import partial_values
from py_agent.messages import Usage, message_from_json
from py_agent.run import RunResult
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.validation import adapter

_EVENTS = {kind.__dataclass_fields__["type"].default: kind for kind in get_args(Event)}


class BrowserRun:
    """Iterate for every event from the start; await for the `RunResult`."""

    def __init__(self, result: Awaitable[RunResult[Any]]) -> None:
        self._events: list[Event] = []
        self._has_news = asyncio.Event()
        self.future = asyncio.ensure_future(result)
        self.future.add_done_callback(lambda _: self._has_news.set())

    @property
    def id(self) -> str:
        """Empty until its first event has come."""
        return self._events[0].run_id if self._events else ""

    async def __aiter__(self) -> AsyncIterator[Event]:
        seen = 0
        while seen < len(self._events) or not self.future.done():
            if seen < len(self._events):
                yield self._events[seen]
                seen += 1
            else:
                self._has_news.clear()
                await self._has_news.wait()
        self.future.result()  # It raises if the run could not start.

    def __await__(self) -> Generator[Any, None, RunResult[Any]]:
        result = yield from asyncio.shield(self.future).__await__()
        if result.error:
            raise RunError(result.error.message, result)
        return result

    def partial_outputs(self) -> AsyncIterator[Any]:
        # Only the browser knows which agents have an `output`.
        return partial_values(
            self, lambda _: True, lambda: self.future.result().to_json()["output"]
        )

    def add_event(self, event: Event) -> None:
        if self._events or event.type == "run_start":
            self._events.append(event)
            self._has_news.set()


def event_from_json(data: JsonObject) -> Event:
    event: Event = _EVENTS[data["type"]](**_with_objects(data))
    return event


def result_from_json(data: JsonObject, agent_file: Path, agent: str) -> RunResult[Any]:
    fields = _with_objects(data)
    fields["messages"] = tuple(map(message_from_json, data["messages"]))
    if data["output"] is not None and (kind := _output_type(agent_file, agent)) is not None:
        fields["output"] = adapter(kind).validate_json(jsonio.dumps(data["output"]))
    return RunResult(**fields)


def _with_objects(data: JsonObject) -> JsonObject:
    fields = dict(data)
    if "message" in data:
        fields["message"] = message_from_json(data["message"])
    if "usage" in data:
        fields["usage"] = Usage(**data["usage"])
    if data.get("error"):
        fields["error"] = ErrorInfo(**data["error"])
    return fields


def _output_type(agent_file: Path, agent: str) -> Any:
    """From the module that the test has imported, so that its classes compare equal.

    None if the file can be imported only in a browser.
    """
    agents: list[Agent] = []
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        file = names.get("__file__")
        is_named_so = isinstance(file, str) and file.endswith(agent_file.name)
        if is_named_so and Path(str(file)).resolve() == agent_file.resolve():
            agents = agents or list(filter(None, names.get("agents") or [names.get("agent")]))
    try:
        return roster(agents or load_agents(agent_file))[agent].output
    except AgentFileError:
        return None
