# /// script
# [tool.py-agent]
# title = "Docs assistant"
# description = """The model is scripted: it quotes the best match of a real search. For a real \
#   model, replace Mock(...) in agent.py with a name such as "openai:gpt-6.1-terra"."""
# suggestions = ["Why is my loaf dense?", "Take me to the page on feeding a starter"]
# files = ["docs/*.md"]
# ///
"""A chat bubble in a MkDocs site. It searches the pages, and follows you from one to the next."""

import re

from py_agent import Agent, Request
from py_agent.plugins import Files, PageTools
from py_agent.providers import Call, Mock

NAVIGATE = re.compile(r"(?i)\b(take me to|go to|open|show me)\b( the)?( page (on|about))?")


def scripted(request: Request) -> str | Call:
    if not request.tool_results:
        return Call("search_files", {"query": NAVIGATE.sub("", request.last_user_text), "limit": 1})
    [result] = request.tool_results
    if result.name == "open_page":
        return result.text
    hit = re.match(r"(?s)(docs/\S+\.md):\d+\n(?:#[^\n]*\n+)*(.*)", result.text)
    if not hit:
        return "The handbook has nothing on that. Try asking about starters, baking or crust."
    path, passage = hit.groups()
    if NAVIGATE.search(request.last_user_text):
        return Call("open_page", {"path": path})
    quoted = "\n>\n".join(f"> {' '.join(part.split())}" for part in passage.split("\n\n"))
    return f"From `{path}`:\n\n{quoted}"


agent = Agent(
    Mock(scripted, delay=0.02),
    instructions="Answer from the handbook, with search_files, and name the page that you used.",
    plugins=[Files(read_only=True), PageTools("open_page")],
)
