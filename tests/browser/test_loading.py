"""Loading recovers from wrong answers, stalls and redeploys, or says why it cannot."""

import mimetypes
import queue
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.browser import ROOT
from tests.support.chat import CONVERSE, ELEMENT, Chat, host_page
from tests.support.puppet import agent_file, call, prompt
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.first_visit

AGENT = """
from pyodide.code import run_js

@tool
def add(a: int) -> int:
    return a + 1

@tool(sandbox=False)
def decode(ctx: ToolContext) -> str:
    ctx.files.write("legacy", "Имя,Город\\nИван,Москва".encode("cp1251"))
    return ctx.files.read_text("legacy")

@tool(sandbox=False)
def javascript(code: str) -> None:
    run_js(code)

agent = Agent(puppet, tools=[add, decode, javascript], plugins=[Code()])
"""
BLOCK = '[tool.py-agent]\nindexes = ["wheels"]\ncode-packages = ["greeting"]'
IMMUTABLE = {"cache-control": "max-age=31536000, immutable"}
SHADOW = f"{ELEMENT}.shadowRoot"
FAILURE = "then(() => null, ({kind, message}) => ({kind, message}))"


@pytest.fixture(scope="module")
def built(module_site):
    make_wheel(module_site.source / "wheels", "greeting", "TEXT = 'hello'")
    return module_site.build(agent_file(AGENT, BLOCK))


@pytest.fixture
def world(built):
    yield built
    built.intercept = lambda exchange: False
    built.server.requests.clear()


def same_length(data):
    middle = len(data) // 2
    return data[:middle] + bytes(64) + data[middle + 64 :]


def test_wrong_answers_that_were_cached_as_immutable_are_replaced(world, any_page):
    page = any_page
    wrong = {
        **dict.fromkeys(["wasm", "worker", "sandbox", "deferred", "chardet"], same_length),
        "base": lambda data: b"<html>Our home page",
        "own": None,
        "markdown-chunk": lambda data: b" " * len(data),
        "highlight-chunk": lambda data: data[:5000],
    }
    wrong = {world.path_of(stem): spoil for stem, spoil in wrong.items()}

    def answer_wrongly(exchange):
        path = "assets/" + exchange.path.rpartition("/")[2]
        body = wrong[path]((world.folder / path).read_bytes()) if wrong[path] else b"Not found"
        status, kind = 200 if wrong[path] else 404, mimetypes.guess_type(path)[0]
        exchange.reply(body, status=status, content_type=kind, headers=IMMUTABLE)
        return True

    page.goto(world.url + "api.html")
    world.intercept = answer_wrongly
    page.evaluate("paths => Promise.all(paths.map(async (p) => (await fetch(p)).blob()))", [*wrong])
    world.intercept = lambda exchange: False

    page.goto(world.url)

    page.evaluate(CONVERSE, "**Bold**\n\n```python\ndef f(): pass\n```")
    page.wait_for_function(f"Boolean({SHADOW}.querySelector('.hljs-keyword'))")
    page.evaluate(CONVERSE, prompt(("decode", {}), ("add", {"a": 1})))
    messages = page.evaluate(f"{ELEMENT}.conversation.messages()")
    results = [message["parts"][0]["text"] for message in messages if message["role"] == "tool"]
    assert [each.partition("\n[")[0] for each in results] == ["Имя,Город\nИван,Москва", "2"]


def test_a_download_ends_only_once_it_stalls_and_can_be_tried_again(world, page):
    pieces = queue.Queue()

    def trickle(exchange):
        if "/wheels-" not in exchange.path:
            return False
        while piece := pieces.get(timeout=60):
            exchange.write(piece, content_type="application/octet-stream")
        return exchange.wait_for_hangup()

    world.intercept = trickle
    page.goto(world.url + "api.html")
    page.clock.install()
    page.evaluate(f"""() => {{
        const onProgress = ({{loaded, total}}) => window.left = total - loaded;
        import("./py-agent.js").then(({{load}}) => load({{onProgress}})).{FAILURE}
            .then((error) => window.error = error);
    }}""")
    size = (world.folder / world.path_of("wheels")).stat().st_size
    for sent in range(1, 4):
        pieces.put(b"x" * 2000)
        page.wait_for_function(f"window.left === {size - 2000 * sent}")
        page.clock.fast_forward(20_000)
    pieces.put(None)
    assert page.evaluate("window.error") is None

    page.clock.fast_forward(20_000)

    error = page.wait_for_function("window.error").json_value()
    assert error["kind"] == "download"
    assert "nothing arrived for 30 s" in error["message"] and "try again" in error["message"]

    world.intercept = lambda exchange: "/chardet-" in exchange.path and exchange.wait_for_hangup()
    page.evaluate("start()")
    sooner = """const { prototype } = XMLHttpRequest;
        const { set } = Object.getOwnPropertyDescriptor(prototype, "timeout");
        Object.defineProperty(prototype, "timeout", {
            set(ms) { set.call(this, self.isHurried ? ms / 100 : ms) },
        });"""
    call(page, "javascript", code=f"{{ {sooner} }}; self.isHurried = true")
    assert "the download stalled" in call(page, "decode")["content"]
    world.intercept = lambda exchange: False
    call(page, "javascript", code="self.isHurried = false")
    assert "Иван" in call(page, "decode")["content"]


