"""A real HTTP server on loopback, with a handler that each test supplies."""

import json
import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it. Answers allow any origin unless `cors=False`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("content-length") or 0))
        self.streaming = False
        if self.command == "OPTIONS" and self.server.preflight is not None:
            self.reply(b"", status=204, headers=self.server.preflight)
            return
        # A model asks these of any server on loopback. Few tests' servers have an answer.
        is_about_model = self.path.endswith(("/props", "/api/version", "/api/show"))
        if is_about_model and not hasattr(self.server.handler, "describes_model"):
            self.reply(b"", status=404)
            return
        self.server.requests.append(Received(self))
        with suppress(ConnectionError):
            self.server.handler(self)
            if self.streaming:
                self.wfile.write(b"0\r\n\r\n")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = handle_any

    def json(self):
        return json.loads(self.body)

    def reply(self, body, *, status=200, content_type="application/json", headers=None, cors=True):
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self._head(status, content_type, {"content-length": len(body), **(headers or {})}, cors)
        if self.command != "HEAD":
            self.wfile.write(body)

    def write(self, data, *, content_type="text/event-stream", headers=None):
        """Send one chunk of a streamed answer."""
        if not self.streaming:
            self.streaming = True
            self._head(200, content_type, {"transfer-encoding": "chunked", **(headers or {})}, True)
        data = data.encode() if isinstance(data, str) else data
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def wait_for_hangup(self, seconds=30):
        """True if the client closed the connection in time."""
        readable, _, _ = select.select([self.connection], [], [], seconds)
        try:
            return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return True

    def _head(self, status, content_type, headers, cors):
        self.send_response(status)
        if cors:
            headers = {"access-control-allow-origin": "*", **headers}
        for name, value in {"content-type": content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *args):
        pass


class Received:
    def __init__(self, exchange):
        self.method, self.path = exchange.command, exchange.path
        self.headers, self.body = exchange.headers, exchange.body

    def json(self):
        return json.loads(self.body)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        import sys

        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


_used_ports = set()


def _new_origin():
    """A browser may outlive a server, and would give what it stored to the next on that port."""
    while (server := Server(("127.0.0.1", 0), Exchange)).server_port in _used_ports:
        server.server_close()
    _used_ports.add(server.server_port)
    return server


@contextmanager
def serve(handler, *, allow_headers="authorization, content-type"):
    """Yields a server with `url` and `requests`. `allow_headers=None` hands preflights on too."""
    server = _new_origin()
    server.handler = handler
    server.requests = []
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.preflight = allow_headers and {
        "access-control-allow-headers": allow_headers,
        "access-control-allow-methods": "GET, POST, PUT, DELETE",
        "access-control-max-age": "600",
    }
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
