"""An agent for the measures that look inside the worker."""

import gc
import json

import pyodide_js

from py_agent import Agent, Request, tool
from py_agent.plugins import Files
from py_agent.providers import Call, Mock, OpenAIChat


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


agents = [
    Agent(OpenAIChat("mock", base_url="MODEL_URL/v1"), tools=[increment]),
    Agent(Mock(heap), name="heap"),
    Agent(Mock(search), name="search", plugins=[Files()]),
]
