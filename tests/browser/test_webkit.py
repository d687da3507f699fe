"""Guards whose other tests need Playwright or run too long, and WebKit's own faults."""

import json

import pytest

from tests.support import chat_server
from tests.support.chat import CONVERSE, ELEMENT
from tests.support.firefox import until
from tests.support.puppet import agent_file, call, calls, prompt

KEY = "visitor-key-5f1c9e0b77d2"
SHADOW = f"{ELEMENT}.shadowRoot"
AGENT = """
from py_agent.providers import OpenAIChat

@tool(network=["{api}"])
async def get(url: str, ctx: ToolContext):
    return (await ctx.fetch(url)).json()

@tool(approval=True, sandbox=False)
def pay(amount: int) -> str:
    return f"Paid {amount}"

agents = [
    Agent(puppet, tools=[get, pay], plugins=[Code(timeout=1)]),
    Agent(OpenAIChat("m", base_url="{api}/v1"), name="keyed"),
    Agent(OpenAIChat("m", base_url="{api}/moved"), name="moved"),
]
"""
API = """([key]) => {
    const chat = document.querySelector("py-agent-chat");
    chat.getApiKey = () => key;
    window.conversation = chat.conversation;
    window.collect = async (run) => {
        const events = [];
        for await (const event of run) events.push(event);
        return { ...(await run.result), events };
    };
}"""


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    elsewhere = module_servers(lambda exchange: chat_server.say(exchange, "Hi"))

    def answer(exchange):
        if exchange.path.startswith("/moved"):
            exchange.reply(b"", status=307, headers={"location": elsewhere.url})
        elif exchange.command == "POST":
            said = f"Refused: {exchange.headers['authorization']}"
            exchange.reply({"error": {"message": said}}, status=400)
        else:
            exchange.reply({"cookie": exchange.headers["cookie"]})

    module_site.api, module_site.elsewhere = module_servers(answer), elsewhere
    return module_site.build(agent_file(AGENT.replace("{api}", module_site.api.url)))


@pytest.fixture(scope="module")
def page(world, webkit):
    with webkit.page() as page:
        page.goto(world.url)
        page.evaluate(CONVERSE, "Hi")
        page.evaluate(API, [KEY])
        yield page


def test_a_reply_runs_no_script_and_loads_an_image_only_after_a_click(page, servers):
    other = servers(lambda exchange: exchange.reply(""))
    tags = f'<script>ran = 1</script> <img src="{other.url}/tag" onerror="ran = 1">'
    links = "[a](javascript:ran=1) [b](data:text/html,x) [c](/page)"
    images = f"![first]({other.url}/unasked) ![second]({other.url}/clicked)"
    reply = f"[...{SHADOW}.querySelectorAll('[part~=assistant]')].at(-1)"
    second = f"[...{reply}.querySelectorAll('button')].find((b) => b.innerText.includes('second'))"

    page.evaluate(CONVERSE, "\n\n".join([tags, links, images]))

    page.wait_for_function(f"Boolean({second})")
    assert tags in page.evaluate(f"{reply}.textContent")
    shown = f"[...{reply}.querySelectorAll('a, script, img')].map((each) => each.textContent)"
    assert page.evaluate(shown) == ["c"]
    page.evaluate(f"{second}.click()")
    until(lambda: other.requests, "the image to be asked for")
    assert [request.path for request in other.requests] == ["/clicked"]
    assert page.evaluate("window.ran") is None


def test_a_tools_fetch_has_no_cookies_no_redirects_and_no_other_origin(page, world):
    page.evaluate("document.cookie = 'session=secret; path=/'")
    urls = [f"{world.api.url}/echo", f"{world.api.url}/moved", world.elsewhere.url]

    listed, moved, unlisted = calls(page, *(("get", {"url": url}) for url in urls))

    assert json.loads(listed["content"]) == {"cookie": None}
    assert "redirect" in moved["content"] and "network=" in unlisted["content"]
    assert world.elsewhere.requests == []


def test_a_key_stays_with_its_origin_and_out_of_errors_and_exports(page, world):
    send = "agent => collect(conversation.send('Hi', {agent}))"

    refused, moved = page.evaluate(send, "keyed"), page.evaluate(send, "moved")

    assert "Refused: Bearer" in refused["error"]["message"]
    assert "redirect" in moved["error"]["message"] and world.elsewhere.requests == []
    export = page.evaluate("conversation.export().then((made) => made.text?.() ?? made)")
    assert "Heard: Hi" in export and KEY not in json.dumps([refused, moved, export])
    page.evaluate(send, "agent")


def test_a_tool_runs_only_if_offered_valid_and_approved(page):
    unknown, invalid = calls(page, ("steal", {}), ("pay", {"amount": "much"}))
    assert (unknown["status"], invalid["status"]) == ("error", "error")

    paused = page.evaluate("p => collect(conversation.send(p))", prompt(("pay", {"amount": 5})))

    assert paused["outcome"] == "paused" and "Paid" not in json.dumps(paused)
    approve = f"[...{SHADOW}.querySelectorAll('button')].find((b) => b.innerText === 'Approve')"
    page.wait_for_function(f"Boolean({approve})")
    page.evaluate(f"{approve}.click()")
    paid = "conversation.messages().then((all) => all.at(-2).parts[0].text === 'Paid 5')"
    page.wait_for_function(f"!conversation.running && {paid}")


@pytest.mark.parametrize(
    ("tool", "endless"), [("run_python", "while True: pass"), ("run_javascript", "for (;;) {}")]
)
def test_an_endless_loop_that_timed_out_gives_its_core_back(page, webkit, tool, endless):
    assert "timed out" in call(page, tool, code=endless)["content"]

    # A busy thread may be caught in a pause, so it takes many looks in a row.
    until(lambda: not any(webkit.busy_workers() for _ in range(30)), "idle workers", seconds=30)
