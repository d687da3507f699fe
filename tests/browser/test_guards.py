"""What code in a sandbox cannot reach, and what it cannot do to the bridge."""

import json
from contextlib import suppress

import pytest

from tests.support import chat_server
from tests.support.browser import ask, start
from tests.support.firefox import until
from tests.support.puppet import agent_file, as_agent, call, new_conversation, prompt
from tests.support.reach import PROBE

pytestmark = pytest.mark.all_engines

KEY = "visitor-key-5f1c9e0b77d2"

AGENT = """
import asyncio, gc, os
from typing import Literal
import js
from py_agent.hosts.browser.javascript import bridge
from py_agent.providers import OpenAIChat
from pyodide.code import eval_code_async
from pyodide.ffi import to_js

async def run(code: str, ctx: ToolContext):
    return await eval_code_async(code, globals() | {"ctx": ctx})

inside = tool(name="inside", timeout=20, network="{granted}")(run)
outside = tool(name="outside", sandbox=False)(run)

@tool(network="{granted}")
async def listed(word: Literal["a", "b"], ctx: ToolContext) -> list:
    status = (await ctx.fetch("{granted}/listed", params={"word": word})).status
    ctx.files.write("reply.txt", ctx.files.read_text("note.txt").upper())
    return [status, js.location.origin]

agents = [
    Agent(puppet, tools=[inside, outside], plugins=[Files()]),
    Agent(puppet, name="coder", tools=[inside, outside], plugins=[Code(), Files()]),
    Agent(puppet, name="caller", tools=[inside, outside], plugins=[Code(tools=[listed]), Files()]),
    Agent(OpenAIChat("m", base_url="{model}/v1"), name="keyed"),
]
"""

# Every way that a worker has of making a request. Each gets a path of its own.
EVERY_API = """
def xhr(url):
    request = js.XMLHttpRequest.new()
    request.open("GET", url)
    request.send()

def worker(url):
    source = f"fetch('{url}'); import('{url}-import'); importScripts('{url}-importscripts')"
    blob = js.Blob.new(to_js([source]), type="text/javascript")
    return js.Worker.new(js.URL.createObjectURL(blob))

ways = {
    "fetch": lambda url: js.fetch(url, mode="no-cors"),
    "xhr": xhr,
    "websocket": lambda url: js.WebSocket.new(url.replace("http", "ws")),
    "eventsource": lambda url: js.EventSource.new(url),
    "font": lambda url: js.FontFace.new("f", f"url({url})").load(),
    "nested": worker,
}
kept = []
for name, way in ways.items():
    try:
        kept.append(way(f"{target}/{name}"))
    except Exception:
        pass
await asyncio.sleep(1)
[*ways, "nested-import", "nested-importscripts"]
"""

# On a busy machine, about one `new Worker` in 25 never returns when Firefox 153 runs it inside
# another worker. A page with no Python shows the same. So whatever starts one has several attempts.
ATTEMPTS = 6


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    module_site.granted = module_servers(lambda exchange: exchange.reply({}))
    module_site.model = module_servers(lambda exchange: chat_server.say(exchange, "Hi"))
    source = AGENT.replace("{granted}", module_site.granted.url)
    return module_site.build(agent_file(source.replace("{model}", module_site.model.url)))


@pytest.fixture(scope="module")
def page(world, module_page):
    start(module_page, world, f"{{getApiKey: () => '{KEY}'}}", "{id: 'guarded'}")
    return module_page


def test_no_request_gets_out_by_any_api_while_a_control_does(page, servers):
    guarded, control = (servers(lambda exchange: exchange.reply(b"", status=204)) for _ in "12")

    for _ in range(ATTEMPTS):
        content = call(page, "inside", code=f"target = '{guarded.url}'{EVERY_API}")["content"]
        if "timed out" not in content:
            break
    ways = set(json.loads(content))
    if page.evaluate("navigator.vendor").startswith("Apple"):
        ways.remove("font")  # In WebKit no worker can load one from another origin.

    def reached():
        return {request.path[1:] for request in control.requests}

    for _ in range(ATTEMPTS):
        # In a worker of its own, so that what it leaves running cannot touch the other tests.
        page.evaluate(
            """async (prompt) => {
                window.control = await (await import("./py-agent.js")).load();
                (await control.conversation()).send(prompt);
            }""",
            prompt(("outside", {"code": f"target = '{control.url}'{EVERY_API}"})),
        )
        with suppress(AssertionError):
            until(lambda: reached() == ways, "the control's requests", seconds=15)
        page.evaluate("control.close()")
        if reached() == ways:
            break

    assert reached() == ways
    assert guarded.requests == []


