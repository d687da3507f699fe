"""The budgets of a run, and every other number that the loop goes by."""

from dataclasses import KW_ONLY, dataclass, fields

from py_agent.errors import UsageError

_BUDGETS = ("turns", "tool_calls", "tokens", "cost", "seconds")
_NEVER_ZERO = ("seconds", "tool_seconds", "silence_seconds", "repeats", "side_calls")


@dataclass(frozen=True)
class Limits:
    """Those of the agent that starts a run hold for all of it. A budget of None is no limit."""

    turns: int | None = 50
    tool_calls: int | None = None
    #: Input and output together.
    tokens: int | None = None
    #: USD.
    cost: float | None = None
    seconds: float | None = None

    _: KW_ONLY
    #: For a tool with no `timeout` of its own.
    tool_seconds: float = 120
    calls_per_turn: int = 80
    #: Turns running in which one call may get one result.
    repeats: int = 5
    #: How much of a result a model reads.
    result_chars: int = 50_000
    #: The size of a request. To keep within it, the oldest attachments are left out.
    request_bytes: int = 20_000_000
    #: Updates of one call that all pass. After these, ten a second do.
    progress_updates: int = 1000
    progress_chars: int = 10_000
    inbox: int = 128
    #: Levels of sub-agents.
    depth: int = 3
    #: How long a model may stream no content.
    silence_seconds: float = 300
    #: The first wait before a retry. It doubles each time.
    backoff_seconds: float = 0.5
    #: The longest wait before a retry. A model that asks for more is given up on.
    retry_wait_seconds: float = 60
    #: How long a fallback that worked is asked first.
    fallback_seconds: float = 60
    empty_retries: int = 1
    length_retries: int = 2
    output_retries: int = 2
    #: Further tries after a tool call that came as text, or that the provider found malformed.
    malformed_retries: int = 2
    #: How often `on_error` may have one turn tried again.
    plugin_retries: int = 3
    #: Plugins' calls to one model at once, across conversations.
    side_calls: int = 2

    def __post_init__(self) -> None:
        for each in fields(self):
            name, value = each.name, getattr(self, each.name)
            if value is None and name in _BUDGETS:
                continue
            is_whole = each.type in (int, int | None)
            is_number = type(value) is int or (type(value) is float and not is_whole)
            if not (is_number and (value > 0 if name in _NEVER_ZERO else value >= 0)):
                kind = "a whole number" if is_whole else "a number"
                bound = "above 0" if name in _NEVER_ZERO else "of 0 or more"
                raise UsageError(f"Limits: {name} must be {kind} {bound}, not {value!r}.")
