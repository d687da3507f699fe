"""Signing in to an MCP server from the terminal, where all but the window is as in a page."""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
import webbrowser
from contextlib import suppress

import httpx
import pytest

from py_agent import Agent, Conversation
from py_agent.agent_file import Settings
from py_agent.cli.sign_in import TerminalHost
from py_agent.hosts.oauth.discovery import parse_challenge
from py_agent.plugins import MCP
from py_agent.providers import Call, Mock
from tests.support.calls import Caller
from tests.support.firefox import until
from tests.support.mcp_server import TOOLS, serve_mcp
from tests.support.plain_mcp import Modern, requests_for
from tests.support.puppet import agent_file, prompt


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    urls = []

    def open(url):
        urls.append(url)
        # After Stop, nothing listens for the redirect, and a browser would show an error page.
        with suppress(httpx.TransportError):
            httpx.get(url, follow_redirects=True)
        return True

    monkeypatch.setattr(webbrowser, "open", open)
    return urls


@pytest.fixture
def server():
    with serve_mcp(sign_in=True) as server:
        server.accounts.choice = "Allow"
        yield server


def visitor(*urls, **options):
    plugins = [MCP(url, prefix="_" * at, **options) for at, url in enumerate(urls)]
    return Caller(*plugins, host=TerminalHost(Settings(title="Tickets")))


async def test_a_token_goes_to_its_own_server_and_nowhere_else(server, caplog):
    with serve_mcp() as other:
        async with visitor(server.url, other.url) as caller:
            assert (await caller.call("whoami")).text == "Bearer [redacted]"
            assert (await caller.call("_whoami")).text == "nobody"
            seen = caller.export("json") + repr(caller.mock.requests) + caplog.text
    [(params, id)], accounts = server.accounts.asked, server.accounts
    assert (params.resource, params.scopes) == (server.url, ["read"])
    assert accounts.clients[id].client_name == "Tickets"
    assert not any(token in seen for token in accounts.tokens)


async def test_a_token_is_refreshed_when_it_is_refused_and_before_it_expires(server, monkeypatch):
    accounts, now = server.accounts, time.time()
    async with visitor(server.url) as caller:
        await caller.offered()
        accounts.access.clear()
        assert (await caller.call("add", a=1, b=2)).text == "3"
        monkeypatch.setattr(time, "time", lambda: now + 3590)
        await caller.call("add", a=1, b=2)
    assert (len(accounts.asked), len(accounts.tokens)) == (1, 6)


async def test_a_server_that_has_forgotten_everything_gets_a_new_client(server):
    async with visitor(server.url) as caller:
        await caller.offered()
        server.accounts.access.clear()
        server.accounts.clients.clear()
        assert (await caller.call("add", a=1, b=2)).text == "3"
    assert len({id for _, id in server.accounts.asked}) == 2


@pytest.mark.parametrize(("choice", "status"), [("Allow", "ok"), ("Deny", "error")])
async def test_parallel_calls_share_one_request_for_a_wider_scope(server, choice, status):
    model = Mock(["Hello.", [Call("erase", {}), Call("erase", {})], "Done."])
    agent = Agent(model, plugins=[MCP(server.url)])
    async with Conversation(agent, host=TerminalHost(Settings())) as conversation:
        await conversation.send("Hello")
        server.accounts.choice = choice
        result = await conversation.send("Erase")
    assert [each.status for each in result.messages if each.role == "tool"] == [status] * 2
    assert [params.scopes for params, _ in server.accounts.asked] == [["read"], ["read", "write"]]


async def test_a_visitor_who_declines_is_asked_again_only_through_a_tool(server):
    server.accounts.choice = "Deny"
    async with visitor(server.url) as caller:
        await caller.offered()
        [name] = await caller.offered()
        assert name.startswith("sign_in_127_0_0_1") and len(server.accounts.asked) == 1
        server.accounts.choice = "Allow"
        assert (await caller.call(name)).status == "ok"
        assert await caller.offered() == TOOLS


async def test_neither_a_refusal_in_a_call_nor_a_failure_leads_to_another_request(server):
    accounts = server.accounts
    async with visitor(server.url) as caller:
        await caller.offered()
        accounts.refresh, accounts.choice = {}, "Deny"
        caller.subscribe(lambda event: event.type == "tool_start" and accounts.access.clear())
        assert (await caller.call("add", a=1, b=2)).text == "The user did not sign in."
    accounts.choice = "Fail"
    async with visitor(server.url) as caller:
        assert "<b>Down</b> today" in await caller.complaint()
        [name] = await caller.offered()
    assert name.startswith("sign_in") and len(accounts.asked) == 3


async def test_an_authors_own_credentials_are_never_replaced(server, opened):
    async with visitor(server.url, headers={"Authorization": "Bearer wrong"}) as caller:
        assert "answered 401" in await caller.complaint()
    assert not opened


