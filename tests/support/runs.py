"""Tools, plugins and checks that the loop's tests share. All of it runs in Pyodide too."""

import asyncio
from collections import Counter

from py_agent import Plugin, RunError, tool


@tool
async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def plugin(**methods):
    """A plugin with these methods, which take no `self`."""
    return type("Custom", (Plugin,), {name: staticmethod(f) for name, f in methods.items()})()


def counted(name="pay", **options):
    """A tool, and the list of the amounts that it has run with."""
    ran = []

    @tool(name=name, **options)
    async def pay(amount: int = 1) -> str:
        ran.append(amount)
        return f"paid {amount}"

    return pay, ran


class Gate:
    """Holds whoever awaits `wait` until it is opened. Its `tool` does."""

    def __init__(self, name="wait", **options):
        self.reached, self._opened = asyncio.Event(), asyncio.Event()
        self.open = self._opened.set

        async def wait() -> str:
            return await self.wait()

        self.tool = tool(name=name, **options)(wait)

    async def wait(self, *_):
        self.reached.set()
        await self._opened.wait()
        return "opened"


async def finish(run):
    """The result, whatever the outcome, with the run's events checked and in `.events`."""
    events = [event async for event in run]
    check_events(events)
    try:
        result = await run
    except RunError as error:
        result = error.result
    object.__setattr__(result, "events", events)
    return result


def of_type(result, type):
    return [event for event in result.events if event.type == type]


def results(messages):
    return [message for message in messages if message.role == "tool"]


def statuses(messages):
    return [message.status for message in results(messages)]


def said(messages):
    return [message.text for message in messages if message.role == "user"]


_IDS = {
    "run": lambda e: e.run_id,
    "turn": lambda e: e.turn,
    "message": lambda e: e.message_id,
    "part": lambda e: (e.message_id, e.index),
    "tool": lambda e: e.call_id,
}


def check_events(events):
    """Rule 1: each start has its end, with deltas and progress only in between."""
    assert events[0].type == "run_start" and events[-1].type == "run_end"
    assert Counter(event.type for event in events)["run_end"] == 1
    assert len({event.run_id for event in events}) == 1
    opened = set()
    for event in events:
        subject, _, stage = event.type.partition("_")
        if subject in _IDS:
            key = subject, _IDS[subject](event)
            assert (key in opened) != (stage == "start"), event
            if stage in ("start", "end"):
                opened ^= {key}
    assert not opened


def check_request(request):
    """Rule 2: each call is followed by exactly one result, in order."""
    due = []
    for message in request.messages:
        if due:
            assert message.role == "tool" and message.call_id == due.pop(0)
        else:
            assert message.role in ("user", "assistant")
            due = [part.id for part in message.parts if part.type == "tool_call"]
    assert not due
