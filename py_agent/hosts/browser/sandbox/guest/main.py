"""A sandbox's end of its port. `../connection.py` has the protocol."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

from pyodide.ffi import to_js

from py_agent.data import jsonio
from py_agent.data.jsonio import JsonObject
from py_agent.errors import SandboxLost, ToolError
from py_agent.guards.progress import ProgressLimit
from py_agent.hosts.browser.javascript import JsBlob, sandbox_bridge
from py_agent.hosts.browser.sandbox import file_sync
from py_agent.hosts.browser.sandbox.guest.folder import ROOT, Folder
from py_agent.tool import Response, ToolContext, ToolResult, describe_failure

Runner = Callable[[JsonObject, ToolContext], Awaitable[ToolResult]]

# These keep honest code well inside the limits at which the agent worker ends a sandbox.
_LONGEST_MESSAGE = 30 * 2**20
_LONGEST_UPDATE = 2**16
_FETCHES_AT_ONCE = 16


def serve(kind: str) -> Callable[..., None]:
    """Get ready, and return what takes the port's messages."""
    if kind == "tools":
        from py_agent.hosts.browser.sandbox.guest.tools import start
    else:
        from py_agent.hosts.browser.sandbox.guest.code import start
    guest = _Guest(start())
    _send("ready")
    return guest.receive


def _send(type: str, **fields: Any) -> None:
    text = jsonio.dumps({"type": type, **fields})
    if len(text) > _LONGEST_MESSAGE:
        raise ToolError(f"Over {_LONGEST_MESSAGE >> 20} MB cannot leave a sandbox. Write a file.")
    sandbox_bridge.send(text)


def _check_size(report: Callable[[Any], None], update: Any) -> None:
    if len(jsonio.dumps(update)) > _LONGEST_UPDATE:
        raise ToolError(f"A progress update may have {_LONGEST_UPDATE >> 10} KB of JSON.")
    report(update)


class _Guest:
    def __init__(self, run: Runner) -> None:
        self._run = run
        self._folder = Folder()
        self._calls: dict[int, asyncio.Task[None]] = {}
        self._fetches: dict[int, asyncio.Future[JsonObject]] = {}
        self._fetch_numbers = count()
        self._fetch_slots = asyncio.Semaphore(_FETCHES_AT_ONCE)

    def receive(self, text: str, blobs: Sequence[JsBlob] = ()) -> None:
        match jsonio.loads(text):
            case {"type": "files", "deleted": deleted, "written": written}:
                self._folder.enter()
                for path in deleted:
                    self._folder.remove(path)
                for path, place, offset, size in written:
                    self._folder.add(path, blobs[place], offset, size)
            case {"type": "call", "id": id, "job": job, "context": context, "updates": updates}:
                self._folder.enter()
                # In Pyodide's loop each callback is a browser task, and `create_task` adds one.
                answer = self._answer(id, job, context, updates)
                self._calls[id] = asyncio.Task(answer, loop=asyncio.get_event_loop())
                self._calls[id].add_done_callback(self._ended_unanswered)
            case {"type": "cancel", "id": id} if id in self._calls:
                self._calls[id].cancel()
            case {"type": "fetched", "number": number, "answer": answer}:
                waiting = self._fetches.pop(number, None)
                if waiting and not waiting.done():
                    waiting.set_result(answer)

    async def _answer(self, id: int, job: JsonObject, context: Any, updates: int) -> None:
        progress = ProgressLimit(partial(self._send_progress, id), updates)
        ctx = ToolContext(
            files=self._folder.workspace(),
            context=context,
            progress=partial(_check_size, progress),
            fetch=partial(self._fetch, id),
        )
        try:
            result = await self._run(job, ctx)
            progress.close()
            self._finish(id, result)
        except SandboxLost as error:
            _send("lost", reason=str(error))
        except BaseException as error:
            if isinstance(error, asyncio.CancelledError) and self._calls[id].cancelling():
                raise
            self._finish(id, ToolResult(describe_failure(error)[:100_000], status="error"))

    def _finish(self, id: int, result: ToolResult) -> None:
        changes, refusals = self._folder.take_changes()
        for pieces, content in file_sync.cut(ROOT, changes):
            sandbox_bridge.send_bytes(to_js(content))
            _send("files", pieces=pieces)
        fields = {
            "content": "\n".join([result.content, *list(refusals.values())[:5]]),
            "details": result.details,
            "status": "ok" if result.status == "ok" and not refusals else "error",
            "files": [[file.name, file.media_type, file.data] for file in result.files],
        }
        _send("result", id=id, result=fields, dropped=list(refusals))
        self._calls.pop(id).remove_done_callback(self._ended_unanswered)

    def _ended_unanswered(self, task: asyncio.Task[None]) -> None:
        id = next(id for id, each in self._calls.items() if each is task)
        del self._calls[id]
        if task.cancelled():
            _send("cancelled", id=id)
        elif error := task.exception():
            _send("lost", reason=f"crashed: {describe_failure(error)}")

    def _send_progress(self, id: int, update: Any) -> None:
        if id in self._calls:
            _send("progress", id=id, update=update)

    async def _fetch(
        self, id: int, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> Response:
        number = next(self._fetch_numbers)
        request = {
            "number": number,
            "method": method,
            "url": str(url),
            "headers": {name: str(value) for name, value in headers.items()},
            "body": None if body is None else b64encode(body).decode(),
        }
        async with self._fetch_slots:
            if id not in self._calls:
                raise ToolError("ctx.fetch works only until its tool call ends.")
            self._fetches[number] = asyncio.get_running_loop().create_future()
            try:
                _send("fetch", id=id, request=request)
                answer = await self._fetches[number]
            finally:
                self._fetches.pop(number, None)
        if "error" in answer:
            raise ToolError(answer["error"])
        return Response(answer["status"], answer["headers"], b64decode(answer["body"]))
