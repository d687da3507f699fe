# /// script
# [tool.py-agent]
# title = "Docs assistant"
# description = "No model is answering: this searches the handbook, and quotes what it finds."
# suggestions = ["How long do I bake it?", "Why is my loaf dense?"]
# ///
"""A chat bubble added to a MkDocs site by one command. It cites its pages, and follows you."""

from py_agent import Agent
from py_agent.plugins import Site
from py_agent.providers import SiteAnswers

# For a real model, with this search for visitors who have no key:
#   Agent("openai:gpt-6.1-terra", plugins=[Site()], fallbacks=[SiteAnswers()])
agent = Agent(SiteAnswers(), plugins=[Site()])
