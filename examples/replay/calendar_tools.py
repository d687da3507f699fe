"""The tools, which are the same while recording and while replaying."""

from datetime import date

from py_agent import tool


@tool(title="Find the weekday of {day}")
def weekday(day: date) -> str:
    """The day of the week on which a date falls."""
    return f"{day:%A}"


@tool(title="Count the days from {start} to {end}")
def days_between(start: date, end: date) -> int:
    """The number of days from one date to another."""
    return (end - start).days
