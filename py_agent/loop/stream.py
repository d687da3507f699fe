"""One attempt at one model: stream it into a draft, watch for silence, and count what it cost."""

import asyncio
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from weakref import WeakValueDictionary

from py_agent.draft import Draft
from py_agent.errors import ProviderError
from py_agent.jsonio import JsonObject
from py_agent.loop.control import expire
from py_agent.loop.repair import repair
from py_agent.loop.session import Session
from py_agent.messages import AssistantMessage
from py_agent.model import Delta, Model, Request, Traits

_CHECKS = 10

_side_calls: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()


class _Watchdog:
    """Ends a wait in which `heard` stays false. A flag costs far less than a timer a delta."""

    def __init__(self, wait: asyncio.Timeout, seconds: float) -> None:
        self.heard = True
        self._wait = wait
        self._interval = seconds / _CHECKS
        self._silent_checks = 0
        self._check()

    def _check(self) -> None:
        self._silent_checks = 0 if self.heard else self._silent_checks + 1
        self.heard = False
        if self._silent_checks < _CHECKS:
            self.timer = asyncio.get_running_loop().call_later(self._interval, self._check)
        else:
            expire(self._wait)


async def stream(
    session: Session, model: Model, request: Request, draft: Draft, begin: Callable[[], None]
) -> None:
    """Fill the draft, calling `begin` before its first delta. Raises `ProviderError`."""
    run, traits = session.run, Traits.of(model)
    has_begun = False
    try:
        async with run.waiting() as wait:
            chunks = model.stream(request)
            watchdog = _Watchdog(wait, run.limits.silence_seconds)
            try:
                async for chunk in chunks:
                    if not has_begun and isinstance(chunk, Delta):
                        has_begun = True
                        begin()
                    draft.add(chunk)
                    if isinstance(chunk, Delta):
                        if chunk.text:
                            watchdog.heard = True
                        # Claimed at once, as a sub-agent beside this one may be given the same id.
                        if chunk.call_id:
                            session.state.call_ids.add(chunk.call_id)
                    if run.stopped:
                        run.check()
            finally:
                watchdog.timer.cancel()
                if close := getattr(chunks, "aclose", None):
                    await close()
    except TimeoutError as error:
        what = f"timed out. {error}".rstrip()
        if wait.expired():
            what = (
                f"sent no content for {run.limits.silence_seconds:g} s. If it is just slow, "
                "raise Limits(silence_seconds=)."
            )
        raise ProviderError("timeout", f"{traits.name} {what}") from None
    finally:
        if draft.usage.cost is None and traits.price:
            draft.usage = replace(draft.usage, cost=traits.price.cost(draft.usage))
        run.usage += draft.usage
    if draft.stop in ("error", "aborted"):
        raise ProviderError("server", f"{traits.name} broke off its reply.")


async def side_call(
    session: Session, choice: Model | str, request: Request, report: Callable[[JsonObject], None]
) -> AssistantMessage:
    """A plugin's own request, with no retries. `report` is told how it went."""
    run, model, draft = session.run, session.model(choice), Draft()
    if run.limits.cost is not None:
        session.require_price(choice)
    request = replace(
        request,
        messages=repair(request.messages),
        conversation_id=request.conversation_id or session.journal.id,
        host=session.host,
    )
    key = id(asyncio.get_running_loop()), choice if isinstance(choice, str) else id(choice)
    slots = _side_calls.setdefault(key, asyncio.Semaphore(run.limits.side_calls))
    name, began = Traits.of(model).name, time.monotonic()
    facts: JsonObject = {"model": name, "stop": "aborted", "error": None, "first_chunk": None}

    def begin() -> None:
        facts["first_chunk"] = time.monotonic() - began

    try:
        async with run.waiting(), slots:
            await stream(session, model, request, draft, begin)
        reply = draft.finish(model=name)
        facts["stop"] = reply.stop
        return reply
    except Exception as error:
        kind = error.kind if isinstance(error, ProviderError) else "execution_error"
        facts |= {"stop": "error", "error": kind}
        raise
    finally:
        session.journal.add({"type": "usage", "usage": draft.usage})
        report(facts | {"seconds": time.monotonic() - began, "usage": draft.usage.to_json()})
