# /// script
# [tool.py-agent]
# title = "Docs assistant"
# description = "No model is answering: this searches the manual, and quotes what it finds."
# suggestions = ["Which Content Security Policy do I need?", "Does it work offline?"]
# ///
"""A chat bubble on py-agent's own manual, added by one command. It cites what it finds."""

from py_agent import Agent
from py_agent.plugins import Site
from py_agent.providers import SiteAnswers

agent = Agent(SiteAnswers(), plugins=[Site()])
