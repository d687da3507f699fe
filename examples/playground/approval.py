from typing import Literal

from py_agent import Agent, ToolContext, tool
from py_agent.providers import Call, Mock


@tool(title="Book a seat to {city}", approval=True)
async def book(city: str, ctx: ToolContext) -> str:
    """Book a seat on the next train."""
    seat = await ctx.ask("Which seat?", Literal["window", "aisle"])
    return f"Your {seat} seat to {city} is booked."


def script(request):  # Stands in for a model.
    for result in request.tool_results:
        return result.text if result.status == "ok" else "Nothing was booked."
    if city := request.last_user_text.partition(" to ")[2]:
        return Call("book", {"city": city.strip(".!?")})
    return "Where to? Say “a seat to Oslo”."


agent = Agent(Mock(script, delay=0.03), tools=[book])

# /// script
# [tool.py-agent]
# title = "Bookings"
# description = "The model is scripted. The tool waits for you."
# suggestions = ["Book me a seat to Oslo"]
# ///
