"""Puts approvals and questions to the visitor, lists those that are open, and settles them."""

import asyncio
from contextlib import suppress
from string import punctuation
from typing import Any
from urllib.parse import quote

from py_agent.errors import Declined, ToolError, UsageError
from py_agent.events import ApprovalResolved, Event, QuestionAnswered, QuestionAsked
from py_agent.log.entries import DecisionEntry
from py_agent.log.journal import Batch
from py_agent.log.state import Approval
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.loop.guardrails import emit_blocked, rewrite_input
from py_agent.loop.run_scope import Ended
from py_agent.messages import Exchange, Text, ToolCall, UserMessage, new_id
from py_agent.plugin import Block
from py_agent.schema.forms import (
    Problem,
    as_form,
    as_shown,
    describe,
    passwords_in,
    problems_with,
    validator_for,
)
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.clocks import waiting_for_visitor
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import is_secure
from py_agent.waiting import Decision, Pending, Question

#: What sending a message says to whatever was waiting.
SENT_INSTEAD = Decision(False, "They sent a new message instead.")

_LONGEST_QUESTION = 10_000
#: Of a schema, and of an answer.
_MOST_JSON = 100_000


def open_requests(conversation: ConversationScope) -> list[Pending | Question]:
    """All that waits for the visitor. A tool's own call counts only while that tool waits."""
    state, live = conversation.journal.state, conversation.live
    stored = [
        approval.request
        for id, approval in state.approvals.items()
        if approval.approved is None and (id in live or not state.is_for_code(state.thread_of(id)))
    ]
    return [*stored, *(request for id, (request, _) in live.items() if id != request.call_id)]


def settle(conversation: ConversationScope, id: str, decision: Decision) -> Batch:
    """Only the first decision counts. Returns the batch that stores it, if it is stored."""
    journal = conversation.journal

    def wake(is_stored: bool) -> None:
        if is_stored and (live := conversation.live.pop(id, None)):
            live[1](decision)

    if (approval := journal.state.approvals.get(id)) is None:
        wake(True)
        return Batch()
    is_being_stored = any(each.call_id == id for each in journal.unsaved(DecisionEntry))
    if approval.approved is not None or is_being_stored:
        return Batch()
    approved, reason, value = decision.approved, decision.reason, decision.value
    event: Event
    if isinstance(approval.request, Question):
        event = _answered_event(approval.request, decision, (exchange(approval.request, value),))
    else:
        name = approval.call.name
        event = ApprovalResolved(call_id=id, name=name, approved=approved, reason=reason)
    _caller_of(conversation, approval).record(DecisionEntry(id, approved, reason, value), event)
    return journal.then(wake)


def decline_live(conversation: ConversationScope) -> None:
    """For a steering message, which a tool that is waiting would otherwise hold up."""
    for id in list(conversation.live):
        settle(conversation, id, SENT_INSTEAD)


async def is_decided(
    conversation: ConversationScope, request: Pending | Question, abandoned: asyncio.Future[None]
) -> bool:
    """Wait within the run for a stored request. False if its caller or the run ends first."""
    decided = asyncio.Event()
    conversation.live[request.call_id] = request, lambda _: decided.set()
    try:
        await conversation.journal.save()
        with suppress(Ended), waiting_for_visitor():
            async with conversation.run.waiting(abandoned):
                await decided.wait()
    finally:
        conversation.live.pop(request.call_id, None)
    return decided.is_set()


