# /// script
# [tool.py-agent]
# title = "Analyst"
# description = "Drop in a spreadsheet. With no key it stays in this tab, and replies are scripted."
# suggestions = ["Chart the sales in sample.csv"]
# files = ["sample.csv", "sums.py"]
# code-packages = ["python-calamine", "pygal", "tabulate"]
# ///
"""A model writes code to analyse your spreadsheet. With no key, a script asks what to add up."""

from py_agent import Agent, Request, tool
from py_agent.plugins import Code, Files
from py_agent.providers import Call, Mock


@tool(asks=True)
def analyst(text: str, fields: dict[str, list[str]]):
    """Have the user pick one option for each label. If a table is unclear, ask: never guess."""
    properties = {label: {"title": label, "enum": options} for label, options in fields.items()}
    return text, {"properties": properties, "required": list(fields)}


def scripted(request: Request) -> str | Call:
    paths, answers, last = [], {}, next(iter(request.tool_results), None)
    for message in request.messages:
        if message.role == "user" and not message.source:  # No answer outlives its prompt.
            paths, answers = message.kept_attachments or sorted({*paths, "sample.csv"}), {}
        elif message.role == "tool" and (message.name, message.status) == ("analyst", "ok"):
            answers |= message.details["answer"]
    if not last or (last.name, last.status) == ("analyst", "ok"):
        code = f"import json, sums\nprint(json.dumps(sums.add_up({paths!r}, {answers!r}, display)))"
        return Call("run_python", {"code": code})
    if (ending := last.text.splitlines()[-1]).startswith('{"text"'):
        return Call("analyst", ending)
    problem = "".join(f"&#{ord(c)};" for c in ending.removeprefix("ValueError: "))  # Not Markdown.
    return problem if last.status == "error" else "Ask again, or send another file."


model, script = "openrouter:openai/gpt-6.1-terra", Mock(scripted, name="a script")
agent = Agent(model, tools=[analyst], plugins=[Files(), Code()], fallbacks=[script])
