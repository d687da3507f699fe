# /// script
# [tool.py-agent]
# title = "Analyst"
# description = """Drop in a CSV file: it never leaves this tab. The model is scripted, but the \
#   figures are really computed. For a real model, replace Mock(...) in agent.py with a name \
#   such as "openai:gpt-6.1-terra"."""
# suggestions = ["Summarise the sample file"]
# files = ["sample.csv", "table.py", "report.py"]
# ///
"""Drop in a CSV file, and get a summary, a chart and a cleaned copy from the code sandbox."""

import json
import re

from py_agent import Agent, Request
from py_agent.plugins import Code, Files
from py_agent.providers import Call, Mock

INSTRUCTIONS = """You analyse CSV files. Start with `import report; report.analyse(path)`, which
prints a summary and saves a chart and a cleaned copy. If it finds a number ambiguous, ask the user
and pass decimal="," or ".". State only figures that code has computed."""


def scripted(request: Request) -> str | list[Call]:
    if request.tool_results:
        return "\n\n".join(in_words(result.text) for result in request.tool_results)
    prompt = request.last_user_text
    mark = re.search(r"(?i)decimal (comma|point)", prompt)
    paths = attached(prompt)
    if mark and not paths:
        earlier = [attached(m.text) for m in reversed(request.messages) if m.role == "user"]
        paths = next(filter(None, earlier), [])
    if not paths and "sample" in prompt.lower():
        paths = ["sample.csv"]
    if not paths:
        return "I am a script that can only summarise a CSV file. Drop one in, or say **sample**."
    decimal = mark and {"comma": ",", "point": "."}[mark[1].lower()]
    codes = [f"import report\nreport.analyse({path!r}, decimal={decimal!r})" for path in paths]
    return [Call("run_python", {"code": code}) for code in codes]


def attached(text: str) -> list[str]:
    found = re.search(r"\[Attached: (.+)\]$", text)
    return re.findall(r"(.+?(?:\.\w+(?=, )|$))(?:, )?", found[1]) if found else []


def in_words(output: str) -> str:
    """Every figure is copied from what the code printed."""
    printed = re.search(r"(?m)^\{.*", output)
    if not printed:
        return f"The code did not finish. {literal(output[-300:])}"
    found = json.loads(printed[0])
    if "problem" in found:
        return f"I stopped at **{literal(found['file'])}**. {literal(found['problem'])}"
    lines = [f"**{literal(found['file'])}** has {found['rows']} rows of data.", ""]
    if found["columns"]:
        lines += ["| Column | Values | Total | Mean | Least | Most |", "|:--" + "|--:" * 5 + "|"]
        lines += ["| " + " | ".join(map(literal, c.values())) + " |" for c in found["columns"]]
    lines += ["", *(f"- {literal(note)}" for note in found["notes"])]
    return "\n".join([*lines, "", f"You can download {literal(found['cleaned'])} above."])


def literal(text: str) -> str:
    """Keeps a file's text from being read as Markdown."""
    return re.sub(r"([\\`*_\[\]<>|~&])", r"\\\1", " ".join(text.split()))


agent = Agent(Mock(scripted, delay=0.01), instructions=INSTRUCTIONS, plugins=[Files(), Code()])
