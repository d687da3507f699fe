"""The generation options that every wire format takes."""

from dataclasses import dataclass

from py_agent.errors import UsageError

_BUDGETS = {
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16384,
    "xhigh": 24576,
    "max": 24576,
}


@dataclass(frozen=True, slots=True)
class Options:
    """None leaves an option to the provider."""

    max_tokens: int | None = None
    temperature: float | None = None
    #: On or off, an effort, or a budget of tokens.
    thinking: bool | str | int | None = None
    context_window: int | None = None

    def __post_init__(self) -> None:
        for name in ("max_tokens", "context_window"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value > 0):
                raise UsageError(f"{name} is a number of tokens above 0, not {value!r}.")
        if not isinstance(self.temperature, int | float | None):
            raise UsageError(f"temperature is a number, not {self.temperature!r}.")
        is_budget = isinstance(self.thinking, int) and self.thinking >= 0
        if not (is_budget or self.thinking in (None, "none", *_BUDGETS)):
            raise UsageError(
                f"thinking is True, False, a number of tokens or one of {', '.join(_BUDGETS)}, "
                f"not {self.thinking!r}."
            )

    @property
    def has_budget(self) -> bool:
        """Whether `thinking` was given in tokens."""
        return type(self.thinking) is int and self.thinking > 0

    @property
    def effort(self) -> str | None:
        """`thinking` as an effort; "none" when it is off."""
        if self.thinking is None or isinstance(self.thinking, str):
            return self.thinking
        if self.has_budget:
            return next((e for e in ("low", "medium") if self.thinking <= _BUDGETS[e]), "high")
        return "medium" if self.thinking else "none"

    @property
    def budget(self) -> int:
        """`thinking` in tokens; 0 when it is off or not set."""
        return int(self.thinking or 0) if self.has_budget else _BUDGETS.get(self.effort or "", 0)
