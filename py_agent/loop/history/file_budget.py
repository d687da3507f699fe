"""Decides which of a history's files a request holds, and tells the visitor of the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from py_agent.errors import ProviderError
from py_agent.events import Event, Notice
from py_agent.log.state import Thread
from py_agent.loop.history.file_parts import (
    FRAME_BYTES,
    WHY,
    FilePart,
    FileReader,
    Reason,
    file_parts,
    left_out,
)
from py_agent.loop.history.refusal_search import Key, sets_to_leave_out
from py_agent.messages import Message, Part, UserMessage
from py_agent.model import Traits
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.files import SHOWN_TYPES
from py_agent.toolkit.jsonio import JsonObject

TOPIC = "attachments"


class FileBudget:
    """The files in one turn's requests, however many attempts the turn takes."""

    def __init__(
        self, thread: Thread, reader: FileReader, most_bytes: int, emit: Callable[[Event], None]
    ) -> None:
        self._thread = thread
        self._reader = reader
        self._most_bytes = most_bytes
        self._emit = emit
        #: The model that the last request was fitted to.
        self._model = ""
        self._unreadable: list[str] = []
        self._shown: list[FilePart] = []
        self._left_out: dict[Key, Reason] = {}
        self._reports: dict[str, list[JsonObject]] = {}
        #: After a refusal: what the request now goes without, and the sets still to try.
        self._withheld: set[Key] = set()
        self._untried: Iterator[set[Key]] | None = None
        self._refusal = ""

    @property
    def is_needed(self) -> bool:
        """False for most conversations, whose requests then cost nothing more."""
        return self._thread.may_leave_out or bool(self._withheld)

    async def fit(self, history: list[Message], model: Traits, other_bytes: int) -> list[Message]:
        """The history with photos scaled down, named files read, and all within the budget."""
        self._model = model.name
        self._unreadable = [each for each in SHOWN_TYPES if not model.reads(each)]
        refused = self._withheld | {k for k, why in self._reported().items() if why == "refused"}
        history = [m.memo(_dropped, _dropped, m) if (m.id, "") in refused else m for m in history]
        by_message = {
            message.id: await file_parts(self._reader, model, message)
            for message in history
            if message.has_files
        }
        budget = self._most_bytes
        text_bytes = sum(message.memo(_text_bytes, _text_bytes, message) for message in history)
        # That much text can only be sent once a plugin has compacted it.
        room = budget - min(other_bytes + text_bytes, budget // 2)
        self._choose([each for found in by_message.values() for each in found], room, refused)
        fitted: list[Message] = []
        for message in history:
            if found := by_message.get(message.id):
                fates = tuple(self._left_out.get(each.key) for each in found)
                memo_key = _rewritten, fates, *map(id, found)
                fitted += message.memo(memo_key, _rewritten, message, found, fates)
            else:
                fitted.append(message)
        return fitted

    def report_unread(self, sent: Sequence[Message]) -> None:
        """Tell the visitor, once, of each file that this request does not give the model whole."""
        if not self.is_needed:
            return
        told = self._reported()
        unread: dict[Key, Reason] = {each.key: each.flaw for each in self._shown if each.flaw}
        unread |= {key: why for key, why in self._left_out.items() if why != "refused"}
        for message in sent:
            for part in message.parts:
                if part.type == "file" and part.media_type in self._unreadable:
                    unread[message.id, part.name] = "unreadable"
        for reason in dict.fromkeys(unread.values()):
            self._report(reason, [k for k, why in unread.items() if why == reason != told.get(k)])

    def try_without(self, error: ProviderError) -> bool:
        """Leave out the next set of things that may have caused this error, if there is one."""
        if self._untried is None:
            sizes = {each.key: each.size for each in self._shown if each.size}
            self._untried = iter(sets_to_leave_out(error, self._thread.messages, sizes))
            self._refusal = secrets.scrub(error.message)
        found = next(self._untried, None)
        self._withheld = found or set()
        return found is not None

    def report_refused(self) -> None:
        """The model has answered, so what it went without was the cause."""
        self._report("refused", sorted(self._withheld), self._refusal)

    def reports(self) -> list[JsonObject]:
        """This turn's notices about the model in use. Its reply keeps them, for later turns."""
        return self._reports.get(self._model, [])

    def _choose(self, files: list[FilePart], room: int, refused: set[Key]) -> None:
        self._shown, self._left_out, left = [], {}, room
        for each in reversed(files):
            if each.key in refused:
                self._left_out[each.key] = "refused"
            elif each.size > room:
                self._left_out[each.key] = "too_large"
            elif each.size and (left := left - each.size) < 0:
                self._left_out[each.key] = "no_room"
            else:
                self._shown.append(each)

    def _reported(self) -> dict[Key, Reason]:
        """What the visitor has been told that this model went without."""
        reports, model = list(self.reports()), self._model
        for message in self._thread.messages:
            if message.role == "assistant" and message.left_out and message.model == model:
                reports += message.left_out
        return {
            (file["message_id"], file["name"]): report["reason"]
            for report in sorted(reports, key=lambda report: report["reason"] == "refused")
            for file in report["files"]
        }

    def _report(self, reason: Reason, files: Sequence[Key], detail: str = "") -> None:
        if not files:
            return
        names = ", ".join(sorted({name or "an earlier message" for _, name in files}))
        how = "was given only part of" if reason == "truncated" else "was not given"
        report = {
            "reason": reason,
            "text": f"The model {how} {names}: {WHY[reason]}. {detail}".strip(),
            "files": [{"message_id": message_id, "name": name} for message_id, name in files],
        }
        self._reports.setdefault(self._model, []).append(report)
        self._emit(Notice(topic=TOPIC, data=report))


def _dropped(message: Message) -> Message:
    return UserMessage((left_out("", "refused"),), id=message.id, source=TOPIC)


def _text_bytes(message: Message) -> int:
    parts = [part.to_json() for part in message.parts if part.type != "file"]
    return len(jsonio.dumps(parts).encode()) + FRAME_BYTES


def _rewritten(
    message: Message, attachments: Iterable[FilePart], fates: Iterable[Reason | None]
) -> list[Message]:
    """What was only named follows in a message of its own, so the prompt's text stays as typed."""
    parts, added = list(message.parts), list[Part]()
    for each, fate in zip(attachments, fates, strict=True):
        part = left_out(each.key[1], fate) if fate else each.part
        if each.place is None:
            added.append(part)
        else:
            parts[each.place] = part
    own = message if tuple(parts) == message.parts else replace(message, parts=tuple(parts))
    if not added:
        return [own]
    return [own, UserMessage(tuple(added), id=f"{message.id}-files", source=TOPIC)]
