"""Counts what a run uses of its limits: tokens, cost, and calls that repeat."""

from collections.abc import Sequence
from dataclasses import replace

from py_agent.limits import Limits
from py_agent.messages import AssistantMessage, Message, Usage
from py_agent.model import Price, Request
from py_agent.toolkit import jsonio

_BYTES_PER_TOKEN = 4
#: About what a provider charges for a large image, or for a page.
_FILE_TOKENS = 1600


class Spending:
    """What one run has used of `Limits(tokens=, cost=)`."""

    def __init__(self) -> None:
        self.tokens = 0
        self.cost = 0.0

    def add(
        self, request: Request, usage: Usage, price: Price | None, reply_bytes: int, is_whole: bool
    ) -> None:
        """`usage` is as reported. That of a reply which was cut off may be an early count."""
        output = usage.output
        if not (is_whole and output):
            output = max(output, _tokens(reply_bytes))
        used = replace(usage, input=usage.input or _request_tokens(request), output=output)
        self.tokens += used.input + used.output
        if price and not (is_whole and usage.cost is not None):
            self.cost += max(usage.cost or 0, price.cost(used))
        else:
            self.cost += usage.cost or 0


def limit_reached(limits: Limits, name: str) -> str:
    return f"The run reached its limit: Limits({name}={getattr(limits, name)})."


def _request_tokens(request: Request) -> int:
    tools = [(spec.name, spec.description, spec.parameters) for spec in request.tools]
    messages = sum(each.memo(_message_tokens, _message_tokens, each) for each in request.messages)
    return messages + _tokens(len(jsonio.dumps([request.system, tools]).encode()))


def _message_tokens(message: Message) -> int:
    parts = [part.to_json() for part in message.parts if part.type != "file"]
    files = len(message.parts) - len(parts)
    return _tokens(len(jsonio.dumps(parts).encode())) + files * _FILE_TOKENS


def _tokens(size: int) -> int:
    return -(-size // _BYTES_PER_TOKEN)


class Repeats:
    """For one history in one run: in how many consecutive turns each call has had its result."""

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str, str], int] = {}

    def count(self, reply: AssistantMessage, history: Sequence[Message]) -> None:
        """Take in a turn, whose results follow `reply` in the history."""
        calls, counts = {call.id: call for call in reply.tool_calls}, {}
        for message in reversed(history):
            if message.id == reply.id:
                break
            if message.role == "tool" and (call := calls.get(message.call_id)):
                seen = call.name, jsonio.dumps(sorted(call.arguments.items())), message.text
                counts[seen] = self._counts.get(seen, 0) + 1
        self._counts = counts

    def reaching(self, limit: int) -> str | None:
        """Which call has reached the limit, in a sentence."""
        for (name, _, _), count in self._counts.items():
            if count >= limit:
                return f"The same call to {name} got the same result {count} times running."
        return None
