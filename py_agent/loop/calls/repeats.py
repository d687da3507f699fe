"""Notices a model that keeps making the same call and getting the same result."""

from collections.abc import Sequence

from py_agent.messages import AssistantMessage, Message
from py_agent.toolkit import jsonio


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
