"""Tells the author of a guardrail that a handoff would leave behind."""

import logging

from py_agent.agent import Agent, find_agent
from py_agent.plugin import overrides


def warn_of_unguarded_handoffs(team: dict[str, Agent]) -> None:
    """An agent calls only its own plugins, and a handoff holds for every later run."""
    for agent in team.values():
        for target in (find_agent(team, each) for each in agent.handoffs):
            if lost := sorted(_guardrails(agent) - _guardrails(target)):
                logging.getLogger("py_agent").warning(
                    "%s has %s, and hands over to %s, which has not. Give it the plugin too.",
                    *(agent.name, " and ".join(lost), target.name),
                )


def _guardrails(agent: Agent) -> set[str]:
    return {
        method
        for method in ("before_input", "after_reply")
        for plugin in agent.plugins
        if overrides(plugin, method)
    }
