"""Logs a reply that was streaming when its page went away. See `client/streaming-reply.ts`."""

import logging
from collections.abc import Callable

from py_agent.conversation import Conversation
from py_agent.events import Event, Notice
from py_agent.log.entries import MessageEntry
from py_agent.messages import message_from_json
from py_agent.toolkit import jsonio, secrets

_REPLY_FOLLOWS = "py-agent:reply-follows"


def announce_reply(conversation: Conversation, send: Callable[[Event], None], event: Event) -> None:
    """As a reply of the main history starts, tell the page which message it follows."""
    if event.type == "message_start" and event.role == "assistant" and not event.parent_call_id:
        ids = [event.message_id, _last_id(conversation)]
        send(Notice(topic=_REPLY_FOLLOWS, data=ids, agent=event.agent))


async def keep_reply(conversation: Conversation, json: str) -> None:
    """Log what the page noted as a stopped reply, unless the history has moved on since."""
    try:
        noted = secrets.scrub(jsonio.loads(json))
        after = noted.pop("after")
        reply = message_from_json({**noted, "role": "assistant", "stop": "aborted"})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        logging.getLogger("py_agent").warning("An interrupted reply cannot be read: %r", error)
        return
    if after == _last_id(conversation):
        journal = conversation.scope.journal
        await journal.commit(journal.add(MessageEntry(reply)))


def _last_id(conversation: Conversation) -> str | None:
    """A plugin may add a note while a reply streams."""
    messages = reversed(conversation.scope.journal.state.main.messages)
    return next((message.id for message in messages if message.role != "note"), None)
