"""Splits reasoning in `<think>` tags off the start of a reply's text, however it is cut up."""

from dataclasses import replace

from py_agent.model import Delta

_OPEN, _CLOSE = "<think>", "</think>"
_MOST_LEADING_SPACE = 64


class ThinkTags:
    """Takes one reply's first deltas, until `is_done`. It holds back what may be a tag."""

    def __init__(self) -> None:
        self.is_done = False
        self._state = self._before
        self._held = Delta("text")
        self._has_thought = False

    def feed(self, delta: Delta) -> list[Delta]:
        if delta.kind != "text":
            return [self.flush(), delta] if self._held.text else [delta]
        held, self._held = self._held.text, replace(delta, text="", opaque=None)
        return self._state(replace(delta, text=held + delta.text))

    def flush(self) -> Delta:
        """What is still held, now that something other than text has come."""
        held, self._held = self._held, Delta("text")
        return _thinking(held.text) if self._state == self._inside else held

    def _before(self, delta: Delta) -> list[Delta]:
        start = delta.text.lstrip()
        if start.startswith(_OPEN):
            self._state = self._inside
            return self._inside(replace(delta, text=start.removeprefix(_OPEN)))
        if _OPEN.startswith(start) and len(delta.text) < _MOST_LEADING_SPACE and not delta.opaque:
            self._held.text = delta.text
            return []
        self.is_done = True
        return [delta]

    def _inside(self, delta: Delta) -> list[Delta]:
        # With thinking turned off, some models still write the tags, with only space between.
        text = delta.text if self._has_thought else delta.text.lstrip()
        thought, closing, rest = text.partition(_CLOSE)
        if closing:
            self._state = self._after
            return [_thinking(thought), *self._after(replace(delta, text=rest))]
        start = thought.rfind("<")
        if start >= 0 and _CLOSE.startswith(thought[start:]):
            thought, self._held.text = thought[:start], thought[start:]
        self._has_thought |= bool(thought)
        return [_thinking(thought)]

    def _after(self, delta: Delta) -> list[Delta]:
        text = delta.text.lstrip()
        self.is_done = bool(text)
        return [replace(delta, text=text)]


def _thinking(text: str) -> Delta:
    return Delta("thinking", text, _OPEN)
