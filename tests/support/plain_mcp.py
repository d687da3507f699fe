"""MCP servers written by hand, for what the official package would never do."""

HELLO = {"content": [{"type": "text", "text": "Hello."}]}
GREET = {"name": "greet", "inputSchema": {"type": "object"}}


class Modern:
    """Speaks 2026-07-28. A method's result is a value, or a function of the request's params."""

    def __init__(self, list=None, call=HELLO):
        self.results = {
            "server/discover": {"supportedVersions": ["2026-07-28"]},
            "tools/list": list or {"tools": [GREET]},
            "tools/call": call,
        }

    def __call__(self, exchange):
        message = exchange.json()
        result = self.results[message["method"]]
        result = result(message["params"]) if callable(result) else result
        answer = result if "error" in result else {"result": result}
        exchange.reply({"id": message["id"], **answer})


class Legacy:
    """Has one tool, and no standalone stream. Changing `session` ends the one in use."""

    def __init__(self, schema=None, content=(), version="2025-06-18"):
        self.session = "first"
        self.results = {
            "initialize": {"protocolVersion": version},
            "tools/list": {"tools": [{"name": "greet", "inputSchema": schema or {}}]},
            "tools/call": {"content": [*HELLO["content"], *content]},
        }

    def __call__(self, exchange):
        message = exchange.json() if exchange.body else {}
        method, own = message.get("method"), {"mcp-session-id": self.session}
        if method != "initialize" and exchange.headers["mcp-session-id"] != self.session:
            exchange.reply({"error": {"message": "No valid session ID provided"}}, status=400)
        elif exchange.command == "GET":
            self.get(exchange)
        elif method == "tools/call":
            self.call(exchange, message)
        else:
            answer = {"id": message.get("id"), "result": self.results.get(method)}
            exchange.reply(answer, headers=own)

    def get(self, exchange):
        exchange.reply("", status=405)

    def call(self, exchange, message):
        exchange.reply({"id": message["id"], "result": self.results["tools/call"]})


def requests_for(server, method):
    return [each for each in server.requests if each.body and each.json().get("method") == method]
