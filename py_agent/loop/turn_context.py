"""Puts what plugins' `turn_context` says into requests, so that no request alters the one before.

A text goes at the end when it changes, and stays there in later requests. Taking it out again
would spoil the prompt cache from that point on, and undo thinking that is bound to its prefix.
"""

from collections.abc import Mapping, Sequence

from py_agent.messages import Message, Text, UserMessage

_LABEL = "[From the application. This replaces what it said of the same things before.]"


class TurnContext:
    """One turn's texts, by plugin. A plugin with nothing to say has an empty one."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts
        #: By plugin: the id of the message that has its text, if an earlier turn sent that.
        self._earlier: dict[str, str] = {}
        #: What the latest request added. Its reply keeps this, for later requests.
        self.added: dict[str, str] = {}

    def insert(self, history: list[Message]) -> list[Message]:
        """The history with each earlier text where it was sent, and then whatever has changed."""
        if not self._texts:
            return history
        names, result = tuple(self._texts), []
        latest: dict[str, tuple[str, str]] = {}
        for message in history:
            if message.role == "assistant" and message.turn_context:
                # After a handoff, an agent is not told what another's plugins said.
                own = {name: text for name, text in message.turn_context.items() if name in names}
                if own:
                    id = f"{message.id}-context"
                    result.append(message.memo((TurnContext, names), _message, own, id))
                    latest |= {name: (text, id) for name, text in own.items()}
            result.append(message)
        self._earlier, self.added = {}, {}
        for name, text in self._texts.items():
            before, id = latest.get(name, ("", ""))
            if text != before:
                self.added[name] = text
            elif text:
                self._earlier[name] = id
        return [*result, _message(self.added, "context")] if self.added else result

    def restore(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Say again whatever a plugin such as `Compaction` has dropped from the history."""
        present = {message.id for message in messages} if self._earlier else ()
        lost = {name: self._texts[name] for name, id in self._earlier.items() if id not in present}
        self.added |= lost
        return [*messages, _message(lost, "context-again")] if lost else messages


def _message(texts: Mapping[str, str], id: str) -> Message:
    sections = [text or f"{name} now has nothing." for name, text in texts.items()]
    return UserMessage((Text("\n\n".join([_LABEL, *sections])),), id=id, source="turn_context")
