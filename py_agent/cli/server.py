"""Serves a site from memory on loopback, and tells its pages when it has been rebuilt."""

import mimetypes
import os
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from py_agent.errors import UsageError
from py_agent.messages import new_id
from py_agent.toolkit import jsonio

_USUAL_PORT = 8000
_LARGEST_POST = 2**28


class SiteServer(ThreadingHTTPServer):
    def __init__(self, files: Mapping[str, bytes], port: int | None = None) -> None:
        """With no port given: the usual one, or else any that is free."""
        self.files = files
        #: Has whatever else is asked for.
        self.folder: Path | None = None
        #: By the end of its path, what takes the JSON that a page posts, and streams an answer.
        self.posts: dict[str, Callable[[Any], Iterable[bytes]]] = {}
        self.version = new_id("build")
        self.rebuilt = threading.Condition()
        for choice in [_USUAL_PORT, 0] if port is None else [port]:
            with suppress(OSError):
                super().__init__(("127.0.0.1", choice), _Handler)
                return
        raise UsageError(f"Port {port} is in use or not allowed. Choose another with --port.")

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def replace(self, files: Mapping[str, bytes]) -> bool:
        """False if nothing is different."""
        with self.rebuilt:
            if files == self.files:
                return False
            self.files, self.version = files, new_id("build")
            self.rebuilt.notify_all()
            return True

    def find(self, name: str) -> bytes | None:
        if name in self.files or not self.folder:
            return self.files.get(name)
        first, _, rest = name.partition("/")
        # A site that was built for a sub-path has that in front of its links.
        if rest and not os.path.lexists(self.folder / first):
            return self.find(rest)
        with suppress(OSError, ValueError):
            path = (self.folder / name).resolve()
            inside = path.relative_to(self.folder.resolve())
            if path.is_file() and not any(part.startswith(".") for part in inside.parts):
                return path.read_bytes()
        return None

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(error := sys.exception(), ConnectionError):
            print(f"A request failed: {error!r}", file=sys.stderr)


class _Handler(BaseHTTPRequestHandler):
    server: SiteServer

    def do_GET(self) -> None:
        path = unquote(urlsplit(self.path).path)
        name = (path + "index.html" if path.endswith("/") else path).lstrip("/")
        if not self._is_local():
            self.send_error(403, "Open this site as 127.0.0.1 or localhost")
        elif name.endswith("dev/changes"):
            self._stream_versions()
        elif (data := self.server.find(name)) is not None:
            # Some systems' tables call .js plain text, which browsers refuse as a module.
            kind = "text/javascript" if name.endswith(".js") else mimetypes.guess_type(name)[0]
            self._head(kind or "application/octet-stream", len(data))
            self.wfile.write(data)
        else:
            self._redirect_to_page(name)

    def _redirect_to_page(self, name: str) -> None:
        """A site's links may leave out the end of a page's name, as static hosts allow."""
        for ending, file in (("/", f"{name}/index.html"), (".html", f"{name}.html")):
            if self.server.find(file) is not None:
                self.send_response(302)
                self.send_header("location", quote(f"/{name}{ending}"))
                self.end_headers()
                return
        self.send_error(404)

    def do_POST(self) -> None:
        take = next(
            (each for end, each in self.server.posts.items() if self.path.endswith(end)), None
        )
        length = self.headers.get("content-length", "")
        if not (self._is_local() and self.headers["origin"] == f"http://{self.headers['host']}"):
            self.send_error(403, "Only this site's own pages may post here")
        elif take is None:
            self.send_error(404)
        elif not (length.isdecimal() and int(length) <= _LARGEST_POST):
            self.send_error(413)
        else:
            answer = take(jsonio.loads(self.rfile.read(int(length))))
            self._head("text/event-stream")
            for piece in answer:
                self.wfile.write(piece)

    def _is_local(self) -> bool:
        """A web page could point a name of its own at this machine, and so read the source."""
        return urlsplit(f"//{self.headers['host']}").hostname in ("127.0.0.1", "localhost")

    def _stream_versions(self) -> None:
        self._head("text/event-stream")
        while True:
            sent = self.server.version
            self.wfile.write(f"data: {sent}\n\n".encode())
            with self.server.rebuilt:
                if self.server.version == sent:
                    self.server.rebuilt.wait(15)

    def _head(self, content_type: str, length: int | None = None) -> None:
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("cache-control", "no-cache")
        if length is not None:
            self.send_header("content-length", str(length))
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass
