"""Decides what a model is shown of a history's files, and tells the visitor what it is not."""

import re
from binascii import a2b_base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from py_agent import jsonio, keys
from py_agent.errors import ProviderError
from py_agent.events import Notice
from py_agent.jsonio import JsonObject
from py_agent.log.entries import base64
from py_agent.loop.actor import Actor
from py_agent.loop.repair import cut
from py_agent.messages import File, Message, Part, Text, UserMessage
from py_agent.model import Traits
from py_agent.text import decode_text
from py_agent.workspace import SHOWN_TYPES, shown_media_type

TOPIC = "attachments"

Reason = Literal["unreadable", "too_large", "no_room", "refused", "truncated"]
#: A message's id and a file's name.
Key = tuple[str, str]

_WHY: dict[Reason, str] = {
    "unreadable": "this model cannot read that kind of file",
    "too_large": "it is too large for a request",
    "no_room": "newer files took up the room",
    "refused": "the provider refused it",
    "truncated": "it is too long",
}
_OTHER_PHOTOS = r"(?i)\.(hei[cf]|avif|bmp|tiff?)$"
_ABOUT_FILES = r"(?i)image|pdf|document|media|\bfile|vision|multimodal"
_ABOUT_NUMBER = r"(?i)too many|(up to|at most|maximum of) \d+ images"
# Each costs a request, which the provider may refuse again.
_MOST_TRIED_ALONE = 5
# What a wire format puts round a message, generously.
_FRAME_BYTES = 200


@dataclass(frozen=True, slots=True)
class _Attachment:
    """A file as the model would be given it."""

    key: Key
    part: File | Text
    size: int
    #: Its place in its message. None if the message only names it.
    place: int | None = None
    #: Why the model gets less than the file, whatever else the request holds.
    flaw: Reason | None = None


