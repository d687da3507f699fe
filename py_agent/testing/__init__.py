"""Runs an agent file in a real browser, for tests. It needs the extra `testing`."""

from py_agent.testing.browser import in_browser

__all__ = ["in_browser"]
