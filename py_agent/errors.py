"""Every exception that py-agent raises."""

from typing import Any, Literal

ErrorKind = Literal[
    "auth",
    "quota",
    "rate_limit",
    "overloaded",
    "context_overflow",
    "invalid_request",
    "not_found",
    "server",
    "timeout",
    "network",
    "protocol",
    "declined",
    "invalid_model",
    "memory",
    "storage",
    "unsupported",
]

#: For a `context_overflow` that no plugin has tried to mend.
OVERFLOW_ADVICE = "The Compaction plugin keeps a long history within the window."


class PyAgentError(Exception):
    """The base of all the others."""


class UsageError(PyAgentError, ValueError):
    """The author's program asked for something that cannot be done."""


class Busy(PyAgentError):
    """The conversation cannot take this now: a run is active, or its inbox is full."""


class RunError(PyAgentError):
    """A run ended badly. `result` is its `RunResult`."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message)
        self.result = result


class ProviderError(PyAgentError):
    """A model call failed. `kind` decides what the loop does next."""

    def __init__(self, kind: ErrorKind, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.retry_after = retry_after
        #: Whether only a smaller request can succeed.
        self.too_large = kind == "context_overflow"
        #: Whether a gateway wrote the message for the visitor, so that nothing is added to it.
        self.for_visitor = False
        #: Whether another API key may mend it.
        self.wants_key = False


class NetworkError(PyAgentError):
    """A request got no answer, was redirected, or broke off. The message says why."""

    def __init__(self, message: str, *, cause: str = "unreachable") -> None:
        super().__init__(message)
        #: offline, unreachable, cors, mixed_content, local_network, csp, redirect or broken.
        self.cause = cause


class ToolError(PyAgentError):
    """A tool call failed. The model reads the message as it is."""


class SandboxLost(ToolError):
    """A sandbox ended while a call was in it."""


class Declined(ToolError):
    """The visitor would not answer a tool's question."""

    def __init__(self, message: str = "The user declined to answer.") -> None:
        super().__init__(message)


class FileError(ToolError):
    """A path or size that the conversation's files do not allow."""


class StoreError(PyAgentError):
    """A store failed, or holds a log that cannot be read."""
