"""Inherited checks in real Pyodide, across a reload and for the calls that code makes."""

from tests.support.browser import ask, start, tool_ends
from tests.support.puppet import agent_file, prompt

AGENT = """
class NoPaying(Plugin):
    def before_tool(self, ctx, call):
        return Block("No paying.") if call.name == "pay" else None

def pay() -> str:
    return "paid"

def look_up() -> dict:
    return {"password": "hunter2", "sync_token": "c-123"}

billing = Agent(puppet, name="billing", plugins=[Code(tools=[pay, look_up])])
sales = Agent(puppet, name="sales", plugins=[NoPaying()], handoffs=[billing])
agent = Agent(puppet, plugins=[Redaction()], handoffs=[sales])
"""


def test_checks_cover_the_code_of_the_agent_that_took_over(module_site, page):
    world = module_site.build(agent_file(AGENT))
    start(page, world, "{}", "{id: 'team'}")
    ask(page, prompt(("transfer_to_sales", {})))
    ask(page, prompt(("transfer_to_billing", {})))
    start(page, world, "{}", "{id: 'team'}")

    result = ask(page, prompt(("run_python", {"code": "print(await look_up())\nawait pay()"})))

    looked, paid, code = tool_ends(result)
    assert (looked["status"], paid["status"]) == ("ok", "blocked")
    assert "c-123" in code["content"] and "hunter2" not in str(result)
