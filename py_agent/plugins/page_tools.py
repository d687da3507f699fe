"""Lets the agent use the tools that its page offers."""

from typing import Any

from py_agent.errors import UsageError
from py_agent.plugin import Plugin, PluginContext
from py_agent.tool import Tool


class PageTools(Plugin):
    """All of the page's tools, or only those named. The page is asked before each turn.

    With `webmcp`, those that the page has registered with WebMCP count too.
    """

    def __init__(self, *names: str, webmcp: bool = False) -> None:
        if not all(isinstance(name, str) for name in names):
            raise UsageError('PageTools takes names, as in PageTools("navigate", "search").')
        self._names = names
        self._webmcp = webmcp

    async def tools(self, ctx: PluginContext) -> list[Tool[..., Any]]:
        offered = await ctx.host.page_tools(webmcp=self._webmcp)
        return [tool for tool in offered if not self._names or self._is_named(tool)]

    def _is_named(self, tool: Tool[..., Any]) -> bool:
        if tool.page_name:
            return tool.page_name in self._names
        # A Python function stands in for it, and can have no dot in its name.
        return any(tool.name == name.replace(".", "_") for name in self._names)
