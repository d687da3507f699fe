"""The agent worker's entry points: calls in from the page, and batches of events out."""

import asyncio
import inspect
import logging
import re
from collections.abc import Callable, Iterable
from typing import Any

from py_agent import host
from py_agent.errors import Busy, FileError, StoreError, UsageError
from py_agent.events import Event
from py_agent.hosts.browser.app import is_isolated
from py_agent.hosts.browser.callbacks import dispatch
from py_agent.hosts.browser.event_loop import BurstLoop
from py_agent.hosts.browser.javascript import JsBlob, JsFile, bridge, quote_big_integers
from py_agent.hosts.browser.restart import RUN_BEGINS
from py_agent.hosts.browser.rpc.answers import FileContent
from py_agent.hosts.browser.rpc.conversation import ConversationMethods
from py_agent.hosts.browser.rpc.runtime import RUNTIME, RuntimeMethods
from py_agent.hosts.browser.store import IndexedDBStore
from py_agent.hosts.loader import AgentFileError
from py_agent.messages import Data
from py_agent.store import MemoryStore
from py_agent.tool import describe_failure
from py_agent.toolkit import jsonio, secrets
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.tasks import TaskSet

__all__ = ["call", "dispatch", "flush", "tick"]

_KINDS = {
    AgentFileError: "agent_file",
    UsageError: "usage",
    Busy: "busy",
    FileError: "file",
    StoreError: "store",
}

#: The page handles a batch in one task, which must stay short.
_MOST_IN_A_BATCH = 500
_LONG_NUMBER = re.compile(r"[:,\[]-?[0-9]{16}")

_unsent: list[JsonObject] = []
_calls = TaskSet()
_conversations: dict[int, ConversationMethods] = {}


def flush(*, is_urgent: bool = False) -> None:
    if _unsent:
        batch = _for_javascript(_unsent)
        _unsent.clear()
        bridge.send_events(batch, is_urgent)


def call(
    handle: int,
    name: str,
    json: str,
    attachments: Iterable[JsFile],
    resolve: Callable[[str | JsBlob], None],
    reject: Callable[[str, str], None],
) -> None:
    """Settles one call of `web/src/channel.ts`, after the events that came before its end."""

    async def answer() -> None:
        try:
            value = await _answer(handle, name, json, list(attachments))
        except Exception as error:
            flush()
            reject(*_kind_and_message(error))
        else:
            flush()
            resolve(value)

    _calls.start(_loop.create_task(answer()))


async def _answer(handle: int, name: str, json: str, attachments: list[JsFile]) -> str | JsBlob:
    try:
        arguments = jsonio.loads(json)
    except ValueError as error:
        raise UsageError(f"The request cannot be read: {error}") from None
    keywords = {"attachments": attachments} if attachments else {}
    if handle != RUNTIME and handle not in _conversations:
        raise UsageError("This conversation is closed. Open it again, or start another.")
    value = getattr(_conversations.get(handle, _runtime), name)(*arguments, **keywords)
    if inspect.isawaitable(value):
        value = await value
    if isinstance(value, FileContent):
        return value.blob
    return _for_javascript(_plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.to_json() if isinstance(value, Data) else value


def _kind_and_message(error: Exception) -> tuple[str, str]:
    for cls, kind in _KINDS.items():
        if isinstance(error, cls):
            return kind, secrets.scrub(str(error))
    logging.getLogger("py_agent").exception("A request from the page failed")
    return "internal", secrets.scrub(describe_failure(error))


def _for_javascript(value: Any) -> str:
    text = jsonio.dumps(value)
    return jsonio.dumps(quote_big_integers(value)) if _LONG_NUMBER.search(text) else text


def _send_event(handle: int, event: Event) -> None:
    _unsent.append({"handle": handle, "event": event.to_json()})
    # After a crash, the page must know whether a run had begun, and all of its log was stored.
    is_urgent = event.type == "notice" and event.topic in (RUN_BEGINS, "storage")
    if is_urgent or len(_unsent) >= _MOST_IN_A_BATCH:
        flush(is_urgent=is_urgent)
    _loop.wake()


host.default_host_name = "py_agent.hosts.browser.host:BrowserHost"
_loop = BurstLoop(flush)
asyncio.set_event_loop(_loop)
_store = MemoryStore() if is_isolated() else IndexedDBStore()
_runtime = RuntimeMethods(_store, _send_event, _conversations)
tick = _loop.tick
