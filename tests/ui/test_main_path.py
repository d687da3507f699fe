"""Typing, streaming, a sandboxed tool and Stop, on a first visit in each browser as it comes."""

import threading

import pytest

from tests.support import chat_server
from tests.support.chat import ELEMENT

AGENT = '''
from py_agent import Agent, tool
from py_agent.providers import OpenAIChat

@tool
def convert(km: float) -> float:
    """Convert kilometres to miles."""
    return round(km * 0.621371, 1)

agent = Agent(OpenAIChat("test", base_url="{url}/v1"), tools=[convert])
'''
ROOT = f"{ELEMENT}.shadowRoot"


@pytest.fixture(scope="module")
def frugal():
    return False


def text_of(part):
    return f"({ROOT}.querySelector('[part~={part}]')?.innerText ?? '')"


@pytest.mark.all_engines
def test_a_visitor_types_sees_a_tool_and_a_stream_and_stops_it(site, servers, any_page):
    page, hung_up = any_page, threading.Event()

    def model(exchange):
        last = exchange.json()["messages"][-1]
        if last["role"] != "tool":
            chat_server.call(exchange, "convert", {"km": 42})
            return
        chat_server.delta(exchange, content=f"That is **{last['content']} miles")
        if exchange.wait_for_hangup(90):
            hung_up.set()

    page.goto(site.build(AGENT.format(url=servers(model).url)).url)
    page.wait_for_function(f"Boolean({ROOT}?.querySelector('textarea'))")
    was_loaded = page.evaluate(f"""() => {{
        const box = {ROOT}.querySelector("textarea");
        box.value = "How far is 42 km?";
        box.dispatchEvent(new KeyboardEvent("keydown", {{ key: "Enter" }}));
        return Boolean({ELEMENT}.conversation);
    }}""")

    assert not was_loaded
    page.wait_for_function(f"{ROOT}.querySelector('strong')?.innerText === '26.1 miles'")
    assert page.evaluate(text_of("user-text")) == "How far is 42 km?"
    page.evaluate(f"{ROOT}.querySelector('[part=tool] summary').click()")
    page.wait_for_function(rf"/Convert[^]*Result\s+26.1/.test({text_of('tool')})")

    page.evaluate(f"{ROOT}.querySelector('[part=stop]').click()")

    assert hung_up.wait(30)
    page.wait_for_function(f"{text_of('note')} === 'Stopped'")
    assert "26.1 miles" in page.evaluate(text_of("assistant"))
    script = page.evaluate("fetch('py-agent.js').then((response) => response.text())")
    assert script == (site.folder / "py-agent.js").read_text()
    assert any(each.path.endswith(site.path_of("wasm")) for each in site.server.requests)
