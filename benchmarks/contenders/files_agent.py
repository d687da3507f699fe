"""The agent for the files benchmark. A prompt is "rewrite N", "read PATH", "add" or anything."""

import os

from py_agent import Agent, Limits, ToolContext, tool
from py_agent.model import Request
from py_agent.plugins import Code, Files
from py_agent.providers import Call, Mock


@tool
def rewrite(version: int, ctx: ToolContext) -> int:
    ctx.files.write("data.bin", os.urandom(5_000_000))
    return version


@tool
def increment(n: int) -> int:
    return n + 1


def reply(request: Request) -> str | Call:
    turns = [message for message in request.messages if not getattr(message, "source", None)]
    asked = max(place for place, message in enumerate(turns) if message.role == "user")
    results = [message.text for message in turns[asked:] if message.role == "tool"]
    match turns[asked].text.partition("[Attached")[0].split():
        case ["rewrite", times] if len(results) < int(times):
            return Call("rewrite", {"version": len(results) + 1})
        case ["read", path] if not results:
            return Call("run_python", {"code": f"open({path!r}).read().count('\\n')"})
        case ["add"] if not results:
            return Call("increment", {"n": 1})
    return results[-1] if results else "Seen."


agent = Agent(
    Mock(reply), tools=[rewrite, increment], plugins=[Files(), Code()], limits=Limits(turns=100)
)