class LiveQuestions:
    """One call's. They are stored only with its result, so they end with the call."""

    def __init__(self, conversation: ConversationScope, agent: AgentScope, call: ToolCall) -> None:
        self._conversation = conversation
        self._agent = agent
        self._call = call
        self._asked: list[str] = []
        self._is_closed = False

    async def ask(
        self, text: str, schema: JsonObject, *, name: str = "", url: str | None = None
    ) -> Any:
        """The answer as JSON. Raises `Declined`. What comes from a sandbox is untrusted."""
        if self._is_closed:
            raise ToolError("ctx.ask works only until its tool call ends.")
        id = new_id("question")
        question = checked_question(id, self._call, text, schema, name=name, url=url)
        if self._agent.state.queued("steer"):
            raise Declined("The user has sent a new message, so they were not asked.")
        decided: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        exchanges = self._conversation.run.exchanges

        def take(decision: Decision) -> None:
            if not decided.done():
                decided.set_result(decision)
            self._conversation.passwords[self._call.id] += passwords_in(
                question.schema, decision.value
            )
            earlier = exchanges.get(self._call.id, ())
            # An answer that was refused, and so asked for again, is not kept.
            if "refused" in question.schema:
                earlier = earlier[:-1]
            exchanges[self._call.id] = asked = *earlier, exchange(question, decision.value)
            self._agent.emit(_answered_event(question, decision, asked))

        self._asked.append(id)
        self._conversation.live[id] = question, take
        try:
            with waiting_for_visitor():
                self._agent.emit(QuestionAsked(**question.to_json()))
                decision = await decided
        finally:
            settle(self._conversation, id, Decision(False))
        if not decision.approved:
            raise Declined
        return decision.value

    def close(self) -> None:
        self._is_closed = True
        for id in self._asked:
            settle(self._conversation, id, Decision(False))


def checked_question(
    id: str, call: ToolCall, text: Any, schema: Any, *, name: str = "", url: str | None = None
) -> Question:
    """Raises `UsageError` unless a form can show it, and some answer can fit it."""
    if not (isinstance(text, str) and text.strip() and len(text) <= _LONGEST_QUESTION):
        raise UsageError(f"A question is text of up to {_LONGEST_QUESTION:,} characters.")
    if not isinstance(schema, dict) or len(jsonio.dumps(schema)) > _MOST_JSON:
        raise UsageError(
            f"A question's schema is a dict of up to {_MOST_JSON:,} characters of JSON."
        )
    if url is not None:
        if not (is_secure(url) and len(url) <= _LONGEST_QUESTION):
            raise UsageError(f"A link must be an HTTPS or loopback URL, not {url!r:.200}.")
        # In ASCII, so that no character in it can hide or reorder the others.
        url = quote(secrets.scrub(url), safe=punctuation)
    text, schema = secrets.scrubbed_copy([text, as_form(schema)])
    validator_for(schema)
    return Question(id, call.id, name or call.name, text, schema, url)


def checked_answer(question: Question, value: Any) -> Any:
    """As JSON. Raises `UsageError` if it does not fit."""
    try:
        value = secrets.scrubbed_copy(value)
    except ValueError as error:
        raise UsageError(f"An answer must be JSON: {error}") from None
    value = _without_blanks(question, value)
    if len(jsonio.dumps(value)) > _MOST_JSON:
        raise UsageError(f"An answer may have {_MOST_JSON:,} characters.")
    if found := answer_problems(question, value):
        raise UsageError(f"That answer does not fit.\n{describe(found, question.schema)}")
    return value


def answer_problems(question: Question, value: Any) -> list[Problem]:
    return problems_with(question.schema, _without_blanks(question, value))


def _without_blanks(question: Question, value: Any) -> Any:
    """A form's field that is None, and may not be, counts as left out."""
    if not isinstance(value, dict):
        return value
    fields = question.schema.get("properties", {})
    may_be_none = {name for name, field in fields.items() if field.get("nullable")}
    return {name: v for name, v in value.items() if v is not None or name in may_be_none}


def exchange(question: Question, value: Any) -> Exchange:
    match question.schema:
        case {"refused": {"question": str(text)}}:
            return Exchange(text, as_shown(question.schema, value))
    return Exchange(question.question, as_shown(question.schema, value))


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


def _answered_event(
    question: Question, decision: Decision, asked: tuple[Exchange, ...]
) -> QuestionAnswered:
    return QuestionAnswered(
        question_id=question.question_id,
        value=decision.value,
        declined=not decision.approved,
        call_id=question.call_id,
        asked=asked,
    )


def _caller_of(conversation: ConversationScope, approval: Approval) -> AgentScope:
    thread = conversation.journal.state.thread_of(approval.call.id)
    return AgentScope(conversation, conversation.agent_named(approval.agent), thread)
