# /// script
# [tool.py-agent]
# title = "A model in the tab"
# description = """A real model, SmolLM2 1.7B, runs on your device, so no key is needed. The chat \
#   asks before it downloads the model. It takes minutes without a GPU, and it makes mistakes."""
# suggestions = ["How many days are there from 2026-02-14 to 2026-12-25?", "Write a haiku on rain."]
# offline = true
# ///
"""A real model that the visitor downloads once, and that then works offline."""

from datetime import date

from py_agent import Agent, tool
from py_agent.plugins import Compaction
from py_agent.providers import Local


@tool(title="Count the days from {start} to {end}")
def days_between(start: date, end: date) -> int:
    """Count the days from one date to another."""
    return (end - start).days


agent = Agent(
    Local(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/smollm2-1.7b-instruct-q4_k_m.gguf",
        max_tokens=500,
    ),
    instructions="Be brief.",
    tools=[days_between],
    plugins=[Compaction()],
)