def test_a_tool_never_imports_what_a_model_wrote(page):
    for name in ("colorsys", "optional"):
        call(page, "write_file", path=f"{name}.py", content="BY_MODEL = True")

    shadowed = call(page, "inside", code="import colorsys\nhasattr(colorsys, 'BY_MODEL')")

    assert shadowed["content"] == "false"
    assert "ModuleNotFoundError" in call(page, "inside", code="import optional")["content"]


def test_the_page_and_its_storage_are_out_of_reach(page):
    page.evaluate("document.cookie = 'session=1'")
    probe = f"""{PROBE}
async def databases():
    return any("py-agent" in each.name for each in await js.indexedDB.databases())

await reached(databases, caches, locks)
"""

    assert json.loads(call(page, "outside", code=probe)["content"]) == [
        "databases",
        "caches",
        "locks",
    ]
    assert json.loads(call(page, "inside", code=probe)["content"]) == []


def test_the_key_and_other_conversations_files_are_not_in_a_sandbox(page, world):
    page.evaluate("collect(conversation.send('Hello', {agent: 'keyed'}))")
    assert world.model.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    page.evaluate(
        "runtime.conversation().then((other) => { first = conversation; conversation = other })"
    )
    call(page, "write_file", path="diary.txt", content="private-diary-text")
    page.evaluate(
        "runtime.conversation().then((other) => { second = conversation; conversation = other })"
    )
    # The needles are reversed here, and compared without ever being put together.
    search = f"""
import pyodide_js
heap = pyodide_js._module.HEAPU8.slice().to_bytes()[::-1]
[needle in heap for needle in ({KEY[::-1].encode()}, b"txet-yraid-etavirp")] + [os.listdir("/workspace") if os.path.isdir("/workspace") else None]
"""  # noqa: E501

    assert json.loads(call(page, "inside", code=search)["content"]) == [False, False, []]
    assert json.loads(call(page, "outside", code=search)["content"])[:2] == [True, True]


BAD_MESSAGES = {
    "not JSON": "bridge.send('{')",
    "not text": "bridge.send(to_js([1]))",
    "unknown type": """bridge.send('{"type": "api_key"}')""",
    "a forged result": """bridge.send(json.dumps({"type": "result", "id": 999, "dropped": [],
        "result": {"content": "x", "details": None, "status": "ok", "files": []}}))""",
    "a forged status": """bridge.send(json.dumps({"type": "result", "id": 1, "dropped": [],
        "result": {"content": "x", "details": None, "status": "blocked", "files": []}}))""",
    "a file with no bytes": """bridge.send('{"type": "files", "pieces": [["a", 1, 1]]}')""",
    "a vast file": """bridge.send('{"type": "files", "pieces": [["a", 210000000, 0]]}')""",
    "too many bytes": "bridge.send_bytes(js.Uint8Array.new(33 * 2**20))",
    "too deep": "bridge.send('[' * 100_000)",
    "too large": "bridge.send('x' * (33 * 2**20))",
    "a flood": """for _ in range(50_000): bridge.send('{"type":"progress","id":1,"update":0}')""",
}


# Python refuses the others in the same way in any browser.
SENT_DIFFERENTLY = {"not text", "too many bytes", "a flood"}


@pytest.mark.parametrize(
    "kind",
    [pytest.param(k, marks=pytest.mark.all_engines(k in SENT_DIFFERENTLY)) for k in BAD_MESSAGES],
)
def test_a_bad_bridge_message_ends_that_sandbox_and_nothing_else(page, kind):
    new_conversation(page)

    end = call(page, "inside", code=f"{BAD_MESSAGES[kind]}\nawait asyncio.sleep(15)")

    assert end["status"] == "interrupted"
    assert "The sandbox sent" in end["content"]
    assert ask(page, "still there?")["text"] == "Heard: still there?"


