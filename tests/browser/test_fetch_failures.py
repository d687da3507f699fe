"""A failed fetch is explained, as far as a page can tell the causes apart."""

import socket

import pytest

from tests.support import chat_server
from tests.support.browser import API_PAGE, FRUGAL_FLAGS, start

AGENT = """
from py_agent import Agent
from py_agent.providers import Ollama, OpenAIChat

agents = [
    Agent(Ollama("m", base_url=url, retries=0) if "ollama" in name
          else OpenAIChat("m", base_url=url, retries=0), name=name)
    for name, url in {urls}.items()
]
"""


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    def no_cors(exchange):
        exchange.reply(b"", status=403, cors=False)

    def breaking(exchange):
        chat_server.delta(exchange, content="So")
        exchange.connection.shutdown(socket.SHUT_RDWR)

    def gateway(exchange):
        if exchange.path.endswith("/gateway/chat/completions"):
            chat_server.say(exchange, f"cookie {exchange.headers['cookie']}")
            return True
        return False

    module_site.intercept = gateway
    module_site.working = module_servers(lambda exchange: chat_server.say(exchange, "Hi"))
    closed = module_servers(no_cors, allow_headers=None).url
    moved = {"status": 307, "headers": {"location": module_site.working.url}}
    with socket.socket() as reserved:  # Bound and never listening, so it refuses connections.
        reserved.bind(("127.0.0.1", 0))
        urls = {
            "working": module_site.working.url,
            "named": module_site.working.url.replace("127.0.0.1", "model.test"),
            "cors": closed,
            "ollama": closed,
            "down": f"http://127.0.0.1:{reserved.getsockname()[1]}",
            "broken": module_servers(breaking).url,
            "moved": module_servers(lambda exchange: exchange.reply(b"", **moved)).url,
            "gateway": "gateway",
        }
        yield module_site.build(AGENT.format(urls=urls))


def result_of(page, agent):
    return page.evaluate(
        "async (agent) => (await runtime.conversation()).send('Hi', {agent}).result", agent
    )


def message(page, agent):
    return result_of(page, agent)["error"]["message"]


def test_each_cause_is_told_apart(world, any_page):
    start(any_page, world)

    assert "blocked by CORS" in message(any_page, "cors")
    assert f"OLLAMA_ORIGINS={world.origin}" in message(any_page, "ollama")
    assert "Could not reach" in message(any_page, "down")
    assert result_of(any_page, "broken")["error"]["kind"] == "network"
    world.working.requests.clear()
    assert "redirect" in message(any_page, "moved")
    assert world.working.requests == []
    any_page.evaluate("document.cookie = 'session=1'")
    assert result_of(any_page, "gateway")["text"] == "cookie session=1"


def test_the_pages_own_policy_is_named(world, any_page):
    policy = """<meta http-equiv="Content-Security-Policy" content="connect-src 'self'">"""
    (world.folder / "strict.html").write_text(API_PAGE.replace("<link", policy + "<link"))
    any_page.goto(world.url + "strict.html")
    any_page.evaluate("start()")

    assert "Add it to connect-src" in message(any_page, "working")


@pytest.fixture
def named_hosts(chromium_with):
    """A browser context in which each .test host is this machine."""
    return chromium_with(*FRUGAL_FLAGS, "--host-resolver-rules=MAP *.test 127.0.0.1").new_context()


def serve_as(context, world, origin):
    """The site's files under another origin, with no server of its own."""

    def answer(route):
        route.fulfill(path=world.folder / route.request.url.removeprefix(f"{origin}/"))

    context.route(f"{origin}/**", answer)
    page = context.new_page()
    page.goto(f"{origin}/api.html")
    page.evaluate("start()")
    return page


def test_a_public_https_page_learns_of_mixed_content_and_local_network_rules(world, named_hosts):
    page = serve_as(named_hosts, world, "https://site.test")
    named_hosts.grant_permissions([])

    assert "mixed content" in message(page, "named")
    assert "permission to reach the local network" in message(page, "working")


def test_being_offline_is_named(world, named_hosts):
    page = named_hosts.new_page()
    start(page, world)
    named_hosts.set_offline(True)

    assert "offline" in message(page, "named")
