"""Nothing is fetched ahead of need before the first reply, or for a visitor who is saving data."""

import threading

import pytest

from tests.support import chat_server
from tests.support.browser import ask, start
from tests.support.firefox import until
from tests.support.puppet import agent_file, call

pytestmark = pytest.mark.first_visit

AGENT = """
from py_agent.providers import Fail, OpenAIChat

@tool
def add(a: int, b: int) -> int:
    return a + b

agent = Agent(MODEL, tools=[add], plugins=[Code()])
"""
OFFLINE = "[tool.py-agent]\noffline = true"
REFUSING = 'Mock([Fail("auth")])'
AT_START = {"worker", "wasm", "base", "wheels", "own", "app"}
FOR_SANDBOXES = {"sandbox", "deferred", "interpreter", "quickjs"}
SAVES_DATA = "Object.defineProperty(navigator, 'connection', {value: {saveData: true}})"
HAS_SNAPSHOT = """caches.open(`py-agent:${new URL(".", location)}`).then((cache) => cache.keys())
    .then((keys) => keys.some(({url}) => url.includes("snapshot-")))"""


def build(site, model="puppet", block=""):
    return site.build(agent_file(AGENT.replace("MODEL", model), block))


def fetched(site):
    names = (request.path.rpartition("/")[2] for request in site.server.requests)
    return {name.rpartition("-")[0] for name in names if name.endswith(".bin")}


def stay_idle(page):
    """The snapshot comes after anything else that an idle page does."""
    until(lambda: page.evaluate(HAS_SNAPSHOT), "a snapshot")


def run_timers(page):
    """Whatever the page would ask for in the next second has then reached the server."""
    page.clock.run_for(1000)
    # Each goes the way of an asset: to Cache Storage, and then to the network.
    for _ in range(3):
        page.evaluate("caches.match('later').then(() => fetch('later')).then(() => {})")


def test_the_rest_waits_for_the_end_of_the_first_reply(site, servers, page):
    may_end = threading.Event()

    def model(exchange):
        chat_server.delta(exchange, content="One")
        may_end.wait(60)
        chat_server.say(exchange, " moment.")

    page.clock.install()
    start(page, build(site, f'OpenAIChat("m", base_url="{servers(model).url}")'))
    stay_idle(page)
    page.evaluate("""async () => {
        window.run = conversation.send("Hi");
        for await (const event of run) if (event.type === "part_delta") break;
    }""")
    run_timers(page)
    before = fetched(site)
    may_end.set()

    assert before == AT_START
    assert page.evaluate("run.result")["text"] == "One moment."
    until(lambda: fetched(site) == AT_START | FOR_SANDBOXES, "what the sandboxes need")


def test_a_first_run_that_calls_a_tool_fetches_only_that_tools_sandbox(site, servers, page):
    at_second_request = []

    def model(exchange):
        if exchange.json()["messages"][-1]["role"] != "tool":
            return chat_server.call(exchange, "add", {"a": 1, "b": 2})
        at_second_request.append(fetched(site))
        return chat_server.say(exchange, "Three.")

    start(page, build(site, f'OpenAIChat("m", base_url="{servers(model).url}")'))

    assert ask(page, "Add")["text"] == "Three."
    assert at_second_request == [AT_START | {"sandbox", "deferred"}]


def test_what_a_first_reply_waits_for_is_small(site):
    build(site)

    assert sum((site.folder / site.path_of(role)).stat().st_size for role in AT_START) < 5_400_000


@pytest.mark.parametrize("block", ["", OFFLINE], ids=["online", "offline"])
def test_a_visitor_who_saves_data_gets_each_thing_when_it_is_needed(site, page, block):
    page.add_init_script(SAVES_DATA)
    page.clock.install()
    start(page, build(site, block=block))

    ask(page, "Hi")
    stay_idle(page)
    assert fetched(site) == AT_START

    assert call(page, "add", a=1, b=2)["content"] == "3"
    run_timers(page)
    assert fetched(site) == AT_START | {"sandbox", "deferred"}


@pytest.mark.parametrize(
    ("model", "outcome"), [("puppet", "success"), (REFUSING, "provider_error")]
)
def test_an_offline_sites_downloads_give_way_to_the_first_message(site, page, model, outcome):
    asked, cancelled = threading.Event(), threading.Event()

    def stall_once(exchange):
        if "/chardet-" not in exchange.path or asked.is_set():
            return False
        asked.set()
        if exchange.wait_for_hangup():
            cancelled.set()
        return True

    site.intercept = stall_once
    start(page, build(site, model, OFFLINE))
    assert asked.wait(30)

    assert ask(page, "Hi")["outcome"] == outcome

    assert cancelled.wait(20)
    until(lambda: page.evaluate("Boolean(navigator.serviceWorker.controller)"), "the stored site")
