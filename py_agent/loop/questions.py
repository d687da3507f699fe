"""Puts a running tool's questions to the visitor, and checks their answers."""

import asyncio
from functools import partial
from string import punctuation
from typing import Any
from urllib.parse import quote

from py_agent.errors import Declined, ToolError, UsageError
from py_agent.events import QuestionAnswered, QuestionAsked
from py_agent.loop.agent_scope import AgentScope
from py_agent.loop.conversation_scope import ConversationScope
from py_agent.messages import ToolCall, new_id
from py_agent.schema import answers
from py_agent.schema.forms import as_form
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.clocks import waiting_for_visitor
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import is_secure
from py_agent.waiting import Question

_LONGEST_QUESTION = 10_000
#: Of a schema, and of an answer.
_MOST_JSON = 100_000


class LiveQuestions:
    """One call's. Nothing of them is stored, so they end with the call."""

    def __init__(self, conversation: ConversationScope, agent: AgentScope, call: ToolCall) -> None:
        self._asking = conversation.asking
        self._agent = agent
        self._call = call
        self._open: dict[str, asyncio.Future[Any]] = {}
        self._is_closed = False

    async def ask(
        self, text: str, schema: JsonObject, *, name: str = "", url: str | None = None
    ) -> Any:
        """The answer as JSON. Raises `Declined`. What comes from a sandbox is untrusted."""
        if self._is_closed:
            raise ToolError("ctx.ask works only until its tool call ends.")
        if not (isinstance(text, str) and text.strip() and len(text) <= _LONGEST_QUESTION):
            raise UsageError(f"A question is text of up to {_LONGEST_QUESTION:,} characters.")
        if len(jsonio.dumps(schema)) > _MOST_JSON:
            raise UsageError(f"A question's schema may have {_MOST_JSON:,} characters of JSON.")
        if url is not None:
            url = _shown_url(url)
        if self._agent.state.queued("steer"):
            raise Declined("The user has sent a new message, so they were not asked.")
        text, schema = secrets.scrubbed_copy([text, as_form(schema)])
        answers.validator_for(schema)  # Or no answer could ever be given.
        id = new_id("question")
        question = Question(id, self._call.id, name or self._call.name, text, schema, url)
        answer = self._open[id] = asyncio.get_running_loop().create_future()
        self._asking[id] = question, partial(self._settle, id)
        try:
            with waiting_for_visitor():
                self._agent.emit(asked_event(question))
                value = await answer
        finally:
            self._settle(id, None)
        if value is None:
            raise Declined
        return value

    def close(self) -> None:
        self._is_closed = True
        for id in list(self._open):
            self._settle(id, None)

    def _settle(self, id: str, value: Any) -> None:
        """None declines."""
        if (answer := self._open.pop(id, None)) is None:
            return
        del self._asking[id]
        if not answer.done():
            answer.set_result(value)
        self._agent.emit(QuestionAnswered(question_id=id, value=value, declined=value is None))


def _shown_url(url: str) -> str:
    """In ASCII, so that no character in it can hide or reorder the others."""
    if not (is_secure(url) and len(url) <= _LONGEST_QUESTION):
        raise UsageError(f"A link must be an HTTPS or loopback URL, not {url!r:.200}.")
    return quote(secrets.scrub(url), safe=punctuation)


def decline_all(conversation: ConversationScope) -> None:
    for _, settle in list(conversation.asking.values()):
        settle(None)


def asked_event(question: Question) -> QuestionAsked:
    return QuestionAsked(**question.to_json())


def checked_answer(question: Question, value: Any) -> Any:
    """As JSON. A form's field that is None, and may not be, counts as left out."""
    try:
        value = secrets.scrubbed_copy(value)
    except ValueError as error:
        raise UsageError(f"An answer must be JSON: {error}") from None
    if isinstance(value, dict):
        fields = question.schema.get("properties", {})
        may_be_none = {name for name, field in fields.items() if field.get("nullable")}
        value = {name: v for name, v in value.items() if v is not None or name in may_be_none}
    if len(jsonio.dumps(value)) > _MOST_JSON:
        raise UsageError(f"An answer may have {_MOST_JSON:,} characters.")
    if problems := answers.problems(question.schema, value):
        raise UsageError(f"That answer does not fit.\n{problems}")
    return value
