"""Put an AI agent on a web page."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Not lazy: importing the submodule of the same name would hide the decorator.
from py_agent.tool import Tool, ToolContext, ToolResult, tool

if TYPE_CHECKING:
    from py_agent.agent import Agent
    from py_agent.conversation import Conversation
    from py_agent.errors import (
        Busy,
        FileError,
        ProviderError,
        PyAgentError,
        RunError,
        StoreError,
        ToolError,
        UsageError,
    )
    from py_agent.events import Event
    from py_agent.hosts.native.host import NativeHost
    from py_agent.hosts.native.sqlite import SQLiteStore
    from py_agent.limits import Limits
    from py_agent.messages import (
        AssistantMessage,
        File,
        Message,
        Note,
        Text,
        Thinking,
        ToolCall,
        ToolMessage,
        Usage,
        UserMessage,
    )
    from py_agent.model import Delta, Finish, Model, Price, Request
    from py_agent.plugin import Block, Plugin, PluginContext
    from py_agent.run import Run, RunResult
    from py_agent.store import MemoryStore, Store

__all__ = [
    "Agent",
    "AssistantMessage",
    "Block",
    "Busy",
    "Conversation",
    "Delta",
    "Event",
    "File",
    "FileError",
    "Finish",
    "Limits",
    "MemoryStore",
    "Message",
    "Model",
    "NativeHost",
    "Note",
    "Plugin",
    "PluginContext",
    "Price",
    "ProviderError",
    "PyAgentError",
    "Request",
    "Run",
    "RunError",
    "RunResult",
    "SQLiteStore",
    "Store",
    "StoreError",
    "Text",
    "Thinking",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "ToolMessage",
    "ToolResult",
    "Usage",
    "UsageError",
    "UserMessage",
    "tool",
]

# The rest is imported on first use, so that a sandbox never loads the loop.
_HOMES = {
    "agent": "Agent",
    "conversation": "Conversation",
    "errors": "Busy FileError ProviderError PyAgentError RunError StoreError ToolError UsageError",
    "events": "Event",
    "hosts.native.host": "NativeHost",
    "hosts.native.sqlite": "SQLiteStore",
    "limits": "Limits",
    "messages": "AssistantMessage File Message Note Text Thinking ToolCall ToolMessage Usage "
    "UserMessage",
    "model": "Delta Finish Model Price Request",
    "plugin": "Block Plugin PluginContext",
    "run": "Run RunResult",
    "store": "MemoryStore Store",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
