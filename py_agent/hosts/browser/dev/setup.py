"""Prepares the agent worker for an author who is watching it."""

from py_agent.agent import roster
from py_agent.hosts.browser.app import agents
from py_agent.hosts.browser.dev import output
from py_agent.hosts.browser.dev.request_log import RequestLog
from py_agent.hosts.browser.javascript import bridge
from py_agent.toolkit import jsonio, secrets

requests = RequestLog()


def install() -> None:
    """Call it before the agent file is imported, as that may print."""
    output.capture(lambda **fields: bridge.dev_output(jsonio.dumps(secrets.scrub(fields))))
    for agent in roster(agents()).values():
        object.__setattr__(agent, "plugins", (*agent.plugins, requests))
