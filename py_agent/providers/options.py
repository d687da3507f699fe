"""The generation options that every wire format takes, and the nearest that a model accepts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from py_agent.errors import UsageError
from py_agent.model import check_retries
from py_agent.providers.profiles import EFFORTS, Profile

ToolCalling = Literal["auto", "template", "schema"]

_BUDGETS = {
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16384,
    "xhigh": 24576,
    "max": 24576,
}


def check_shared_options(retries: object, tool_calling: object, extra_body: object) -> None:
    check_retries(retries)
    if tool_calling not in get_args(ToolCalling):
        choices = ", ".join(get_args(ToolCalling))
        raise UsageError(f"tool_calling is one of {choices}, not {tool_calling!r:.60}.")
    if not isinstance(extra_body, Mapping | None):
        raise UsageError(f"extra_body is a dict, not a {type(extra_body).__name__}.")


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

    def overridden_by(self, given: Mapping[str, Any]) -> "Options":
        """With a request's own options in place of these."""
        names = ("max_tokens", "temperature", "thinking", "context_window")
        changes = {name: given[name] for name in names if name in given}
        return replace(self, **changes) if changes else self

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

    def thinks(self, profile: Profile) -> bool:
        return profile.thinks_by_default if self.effort is None else self.effort != "none"

    def fitted(self, profile: Profile) -> "Options":
        """The nearest options that a model accepts."""
        fitted = replace(
            self,
            max_tokens=self.max_tokens and min(self.max_tokens, profile.most_tokens),
            thinking=self._thinking_for(profile),
        )
        if self.temperature is None:
            return fitted
        if profile.temperature == "never" or (
            profile.temperature == "without_thinking" and fitted.thinks(profile)
        ):
            return replace(fitted, temperature=None)
        nearest = min(max(0, self.temperature), profile.highest_temperature)
        return replace(fitted, temperature=nearest)

    def _thinking_for(self, profile: Profile) -> bool | str | int | None:
        if self.effort is None or self.effort in profile.efforts:
            return self.thinking
        # A little thinking is never rounded down to none. Of two as near, the higher wins.
        wanted = EFFORTS.index(self.effort)
        choices = [effort for effort in reversed(profile.efforts) if effort != "none"]
        return min(choices, key=lambda effort: abs(EFFORTS.index(effort) - wanted), default=None)
