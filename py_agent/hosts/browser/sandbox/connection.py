"""One running sandbox, and the protocol that every sandbox speaks.

To the sandbox:    call, cancel, files, fetched
From the sandbox:  ready, progress, fetch, files, result, cancelled, lost

Each is JSON. `files` comes with `Blob`s on the way in, and after its bytes on the way out.
What comes from a sandbox is untrusted: anything unexpected ends it.
"""

import asyncio
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from pyodide.ffi import to_js

from py_agent.data import jsonio
from py_agent.data.jsonio import JsonObject
from py_agent.errors import FileError, SandboxLost
from py_agent.files.workspace import Workspace
from py_agent.guards.progress import ProgressLimit
from py_agent.hosts.browser import blobs, callbacks
from py_agent.hosts.browser.javascript import SandboxKind, bridge
from py_agent.hosts.browser.sandbox import file_sync
from py_agent.limits import Limits
from py_agent.messages import File
from py_agent.tool import Fetch, Response, ToolContext, ToolResult, describe_failure

#: How long a cancelled call has to say that it stopped.
_GRACE = 0.3
# A sandbox keeps itself to fewer, but does not say when it gives up on one.
_FETCHES_AT_ONCE = 256


@dataclass
class _Call:
    ctx: ToolContext
    fetch: Fetch
    answer: asyncio.Future[ToolResult]
    fetches: set[asyncio.Task[None]] = field(default_factory=set)