def test_a_stalled_manifest_or_chunk_ends_too(world, page):
    world.intercept = lambda exchange: (
        exchange.path.endswith((".json", world.path_of("markdown-chunk")))
        and exchange.wait_for_hangup()
    )
    page.clock.install()
    with page.expect_request("**/markdown-chunk-*"):
        chat = Chat(page, world.url)

    with page.expect_console_message(lambda message: "shown as plain text" in message.text):
        page.clock.fast_forward(31_000)

    expect(chat.part("error")).to_contain_text("py-agent.json (nothing arrived for 30 s)")
    expect(chat.button("Try again")).to_be_visible()


@pytest.mark.first_visit(False)
def test_an_asset_that_a_redeploy_removed_asks_for_a_reload(site, page):
    make_wheel(site.source / "wheels", "greeting", "TEXT = 'hello'")
    site.build(agent_file(AGENT, BLOCK))
    # So that the page cannot get them ahead of need.
    held = ["/chardet-", "/package-", "/sandbox-"]
    site.intercept = lambda exchange: (
        any(stem in exchange.path for stem in held) and not exchange.reply("", status=404)
    )
    chat = Chat(page, site.url).idle()
    page.evaluate("""async () => {
        const { load } = await import("./py-agent.js");
        const open = async () => (await load()).conversation();
        window.others = [await open(), await open()];
    }""")
    send = f"([n, text]) => others[n].send(text).result.{FAILURE}"
    assert page.evaluate(send, [0, prompt(("decode", {}))]) is None

    sandbox = site.folder / site.path_of("sandbox")
    for stem in ("chardet", "package-greeting", "sandbox"):
        site.remove(stem)
    chat.send(prompt(("add", {"a": 1})))

    expect(chat.part("error")).to_contain_text("This site has been updated")
    expect(chat.part("error").get_by_role("button")).to_have_text(["Reload"])
    expect(chat.part("tool")).to_contain_text("Interrupted")
    assert page.evaluate(send, [0, prompt(("decode", {}))])["kind"] == "outdated"

    (site.folder / site.path_of("sandbox")).rename(sandbox)
    held.remove("/sandbox-")
    importing = prompt(("run_python", {"code": "import greeting"}))
    assert page.evaluate(send, [1, importing])["kind"] == "outdated"


@pytest.mark.parametrize(
    ("missing", "said"),
    [
        ("URL.parse", "too old for the chat. It needs Chrome 126, Firefox 126 or Safari 18"),
        # Without this the rest of py-agent.js throws as it loads.
        ("URL.parse; delete window.Set", "too old"),
        ("window.WebAssembly", "needs WebAssembly, which is turned off"),
    ],
    ids=["old", "ancient", "lockdown"],
)
def test_a_browser_that_cannot_run_it_gets_a_plain_message(world, page, missing, said):
    body = (
        '<py-agent-chat id="inline"></py-agent-chat><py-agent-chat mode="bubble"></py-agent-chat>'
    )
    restore = '<script type="module">window.Set = kept</script>'
    head = f"<script>kept = Set; delete {missing}</script>"
    url = host_page(world, body, head=head)
    with (world.root / "host.html").open("a") as file:
        file.write(restore)

    page.goto(url)

    expect(page.locator("#inline [part=error]")).to_contain_text(said)
    page.get_by_text("Chat unavailable").click()
    expect(page.locator("[mode=bubble]").get_by_text(said)).to_be_visible()
    assert not any(".bin" in request.path for request in world.server.requests)


def test_load_rejects_in_a_browser_that_is_too_old(world, page):
    page.goto(world.url + "api.html")

    error = page.evaluate(f"(delete Promise.withResolvers, start().{FAILURE})")

    assert error["kind"] == "unsupported" and "too old" in error["message"]


def test_an_old_browser_can_parse_the_script_that_tells_it_so(world):
    """Lowering it for browsers of 2021 changes nothing, so it has no later syntax."""

    def printed(target):
        command = [ROOT / "web/node_modules/.bin/esbuild", f"--target={target}"]
        return subprocess.check_output([*command, world.folder / "py-agent.js"])

    assert printed("chrome91,firefox90,safari15") == printed("esnext")
