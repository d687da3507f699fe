"""Logs what the visitor says to a stored request: an approval, or a question."""

from typing import Any

from py_agent.events import ApprovalResolved, Event, QuestionAnswered
from py_agent.log.entries import DecisionEntry
from py_agent.log.journal import Batch
from py_agent.log.state import Approval
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope


def add_decision(
    conversation: ConversationScope,
    approval: Approval,
    approved: bool,
    reason: str | None,
    value: Any = None,
) -> Batch:
    """Only the first counts. Returns the batch to commit."""
    call, journal = approval.call, conversation.journal
    is_being_stored = any(each.call_id == call.id for each in journal.unsaved(DecisionEntry))
    if approval.approved is not None or is_being_stored:
        return Batch()
    event: Event
    if approval.question:
        event = QuestionAnswered(question_id=call.id, value=value, declined=not approved)
    else:
        event = ApprovalResolved(call_id=call.id, name=call.name, approved=approved, reason=reason)
    thread = journal.state.thread_of(call.id)
    caller = AgentScope(conversation, conversation.agent_named(approval.agent), thread)
    batch = caller.record(DecisionEntry(call.id, approved, reason, value), event)
    if waiting := conversation.undecided.get(call.id):
        journal.then(lambda is_stored: waiting.set() if is_stored else None)
    return batch
