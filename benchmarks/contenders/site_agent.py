from py_agent import Agent
from py_agent.plugins import Site
from py_agent.providers import SiteAnswers

agent = Agent(SiteAnswers(), plugins=[Site()])
