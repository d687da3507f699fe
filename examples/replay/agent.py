# /// script
# [tool.py-agent]
# title = "Replay"
# description = """This plays a recording, while the tools really run. The model that was \
#   recorded is scripted. To record a real one, replace Mock(...) in record.py with a name such \
#   as "openai:gpt-6.1-terra"."""
# include = ["recording.json"]
# ///
"""A recorded conversation played back at its own pace, for a demo that needs no key."""

from calendar_tools import days_between, weekday

from py_agent import Agent
from py_agent.providers import Replay

agent = Agent(Replay("recording.json"), tools=[weekday, days_between])
