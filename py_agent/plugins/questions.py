"""Lets the model ask the visitor a question."""

from typing import Annotated, Any

from pydantic import Field

from py_agent.plugin import Plugin, PluginContext
from py_agent.tool import Tool, tool

_Question = Annotated[str, Field(min_length=1, max_length=2000)]
_Option = Annotated[str, Field(min_length=1, max_length=200)]


@tool(asks=True)
def ask_user(
    question: _Question,
    options: Annotated[list[_Option], Field(max_length=50)] | None = None,
    multiple: bool = False,
) -> tuple[str, dict[str, Any]]:
    """Ask the user a question, and wait for the answer. Use it only when you cannot go on without.

    Args:
        options: What they may choose from. Without any, they answer in their own words.
        multiple: Whether they may choose several.
    """
    if not options:
        return question, {"type": "string"}
    choice = {"type": "string", "enum": list(dict.fromkeys(options))}
    return question, {"type": "array", "items": choice, "uniqueItems": True} if multiple else choice


class Questions(Plugin):
    """A question pauses the run as an approval does: `answer` or `decline`, then `resume()`."""

    def tools(self, ctx: PluginContext) -> list[Tool[..., Any]]:
        return [ask_user]
