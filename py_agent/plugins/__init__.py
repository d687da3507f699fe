"""The built-in plugins. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from py_agent.plugins.code import Code as Code
    from py_agent.plugins.compaction import Compaction as Compaction
    from py_agent.plugins.files.plugin import Files as Files
    from py_agent.plugins.image_fallback import ImageFallback as ImageFallback
    from py_agent.plugins.mcp.plugin import MCP as MCP
    from py_agent.plugins.page_tools import PageTools as PageTools
    from py_agent.plugins.redaction import Redaction as Redaction
    from py_agent.plugins.tasks import Tasks as Tasks
    from py_agent.plugins.telemetry import Span as Span
    from py_agent.plugins.telemetry import Telemetry as Telemetry

_HOMES = {
    "Code": "code",
    "Compaction": "compaction",
    "Files": "files.plugin",
    "ImageFallback": "image_fallback",
    "MCP": "mcp.plugin",
    "PageTools": "page_tools",
    "Redaction": "redaction",
    "Span": "telemetry",
    "Tasks": "tasks",
    "Telemetry": "telemetry",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
