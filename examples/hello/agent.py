# /// script
# [tool.py-agent]
# title = "Hello"
# description = """The model is scripted, so no key is needed; the tool really runs. \
#   For a real model, replace Mock(...) in agent.py with a name such as "openai:gpt-6.1-terra"."""
# suggestions = ["Count the words in this sentence.", "How many letters has strawberry?"]
# ///
"""The smallest whole site: one tool that runs in a sandbox, and a reply that streams."""

import json
import re

from py_agent import Agent, Request, tool
from py_agent.providers import Call, Mock


@tool(title="Count the words and letters")
def count(text: str) -> dict[str, int]:
    """Count the words and letters in a text."""
    return {"words": len(text.split()), "letters": sum(map(str.isalpha, text))}


def scripted(request: Request) -> str | Call:
    if not request.tool_results:
        asked = re.match(r"(?i)how many letters has (.+)", request.last_user_text)
        return Call("count", {"text": asked[1] if asked else request.last_user_text})
    [result] = request.tool_results
    if result.status != "ok":
        return f"The tool did not finish: {result.text}"
    counts = json.loads(result.text)
    return (
        f"Words: **{counts['words']}**. Letters: **{counts['letters']}**.\n\n"
        "A Python function counted them, in a sandbox in this tab. I am only a script, so "
        "counting is all that I do with whatever you send."
    )


agent = Agent(Mock(scripted, delay=0.03), instructions="Be brief.", tools=[count])
