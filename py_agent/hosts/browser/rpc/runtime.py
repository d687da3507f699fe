"""What the page can ask of the runtime."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import Any

from py_agent.agent import roster, team_tool_name
from py_agent.conversation import Conversation
from py_agent.errors import Declined, ToolError
from py_agent.events import Event, Notice
from py_agent.host import default_host
from py_agent.hosts.browser.app import agents, is_dev, is_isolated, shows_output
from py_agent.hosts.browser.blobs import import_blob
from py_agent.hosts.browser.javascript import JsFile, bridge
from py_agent.hosts.browser.optional_storage import OptionalStorage
from py_agent.hosts.browser.restart import announce_reply
from py_agent.hosts.browser.rpc.answers import KeyAttempt, Opened, SignedIn, Team, TeamTool
from py_agent.hosts.browser.rpc.conversation import ConversationMethods, memory_name
from py_agent.log.importer import Importer
from py_agent.loop.structured_output import parse_partial
from py_agent.messages import new_id
from py_agent.store import Store, Stored
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject

#: Stands for the runtime, where a conversation's handle is expected.
RUNTIME = 0


class RuntimeMethods:
    """Lives as long as the agent worker. The page's conversations go in `opened`, by handle."""

    def __init__(
        self,
        store: Store,
        send_event: Callable[[int, Event], None],
        opened: dict[int, ConversationMethods],
    ) -> None:
        self._store = store
        self._send_event = send_event
        self._open = opened
        self._handles = count(RUNTIME + 1)

    def load_agents(self) -> Team:
        if not shows_output():
            return self._load_team()
        from py_agent.hosts.browser.output import capture

        flush = capture(lambda **fields: bridge.dev_output(jsonio.dumps(secrets.scrub(fields))))
        try:
            return self._load_team()
        finally:
            flush()

    def _load_team(self) -> Team:
        if is_dev() and not is_isolated():
            from py_agent.hosts.browser.dev import setup

            setup.install()
        team, tools = roster(agents()), []
        for name, agent in team.items():
            tools.append(TeamTool(team_tool_name("transfer_to", agent.name), "handoff", name))
            tools.append(TeamTool(team_tool_name("delegate_to", agent.name), "delegate", name))
        with_fallbacks = tuple(name for name, agent in team.items() if agent.fallbacks)
        with_output = tuple(name for name, agent in team.items() if agent.output is not None)
        models = [model for agent in team.values() for model in (agent.model, *agent.fallbacks)]
        takes_files = any(getattr(model, "takes_files", True) for model in models)
        has_memory = memory_name() is not None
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
            conversation = await Conversation.from_storage(agents(), storage, context, None)
            conversation.subscribe(partial(announce_reply, conversation, send))
        conversation.subscribe(send)
        forget = partial(self._open.pop, handle, None)
        self._open[handle] = ConversationMethods(
            handle, conversation, storage, self._notify, forget
        )
        return Opened(handle, conversation.id, is_stored=bool(storage and not storage.problem))

    def begin_sign_in(self, provider: JsonObject, redirect_uri: str) -> KeyAttempt:
        from py_agent.hosts.oauth.exchange import new_state, new_verifier
        from py_agent.hosts.oauth.keys import sign_in_url

        state, verifier = new_state(), new_verifier()
        url = sign_in_url(provider, redirect_uri, state, verifier)
        return KeyAttempt(url, redirect_uri, state, verifier)

    async def finish_sign_in(
        self, provider: JsonObject, redirect_uri: str, verifier: str, query: str
    ) -> SignedIn:
        from py_agent.hosts.oauth.keys import redeem_key

        try:
            return SignedIn(
                *await redeem_key(default_host(), provider, redirect_uri, verifier, query)
            )
        except Declined:
            return SignedIn()
        except ToolError as error:
            return SignedIn(problem=str(error))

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
