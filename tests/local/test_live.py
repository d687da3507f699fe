"""SmolLM2 in the tab. Run with `pytest -m live`."""

from shutil import which

import pytest
from playwright.sync_api import expect

from benchmarks.scoreboard.server import model_file
from tests.support.browser import ask, start
from tests.support.chat import Chat
from tests.support.gguf_models import smollm2

pytestmark = [pytest.mark.live, pytest.mark.timeout(900)]

AGENT = '''
# /// script
# [tool.py-agent]
# offline = true
# ///
from py_agent import Agent, tool
from py_agent.providers import Local

@tool
def convert(km: float) -> float:
    """Convert kilometres to miles."""
    import js
    assert js.origin == "null", "This is not the sandbox."
    return round(km * 0.621371, 1)

model = Local("smollm2.gguf", context_window=1024, temperature=0, max_tokens=60)
agent = Agent(model, instructions="Be brief.", tools=TOOLS)
'''
WATCH = """window.events = [];
addEventListener("py-agent-event", ({detail}) => events.push(detail), true)"""
SLOW = {"timeout": 300_000}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return {"smollm2.gguf": smollm2(tmp_path_factory.mktemp("smollm2") / "m.gguf").read_bytes()}


def test_it_streams_and_calls_a_sandboxed_tool_with_the_network_off(site, page, files):
    page.add_init_script(WATCH)
    chat = Chat(page, site.build(AGENT.replace("TOOLS", "[convert]"), files).url)
    chat.send("What is the capital of France?")
    chat.button("Download").click()
    expect(chat.part("usage")).to_be_attached(**SLOW)
    page.wait_for_function("navigator.serviceWorker.controller", **SLOW)

    site.intercept = lambda exchange: exchange.connection.shutdown(2) or True
    page.context.set_offline(True)
    page.reload()
    chat.anew().send("Convert 5 km to miles.")
    page.wait_for_function("events.some((event) => event.type === 'run_end')", **SLOW)

    events = page.evaluate("events")
    results = [(e["status"], e["content"]) for e in events if e["type"] == "tool_end"]
    assert results[0] == ("ok", "3.1")
    assert len([e for e in events if e["type"] == "part_delta" and e["kind"] == "text"]) > 1
    expect(chat.replies.last).to_contain_text("3.1")


def test_it_replies_in_each_browser(site, any_page, files):
    start(any_page, site.build(AGENT.replace("TOOLS", "[]"), files))

    assert "Paris" in ask(any_page, "What is the capital of France?")["text"]


SHOP = '''
from py_agent import Agent
from py_agent.plugins import Files
from py_agent.providers import Local

def get_order(number: int) -> dict:
    """Get an order's status, item and tracking code."""
    return {"status": "shipped", "item": "desk lamp", "tracking_code": "ZX-7731"}

model = Local("smollm2.gguf", context_window=2048, temperature=0, max_tokens=100)
agent = Agent(model, tools=[get_order], plugins=[Files(read_only=True)])
'''


@pytest.mark.skipif(not which("llama-quantize"), reason="It needs llama.cpp's llama-quantize.")
@pytest.mark.timeout(2400)
def test_the_scoreboards_model_calls_a_tool_reads_a_file_and_answers_unaided(site, page):
    page.add_init_script(WATCH)
    chat = Chat(page, site.build(SHOP, {"smollm2.gguf": model_file("1.7B").read_bytes()}).url)

    def reply():
        page.wait_for_function("events.some(({type}) => type === 'run_end')", timeout=1_200_000)
        page.evaluate("events.length = 0")
        return chat.replies.last

    chat.send("What is the status of order 1042?")
    chat.button("Download").click()
    expect(reply()).to_contain_text("shipped")

    chat.anew().send("What is the capital of Portugal?")
    expect(reply()).to_contain_text("Lisbon")

    invoice = {"name": "invoice.txt", "mimeType": "text/plain", "buffer": b"Due: 16 June 2027"}
    chat.anew().part("composer").locator("[type=file]").set_input_files(invoice)
    chat.send("When is this invoice due?")
    expect(reply()).to_contain_text("16")
