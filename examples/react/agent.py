# /// script
# [tool.py-agent]
# title = "Shop assistant"
# description = "The model is scripted, so no key is needed."
# suggestions = ["Find me a tent", "Add a sleeping bag"]
# ///
"""A shop's assistant inside a React app. In this folder: npm install && npm run dev"""

from typing import Literal

from py_agent import Agent, PluginContext, Request, ToolContext, ToolResult, tool
from py_agent.plugins import PageTools
from py_agent.providers import Call, Mock

TENTS = {1: ("Solo tent", 120), 2: ("Duo tent", 180), 4: ("Family tent", 310)}


def instructions(ctx: PluginContext) -> str:
    cart = ", ".join(ctx.context["cart"]) or "nothing"
    return f"You are helping {ctx.context['customer']}, whose cart holds {cart}."


@tool(title="Find a tent")
async def find_tent(ctx: ToolContext) -> ToolResult:
    """Find the tent that suits the customer."""
    people = await ctx.ask("How many people will sleep in it?", Literal[1, 2, 4])
    name, price = TENTS[people]
    text = f"{ctx.context['customer']}, the {name} should suit you."
    return ToolResult(text, details={"name": name, "price": price})


def scripted(request: Request) -> str | Call:
    """Stands in for a model."""
    if request.tool_results:
        return request.tool_results[0].text
    if "tent" in request.last_user_text:
        return Call("find_tent")
    if "sleeping bag" in request.last_user_text:
        return Call("cart_add", {"name": "Sleeping bag"})
    return f"I am only a script. My instructions say: {request.system}"


agent = Agent(Mock(scripted), instructions=instructions, tools=[find_tent], plugins=[PageTools()])
