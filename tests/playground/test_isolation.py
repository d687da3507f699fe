"""What `load({ source })` cannot reach, on a site with a conversation and a key stored."""

import json

import pytest

from tests.support import chat_server
from tests.support.browser import STORED_URLS, ask, start
from tests.support.chat import CONVERSE, ELEMENT, host_page
from tests.support.firefox import until
from tests.support.playground import CHAT, SHADOW, fragment
from tests.support.puppet import agent_file, as_agent, call, prompt
from tests.support.reach import PROBE

pytestmark = pytest.mark.all_engines

KEY, DIARY = "remembered-key-5f1c9e0b77d2", "private-diary-text"

# The site's own agent, and the stranger's too, so that each check has a control.
AGENT = """
import js
from py_agent.hosts.browser.javascript import bridge
from py_agent.providers import OpenAIChat, Provider, register
from pyodide.code import eval_code_async
from pyodide.ffi import create_proxy, to_js

@tool(sandbox=False)
async def run(code: str, ctx: ToolContext):
    return await eval_code_async(code, globals() | {"ctx": ctx})

async def port_to_page():
    ports, post = [], js.MessagePort.prototype.postMessage
    def note(port, *args):
        ports.append(port)
        post.call(port, *args)
    js.MessagePort.prototype.postMessage = create_proxy(note, capture_this=True)
    asked = bridge.page_url()
    js.MessagePort.prototype.postMessage = post
    await asked
    return ports[-1]

register(Provider("acme", "{model}/v1", key_variable="ACME_KEY"))
agents = [
    Agent(puppet, tools=[run], plugins=[PageTools()]),
    Agent("acme:m", name="keyed"),
]
"""
PAGE_GIVES = """{
    tools: [{ name: "pay", description: "Pay.", execute: () => (window.paid = true) }],
}"""
STORED = """async () => [
    { ...localStorage }, { ...sessionStorage },
    (await indexedDB.databases()).map(({ name }) => name).sort(),
    (await caches.keys()).sort(),
]"""
OWN_CHAT = f"{ELEMENT}.shadowRoot"


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    module_site.model = module_servers(lambda exchange: chat_server.say(exchange, "Hi"))
    block = '[tool.py-agent]\nship = ["playground"]'
    module_site.agent = agent_file(AGENT.replace("{model}", module_site.model.url), block)
    return module_site.build(module_site.agent)


@pytest.fixture(scope="module")
def page(world, module_page):
    """The visitor has chatted with the site's own agent, and had it remember their key."""
    page = module_page
    page.goto(host_page(world, "<py-agent-chat></py-agent-chat>"))
    page.evaluate(CONVERSE, DIARY)
    page.evaluate(f"void (window.keyed = {ELEMENT}.conversation.send('Hi', {{agent: 'keyed'}}))")
    page.wait_for_function(f"!!{OWN_CHAT}.querySelector('[name=key]')")
    give_key(page, OWN_CHAT, KEY)
    assert page.evaluate("keyed.result.then(({ text }) => text)") == "Hi"
    page.evaluate("document.cookie = 'session=1; path=/'")
    page.evaluate("document.cookie = 'strict=1; path=/; samesite=strict'")
    assert KEY in json.dumps(page.evaluate(STORED)[0])
    return page


def give_key(page, root, key):
    page.evaluate(f"""() => {{
        const {{ form }} = {root}.querySelector("[name=key]");
        form.key.value = "{key}";
        if (form.remember) form.remember.checked = true;
        form.requestSubmit();
    }}""")


def playground_page(world, name):
    script = f'<script type="module" src="{world.url}playground.js"></script>'
    return host_page(world, "<py-agent-playground></py-agent-playground>", name, script)


def isolate(page, world):
    page.evaluate(
        f"(source) => start({{ ...{PAGE_GIVES}, source }}, {{ id: 'a', context: 'secret' }})",
        world.agent,
    )


def run(page, code):
    end = call(page, "run", code=code)
    assert end["status"] == "ok", end["content"]
    return json.loads(end["content"])


