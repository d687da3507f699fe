"""Takes a conversation from one branch to another."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from py_agent.events import MessageEnd, MessageStart, Notice
from py_agent.log.attachments import Attachment, attach, prompt_message
from py_agent.log.blobs import BlobCollector, Blobs, hashes_in
from py_agent.log.entries import (
    AgentEntry,
    AttachedEntry,
    BranchEntry,
    Entry,
    FileEntry,
    MessageEntry,
    SwitchEntry,
)
from py_agent.log.node import Node
from py_agent.log.state import State
from py_agent.log.tree import hashes_needed
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.guardrails import check_input
from py_agent.loop.run_scope import RunScope
from py_agent.messages import UserMessage, new_id
from py_agent.workspace import Workspace

TOPIC = "branch"


class Move:
    """Lives for one change of branch. It is one write, so it happens whole or not at all.

    It counts as under way from the moment it is made, and one of its methods must then be awaited.
    Each returns how many messages the new branch starts with.
    """

    def __init__(self, conversation: ConversationScope) -> None:
        self._conversation = conversation
        self._journal = conversation.journal
        self._tree = conversation.journal.tree
        self._ended = conversation.moving = asyncio.Event()

    async def switch(self, message_id: str) -> int:
        with self._under_way():
            await self._journal.commit(self._journal.batch)
            leaf = self._tree.nodes[message_id].latest_leaf()
            if leaf is self._tree.leaf:
                return len(self._journal.state.main.messages)
            return await self._go([SwitchEntry(message_id)], *await self._state_at(leaf))

    async def regenerate(self, prompt: Node) -> int:
        assert prompt.message_id
        with self._under_way():
            state, blobs = await self._state_at(prompt)
            entries: list[Entry] = [BranchEntry("regenerate", prompt.message_id, new_id("msg"))]
            entries += map(FileEntry, state.attached_to_queue())
            return await self._go(entries, state, blobs)

    async def edit(
        self, agent: AgentScope, prompt: Node, text: str, attachments: Iterable[Attachment] | None
    ) -> int:
        assert prompt.message_id and prompt.parent
        with self._under_way():
            state, blobs = await self._state_at(prompt)
            files = Workspace(self._journal.shipped, state.files)
            old, added = state.main.messages.pop(), state.attached_by(prompt.message_id)
            assert old.role == "user"
            for path in state.attached_to_queue():
                files.pop(path, None)
            if attachments is None:
                message = prompt_message(text, old.kept_attachments, old.parts)
            else:
                for path in added:
                    files.pop(path, None)
                names, added, shown = attach(files, attachments)
                message = prompt_message(text, names, shown)
            agent.inherit_checks(state)
            if agent.hooks.has("before_input"):
                await self._conversation.read_context()
                message = await check_input(agent, message)
            found = BlobCollector()
            # The branch begins before the old prompt, whose own changes to files are made again.
            changes = {path: state.files[path] for kind, path in prompt.latest if kind == "file"}
            entries: list[Entry] = [BranchEntry("edit", prompt.message_id)]
            entries += (found.file_entry(*each) for each in (changes | files.unsaved).items())
            if added:
                entries.append(AttachedEntry(message.id, added))
            entries.append(found.stripped(MessageEntry(message)))
            return await self._go(entries, state, {**blobs, **found.blobs}, message)

    @contextmanager
    def _under_way(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._conversation.moving = None
            self._ended.set()

    async def _state_at(self, node: Node) -> tuple[State, Blobs]:
        blobs = await self._journal.storage.get(hashes_needed(node))
        state = State(self._tree.totals)
        state.rebuild(node.path_entries(), blobs)
        return state, blobs

    async def _go(
        self, entries: list[Entry], state: State, blobs: Blobs, prompt: UserMessage | None = None
    ) -> int:
        journal, length = self._journal, len(state.main.messages)
        # A proposed call from before the fork may have been settled on another branch.
        outcomes = self._tree.totals.outcomes
        carried = [replace(outcomes[id]) for id in state.approvals if id in outcomes]
        hashes = [hash for entry in carried for hash in hashes_in(entry)]
        blobs = {**blobs, **await journal.storage.get(hashes)}
        await restart_plugins(self._conversation)
        definition = self._conversation.agent_named(state.main.agent)
        agent = AgentScope(self._conversation, definition, journal.state.main)

        def announce(is_stored: bool) -> None:
            if is_stored:
                agent.emit(Notice(topic=TOPIC, data={"messages": length}))
            if is_stored and prompt:
                agent.emit(MessageStart(message_id=prompt.id, role="user"))
                agent.emit(MessageEnd(message_id=prompt.id, role="user", message=prompt))

        journal.batch.entries += [*entries, *carried]
        journal.batch.blobs |= blobs
        await journal.commit(journal.then(announce))
        return length


async def restart_plugins(conversation: ConversationScope) -> None:
    """As a reload would, since sandboxes and plugins may hold what the history no longer has."""
    conversation.journal.erased.clear()
    # Not in the run, whose abort would leave some of them open.
    await close_plugins(conversation, RunScope(conversation.run.limits))
    for local in conversation.plugin_locals.values():
        local.clear()
    if conversation.sandbox:
        await conversation.sandbox.close()
        conversation.sandbox = conversation.host.tool_sandbox()


async def forget_erased(conversation: ConversationScope) -> None:
    """Call it while no tool is running."""
    journal = conversation.journal
    if journal.erased & journal.state.totals.read:
        await restart_plugins(conversation)
    else:
        journal.erased.clear()


async def close_plugins(conversation: ConversationScope, run: RunScope) -> None:
    closed: set[str] = set()
    for definition in conversation.team.values():
        agent = AgentScope(conversation, definition, conversation.journal.state.main)
        await agent.hooks.close(closed, run)


def agent_at(node: Node) -> str:
    """The name of whoever holds the history at the end of a node."""
    entries = node.path_entries()
    names = [e.name for e in entries if isinstance(e, AgentEntry) and e.under is None]
    return names[-1] if names else ""
