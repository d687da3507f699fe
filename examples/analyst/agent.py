# /// script
# [tool.py-agent]
# title = "Analyst"
# description = """Drop in a CSV file or a workbook: it never leaves this tab. The model is \
#   scripted, but the figures are real. For a real model, replace Mock(...) in agent.py."""
# suggestions = ["Summarise the sample file"]
# files = ["sample.csv", "cells.py", "table.py", "report.py"]
# code-packages = ["openpyxl", "pygal"]
# ///
import json
import re

from py_agent import Agent, Request
from py_agent.plugins import Code, Files
from py_agent.providers import Call, Mock

INSTRUCTIONS = """You analyse tables. Start with `import report; report.analyse(path)`. Pass on its
notes. If it has a question, ask the user, and call it again with sheet="Name", header=3,
decimal="," or totals=[5, 9]. State only figures that code has computed."""

ANSWERS = {  # How the script reads an answer to each of the report's questions.
    "sheet": (r"\bsheet (.+)", str.strip),
    "header": (r"header (\d{1,7})", int),
    "decimal": (r"decimal (comma|point)", lambda word: "," if word == "comma" else "."),
    "totals": (r"totals (none|\d.*)", lambda text: [*map(int, re.findall(r"\d{1,7}", text))]),
}


def scripted(request: Request) -> str | list[Call]:
    if request.tool_results:
        return "\n\n".join(in_words(result.text) for result in request.tool_results)
    paths, options = (), {}
    for message in (each for each in request.messages if each.role == "user" and not each.source):
        typed = message.text.partition("[Attached")[0].lower()
        said = {key: read(m[1]) for key, (p, read) in ANSWERS.items() if (m := re.search(p, typed))}
        new = message.attachments or (["sample.csv"] if "sample" in typed else [])
        paths, options = new or paths, said if new or "sheet" in said else options | said
    if not (paths and (new or said)):
        return "I am a script that can only summarise a table. Drop one in, or say **sample**."
    answers = "".join(f", {name}={value!r}" for name, value in options.items())
    codes = [f"import report\nreport.analyse({path!r}{answers})" for path in paths]
    return [Call("run_python", {"code": code}) for code in codes]


def in_words(output: str) -> str:
    """Every figure is copied from what the code gave."""
    if not (printed := re.search(r"(?m)^\{.*", output)):
        return f"The code did not finish. {literal(output[-300:])}"
    found = json.loads(printed[0])
    points = "".join(f"\n- {literal(note)}" for note in found["notes"])
    return f"**{literal(found['file'])}**: {literal(found['result'])}\n{points}"


def literal(text: str) -> str:
    """Keeps a file's text from being read as Markdown."""
    return re.sub(r"[\\`*_\[\]<>|~&$]", lambda c: f"&#{ord(c[0])};", " ".join(text.split()))


agent = Agent(Mock(scripted, delay=0.01), instructions=INSTRUCTIONS, plugins=[Files(), Code()])