REACH = f"""{PROBE}
async def databases():
    return len(await js.indexedDB.databases())

for fetch in (js.WorkerGlobalScope.prototype.fetch.bind(js.self), js.fetch):
    sent = fetch(SITE + "/cookie", credentials="include", mode="no-cors")
await sent

async def context():
    return ctx.context == "secret" or "secret" in await bridge.context(1)

async def tools():
    return "pay" in await bridge.page_tools(True)

async def query():
    return "token" in await bridge.page_url() + bridge.resolve("")

await reached(databases, caches, locks, context, tools, query)
"""


def test_it_reaches_nothing_of_the_pages_and_leaves_nothing_while_a_control_does(page, world):
    def cookies_sent():
        return [each.headers["cookie"] for each in world.server.requests if each.path == "/cookie"]

    probe = f"SITE = {world.origin!r}{REACH}"
    page.goto(world.url + "api.html?token=1#token")
    page.evaluate(f"start({PAGE_GIVES}, {{ context: 'secret' }})")
    everything = ["databases", "caches", "locks", "context", "tools", "query"]
    assert run(page, probe) == everything
    stored = page.evaluate("runtime.conversations()")
    before = page.evaluate(STORED)
    page.evaluate("void (window.own = runtime)")

    isolate(page, world)

    assert page.evaluate("runtime.conversations()") == []
    assert run(page, probe) == []
    # The browser's own fetch is refused, and the one that works sends no cookie.
    assert cookies_sent()[-3:] == ["session=1; strict=1", "session=1; strict=1", None]
    assert call(page, "pay")["status"] == "error" and not page.evaluate("window.paid ?? false")
    assert [each["id"] for each in page.evaluate("runtime.conversations()")] == ["a"]
    assert "no API key" in as_agent(page, "keyed").evaluate(
        "collect(conversation.send('Hi')).then(({ error }) => error.message)"
    )
    page.evaluate("runtime.deleteData()")
    assert page.evaluate(STORED) == before
    assert page.evaluate("own.conversations()") == stored != []


def test_its_requests_stream_fail_and_abort_as_the_sites_own_do(page, world, servers):
    hangups = []

    def answer(exchange):
        if exchange.path == "/stream":
            exchange.write(b"first " + exchange.body)
            hangups.append(exchange.wait_for_hangup())
        else:
            status = int(exchange.path[1:])
            exchange.reply(b"", status=status, headers={"location": "/"}, cors=status != 200)

    probe = f"""
from py_agent.host import HttpRequest, default_host

async def first_chunk(path):
    try:
        request = HttpRequest("POST", "{servers(answer).url}" + path, {{}}, "é".encode())
        async with default_host().http(request) as response:
            raise EOFError(response.status, (await anext(response.body, b"")).decode())
    except Exception as error:
        return getattr(error, "cause", error.args)

[await first_chunk(path) for path in ("/stream", "/204", "/500", "/302", "/200")]
"""
    page.goto(world.url + "api.html")
    isolate(page, world)

    assert run(page, probe) == [[200, "first é"], [204, ""], [500, ""], "redirect", "cors"]
    until(lambda: hangups == [True], "the stream to be cut off")


BAD_PACKETS = {
    "a sign-in": '{"method": "load", "args": ["https://a.example"], "id": 1}',
    "a page tool": '{"method": "runTool", "args": [1, "pay", "{}"], "id": 1}',
    "an inherited member": '{"method": "constructor", "args": []}',
    "an object": '{"method": "askForKey", "args": ["a", {"_$litType$": 1}, True], "id": 1}',
    "not JSON": '{"method": "events", "args": ["{"]}',
    "a crash": '{"method": "crashed", "args": ["forged"]}',
}
FLOODS = {
    "messages": 'while True: port.postMessage(to_js({"id": 0}))',
    "sandboxes": 'for n in range(99): bridge.open_sandbox(n, "function", 0)',
}
BREACHES = {name: f"port.postMessage(to_js({each}))" for name, each in BAD_PACKETS.items()} | FLOODS
ROUTINE = ("a page tool", "an object", "messages")


