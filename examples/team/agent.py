# /// script
# [tool.py-agent]
# title = "Support team"
# description = """The three models are scripted and the shop is made up. For real models, \
#   replace each Mock(...) in agent.py with a name such as "openai:gpt-6.1-terra"."""
# suggestions = ["Where is order 1041?", "Please refund order 1042"]
# ///
"""Triage, a handoff, a sub-agent, a task list, and a refund that waits for your approval."""

import team_script

from py_agent import Agent, ToolContext, ToolError, tool
from py_agent.plugins import Tasks
from py_agent.providers import Mock

ORDERS = {
    1041: {"item": "a teapot", "euros": 32, "state": "is due on Friday"},
    1042: {"item": "a desk lamp", "euros": 59, "state": "arrived broken"},
}


@tool(title="Look up order {order}")
def look_up_order(order: int) -> dict[str, str | int]:
    """Find an order by its number."""
    if order not in ORDERS:
        raise ToolError(f"There is no order {order}. Try {' or '.join(map(str, ORDERS))}.")
    return ORDERS[order]


@tool(title="Refund €{euros} on order {order}", approval=True)
def refund(order: int, euros: int, ctx: ToolContext) -> str:
    """Pay money back for an order, once."""
    receipt = f"refund-{order}.txt"
    if receipt in ctx.files:
        raise ToolError(f"Order {order} has already been refunded.")
    if not 0 < euros <= int(look_up_order(order)["euros"]):
        raise ToolError("A refund is above nothing, and at most what was paid.")
    text = f"Refunded €{euros} for order {order}."
    ctx.files.write(receipt, text)
    return text


clerk = Agent(
    Mock(team_script.clerk, delay=0.03),
    name="clerk",
    description="Looks up orders.",
    tools=[look_up_order],
)
billing = Agent(
    Mock(team_script.billing, delay=0.03),
    name="billing",
    description="Makes refunds.",
    instructions="Have the clerk check an order before you refund it. Hand back anything else.",
    tools=[refund],
    plugins=[Tasks()],
    sub_agents=[clerk],
    handoffs=["triage"],
)
triage = Agent(
    Mock(team_script.triage, delay=0.03),
    name="triage",
    description="Answers first, and finds orders.",
    instructions="Ask the clerk about orders. Hand refunds to billing.",
    sub_agents=[clerk],
    handoffs=[billing],
)

agents = [triage, billing, clerk]
