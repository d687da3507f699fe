"""The agent that was recorded: py-agent run record.py --record recording.json < prompts.txt"""

from calendar_tools import days_between, weekday

from py_agent import Agent, Request
from py_agent.providers import Call, Mock, Think

FLIGHT, LANDING = "1903-12-17", "1969-07-20"


def scripted(request: Request) -> str | list[Think | Call]:
    asks_how_long = "how long" in request.last_user_text.lower()
    match [result.text for result in request.tool_results]:
        case [] if asks_how_long:
            thought = Think("I know both dates, but leap years make this a job for the tool.")
            return [thought, Call("days_between", {"start": FLIGHT, "end": LANDING})]
        case []:
            return [Call("weekday", {"day": LANDING})]
        case [days] if asks_how_long:
            return f"**{int(days):,} days**, from 17 December 1903 to 20 July 1969."
        case [day, *_]:
            return f"Apollo 11 landed on 20 July 1969, which was a **{day}**."


agent = Agent(Mock(scripted, delay=0.05), tools=[weekday, days_between])
