import re

from py_agent import Agent, tool
from py_agent.providers import Call, Mock


@tool(title="Convert {km} km")
def convert(km: float) -> str:
    """Convert kilometres to miles."""
    print("Converting", km)  # Change me, and press Run.
    return f"{km * 0.621371:.1f} miles"


def script(request):  # Stands in for a model.
    if results := request.tool_results:
        return f"That is **{results[0].text}**."
    if asked := re.search(r"(\S+?) ?km", request.last_user_text):
        return Call("convert", {"km": asked[1]})
    return "Give me a distance, such as 42 km."


agent = Agent(Mock(script, delay=0.03), tools=[convert])

# /// script
# [tool.py-agent]
# title = "Trip helper"
# description = "The model is scripted. The tool really runs."
# suggestions = ["How far is 42 km in miles?"]
# ///
