"""Lets the visitor's input into the history, once the plugins have seen it."""

from py_agent.log.entries import ErasedEntry, MessageEntry, QueuedEntry, WithdrawnEntry
from py_agent.log.journal import Journal
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.guardrails import check_input
from py_agent.loop.run_scope import Blocked
from py_agent.messages import Message, UserMessage


async def admit_prompt(
    conversation: ConversationScope, agent: AgentScope, message: UserMessage
) -> None:
    """It is stored only once it has passed. If the run ends before that, it waits in the inbox."""
    try:
        await conversation.read_context()
        agent.add_message(await check_input(agent, message))
    except Blocked:
        await _discard(agent.journal, message.id)
        raise
    except BaseException:
        agent.journal.add(QueuedEntry("prompt", message))
        raise


async def due_input(agent: AgentScope) -> list[Message]:
    """What the next turn takes from the inbox. Add it to the history before any wait."""
    state, journal = agent.state, agent.journal
    due = state.queued("steer", "prompt", "result")
    if not due and agent.thread.answered:
        due = state.queued("follow_up")
    if not agent.hooks.has("before_input"):
        return [each for each in due if not _is_leaving(journal, each.id)]
    checked = [await _check_queued(agent, each) for each in due]
    admitted = []
    for old, new in zip(due, checked, strict=True):
        if old.id in state.inbox and not _is_leaving(journal, old.id):
            admitted.append(new)
            if new is not old:
                journal.add(WithdrawnEntry(old.id))  # So that no export has the original.
    return admitted


def is_queued(journal: Journal, message_id: str) -> bool:
    """Whether it is the visitor's, and can still be taken back."""
    queued = journal.state.queued("steer", "follow_up", "prompt")
    return any(each.id == message_id for each in queued) and not _is_leaving(journal, message_id)


def remove_attachments(journal: Journal, message_id: str) -> None:
    """Those that came with a message, and that nothing has used since."""
    for path in journal.state.attached_by(message_id):
        if path not in journal.files.unsaved:
            journal.add(ErasedEntry(path))


async def _check_queued(agent: AgentScope, message: Message) -> Message:
    if message.role != "user" or message.source:
        return message
    try:
        return await check_input(agent, message)
    except Blocked:
        agent.journal.add(WithdrawnEntry(message.id))
        await _discard(agent.journal, message.id)
        raise


async def _discard(journal: Journal, message_id: str) -> None:
    await journal.save()  # The log says which files came with it.
    remove_attachments(journal, message_id)


def _is_leaving(journal: Journal, message_id: str) -> bool:
    leaving = [entry.message.id for entry in journal.unsaved(MessageEntry)]
    return message_id in (*leaving, *(e.message_id for e in journal.unsaved(WithdrawnEntry)))
