"""Lets the agent use the tools that its page offers."""

from typing import Any

from py_agent.errors import UsageError
from py_agent.plugin import Plugin, PluginContext
from py_agent.tool import Tool


class PageTools(Plugin):
    """All of the page's tools, or only those named. The page is asked before each turn."""

    def __init__(self, *names: str) -> None:
        if not all(isinstance(name, str) for name in names):
            raise UsageError('PageTools takes names, as in PageTools("navigate", "search").')
        self._names = names

    async def tools(self, ctx: PluginContext) -> list[Tool[..., Any]]:
        offered = await ctx.host.page_tools()
        return [tool for tool in offered if not self._names or tool.name in self._names]
