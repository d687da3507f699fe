# /// script
# [tool.py-agent]
# title = "The manual"
# description = "No model is answering: this searches the manual, and quotes what it finds."
# suggestions = ["Which Content Security Policy do I need?", "Does it work offline?"]
# ///
"""py-agent's own manual, built by MkDocs, with an assistant that searches it."""

from py_agent import Agent
from py_agent.plugins import Site
from py_agent.providers import SiteAnswers

agent = Agent(SiteAnswers(), plugins=[Site()])
