"""What a sandbox sends, and the requests that a call makes of the agent worker."""

import asyncio
import importlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from pyodide.ffi import can_run_sync, run_sync, to_js

from py_agent.errors import Declined, ToolError
from py_agent.hosts.browser import startup
from py_agent.hosts.browser.javascript import JsBlob, sandbox_bridge
from py_agent.hosts.browser.sandbox import file_sync
from py_agent.hosts.browser.sandbox.guest.folder import ROOT, Folder
from py_agent.tool import Response
from py_agent.toolkit import jsonio, text
from py_agent.toolkit.jsonio import JsonObject

# These keep honest code well inside the limits at which the agent worker ends a sandbox.
_LONGEST_MESSAGE = 30 * 2**20
_REQUESTS_AT_ONCE = 16

_waiting: dict[int, asyncio.Future[JsonObject]] = {}
_numbers = count()
_slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)
#: The assets that this sandbox has unpacked.
installed: set[str] = set()


def send(type: str, **fields: Any) -> None:
    message = jsonio.dumps({"type": type, **fields})
    if len(message) > _LONGEST_MESSAGE:
        raise ToolError(f"Over {_LONGEST_MESSAGE >> 20} MB cannot leave a sandbox. Write a file.")
    sandbox_bridge.send(message)


def send_changes(folder: Folder) -> dict[str, str]:
    """Sends the files that have changed. Returns, by path, why any was dropped."""
    changes, refusals = folder.take_changes()
    for pieces, content in file_sync.cut(ROOT, changes):
        sandbox_bridge.send_bytes(to_js(content))
        send("files", pieces=pieces)
    return refusals


def receive_answer(number: int, answer: JsonObject, blobs: Sequence[JsBlob]) -> None:
    waiting = _waiting.pop(number, None)
    if waiting and not waiting.done():
        waiting.set_result({**answer, "blobs": list(blobs)})


class Link:
    """One call's way to the agent worker, until the call ends. A refusal is a `ToolError`."""

    def __init__(self, id: int, folder: Folder) -> None:
        self.is_open = True
        self._id = id
        self._folder = folder

    async def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> Response:
        answer = await self._request(
            "fetch",
            method=method,
            url=str(url),
            headers={name: str(value) for name, value in headers.items()},
            body=None if body is None else b64encode(body).decode(),
        )
        return Response(answer["status"], answer["headers"], b64decode(answer["body"]))

    async def download(self, role: str) -> JsBlob:
        """One of the site's assets. The visitor sees progress, and the call's clock stops."""
        blob: JsBlob = (await self._request("download", role=role))["blobs"][0]
        return blob

    async def install(self, role: str) -> None:
        if role not in installed:
            unpack(role, await self.download(role))

    async def call_tool(self, name: str, arguments: JsonObject) -> Any:
        """The tool sees the files as they are now, and the code then sees what it changed."""
        answer = await self._request("tool", name=name, arguments=arguments)
        return answer["value"]

    async def ask(self, question: str, schema: JsonObject) -> Any:
        answer = await self._request("ask", question=question, schema=schema)
        if "declined" in answer:
            raise Declined(answer["declined"])
        return answer["value"]

    async def _request(self, type: str, **request: Any) -> JsonObject:
        number = next(_numbers)
        async with _slots:
            if not self.is_open:
                what = f"ctx.{type}" if type in ("fetch", "ask") else f"A {type}"
                raise ToolError(f"{what} works only until its tool call ends.")
            if type == "tool" and (refusals := send_changes(self._folder)):
                send("dropped", id=self._id, paths=list(refusals))
                raise ToolError("\n".join(list(refusals.values())[:5]))
            _waiting[number] = asyncio.get_running_loop().create_future()
            try:
                send(type, id=self._id, request={"number": number, **request})
                answer = await _waiting[number]
            except asyncio.CancelledError:
                send("withdraw", id=self._id, number=number)
                raise
            finally:
                _waiting.pop(number, None)
        if "error" in answer:
            raise ToolError(answer["error"])
        return answer


class Detector:
    """Holds the detector of encodings, for as long as the sandbox lives, until a file needs it."""

    def __init__(self) -> None:
        self._archive: JsBlob | None = None
        self._link: Link | None = None
        self._problem = "Only a call whose code names read_text or files.read is given it."
        text.install_detector = partial(startup.install_detector, self._downloaded)

    async def download(self, link: Link) -> None:
        """Await this before code that may read text. A failure matters only if it is needed."""
        try:
            self._archive = self._archive or await link.download(text.DETECTOR)
        except ToolError as error:
            self._problem = str(error)

    async def offer(self, link: Link, *, is_likely: bool) -> None:
        """Like `download`, but where JSPI lets a read wait, it is put off until one needs it."""
        self._link = link
        if is_likely and not can_run_sync():
            await self.download(link)

    def _downloaded(self, role: str) -> bytes:
        if self._link and can_run_sync():
            run_sync(self.download(self._link))
        if self._archive is None:
            raise ToolError(self._problem)
        return sandbox_bridge.read_blob(self._archive).to_bytes()


def unpack(role: str, archive: JsBlob) -> None:
    """For a `package_archive`. Python loads each compiled module when it is first imported."""
    file = Path("/tmp/.package.zip")
    file.parent.mkdir(exist_ok=True)
    file.touch()
    try:
        sandbox_bridge.back_file(str(file), archive, 0, archive.size)
        with ZipFile(file) as opened:
            opened.extractall("/")
    finally:
        file.unlink()
    installed.add(role)
    importlib.invalidate_caches()
