"""The py-agent contender. The harness fills in the mock's address."""

from py_agent import Agent, Limits, tool
from py_agent.providers import OpenAIChat


@tool
def increment(n: int) -> int:
    return n + 1


@tool(sandbox=False)
def measure(text: str) -> int:
    return len(text)


model = OpenAIChat("mock", base_url="MODEL_URL/v1", api_key="made-up-for-the-benchmarks")
agent = Agent(model, tools=[increment, measure], limits=Limits(turns=100))