class Connection:
    """The agent worker's end of one sandbox, until that ends."""

    def __init__(self, kind: SandboxKind, memory: int = 0) -> None:
        #: Why the sandbox ended, once it has.
        self.loss: str | None = None
        self._is_ready = self._is_needed = False
        self._changed = asyncio.Event()
        self._ids = count(1)
        self._calls: dict[int, _Call] = {}
        self._cancelling: dict[int, asyncio.TimerHandle] = {}
        self._arrivals = file_sync.Arrivals()
        #: What the sandbox has of the files. None marks one that it must not keep.
        self._synced: dict[str, file_sync.Version | None] = {}
        self._number = callbacks.register(self._receive)
        self._port = bridge.open_sandbox(self._number, kind, memory)

    @property
    def has_started(self) -> bool:
        return self._is_ready

    async def settle(self) -> None:
        """Wait until it can take a call, or has ended."""
        if not self._is_needed:
            self._is_needed = True
            self._port.need()
        while self.loss is None and (not self._is_ready or self._cancelling):
            self._changed.clear()
            await self._changed.wait()

    async def call(self, job: JsonObject, ctx: ToolContext, fetch: Fetch) -> ToolResult:
        if self.loss is not None:
            raise SandboxLost(self.loss)
        id = next(self._ids)
        call = self._calls[id] = _Call(ctx, fetch, asyncio.get_running_loop().create_future())
        self._push(ctx.files)
        self._port.expect(sum(_allowance(each.ctx) for each in self._calls.values()))
        self._send("call", id=id, job=job, context=ctx.context, updates=_allowance(ctx))
        try:
            return await call.answer
        except asyncio.CancelledError:
            if id in self._calls:
                self._send("cancel", id=id)
                self._cancelling[id] = asyncio.get_running_loop().call_later(
                    _GRACE, self.end, "was ended, because another call in it would not stop"
                )
            raise
        finally:
            self._calls.pop(id, None)
            for task in call.fetches:
                task.cancel()

    def end(self, reason: str) -> None:
        if self.loss is not None:
            return
        self.loss = f"The sandbox {reason}."
        callbacks.unregister(self._number)
        self._port.close()
        for timer in self._cancelling.values():
            timer.cancel()
        for call in self._calls.values():
            if not call.answer.done():
                call.answer.set_exception(SandboxLost(self.loss))
        self._calls.clear()
        self._synced.clear()
        self._arrivals = file_sync.Arrivals()
        self._changed.set()

    def _send(self, type: str, **fields: Any) -> None:
        self._port.send(jsonio.dumps({"type": type, **fields}))

    def _push(self, files: Workspace) -> None:
        deleted = [path for path in self._synced if path not in files]
        written = {
            path: file_sync.version_of(data)
            for path, data in files.items()
            if not (known := self._synced.get(path)) or known.data is not data
        }
        if deleted or written:
            shared, spans = file_sync.as_blobs(written)
            text = jsonio.dumps({"type": "files", "deleted": deleted, "written": spans})
            self._port.send_blobs(text, to_js(shared))
            self._synced |= written
            for path in deleted:
                del self._synced[path]

    def _receive(self, text: str, ended: bool) -> None:
        if ended:
            self.end(text)
            return
        try:
            self._act(jsonio.loads(text))
        except (ValueError, TypeError, KeyError):
            self.end("sent a message that breaks the protocol, and was ended")

    def _act(self, message: Any) -> None:
        match message:
            case {"type": "ready"} if not self._is_ready:
                self._is_ready = True
                self._changed.set()
            case {"type": "lost", "reason": str(reason)}:
                self.end(reason[:4000].rstrip("."))
            case {"type": "files", "pieces": list(pieces)} if self._calls or self._cancelling:
                self._arrivals.add(pieces, blobs.take(self._port.take_bytes()))
            case {"type": "result" | "cancelled", "id": int(id)} if id in self._cancelling:
                self._cancelling.pop(id).cancel()
                # Calls share one folder, so these changes may be the work of one that goes on.
                if not self._calls:
                    self._synced |= dict.fromkeys(self._arrivals.take())
                self._changed.set()
            case {"type": "progress" | "fetch", "id": int(id)} if id in self._cancelling:
                pass
            case {"type": "progress", "id": int(id), "update": update}:
                self._calls[id].ctx.progress(update)
            case {"type": "fetch", "id": int(id), "request": dict(request)}:
                self._start_fetch(self._calls[id], **request)
            case {"type": "result", "id": int(id), "result": dict(fields), "dropped": [*dropped]}:
                self._synced |= {path: None for path in dropped if path in self._synced}
                result = _result(**fields)
                result = self._commit(self._calls[id].ctx.files, result)
                call = self._calls.pop(id)
                if not call.answer.done():
                    call.answer.set_result(result)
            case _:
                raise ValueError("unexpected message")

    def _commit(self, files: Workspace, result: ToolResult) -> ToolResult:
        refusals = []
        for path, data in self._arrivals.take().items():
            try:
                if data is None:
                    files.pop(path, None)
                    self._synced.pop(path, None)
                else:
                    files[path] = data
                    self._synced[path] = file_sync.version_of(files[path])
            except FileError as error:
                self._synced[path] = None
                refusals.append(f"Not saved: {error}")
        if refusals:
            return replace(
                result, content="\n".join([result.content, *refusals[:5]]), status="error"
            )
        return result

    def _start_fetch(
        self, call: _Call, number: int, method: str, url: str, headers: Any, body: str | None
    ) -> None:
        texts = [method, url, *dict(headers), *dict(headers).values()]
        if not all(isinstance(text, str) for text in texts) or len(call.fetches) > _FETCHES_AT_ONCE:
            raise ValueError("not a request")
        content = None if body is None else b64decode(body, validate=True)

        async def relay() -> None:
            try:
                if url == file_sync.DETECTOR_URL:
                    response = Response(200, {}, (await bridge.asset("chardet")).to_bytes())
                else:
                    response = await call.fetch(method, url, dict(headers), content)
                answer: JsonObject = {"status": response.status, "headers": response.headers}
                answer["body"] = b64encode(response.content).decode()
            except Exception as error:
                answer = {"error": describe_failure(error)}
            call.fetches.discard(task)
            self._send("fetched", number=number, answer=answer)

        task = asyncio.ensure_future(relay())
        call.fetches.add(task)


def _allowance(ctx: ToolContext) -> int:
    """The sandbox applies the call's limit on progress itself, before anything crosses the port."""
    limit = ctx._progress
    return limit.allowance if isinstance(limit, ProgressLimit) else Limits.progress_updates


def _result(content: str, details: Any, status: Any, files: list[list[str]]) -> ToolResult:
    texts = [content, *(text for file in files for text in file)]
    if status not in ("ok", "error") or not all(isinstance(text, str) for text in texts):
        raise ValueError("not a result")
    return ToolResult(content, details, status=status, files=[File(*file) for file in files])
