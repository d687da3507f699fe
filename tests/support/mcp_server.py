"""An MCP server made with the official package, on loopback."""

import asyncio
import socket
import threading
from base64 import b64decode
from contextlib import contextmanager

import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp_types import ListToolsResult
from pydantic import BaseModel
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse

from tests.support.firefox import until

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
TOOLS = ["add", "weather", "picture", "count", "hang", "fail", "whoami"]


class Weather(BaseModel):
    city: str
    degrees: int


class Server(MCPServer):
    """Lists its tools three a page. `seen` has each request's method and headers."""

    def __init__(self):
        super().__init__("test", instructions="Add before you count.", log_level="CRITICAL")
        self.hanging, self.cancelled = threading.Event(), threading.Event()
        self.seen, self.added = [], []
        for name in TOOLS:
            self.add_tool(getattr(self, name))

    async def _handle_list_tools(self, ctx, params):
        tools = (await super()._handle_list_tools(ctx, params)).tools
        start = int(getattr(params, "cursor", None) or 0)
        following = str(start + 3) if tools[start + 3 :] else None
        return ListToolsResult(tools=tools[start : start + 3], next_cursor=following)

    def add(self, a: int, b: int) -> int:
        """Add two numbers."""
        self.added.append((a, b))
        return a + b

    def weather(self, city: str) -> Weather:
        return Weather(city=city, degrees=21)

    def picture(self):
        return [Image(data=b64decode(PNG), format="jpeg"), Image(data=b"<svg/>", format="svg+xml")]

    async def count(self, ctx: Context) -> str:
        for step in (1, 2):
            await ctx.report_progress(step, 2, f"Step {step}")
        return "Counted."

    async def hang(self) -> str:
        self.hanging.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()

    def fail(self) -> str:
        raise ToolError("Out of paper")

    def whoami(self, ctx: Context) -> str:
        return ctx.headers.get("authorization", "nobody")

    @property
    def sessions(self):
        return list(
            dict.fromkeys(h["mcp-session-id"] for _, h in self.seen if "mcp-session-id" in h)
        )


@contextmanager
def serve_mcp(*, token=None, cors=None, **options):
    """`cors` is for Starlette's middleware, and `options` for `streamable_http_app`."""
    server = Server()
    any_origin = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    inner = server.streamable_http_app(transport_security=any_origin, **options)

    async def app(scope, receive, send):
        answer = inner
        if scope["type"] == "http":
            headers = {name.decode(): value.decode() for name, value in scope["headers"]}
            server.seen.append((scope["method"], headers))
            if token and headers.get("authorization") != f"Bearer {token}":
                answer = PlainTextResponse("Who are you?", 401)
        await answer(scope, receive, send)

    served = CORSMiddleware(app, allow_methods=["POST", "DELETE"], **cors) if cors else app
    runner = uvicorn.Server(
        uvicorn.Config(served, log_level="critical", timeout_graceful_shutdown=1)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        thread = threading.Thread(target=runner.run, args=([listener],), daemon=True)
        thread.start()
        try:
            until(lambda: runner.started, "the MCP server to start")
            yield server
        finally:
            runner.should_exit = True
            thread.join(10)
