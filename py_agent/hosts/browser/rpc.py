"""The methods that the page can call. `web/src/methods.ts` is generated from these classes."""

import mimetypes
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Literal

from py_agent.agent import roster
from py_agent.conversation import Conversation
from py_agent.data.jsonio import JsonObject
from py_agent.errors import RunError, UsageError
from py_agent.events import Event, Notice
from py_agent.files.workspace import check_size
from py_agent.hosts.browser.app import agents
from py_agent.hosts.browser.interrupted_reply import announce_reply, keep_reply
from py_agent.hosts.browser.javascript import JsFile, bridge
from py_agent.hosts.browser.optional_store import OptionalStore
from py_agent.hosts.browser.request_log import RequestLog
from py_agent.log.state import Queued
from py_agent.loop.team import tool_name
from py_agent.messages import Data, Message, Usage
from py_agent.replies.output import parse_partial
from py_agent.run import Run, RunResult
from py_agent.store import Store, Stored
from py_agent.waiting.requests import Pending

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
    """Reaches the page as a `Blob`."""

    data: bytes
    media_type: str


@dataclass
class ConversationState(Data):
    title: str
    #: The agent that answers next.
    agent: str
    usage: Usage
    pending: tuple[Pending, ...]
    #: `prompt` is what the visitor typed, and `text` all that the model will read.
    queued: tuple[Queued, ...]
    #: Whether `resume()` has something to continue.
    unfinished: bool
    files: tuple[FileSize, ...]
    #: Why a conversation with an id is not being saved, or null.
    storageProblem: str | None


class RuntimeMethods:
    """Lives as long as the agent worker, and holds the conversations that the page has open."""

    def __init__(self, store: Store, send_event: Callable[[int, Event], None]) -> None:
        self._store = store
        self._send_event = send_event
        self._open: dict[int, ConversationMethods] = {}
        self._handles = count(_RUNTIME + 1)
        self._requests = RequestLog()

    def _method(self, handle: int, name: str) -> Any:
        if handle != _RUNTIME and handle not in self._open:
            raise UsageError("This conversation is closed. Open it again, or start another.")
        return getattr(self._open.get(handle, self), name)

    def load_agents(self) -> Team:
        team, tools = roster(agents()), []
        for name, agent in team.items():
            tools.append(TeamTool(tool_name("transfer_to", agent), "handoff", name))
            tools.append(TeamTool(tool_name("delegate_to", agent), "delegate", name))
            if bridge.dev:
                object.__setattr__(agent, "plugins", (*agent.plugins, self._requests))
        with_fallbacks = tuple(name for name, agent in team.items() if agent.fallbacks)
        return Team(tuple(team), tuple(tools), with_fallbacks)

    def partial_output(self, agent: str, text: str) -> Any:
        return None if roster(agents())[agent].output is None else parse_partial(text)

    def recent_requests(self) -> list[JsonObject]:
        return self._requests.to_json()

    async def open(self, id: str | None, context: Any, storage_problem: str | None) -> Opened:
        handle = next(self._handles)
        send = partial(self._send_event, handle)
        if id is None:
            store, conversation = None, Conversation(agents(), context=context)
        else:
            store = OptionalStore(
                self._store, storage_problem, lambda text: send(Notice(topic="storage", data=text))
            )
            conversation = await Conversation.open(agents(), store, id, context=context)
        if store:
            conversation.subscribe(partial(announce_reply, conversation, send))
        conversation.subscribe(send)
        forget = partial(self._open.pop, handle, None)
        self._open[handle] = ConversationMethods(conversation, store, forget)
        return Opened(handle, conversation.id, is_stored=bool(store and not store.problem))

    async def list_stored(self) -> list[Stored]:
        return list(await self._store.list())

    async def delete_stored(self, id: str) -> None:
        await self._store.delete(id)

    async def import_stored(self, json: str) -> str:
        async with await Conversation.restore(agents(), self._store, json) as conversation:
            return conversation.id


class ConversationMethods:
    """Lives while the page has one conversation open. `attachments` travel beside the JSON."""

    def __init__(
        self, conversation: Conversation, store: OptionalStore | None, forget: Callable[[], object]
    ) -> None:
        self._conversation = conversation
        self._store = store
        self._forget = forget

    async def send(
        self, prompt: str, agent: str | None, id: str | None, *, attachments: Iterable[JsFile] = ()
    ) -> RunResult[Any]:
        files = _read(attachments)
        run = self._conversation.send(prompt, agent=agent, attachments=files, _id=id)
        return await _result(run)

    async def resume(self) -> RunResult[Any]:
        return await _result(self._conversation.resume())

    async def step(self) -> RunResult[Any]:
        return await _result(self._conversation.step())

    async def steer(self, text: str, id: str | None, *, attachments: Iterable[JsFile] = ()) -> None:
        await self._conversation._post("steer", text, _read(attachments), id)

    async def follow_up(
        self, text: str, id: str | None, *, attachments: Iterable[JsFile] = ()
    ) -> None:
        await self._conversation._post("follow_up", text, _read(attachments), id)

    async def decide(self, call_id: str, approve: bool, reason: str | None) -> None:
        await self._conversation.decide(call_id, approve=approve, reason=reason)

    def abort(self) -> None:
        self._conversation.abort()

    def messages(self, call_id: str | None) -> list[Message]:
        return self._conversation.sub_messages(call_id) if call_id else self._conversation.messages

    def state(self) -> ConversationState:
        conversation = self._conversation
        return ConversationState(
            title=conversation.title,
            agent=conversation.active_agent,
            usage=conversation.usage,
            pending=tuple(conversation.pending),
            queued=tuple(conversation.queued),
            unfinished=conversation.unfinished,
            files=tuple(FileSize(path, len(data)) for path, data in conversation.files.items()),
            storageProblem=self._store.problem if self._store else None,
        )

    def prompt_snapshot(self) -> dict[str, str]:
        return self._conversation.prompt_snapshot()

    def read_file(self, path: str) -> FileContent:
        data = self._conversation.files.read_bytes(path)
        return FileContent(data, mimetypes.guess_type(path)[0] or "")

    def set_model(self, model: str | None) -> None:
        self._conversation.model = model

    async def rename(self, title: str) -> None:
        await self._conversation.rename(title)

    def export(self, format: Literal["json", "markdown"]) -> str:
        return self._conversation.export(format)

    async def keep_reply(self, json: str) -> None:
        await keep_reply(self._conversation, json)

    async def abandon(self) -> None:
        """Close without another write: the page has given up the lock."""
        self._conversation._journal.store = None
        await self.close()

    async def close(self) -> None:
        self._forget()
        await self._conversation.close()


def _read(files: Iterable[JsFile]) -> Iterator[tuple[str, bytes]]:
    """One at a time, so that a limit refuses them before all are in memory."""
    for file in files:
        check_size(file.name, file.size)
        yield file.name, bridge.read_blob(file).to_bytes()


async def _result(run: Run[Any]) -> RunResult[Any]:
    try:
        return await run
    except RunError as error:
        failed: RunResult[Any] = error.result
        return failed