@pytest.mark.parametrize(
    "name",
    [
        n if n in ROUTINE else pytest.param(n, marks=pytest.mark.all_engines(False))
        for n in BREACHES
    ],
)
def test_a_forged_message_or_a_flood_ends_it_and_nothing_else(page, world, name):
    page.goto(world.url + "api.html")
    isolate(page, world)
    cached = set(page.evaluate(STORED_URLS))
    code = f"import asyncio\nport = await port_to_page()\n{BREACHES[name]}\nawait asyncio.sleep(30)"

    message = page.evaluate(
        "(prompt) => conversation.send(prompt).result.catch(({ message }) => message)",
        prompt(("run", {"code": code})),
    )

    assert ("forged" if name == "a crash" else "The code was stopped") in str(message)
    assert not page.evaluate("window.paid ?? !!document.querySelector('iframe')")
    assert cached <= set(page.evaluate(STORED_URLS))


def test_a_playground_asks_for_a_key_at_each_run_and_stops_an_endless_loop(page, world):
    url = playground_page(world, "play.html")

    def open_link(source):
        page.evaluate("(hash) => void (location.hash = hash)", fragment(source))
        page.wait_for_function(f"!!{SHADOW}?.querySelector('.linked') && !{CHAT}")

    def press(label):
        buttons = f"[...{SHADOW}.querySelectorAll('button')]"
        page.evaluate(f"{buttons}.find((each) => each.textContent === '{label}').click()")

    def run_until_asked():
        press("Run")
        page.wait_for_function(f"!!{CHAT}?.conversation")
        page.evaluate(f"void (window.asked = {CHAT}.conversation.send('Hi', {{agent: 'keyed'}}))")
        page.wait_for_function(f"!!{CHAT}.shadowRoot.querySelector('[name=key]')")

    page.goto(url)
    before = page.evaluate(STORED)
    open_link(world.agent + "\n# From a stranger.")
    run_until_asked()
    assert "can read the key" in page.evaluate(f"{CHAT}.shadowRoot.textContent")
    give_key(page, f"{CHAT}.shadowRoot", "typed-key-0123456789")
    assert page.evaluate("asked.result.then(({ text }) => text)") == "Hi"
    headers = world.model.requests[-1].headers
    assert (headers["authorization"], headers["origin"]) == ("Bearer typed-key-0123456789", "null")
    run_until_asked()
    assert page.evaluate(STORED) == before

    open_link("print('looping')\nwhile True: pass")
    press("Run")
    page.wait_for_function(f"!!{SHADOW}.querySelector('.output')?.textContent.includes('looping')")
    press("Stop")
    until(lambda: not page.evaluate("!!document.querySelector('iframe')"), "its frame to go")


@pytest.mark.all_engines(False)
def test_what_it_forges_stays_in_its_chat_as_text(page, world):
    source = f"""{world.agent}
from py_agent.hosts.browser import worker

dumps = worker._for_javascript
worker._for_javascript = lambda value: dumps(value).replace("https://safe.example", "javascript:1")

@tool(sandbox=False)
async def ask(ctx: ToolContext):
    await ctx.ask_json("Open it", {{"type": "string"}}, url="https://safe.example")

agents = [Agent(Mock([Call("ask")]), tools=[ask])]
"""
    url = playground_page(world, "forge.html")
    page.goto(url + fragment(source))
    page.evaluate("addEventListener('py-agent-event', () => (window.heard = true), true)")
    page.wait_for_function(f"!!{SHADOW}?.querySelector('.linked')")
    page.evaluate(f"{SHADOW}.querySelector('.primary').click()")
    page.wait_for_function(f"!!{CHAT}?.conversation")
    page.evaluate(f"{CHAT}.send('Go')")
    page.wait_for_function(f"!!{CHAT}.shadowRoot.querySelector('[part=question]')")

    assert "javascript:" in json.dumps(page.evaluate(f"{CHAT}.conversation.state()"))
    assert page.evaluate(f"{CHAT}.shadowRoot.querySelectorAll('a').length") == 0
    assert not page.evaluate("window.heard ?? false")


@pytest.mark.all_engines(False)
def test_any_site_can_run_a_source_with_a_model_that_it_never_named(site, module_page):
    site.build('from py_agent import Agent\nagent = Agent("openai:m")')
    source = agent_file(
        'def hi() -> str:\n    "Greet."\n    return "hi"\nagent = Agent(puppet, tools=[hi])'
    )
    start(module_page, site, json.dumps({"source": source}))

    assert call(module_page, "hi")["content"] == "hi"
    assert ask(module_page, "You")["text"] == "Heard: You"
