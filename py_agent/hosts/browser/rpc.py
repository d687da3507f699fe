"""The methods that the page can call. `web/src/methods.ts` is generated from these classes."""

import mimetypes
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Literal

from py_agent.agent import plugin_name, roster
from py_agent.conversation import Conversation
from py_agent.data.jsonio import JsonObject
from py_agent.errors import RunError, UsageError
from py_agent.events import Event, Notice
from py_agent.files.workspace import check_size
from py_agent.host import default_host
from py_agent.hosts.browser import previews
from py_agent.hosts.browser.app import agents, is_dev
from py_agent.hosts.browser.blobs import from_blob, to_blob
from py_agent.hosts.browser.interrupted_reply import announce_reply, keep_reply
from py_agent.hosts.browser.javascript import JsBlob, JsFile
from py_agent.hosts.browser.optional_storage import OptionalStorage
from py_agent.hosts.browser.page_context import read_context
from py_agent.hosts.browser.sandbox.recent import recent
from py_agent.hosts.browser.shown_output import ShownOutput, shown_output
from py_agent.hosts.browser.transfer import export_blob, import_blob
from py_agent.log.export import JsonExport
from py_agent.log.importer import Importer
from py_agent.log.state import Queued
from py_agent.log.totals import Rating
from py_agent.log.versions import Fork, forks
from py_agent.loop.team import tool_name
from py_agent.messages import Data, Message, Usage, new_id
from py_agent.plugin import SharedData
from py_agent.replies.output import parse_partial
from py_agent.run import Run, RunResult
from py_agent.store import Store, Stored
from py_agent.waiting.requests import Pending, Question

#: Stands for the runtime, where a conversation's handle is expected.
_RUNTIME = 0


@dataclass
class TeamTool(Data):
    """A tool that leads to one of the agents."""

    name: str
    kind: Literal["handoff", "delegate"]
    agent: str


@dataclass
class Team(Data):
    #: The agents' names, the default first.
    agents: tuple[str, ...]
    tools: tuple[TeamTool, ...]
    #: The agents that have another model to go on to.
    with_fallbacks: tuple[str, ...]
    #: The agents whose answer is structured.
    with_output: tuple[str, ...]
    #: Whether an attachment can make any difference to a reply.
    takes_files: bool
    has_memory: bool


@dataclass
class Remembered(Data):
    """One of the notes that `Memory` keeps."""

    id: str
    text: str


@dataclass
class Opened(Data):
    handle: int
    id: str
    #: False if it is only in memory.
    is_stored: bool


@dataclass
class FileSize(Data):
    path: str
    size: int


@dataclass
class FileContent:
    """Reaches the page as it is, and not as JSON."""

    blob: JsBlob


@dataclass
class ConversationState(Data):
    title: str
    #: The agent that answers next.
    agent: str
    usage: Usage
    pending: tuple[Pending, ...]
    questions: tuple[Question, ...]
    ratings: tuple[Rating, ...]
    #: `prompt` is what the visitor typed, and `text` all that the model will read.
    queued: tuple[Queued, ...]
    #: Whether `resume()` has something to continue.
    unfinished: bool
    files: tuple[FileSize, ...]
    #: The paths of those that came with the site, and are as they came.
    shippedFiles: tuple[str, ...]
    #: Why a conversation with an id is not being saved, or null.
    storageProblem: str | None


