from py_agent import Agent
from py_agent.providers import Call, Mock


def front_desk(request):  # Stands in for a model.
    if "charge" in request.last_user_text.lower():
        return ["That is one for billing.", Call("transfer_to_billing")]
    return "We are open from 9 to 5. Billing deals with charges."


billing = Agent(
    Mock(default="Billing here. Which invoice is it?", delay=0.03),
    name="billing",
    description="Deals with charges and refunds.",
)
agent = Agent(Mock(front_desk, delay=0.03), name="front_desk", handoffs=[billing])

# /// script
# [tool.py-agent]
# title = "Support"
# description = "Both models are scripted. The handoff is real."
# suggestions = ["I was charged twice", "What are your hours?"]
# ///
