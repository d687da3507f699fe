"""For the measure of memory: an agent that needs no sandbox."""

from py_agent import Agent
from py_agent.providers import OpenAIChat

agent = Agent(OpenAIChat("mock", base_url="MODEL_URL/v1"))