class RuntimeMethods:
    """Lives as long as the agent worker, and holds the conversations that the page has open."""

    def __init__(self, store: Store, send_event: Callable[[int, Event], None]) -> None:
        self._store = store
        self._send_event = send_event
        self._open: dict[int, ConversationMethods] = {}
        self._handles = count(_RUNTIME + 1)

    def _method(self, handle: int, name: str) -> Any:
        if handle != _RUNTIME and handle not in self._open:
            raise UsageError("This conversation is closed. Open it again, or start another.")
        return getattr(self._open.get(handle, self), name)

    def load_agents(self) -> Team:
        if is_dev():
            from py_agent.hosts.browser.dev import setup

            setup.install()
        team, tools = roster(agents()), []
        for name, agent in team.items():
            tools.append(TeamTool(tool_name("transfer_to", agent), "handoff", name))
            tools.append(TeamTool(tool_name("delegate_to", agent), "delegate", name))
        with_fallbacks = tuple(name for name, agent in team.items() if agent.fallbacks)
        with_output = tuple(name for name, agent in team.items() if agent.output is not None)
        models = [model for agent in team.values() for model in (agent.model, *agent.fallbacks)]
        takes_files = any(getattr(model, "_takes_files", True) for model in models)
        has_memory = _memory_name() is not None
        return Team(tuple(team), tuple(tools), with_fallbacks, with_output, takes_files, has_memory)

    def partial_output(self, agent: str, text: str) -> Any:
        return None if roster(agents())[agent].output is None else parse_partial(text)

    async def open(self, id: str | None, context: Any, storage_problem: str | None) -> Opened:
        handle = next(self._handles)
        send = partial(self._send_event, handle)
        if id is None:
            storage, conversation = None, Conversation(agents(), context=context)
        else:
            report = partial(self._notify, handle, "storage")
            storage = OptionalStorage(self._store, id, storage_problem, report)
            conversation = await Conversation._open(agents(), storage, context, None)
            conversation.subscribe(partial(announce_reply, conversation, send))
        conversation.subscribe(send)
        forget = partial(self._open.pop, handle, None)
        self._open[handle] = ConversationMethods(
            handle, conversation, storage, self._notify, forget
        )
        return Opened(handle, conversation.id, is_stored=bool(storage and not storage.problem))

    async def list_stored(self) -> list[Stored]:
        return list(await self._store.list())

    async def delete_stored(self, id: str) -> None:
        await self._store.delete(id)
        # That may have made room.
        for conversation in list(self._open.values()):
            await conversation.save_again()

    async def import_stored(self, listener: int, *, attachments: Iterable[JsFile] = ()) -> str:
        """`listener` is a handle of the page's choosing, to which the progress goes."""
        [export] = attachments
        shipped = default_host().shipped_files(())
        importer = Importer(self._store, new_id("conv"), shipped)
        await import_blob(importer, export, partial(self._notify, listener, "progress"))
        return importer.id

    def _notify(self, handle: int, topic: str, data: Any) -> None:
        self._send_event(handle, Notice(topic=topic, data=data))


