"""Saves what a visitor attaches among the conversation's files, and tells the model."""

import os
import posixpath
from base64 import b64decode
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized

from py_agent.errors import FileError, UsageError
from py_agent.messages import File, Part, Text, UserMessage, attached_line
from py_agent.toolkit.files import SHOWN_TYPES, clean_path, shown_media_type
from py_agent.workspace import MAX_FILES, Workspace

Attachment = File | os.PathLike[str] | tuple[str, bytes]


def attach(
    files: Workspace, attachments: Iterable[Attachment]
) -> tuple[list[str], list[str], list[File]]:
    """Save all of them or none. Returns their paths, the new ones, and what a model is shown."""
    trial, names, shown = Workspace(files), [], []
    namer = _Namer(trial)
    for attachment in as_list(attachments):
        name, data, media_type = read_attachment(attachment, trial)
        name = namer.path_for(clean_path(name), data)
        trial[name] = data
        names.append(name)
        if media_type:
            shown.append(File.from_bytes(name, media_type, trial[name]))
    added = [name for name in dict.fromkeys(names) if name not in files]
    files.update({name: trial[name] for name in added})
    return names, added, shown


def as_list(attachments: Iterable[Attachment]) -> Iterable[Attachment]:
    if isinstance(attachments, str | bytes | File | os.PathLike):
        raise UsageError("attachments takes a list.")
    if isinstance(attachments, Sized):
        check_count(len(attachments))
    return attachments


def or_brought(
    attachments: Iterable[Attachment], prompt: str, models: Iterable[object]
) -> Iterator[Attachment]:
    """The visitor's or, if there are none, those that a model has for this prompt."""
    is_empty = True
    for attachment in as_list(attachments):
        is_empty = False
        yield attachment
    for model in models if is_empty else ():
        if hasattr(model, "attachments_for") and (brought := model.attachments_for(prompt)):
            yield from as_list(brought)
            return


def check_count(count: int) -> None:
    """For before the attachments are read, which takes long for thousands."""
    if count > MAX_FILES:
        raise FileError(
            f"A conversation may have {MAX_FILES:,} files, and these would make {count:,}. "
            "Attach fewer."
        )


def prompt_message(text: str, names: Sequence[str], shown: Iterable[Part]) -> UserMessage:
    """What the visitor typed, a line that lists the attachments, and the files among `shown`."""
    parts: list[Part] = [Text(text)] if text.strip() else []
    if names:
        parts.append(Text(attached_line(names)))
    parts += (part for part in shown if part.type == "file")
    if not parts:
        raise UsageError("The prompt is empty. Give some text or an attachment.")
    return UserMessage(tuple(parts), attachments=tuple(names) or None)


def read_attachment(attachment: Attachment, files: Workspace) -> tuple[str, bytes, str | None]:
    match attachment:
        case File(name=name, media_type=stated):
            try:
                data = b64decode(attachment.data, validate=True)
            except ValueError:
                raise FileError(f"The data of {name!r} is not base64.") from None
            is_shown = stated in SHOWN_TYPES
            return name, data, shown_media_type(data) or (stated if is_shown else None)
        case os.PathLike():
            name = os.path.basename(attachment)
            try:
                files.check_room(name, os.path.getsize(attachment))
                with open(attachment, "rb") as file:
                    data = file.read()
            except OSError as error:
                raise FileError(f"Cannot attach {attachment}: {error.strerror}.") from None
            return name, data, shown_media_type(data)
        case (str(name), bytes() | bytearray() | memoryview() as content):
            data = bytes(content)
            return name, data, shown_media_type(data)
    raise UsageError(f"An attachment is a File, a Path or (name, bytes), not {attachment!r:.60}.")


class _Namer:
    """Numbers attachments whose name another file has. Lives while one message's are saved."""

    def __init__(self, files: Workspace) -> None:
        self._files = files
        #: By name, how many paths have been tried, so that thousands of one name try each once.
        self._tried: Counter[str] = Counter()
        self._paths: dict[tuple[str, bytes], str] = {}

    def path_for(self, name: str, data: bytes) -> str:
        """The first that is free, or has these very bytes."""
        stem, extension = posixpath.splitext(name)
        while (name, data) not in self._paths:
            self._tried[name] += 1
            number = self._tried[name]
            path = f"{stem}-{number}{extension}" if number > 1 else name
            self._paths.setdefault((name, self._files.get(path, data)), path)
        return self._paths[name, data]
