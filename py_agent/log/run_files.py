"""The files as one prompt's run left them, which later runs may have changed."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from py_agent.errors import FileError, UsageError
from py_agent.log.entries import AttachedEntry, FileEntry, MessageEntry
from py_agent.log.erasure import call_of, files_of
from py_agent.log.journal import Journal
from py_agent.log.node import Node
from py_agent.messages import Data, Message
from py_agent.toolkit.files import clean_path

#: The version of a file that is as the site shipped it.
_SHIPPED = "shipped"


@dataclass
class RunFile(Data):
    path: str
    #: It changes with the file's bytes. None if the file has been deleted.
    version: str | None
    #: The ids of the run's calls and replies that had an earlier version, which is not kept.
    replaced_for: tuple[str, ...] = ()


def run_files(journal: Journal, prompt_id: str) -> dict[str, RunFile]:
    """By path. The prompt must be on the current branch."""
    nodes, prompt = journal.tree.leaf.path(), journal.tree.nodes.get(prompt_id)
    if prompt is None or prompt not in nodes[:-1]:
        raise UsageError(f"This branch has no prompt {prompt_id!r:.60}.")
    *earlier, answer = nodes[: nodes.index(prompt) + 2]
    files = {path: RunFile(path, _SHIPPED) for path in journal.shipped}
    for entry in (each for node in earlier for each in node.latest.values()):
        if isinstance(entry, FileEntry):
            files[entry.path] = RunFile(entry.path, entry.hash)
    return files | _changed_by(answer, [path for path, each in files.items() if each.version])


async def read_run_file(journal: Journal, prompt_id: str, path: str) -> bytes:
    file = run_files(journal, prompt_id).get(path)
    if file is None or file.version is None:
        raise FileError(f"There is no file {path!r}.")
    if file.version == _SHIPPED:
        return journal.shipped[path]
    blobs = await journal.storage.get([file.version])
    if file.version not in blobs:
        raise FileError(f"This version of {path!r} is no longer stored.")
    return blobs[file.version]


def _changed_by(answer: Node, existing: Iterable[str]) -> dict[str, RunFile]:
    """A node keeps one entry for each file, in the place of its last change."""
    files: dict[str, RunFile] = {}
    ids: list[str] = []
    #: By path, the place among `ids` from which the file is known to have existed.
    first = dict.fromkeys(existing, 0)
    #: By history, and then by path, the call of its latest turn that listed it last.
    in_turn: dict[str | None, dict[str, str]] = {}
    messages = [each.message for each in answer.entries if isinstance(each, MessageEntry)]
    listed = {path for message in messages for path in _listed_by(message)}
    # Any call may have made a file that none lists, as the log has only its last change.
    first_result = next((at for at, each in enumerate(messages) if call_of(each)), len(messages))
    for entry in answer.entries:
        if isinstance(entry, FileEntry):
            unknown = len(ids) if entry.path in listed else first_result
            replaced = ids[first.get(entry.path, unknown) :]
            files[entry.path] = RunFile(entry.path, entry.hash, tuple(replaced))
        elif isinstance(entry, AttachedEntry):
            # These came with the next prompt, so any file that had such a path was gone.
            files |= {path: RunFile(path, None) for path in entry.paths}
        elif isinstance(entry, MessageEntry):
            id = call_of(entry.message) or entry.message.id
            if entry.message.role == "assistant":
                in_turn.pop(entry.under, None)
            writers = in_turn.setdefault(entry.under, {})
            for path in _listed_by(entry.message):
                # Calls that run side by side are stored together, after their last change.
                if path in files and writers.get(path, id) != id:
                    files[path].replaced_for += (writers[path],)
                writers[path] = id
                first.setdefault(path, len(ids))
            ids.append(id)
    return files


def _listed_by(message: Message) -> Iterable[str]:
    for file in files_of(message):
        if isinstance(file, dict):
            with suppress(FileError):
                yield clean_path(file.get("path", ""))