class ConversationMethods:
    """Lives while the page has one conversation open. `attachments` travel beside the JSON."""

    def __init__(
        self,
        handle: int,
        conversation: Conversation,
        storage: OptionalStorage | None,
        notify: Callable[[int, str, Any], None],
        forget: Callable[[], object],
    ) -> None:
        self._handle = handle
        self._conversation = conversation
        self._journal = conversation._journal
        self._storage = storage
        self._notify = notify
        self._forget = forget

    async def send(
        self, prompt: str, agent: str | None, id: str | None, *, attachments: Iterable[JsFile] = ()
    ) -> RunResult[Any]:
        files = _read(attachments)
        run = self._conversation.send(prompt, agent=agent, attachments=files, _id=id)
        return await self._result(run)

    async def resume(self) -> RunResult[Any]:
        return await self._result(self._conversation.resume())

    async def step(self) -> RunResult[Any]:
        return await self._result(self._conversation.step())

    async def edit(
        self, id: str, prompt: str, keeps_files: bool, *, attachments: Iterable[JsFile] = ()
    ) -> RunResult[Any]:
        files = None if keeps_files else _read(attachments)
        return await self._result(self._conversation.edit(id, prompt, attachments=files))

    async def regenerate(self, id: str | None) -> RunResult[Any]:
        return await self._result(self._conversation.regenerate(id))

    def versions(self, id: str) -> list[str]:
        return self._conversation.versions(id)

    def forks(self) -> list[Fork]:
        return forks(self._journal.tree)

    async def switch(self, id: str) -> None:
        await self._conversation.switch(id)

    async def withdraw(self, id: str) -> bool:
        return await self._conversation.withdraw(id)

    async def steer(self, text: str, id: str | None, *, attachments: Iterable[JsFile] = ()) -> None:
        await self._conversation._post("steer", text, _read(attachments), id)

    async def follow_up(
        self, text: str, id: str | None, *, attachments: Iterable[JsFile] = ()
    ) -> None:
        await self._conversation._post("follow_up", text, _read(attachments), id)

    async def decide(self, call_id: str, approve: bool, reason: str | None) -> None:
        await self._conversation.decide(call_id, approve=approve, reason=reason)

    async def answer(self, question_id: str, value: Any) -> None:
        await self._conversation.answer(question_id, value)

    async def decline(self, question_id: str) -> None:
        await self._conversation.decline(question_id)

    async def rate(
        self, id: str, rating: Literal["up", "down"] | None, comment: str | None
    ) -> None:
        await self._conversation.rate(id, rating, comment=comment)

    def set_context(self, value: Any) -> None:
        self._conversation.context = value
        self._conversation._scope.context_source = None

    def ask_for_context(self) -> None:
        """Before each turn from now on."""
        self._conversation._scope.context_source = partial(read_context, self._handle)

    async def memories(self) -> list[Remembered]:
        from py_agent.plugins.memory import read_notes

        return [Remembered(*each) for each in (await read_notes(self._memory())).items()]

    async def forget_memory(self, id: str) -> None:
        from py_agent.plugins.memory import delete_note

        await delete_note(self._memory(), str(id))

    def recent_requests(self) -> list[JsonObject]:
        """Only under `py-agent dev`."""
        from py_agent.hosts.browser.dev.setup import requests

        return requests.of(self._conversation.id)

    def relay_model(self, traits: JsonObject) -> None:
        """Only under `in_browser`."""
        from py_agent.hosts.browser.dev.relayed_model import RelayedModel

        self._conversation.model = RelayedModel(traits)

    def abort(self) -> None:
        self._conversation.abort()

    def messages(self, call_id: str | None) -> list[Message]:
        return self._conversation.sub_messages(call_id) if call_id else self._conversation.messages

    def light_messages(self, call_id: str | None) -> list[Message]:
        return list(map(previews.without_large_files, self.messages(call_id)))

    async def preview(self, message_id: str, place: int) -> FileContent:
        image = await previews.preview(self._journal.state, default_host(), message_id, place)
        return FileContent(to_blob(*image))

    def shown_output(self, agent: str, text: str, is_whole: bool) -> ShownOutput | None:
        return shown_output(self._conversation._scope.agent_named(agent).output, text, is_whole)

    def state(self) -> ConversationState:
        conversation, changed = self._conversation, self._journal.state.files
        return ConversationState(
            title=conversation.title,
            agent=conversation.active_agent,
            usage=conversation.usage,
            pending=tuple(conversation.pending),
            questions=tuple(conversation.questions),
            ratings=tuple(conversation.ratings),
            queued=tuple(conversation.queued),
            unfinished=conversation.unfinished,
            files=tuple(FileSize(path, len(data)) for path, data in conversation.files.items()),
            shippedFiles=tuple(path for path in self._journal.shipped if path not in changed),
            storageProblem=self._storage.problem if self._storage else None,
        )

    def prompt_snapshot(self) -> dict[str, str]:
        return self._conversation.prompt_snapshot()

    def read_file(self, path: str) -> FileContent:
        data = self._conversation.files.read_bytes(path)
        return FileContent(to_blob(data, mimetypes.guess_type(path)[0] or ""))

    async def delete_file(self, path: str) -> None:
        await self._conversation._settled()
        # Its error says which file was probably meant.
        self._conversation.files.read_bytes(path)
        del self._conversation.files[path]
        await self._journal.commit(self._journal.batch)
        await self.save_again()

    def set_model(self, model: str | None) -> None:
        self._conversation.model = model

    async def rename(self, title: str) -> None:
        await self._conversation.rename(title)

    def export_text(self, format: Literal["markdown"]) -> str:
        return self._conversation.export(format)

    async def export_file(self, listener: int) -> FileContent:
        on_progress = partial(self._notify, listener, "progress")
        return FileContent(await export_blob(JsonExport(self._journal), on_progress))

    async def save_again(self) -> None:
        """Does nothing unless the store has failed."""
        if self._storage and self._storage.problem:
            async with self._journal.lock:
                await self._storage.save_again()

    async def keep_reply(self, json: str) -> None:
        await keep_reply(self._conversation, json)

    async def abandon(self) -> None:
        """Close without another write: the page has given up the lock."""
        if self._storage:
            self._storage.give_up("The visitor has left the page.")
        await self.close()

    async def close(self) -> None:
        self._forget()
        recent.forget(self._conversation._scope.host)
        await self._conversation.close()
        await self.save_again()
        if self._storage:
            await self._storage.save_if_cleared()

    def _memory(self) -> SharedData:
        return self._conversation.shared(_memory_name() or "Memory")

    async def _result(self, run: Run[Any]) -> RunResult[Any]:
        try:
            with recent.running(self._conversation._scope.host):
                result = await run
        except RunError as error:
            result = error.result
        await self.save_again()
        return result


def _memory_name() -> str | None:
    plugins = (plugin for agent in roster(agents()).values() for plugin in agent.plugins)
    return next((plugin_name(each) for each in plugins if hasattr(each, "_is_memory")), None)


def _read(files: Iterable[JsFile]) -> Iterator[tuple[str, bytes]]:
    """One at a time, so that a limit refuses them before all are in memory."""
    for file in files:
        check_size(file.name, file.size)
        yield file.name, from_blob(file)
