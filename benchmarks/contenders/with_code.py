"""For the measure of memory: an agent that needs both kinds of sandbox."""

from py_agent import Agent, tool
from py_agent.plugins import Code
from py_agent.providers import OpenAIChat


@tool
def increment(n: int) -> int:
    return n + 1


agent = Agent(OpenAIChat("mock", base_url="MODEL_URL/v1"), tools=[increment], plugins=[Code()])
