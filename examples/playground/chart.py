from py_agent import Agent
from py_agent.plugins import Code
from py_agent.providers import Call, Mock

CODE = """
rows = [{"year": n, "euros": round(1000 * 1.05**n)} for n in range(21)]
{
    "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
    "data": {"values": rows},
    "mark": "bar",
    "encoding": {
        "x": {"field": "year", "type": "ordinal"},
        "y": {"field": "euros", "type": "quantitative"},
    },
}
"""


def script(request):  # Stands in for a model, which would write the code.
    for result in request.tool_results:
        return "I ran the code in `CODE`." if result.status == "ok" else result.text
    return Call("run_python", {"code": CODE})


agent = Agent(Mock(script, delay=0.03), plugins=[Code()])

# /// script
# [tool.py-agent]
# title = "Analyst"
# description = "The model is scripted. Its code really runs."
# suggestions = ["Chart €1,000 at 5% for 20 years"]
# ///
