"""Reads token counts and cost as the two OpenAI formats, and servers like them, report them."""

from typing import Any

from py_agent.toolkit.jsonio import JsonObject

_TICKS_IN_A_DOLLAR = 1e10


def counts(usage: JsonObject, prompt: str, reply: str) -> tuple[Any, ...]:
    """The arguments for `Decoder.count`. `prompt` and `reply` are the format's field names."""
    cache = usage.get(f"{prompt}_details") or {}
    read = cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    read = read or usage.get("num_cached_tokens") or usage.get("cached_tokens")
    sent, made = int(usage.get(prompt) or 0), int(usage.get(reply) or 0)
    # xAI and Gemini leave reasoning out of the reply's count, but not out of the total.
    made = max(made, int(usage.get("total_tokens") or 0) - sent if sent else 0)
    return sent, made, read, cache.get("cache_write_tokens"), _cost(usage)


def _cost(usage: JsonObject) -> Any:
    cost = usage.get("cost")
    if isinstance(cost, dict):
        return cost.get("total_cost")
    if usage.get("cost_in_usd_ticks") is not None:
        return usage["cost_in_usd_ticks"] / _TICKS_IN_A_DOLLAR
    if cost is not None and usage.get("is_byok"):
        # With the user's own upstream key, OpenRouter's `cost` is only its fee.
        return cost + ((usage.get("cost_details") or {}).get("upstream_inference_cost") or 0)
    return cost
