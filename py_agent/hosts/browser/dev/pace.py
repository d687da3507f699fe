"""Times a conversation's replies, for a recording."""

from dataclasses import dataclass, field
from time import monotonic

from py_agent.events import Event

#: A longer silence is seldom the model's: the author was typing a key, or a model was loading.
_LONGEST_WAIT = 5


@dataclass(slots=True)
class _Turn:
    asked_at: float
    #: When each part of the reply began and last grew.
    times: dict[int, list[float]] = field(default_factory=dict)


class Stopwatch:
    """A listener for one conversation's events."""

    def __init__(self) -> None:
        #: By a reply's id, the silence before each part, and how long the part took.
        self.paces: dict[str, list[tuple[float, float]]] = {}
        self._turns: dict[str | None, _Turn] = {}

    def __call__(self, event: Event) -> None:
        now, thread = monotonic(), event.parent_call_id
        if event.type == "turn_start":
            self._turns[thread] = _Turn(now)
        elif event.type == "retry":
            self._turns[thread] = _Turn(now + event.wait)
        elif (turn := self._turns.get(thread)) is None:
            return
        elif event.type in ("part_start", "part_delta"):
            turn.times.setdefault(event.index, [now, now])[1] = now
        elif event.type == "message_end" and event.role == "assistant":
            clock, pace = turn.asked_at, []
            for index in range(len(event.message.parts)):
                began, ended = (max(clock, at) for at in turn.times.get(index, (clock, clock)))
                pace.append((round(min(began - clock, _LONGEST_WAIT), 3), round(ended - began, 3)))
                clock = ended
            self.paces[event.message_id] = pace
