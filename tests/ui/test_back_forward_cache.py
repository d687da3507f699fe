"""A page that comes back from the back/forward cache catches up before it does anything."""

import json
from contextlib import suppress

import pytest
from playwright.sync_api import Error

from tests.support.browser import FRUGAL_FLAGS, launch_options
from tests.support.chat import host_page
from tests.support.firefox import until

AGENT = """
from py_agent import Agent
from py_agent.plugins import PageTools
from py_agent.providers import Call, Mock

def answer(request):
    if request.messages[-1].text == "leave":
        return ["Leaving", Call("leave", {})]
    return "Heard: " + request.last_user_text

agent = Agent(Mock(answer), plugins=[PageTools()])
"""

#: Only a page that was kept in the cache can count a return.
SCRIPT = """<script>
let returns = 0;
addEventListener("pageshow", (event) => { returns += event.persisted });
const chat = () => document.querySelector("py-agent-chat");
const box = () => chat().shadowRoot.querySelector("textarea");
const isIdle = () => Boolean(chat()?.conversation) && !chat().conversation.running;
const shown = (part) =>
  [...chat().shadowRoot.querySelectorAll(`[part~=${part}]`)].map((each) => each.textContent.trim());
const said = async (conversation) =>
  (await conversation.messages()).filter((m) => m.role === "user").map((m) => m.parts[0].text);
function type(text) {
  box().value = text;
  box().dispatchEvent(new Event("input", { bubbles: true }));
}
function send(text) {
  type(text);
  box().dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
}
async function start(id, options) {
  window.runtime = await (await import(document.querySelector("script[src]").src)).load(options);
  window.stored = await runtime.conversation({ id });
}
</script>"""

#: Chromium drops a cached page that receives over 1 MB while it is away.
HOLD_DOWNLOADS = """{
  const returned = new Promise((resolve) => addEventListener("pageshow", resolve));
  const { fetch } = window;
  window.fetch = async (url, options) => {
    if (String(url).includes("/assets/")) await returned;
    return fetch(url, options);
  };
}"""


@pytest.fixture(scope="module")
def cache_site(module_site):
    return module_site.build(AGENT)


class ChromiumTab:
    """Playwright loses track of a page that comes from the cache, so this speaks CDP."""

    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)
        self._session.send("Page.enable")
        self._session.on("Page.backForwardCacheNotUsed", print)

    def evaluate(self, expression):
        options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        answer = self._session.send("Runtime.evaluate", options)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description"))
        return answer["result"].get("value")


@pytest.fixture(scope="module", params=["chromium", "webkit"])
def tab(request):
    if request.param == "webkit":
        with request.getfixturevalue("webkit").page() as page:
            yield page
        return
    options = launch_options(*FRUGAL_FLAGS)
    options["ignore_default_args"] = ["--disable-back-forward-cache"]
    with request.getfixturevalue("chromium").browser_type.launch(**options) as browser:
        yield ChromiumTab(browser.new_page())


def wait(tab, condition):
    def holds():
        # The page may be between two documents.
        with suppress(Error, RuntimeError):
            return tab.evaluate(f"Boolean({condition})")

    try:
        until(holds, condition)
    except AssertionError as error:
        error.add_note(f"The chat shows: {tab.evaluate('chat()?.shadowRoot.textContent.trim()')}")
        raise


def arrive(tab, url):
    wait(tab, f"location.href === '{url}' && document.readyState === 'complete'")


def go(tab, url):
    tab.evaluate(f"void setTimeout(() => location.assign('{url}'))")
    arrive(tab, url)


def back(tab, url):
    tab.evaluate("void setTimeout(() => history.back())")
    arrive(tab, url)
    assert tab.evaluate("returns") == 1, "The page did not come from the cache"


def two_pages(site, name, body):
    return [host_page(site, body, f"{name}-{each}.html", SCRIPT) for each in "ab"]


def ask(tab, text):
    tab.evaluate(f"send({json.dumps(text)})")
    wait(tab, f"shown('assistant').at(-1) === 'Heard: {text}' && isIdle()")


def test_a_chat_shows_and_keeps_what_was_said_on_the_next_page(cache_site, tab):
    a, b = two_pages(cache_site, "chat", "<py-agent-chat></py-agent-chat>")
    go(tab, a)
    ask(tab, "one")
    tab.evaluate("type('two')")
    go(tab, b)
    wait(tab, "box().value === 'two'")
    ask(tab, "two")

    back(tab, a)
    assert tab.evaluate("box().value") == ""
    ask(tab, "three")

    assert tab.evaluate("shown('user-text')") == ["one", "two", "three"]
    assert tab.evaluate("chat().conversation.state()")["storageProblem"] is None


def test_a_queued_message_that_the_next_page_sent_is_not_sent_again(cache_site, tab):
    tag = '<py-agent-chat conversation-id="queued" load="interaction"></py-agent-chat>'
    a, b = two_pages(cache_site, "queued", tag)
    go(tab, a)
    if isinstance(tab, ChromiumTab):
        tab.evaluate(HOLD_DOWNLOADS)
    tab.evaluate(f"send('once'), void setTimeout(() => location.assign('{b}'))")
    arrive(tab, b)
    wait(tab, "box().value === 'once'")
    ask(tab, "once")

    back(tab, a)
    ask(tab, "more")

    assert tab.evaluate("said(chat().conversation)") == ["once", "more"]
    assert tab.evaluate("shown('user-text')") == ["once", "more"]


@pytest.mark.parametrize("has_one_in_memory", [False, True])
def test_a_conversation_left_in_mid_run_is_handed_over_and_taken_back(
    cache_site, tab, has_one_in_memory
):
    name = f"api-{has_one_in_memory}"
    a, b = two_pages(cache_site, name, "")
    leave = f"() => new Promise((done) => {{ window.finish = done; location.assign('{b}') }})"
    tools = f"[{{ name: 'leave', description: 'Leave.', execute: {leave} }}]"
    go(tab, a)
    tab.evaluate(f"start('{name}', {{ tools: {tools} }})")
    if has_one_in_memory:
        tab.evaluate("runtime.conversation().then((it) => (window.kept = it).send('kept').result)")
    tab.evaluate("void (window.ending = stored.send('leave').result.catch(({ kind }) => kind))")
    arrive(tab, b)
    tab.evaluate(f"start('{name}').then(() => stored.send('two').result)")

    back(tab, a)
    tab.evaluate("finish('Too late'), stored.send('three').result")

    assert tab.evaluate("ending") == "closed"
    assert tab.evaluate("said(stored)") == ["leave", "two", "three"]
    assert tab.evaluate("stored.state()")["storageProblem"] is None
    assert "Too late" not in tab.evaluate("stored.export()")
    held = tab.evaluate("navigator.locks.query().then(({ held }) => held.map((e) => e.name))")
    assert len([name for name in held if not name.startswith("py-agent:worker:")]) == 1
    assert tab.evaluate("runtime.tools.length") == 1
    if has_one_in_memory:
        assert tab.evaluate("said(kept)") == ["kept"]
