"""Answers what a sandbox asks for during a call. Each checks its request, which is untrusted."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Collection
from contextlib import nullcontext
from functools import partial
from typing import Any

from pyodide.ffi import JsException

from py_agent.errors import Declined, ToolError
from py_agent.hosts.browser import callbacks
from py_agent.hosts.browser.javascript import JsBlob, bridge
from py_agent.tool import ToolContext
from py_agent.toolkit.clocks import downloading
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.text import DETECTOR


def fetch(
    ctx: ToolContext, method: str, url: str, headers: Any, body: str | None
) -> Awaitable[JsonObject]:
    headers = dict(headers)
    if not all(isinstance(each, str) for each in (method, url, *headers, *headers.values())):
        raise ValueError("not a request")
    content = None if body is None else b64decode(body, validate=True)

    async def answer() -> JsonObject:
        response = await ctx.services.fetch(method, url, headers, content)
        encoded = b64encode(response.content).decode()
        return {"status": response.status, "headers": response.headers, "body": encoded}

    return answer()


def call_tool(ctx: ToolContext, name: str, arguments: JsonObject) -> Awaitable[JsonObject]:
    if not (ctx.services.call_tool and isinstance(name, str) and isinstance(arguments, dict)):
        raise ValueError("not a call that this sandbox may make")
    return _as_answer(ctx.services.call_tool(name, arguments))


async def _as_answer(value: Awaitable[Any]) -> JsonObject:
    return {"value": await value}


def ask(ctx: ToolContext, question: str, schema: JsonObject) -> Awaitable[JsonObject]:
    if not (ctx.services.ask and isinstance(schema, dict)):
        raise ValueError("not a question that this sandbox may ask")
    return _answer_or_refusal(partial(ctx.services.ask, question, schema))


async def _answer_or_refusal(ask: Callable[[], Awaitable[Any]]) -> JsonObject:
    try:
        return {"value": await ask()}
    except Declined as error:
        return {"declined": str(error)}


class Downloads:
    """The assets that one sandbox may have, by role, and the progress of those on the way."""

    def __init__(self, roles: Collection[str]) -> None:
        self._roles = {*roles, DETECTOR}
        self._asked: set[str] = set()
        #: By role, the bytes so far and in all.
        self._progress: dict[str, tuple[int, int]] = {}
        self._active = 0

    def start(self, ctx: ToolContext, role: str) -> Awaitable[JsonObject]:
        if role not in self._roles:
            raise ValueError("not an asset that this sandbox may have")
        return self._download(ctx, role)

    async def _download(self, ctx: ToolContext, role: str) -> JsonObject:
        def heard(text: str, is_last: bool) -> None:
            loaded, total = map(int, text.split())
            self._progress[role] = loaded, total
            self._report(ctx)

        # Only once for each, or code could keep its clock stopped for good.
        pause = nullcontext() if role in self._asked else downloading()
        self._asked.add(role)
        self._active += 1
        # The detector comes ahead of a need that may never arise, so the visitor is not told.
        listener = 0 if role == DETECTOR else callbacks.register(heard)
        try:
            with pause:
                blob: JsBlob = await asyncio.shield(bridge.asset(role, listener, False))
        except JsException as error:
            self._asked.discard(role)
            raise ToolError(error.message) from None
        finally:
            callbacks.unregister(listener)
            self._active -= 1
            if not self._active and self._progress:
                self._progress.clear()
                ctx.progress({"message": ""})
        return {"blob": blob}

    def _report(self, ctx: ToolContext) -> None:
        loaded, total = map(sum, zip(*self._progress.values(), strict=True))
        largest = sorted(self._progress, key=lambda role: -self._progress[role][1])
        names = ", ".join(role.partition(":")[2] for role in largest[:3])
        ctx.progress({"progress": loaded, "total": total, "message": f"Downloading {names}"})
