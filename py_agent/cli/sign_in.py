"""Signs whoever is at the terminal in to a server, through their browser."""

import asyncio
import socket
import sys
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from pathlib import Path
from urllib.parse import parse_qsl

from py_agent.agent_file import Settings
from py_agent.build.sign_in import TERMINAL_PORT, client_name, terminal_redirect_uri
from py_agent.cli import console
from py_agent.errors import ToolError
from py_agent.hosts.native.host import NativeHost
from py_agent.hosts.oauth.authorizer import OAuthAuthorizer
from py_agent.hosts.oauth.tokens import Attempt, Credential, Grant
from py_agent.toolkit.origins import origin_of

_WAIT_SECONDS = 300
_HEAD = "HTTP/1.1 {}\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n"


class TerminalHost(NativeHost):
    def __init__(self, settings: Settings, site: Path | None = None) -> None:
        super().__init__(site=site)
        self._settings = settings
        self._authorizers: dict[str, OAuthAuthorizer] = {}

    def authorizer(self, url: str) -> OAuthAuthorizer:
        if url not in self._authorizers:
            self._authorizers[url] = OAuthAuthorizer(self, url, _Browser(url, self._settings))
        return self._authorizers[url]


class _Browser:
    """A `UserAgent` (RFC 8252). The credential stays in memory: on disk, any tool could read it."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.client_name = client_name(settings)
        self.client_id = settings.client_ids.get(origin_of(url) or "")
        self._url = url
        self._credential: Credential | None = None
        #: The query that comes back with each `state`.
        self._answers: dict[str, asyncio.Future[str]] = {}

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[str]:
        try:
            listener = socket.create_server(("127.0.0.1", TERMINAL_PORT))
        except OSError:
            listener = socket.create_server(("127.0.0.1", 0))
        with closing(await asyncio.start_server(self._receive, sock=listener)):
            yield terminal_redirect_uri(listener.getsockname()[1])

    async def authorize(self, attempt: Attempt, problem: str | None) -> Grant | None:
        if problem:
            raise ToolError(problem)
        state, url = attempt.state, attempt.url()
        answer = self._answers[state] = asyncio.get_running_loop().create_future()
        console.aside(f"Sign in to {self._url} in your browser, at:", "bold")
        console.aside(url, "none")
        skipping = asyncio.create_task(_wait_for_skip(console.open_in_browser(url)))
        try:
            await asyncio.wait(
                [answer, skipping], timeout=_WAIT_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
        finally:
            skipping.cancel()
            del self._answers[state]
        if answer.done() and "error=access_denied" not in answer.result():
            return Grant(attempt, answer.result(), remember=False)
        console.aside(f"Going on without signing in to {self._url}.")
        return None

    def exclusively(self) -> nullcontext[None]:
        return nullcontext()

    async def load(self) -> Credential | None:
        return self._credential

    async def save(self, credential: Credential, *, remember: bool) -> None:
        self._credential = credential

    async def replace(self, old: Credential, new: Credential | None) -> None:
        if self._credential == old:
            self._credential = new

    async def _receive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # A browser may open a connection that it never uses, which is cancelled at exit.
        failures = OSError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError
        with closing(writer), suppress(*failures):
            head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
            query = head.partition(" ")[2].partition(" ")[0].partition("?")[2]
            answer = self._answers.get(dict(parse_qsl(query)).get("state", ""))
            if answer and not answer.done():
                answer.set_result(query)
                text = _HEAD.format("200 OK") + "You can close this tab and go back to py-agent."
            else:
                text = _HEAD.format("404 Not Found") + "py-agent is not waiting for this answer."
            writer.write(text.encode())


async def _wait_for_skip(opening: Future[bool]) -> None:
    """Returns if whoever is at the terminal skips the sign-in, or if nobody could do it."""
    if console.can_wait_for_line():
        await console.ask_during_run("Or press Enter to go on without.\n")
    elif sys.stdin.isatty() or await asyncio.wrap_future(opening):
        await asyncio.Event().wait()