class Attachments:
    """The files in one turn's requests, however many attempts the turn takes."""

    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self._has_tools = bool(actor.agent.tools or actor.agent.sub_agents or actor.hooks("tools"))
        self._has_reader = any(plugin.reads_files for plugin in actor.agent.plugins)
        self._shown: list[_Attachment] = []
        self._left_out: dict[Key, Reason] = {}
        #: By model: the sets of files still to try going without, and the one being tried.
        self._trials: dict[str, Iterator[set[Key]]] = {}
        self._suspects: dict[str, set[Key]] = {}
        self._refusal = ""
        self._reports: dict[str, list[JsonObject]] = {}

    async def fit(self, history: list[Message], other_bytes: int) -> list[Message]:
        """The history with photos scaled down, named files read, and all within the budget."""
        by_message = {m.id: found for m in history if (found := await self._attachments_of(m))}
        room = self._actor.session.run.limits.request_bytes - other_bytes
        room -= sum(message.memo(_text_bytes, _text_bytes, message) for message in history)
        self._choose([each for found in by_message.values() for each in found], room)
        fitted: list[Message] = []
        for message in history:
            if found := by_message.get(message.id, []):
                fates = tuple(self._left_out.get(each.key) for each in found)
                memo_key = _rewritten, fates, *map(id, found)
                fitted += message.memo(memo_key, _rewritten, message, found, fates)
            else:
                fitted.append(message)
        return fitted

    def report_unread(self, sent: Sequence[Message]) -> None:
        """Tell the visitor, once, of each file that this request does not give the model whole."""
        told, unreadable = self._reported(), [t for t in SHOWN_TYPES if not self._model.reads(t)]
        unread: dict[Key, Reason] = {each.key: each.flaw for each in self._shown if each.flaw}
        unread |= {key: why for key, why in self._left_out.items() if why != "refused"}
        for message in sent:
            for part in message.parts:
                if part.type == "file" and part.media_type in unreadable:
                    unread[message.id, part.name] = "unreadable"
        for reason in dict.fromkeys(unread.values()):
            self._report(reason, [k for k, why in unread.items() if why == reason != told.get(k)])

    def try_without(self, error: ProviderError) -> bool:
        """Leave out the next set of files that may have caused this error, if there is one."""
        is_about_files = bool(re.search(_ABOUT_FILES, error.message))
        # Local servers and routers call a model with no vision their own fault, or not found.
        is_misfiled = is_about_files and error.kind in ("server", "not_found")
        if not (error.kind == "invalid_request" or error.too_large or is_misfiled):
            return False
        name = self._model.name
        if name not in self._trials:
            self._trials[name] = self._sets_to_try(error, is_about_files)
            self._refusal = keys.scrub(error.message)
        self._suspects[name] = next(self._trials[name], set())
        return bool(self._suspects[name])

    def report_refused(self) -> None:
        """The model has answered, so the files that it went without were the cause."""
        if self._suspects:
            self._report("refused", sorted(self._suspects.get(self._model.name, ())), self._refusal)

    def reports(self) -> list[JsonObject]:
        """This turn's notices about the model in use. Its reply keeps them, for later turns."""
        return self._reports.get(self._model.name, []) if self._reports else []

    @property
    def _model(self) -> Traits:
        return Traits.of(self._actor.session.model(self._actor.choice))

    def _choose(self, attachments: list[_Attachment], room: int) -> None:
        refused = {key for key, why in self._reported().items() if why == "refused"}
        refused |= self._suspects.get(self._model.name, set())
        self._shown, self._left_out, left = [], {}, room
        for each in reversed(attachments):
            if each.key in refused:
                self._left_out[each.key] = "refused"
            elif each.size > room:
                self._left_out[each.key] = "too_large"
            elif (left := left - each.size) < 0:
                self._left_out[each.key] = "no_room"
            else:
                self._shown.append(each)

    def _sets_to_try(self, error: ProviderError, is_about_files: bool) -> Iterator[set[Key]]:
        """Fewest first. Those since the last reply are the ones that no request has yet held."""
        recent = set()
        for message in reversed(self._actor.thread.messages):
            if message.role == "assistant" and message.stop != "error":
                break
            recent.add(message.id)
        shown = sorted((each for each in self._shown if each.size), key=lambda each: -each.size)
        new = [each.key for each in shown if each.key[0] in recent]
        old = {each.key for each in shown} - set(new)
        sets = [{key} for key in new[:_MOST_TRIED_ALONE] if is_about_files or error.too_large]
        sets += [set(new), old | set(new)]
        if error.too_large or re.search(_ABOUT_NUMBER, error.message):
            sets = [old, *(old | each for each in sets)]
        return (each for place, each in enumerate(sets) if each and each not in sets[:place])

    def _reported(self) -> dict[Key, Reason]:
        """What the visitor has been told that this model went without."""
        reports, model = list(self.reports()), self._model.name
        for message in self._actor.thread.messages:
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
        names = ", ".join(sorted(name for _, name in files))
        how = "was given only part of" if reason == "truncated" else "was not given"
        report = {
            "reason": reason,
            "text": f"The model {how} {names}: {_WHY[reason]}. {detail}".strip(),
            "files": [{"message_id": message_id, "name": name} for message_id, name in files],
        }
        self._reports.setdefault(self._model.name, []).append(report)
        self._actor.emit(Notice(topic=TOPIC, data=report))

    async def _attachments_of(self, message: Message) -> list[_Attachment]:
        """Worked out once for each kind of reader, since scaling a photo takes a while."""
        if not message._has_files:
            return []
        known: dict[object, list[_Attachment]] = message.memo(Attachments, dict)
        reader = self._has_reader, self._has_tools, self._model.reads("image/heic")
        if reader not in known:
            found = [
                _of_file(message, await self._scaled(part), place)
                for place, part in enumerate(message.parts)
                if part.type == "file"
            ]
            for name in _only_named(message):
                if attachment := await self._read(message, name):
                    found.append(attachment)
            known[reader] = found
        return known[reader]

    async def _read(self, message: Message, name: str) -> _Attachment | None:
        """What to give the model of a file that is saved, but is no part of its message."""
        key, data = (message.id, name), self._actor.journal.files.get(name)
        if data is None:
            return None
        if re.search(_OTHER_PHOTOS, name):
            media_type = f"image/{name.rpartition('.')[2].lower()}"
            photo = await self._scaled(File(name, media_type, base64(data)))
            if photo.media_type in SHOWN_TYPES or self._model.reads(photo.media_type):
                return _of_file(message, photo)
            return _Attachment(key, _left_out(name, "unreadable"), 0, flaw="unreadable")
        if self._has_reader:
            return None
        if (text := decode_text(data)) is None:
            if self._has_tools:
                line = f"[{name} is a binary file. If none of your tools reads it, say so.]"
                return _Attachment(key, Text(line), 0)
            return _Attachment(key, _left_out(name, "unreadable"), 0, flaw="unreadable")
        limit = self._actor.session.run.limits.result_chars
        is_long = len(text) > limit
        text = f"[The file {name} follows.]\n{keys.scrub(cut(text, limit) if is_long else text)}\n"
        size = len(jsonio.dumps(text).encode())
        return _Attachment(key, Text(text), size, flaw="truncated" if is_long else None)

    async def _scaled(self, file: File) -> File:
        scale = getattr(self._actor.session.host, "scale_image", None)
        if scale is None or not file.media_type.startswith("image/"):
            return file
        try:
            original = a2b_base64(file.data)
        except ValueError:
            return file
        data = await self._actor.ask(scale, original, file.media_type)
        media_type = data and shown_media_type(data)
        return File(file.name, media_type, base64(data)) if media_type else file


def _only_named(message: Message) -> list[str]:
    held = {part.name for part in message.parts if part.type == "file"}
    names = message.attachments if message.role == "user" else None
    return [name for name in dict.fromkeys(names or ()) if name not in held]


def _of_file(message: Message, file: File, place: int | None = None) -> _Attachment:
    return _Attachment((message.id, file.name), file, len(file.data) + _FRAME_BYTES, place)


def _text_bytes(message: Message) -> int:
    parts = [part.to_json() for part in message.parts if part.type != "file"]
    return len(jsonio.dumps(parts).encode()) + _FRAME_BYTES


def _left_out(name: str, reason: Reason) -> Text:
    return Text(f"\n[The file {name} was left out: {_WHY[reason]}.]\n")


def _rewritten(
    message: Message, attachments: Iterable[_Attachment], fates: Iterable[Reason | None]
) -> list[Message]:
    """What was only named follows in a message of its own, so the prompt's text stays as typed."""
    parts, added = list(message.parts), list[Part]()
    for each, fate in zip(attachments, fates, strict=True):
        part = _left_out(each.key[1], fate) if fate else each.part
        if each.place is None:
            added.append(part)
        else:
            parts[each.place] = part
    own = message if tuple(parts) == message.parts else replace(message, parts=tuple(parts))
    if not added:
        return [own]
    return [own, UserMessage(tuple(added), id=f"{message.id}-files", source=TOPIC)]
