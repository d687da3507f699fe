"""An agent for the measures that look inside the worker."""

import asyncio
import gc
import json
import time
from itertools import pairwise

import pyodide_js

from py_agent import Agent, Plugin, PluginContext, Request, ToolCall, ToolResult, tool
from py_agent.plugins import Compaction, Files, Redaction
from py_agent.providers import Call, Mock, OpenAIChat

ticks: list[float] = []


@tool(sandbox=False)
def increment(n: int) -> int:
    return n + 1


def heap(request: Request) -> str:
    gc.collect()
    return json.dumps([pyodide_js._module.HEAP8.length, len(gc.get_objects())])


def search(request: Request) -> str | Call:
    if request.tool_results:
        return request.tool_results[0].text
    return Call("search_files", {"query": request.last_user_text})


def five_megabytes(kind: str) -> str:
    row = {"id": 17, "name": "Order 17", "note": "Sent on Tuesday", "token": "hunter2hunter2"}
    if kind == "json":
        return json.dumps([row] * (5_000_000 // len(json.dumps(row))))
    piece = {
        "log": "12:00:01 INFO GET https://example.org/orders?page=2 answered in 31 ms\n",
        "secrets": "password=hunter2 ",
        "one word": "a",
    }[kind]
    return piece * (5_000_000 // len(piece))


@tool(sandbox=False)
def large_result(kind: str) -> str:
    return five_megabytes(kind)


class Start(Plugin):
    def after_tool(self, ctx: PluginContext, call: ToolCall, result: ToolResult) -> None:
        ticks[:] = [time.perf_counter()]
        self.tick()

    def tick(self) -> None:
        if ticks:
            ticks.append(time.perf_counter())
            # A timer, so that the browser must have had a turn too.
            asyncio.get_running_loop().call_later(0.001, self.tick)


class Stop(Plugin):
    """Gives the longest time for which nothing else could run, and the whole time."""

    def after_tool(self, ctx: PluginContext, call: ToolCall, result: ToolResult) -> ToolResult:
        times = [*ticks, time.perf_counter()]
        ticks.clear()
        assert "hunter2" not in result.content and len(result.content) > 4_000_000
        longest = max(after - before for before, after in pairwise(times))
        return ToolResult(json.dumps([1000 * longest, 1000 * (times[-1] - times[0])]))


def redacted(request: Request) -> str | Call:
    if request.tool_results:
        return request.tool_results[0].text
    return Call("large_result", {"kind": request.last_user_text})


agents = [
    Agent(OpenAIChat("mock", base_url="MODEL_URL/v1"), tools=[increment]),
    Agent(Mock(heap), name="heap"),
    Agent(Mock(search), name="search", plugins=[Files()]),
    Agent(
        Mock(lambda request: "Going on. " * 20),
        name="compacted",
        plugins=[Compaction(context_window=8000)],
    ),
    Agent(
        Mock(redacted),
        name="redacted",
        tools=[large_result],
        plugins=[Start(), Redaction(), Stop()],
    ),
]