class Protected:
    """Its own authorisation server, whose two documents a test can spoil."""

    def __init__(self, resource, server, challenge=""):
        self.changes, self.challenge = (resource, server), challenge

    def __call__(self, exchange):
        url = exchange.server.url
        resource = {"resource": url, "authorization_servers": [url]} | (self.changes[0] or {})
        server = {
            "issuer": url,
            "code_challenge_methods_supported": ["S256"],
            **{f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token")},
            "registration_endpoint": f"{url}/register",
        } | self.changes[1]
        match exchange.path.partition("?"):
            case "/.well-known/oauth-protected-resource", *_ if self.changes[0] is not None:
                exchange.reply(resource)
            case "/.well-known/oauth-authorization-server", *_:
                exchange.reply(server)
            case "/register", *_:
                exchange.reply({"client_id": "registered"})
            case "/authorization", _, query:
                asked = httpx.QueryParams(query)
                back = f"{asked['redirect_uri']}?state={asked['state']}&code=c"
                exchange.reply("", status=302, headers={"location": back})
            case "/token", *_:
                exchange.reply({"access_token": "the-only-token"})
            case "/mcp", *_ if exchange.headers["authorization"]:
                Modern()(exchange)
            case _:
                exchange.reply("", status=401, headers={"www-authenticate": self.challenge})


PLAIN, SECURE = "http://unreachable.invalid/", "must be an HTTPS or loopback URL"


@pytest.mark.parametrize(
    ("protected", "said"),
    [
        (Protected({}, {}, f'Bearer resource_metadata="{PLAIN}"'), SECURE),
        (Protected({"authorization_servers": [PLAIN]}, {}), SECURE),
        (Protected({}, {"authorization_endpoint": "javascript:alert(1)"}), SECURE),
        *(
            (Protected({}, {f"{name}_endpoint": PLAIN}), SECURE)
            for name in ("token", "registration", "revocation")
        ),
        (Protected({}, {"code_challenge_methods_supported": ["plain"]}), "does not offer PKCE"),
        (Protected({}, {"registration_endpoint": None}), "Add it to `client-ids`"),
    ],
)
async def test_an_unsafe_or_impossible_sign_in_is_refused_with_its_reason(
    servers, opened, protected, said
):
    async with visitor(f"{servers(protected).url}/mcp") as caller:
        assert said in await caller.complaint()
    assert not opened


async def test_a_server_with_no_resource_metadata_is_its_own_issuer(servers):
    async with visitor(f"{servers(Protected(None, {})).url}/mcp") as caller:
        assert (await caller.call("greet")).text == "Hello."


@pytest.mark.parametrize(
    ("id", "metadata", "used"),
    [
        ("prior", {"client_id_metadata_document_supported": True}, "prior"),
        ("https://site.invalid/c.json", {"client_id_metadata_document_supported": True}, None),
        ("https://site.invalid/c.json", {}, "registered"),
    ],
)
async def test_the_authors_client_id_comes_before_registering(servers, opened, id, metadata, used):
    url = servers(Protected({}, metadata)).url
    host = TerminalHost(Settings(**{"client-ids": {url: id}}))
    async with Caller(MCP(f"{url}/mcp"), host=host) as caller:
        assert await caller.offered() == ["greet"]
    assert httpx.URL(opened[0]).params["client_id"] == (used or id)


async def test_stop_ends_the_wait_for_the_browser(server):
    server.accounts.choice = None
    async with visitor(server.url) as caller:
        run = caller.send("Hello")
        while not server.accounts.asked:
            await asyncio.sleep(0.01)
        caller.abort()
        assert (await run).outcome == "cancelled"
        server.accounts.choice = "Allow"
        assert await caller.offered() == TOOLS


def test_only_the_bearer_challenge_is_read():
    header = r'Basic realm="a, scope=b", Bearer Error=x, scope="c \"d\"", DPoP scope="e"'
    assert parse_challenge(header) == {"error": "x", "scope": 'c "d"'}


def test_the_command_signs_in_through_the_browser_and_puts_questions(server, tmp_path):
    (tmp_path / "agent.py").write_text(
        agent_file(f"agent = Agent(puppet, plugins=[MCP({server.url!r})])")
    )
    browser = tmp_path / "browser.py"
    browser.write_text(
        "import sys, urllib.request\n"
        "print('Opened', sys.argv[1], file=sys.stderr)\n"
        "if '/authorize' in sys.argv[1]: urllib.request.urlopen(sys.argv[1])"
    )
    done = subprocess.run(
        [sys.executable, "-m", "py_agent", "run", tmp_path, "--json"],
        input="\n".join([prompt(("book", {})), "3", "", prompt(("pay", {})), "y", "y", ""]),
        env=os.environ | {"BROWSER": f"{sys.executable} {browser} %s"},
        capture_output=True,
        text=True,
    )
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [e["content"] for e in events if e["type"] == "tool_end"] == ["3 inside", "Paid."]
    assert done.stderr.index("Open it in your browser?") < done.stderr.index("Opened https://pay")
    assert not any(token in done.stdout + done.stderr for token in server.accounts.tokens)


def test_the_command_warns_in_one_line_and_keeps_listing_at_its_prompt(servers, tmp_path):
    may_answer, modern = threading.Event(), Modern()
    slow = servers(lambda exchange: may_answer.wait(20) and modern(exchange))
    source = f"""
    import py_agent.plugins.mcp.listing as listing
    listing._LONG_WAIT = 0.05
    agent = Agent(puppet, plugins=[MCP({slow.url!r})])"""
    (tmp_path / "agent.py").write_text(agent_file(source))
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "py_agent", "run", tmp_path]
    with subprocess.Popen(command, text=True, **pipes) as process:
        print("Hi", file=process.stdin, flush=True)
        assert process.stdout.readline() == "Heard: Hi\n"
        may_answer.set()
        until(lambda: requests_for(slow, "tools/list"), "the tools to be listed")
        _, said = process.communicate("")
    assert "Warning: The MCP server" in said and "Traceback" not in said
