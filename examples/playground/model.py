from datetime import date

from py_agent import Agent, tool
from py_agent.plugins import Files


@tool(title="Count the days until {day}")
def days_until(day: date) -> int:
    """Count the days from today to a date."""
    return (day - date.today()).days


agent = Agent(
    "anthropic:claude-sonnet-5-5",  # Or "openai:gpt-6.1-terra", and so on.
    instructions=f"Be brief. Today is {date.today()}.",
    tools=[days_until],
    plugins=[Files()],
)

# /// script
# [tool.py-agent]
# title = "Calendar"
# description = "A hosted model answers, so the chat asks for your API key."
# suggestions = ["How many days are left in this year?"]
# ///
