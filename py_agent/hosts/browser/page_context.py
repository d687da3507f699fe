"""Asks the page for a conversation's context."""

from typing import Any

from py_agent.errors import UsageError
from py_agent.hosts.browser.javascript import bridge
from py_agent.toolkit import jsonio


async def read_context(handle: int) -> Any:
    try:
        return jsonio.loads(await bridge.context(handle))
    except Exception as error:
        reason = getattr(error, "message", error)
        raise UsageError(f"The page's context could not be read: {reason}") from None