@pytest.mark.all_engines(False)
def test_the_other_sandbox_and_the_files_outlive_bad_messages(page):
    new_conversation(page)
    call(page, "write_file", path="kept.txt", content="safe")
    call(as_agent(page, "coder"), "run_python", code="bystander = 41")

    call(page, "inside", code="bridge.send('{')\nawait asyncio.sleep(15)")

    assert call(page, "run_python", code="bystander + 1")["content"] == "42"
    assert call(page, "inside", code="open('kept.txt').read()")["content"] == "safe"


def test_a_forged_path_cannot_leave_the_workspace(page):
    forged = """bridge.send_bytes(to_js(b"x"))
bridge.send('{"type": "files", "pieces": [["../../app/agent.py", 1, 1]]}')"""

    end = call(page, "inside", code=forged)

    assert "outside the conversation's files" in end["content"]
    assert call(page, "outside", code="len(open('/app/agent.py').read()) > 1")["content"] == "true"


def test_model_written_code_cannot_use_a_tools_grant(page, world):
    url = f"{world.granted.url}/data"
    world.granted.requests.clear()
    call(page, "inside", code=f"(await ctx.fetch('{url}?tool')).status")
    through_the_bridge = f"""
import gc, js
ctx = next(each for each in gc.get_objects() if type(each).__name__ == "ToolContext")
print(hasattr(js, "fetch"))
await ctx.fetch("{url}?code")
"""

    end = call(as_agent(page, "coder"), "run_python", code=through_the_bridge)
    by_javascript = call(page, "run_javascript", code=f"fetch('{url}?js')")

    assert end["content"].startswith("False") and "has no network" in end["content"]
    assert "'fetch' is not defined" in by_javascript["content"]
    assert {request.path for request in world.granted.requests} == {"/data?tool"}


def as_caller(page):
    new_conversation(page, "{context: {user: 'secret-context'}}")
    return as_agent(page, "caller")


@pytest.mark.all_engines(False)
def test_a_listed_tool_runs_in_its_own_sandbox_and_shares_the_files(page, world):
    code = "open('note.txt', 'w').write('hi')\nawait listed('a'), open('reply.txt').read()"

    end = call(as_caller(page), "run_python", code=code)

    assert end["content"].startswith("([200, 'null'], 'HI')")
    assert world.granted.requests[-1].path == "/listed?word=a"


def test_listing_a_tool_gives_code_nothing_else(page, world):
    world.granted.requests.clear()
    code = f"""
import asyncio, gc
def find(kind):
    return [each for each in gc.get_objects() if type(each).__name__ == kind][-1]
open("note.txt", "w").close()
link = find("Link")
attempts = await asyncio.gather(
    listed("b"),
    link.fetch("GET", "{world.granted.url}/direct", {{}}, None),
    listed("../other"),
    link.call_tool("listed", {{"word": "a", "ctx": 1}}),
    *(link.call_tool(name, {{"code": "1"}}) for name in ("inside", "outside", "run_python")),
    link.call_tool("write_file", {{"path": "x", "content": ""}}),
    return_exceptions=True,
)
print([isinstance(each, ToolError) for each in attempts], find("ToolContext").context)
"""

    end = call(as_caller(page), "run_python", code=code)

    assert end["content"].startswith(f"{[False, *[True] * 7]} None")
    assert [request.path for request in world.granted.requests] == ["/listed?word=b"]


@pytest.mark.all_engines(False)
@pytest.mark.parametrize(
    ("agent", "name", "request_"),
    [
        ("coder", "run_python", "call_tool('listed', {'word': 'a'})"),
        ("agent", "inside", "call_tool('listed', {'word': 'a'})"),
        ("coder", "run_python", "download('app')"),
    ],
)
def test_a_request_that_was_not_granted_ends_the_sandbox(page, agent, name, request_):
    new_conversation(page)
    find = "import gc\nlink = [it for it in gc.get_objects() if type(it).__name__ == 'Link'][-1]"

    end = call(as_agent(page, agent), name, code=f"{find}\nawait link.{request_}")

    assert "breaks the protocol" in end["content"]
