"""Logs what the visitor says to a stored request: an approval, or a question."""

from typing import Any

from py_agent.events import ApprovalResolved, Event, QuestionAnswered
from py_agent.log.entries import DecisionEntry
from py_agent.log.journal import Batch
from py_agent.log.state import Approval
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.guardrails import emit_blocked, rewrite_input
from py_agent.loop.run_scope import Ended
from py_agent.messages import Text, UserMessage
from py_agent.plugin import Block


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
    caller = _caller_of(conversation, approval)
    batch = caller.record(DecisionEntry(call.id, approved, reason, value), event)
    if waiting := conversation.undecided.get(call.id):
        journal.then(lambda is_stored: waiting.set() if is_stored else None)
    return batch


async def checked_reason(
    conversation: ConversationScope, approval: Approval, reason: str
) -> str | None:
    """What the model may read of the visitor's reason. The decision stands either way."""
    caller, message = _caller_of(conversation, approval), UserMessage((Text(reason),))
    try:
        verdict = await caller.hooks.guard("before_input", message, rewrite_input)
    except Ended:
        return None
    if not isinstance(verdict, Block):
        return verdict.text
    # The visitor wrote it, so the notice is not a sub-agent's.
    emit_blocked(caller.working_on(caller.state.main), message, verdict)
    return None


def _caller_of(conversation: ConversationScope, approval: Approval) -> AgentScope:
    thread = conversation.journal.state.thread_of(approval.call.id)
    return AgentScope(conversation, conversation.agent_named(approval.agent), thread)
