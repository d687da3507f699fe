"""Measures how the chat keeps up with a long reply and a long history. Times are in ms."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import BrowserContext, Page

from benchmarks.bench import OURS, Bench, wait_for_snapshot
from tests.support.chat import ELEMENT

#: Resolves a frame after the last reply has all its sections and its last words.
_UNTIL_DRAWN = """async (chat) => {
    const frame = () => new Promise(requestAnimationFrame);
    const deadline = performance.now() + 60_000;
    for (;;) {
        const replies = chat.shadowRoot.querySelectorAll(".assistant .prose");
        const sections = [...(replies[replies.length - 1]?.children ?? [])];
        const end = sections.at(-1)?.lastChild;
        const isEnd = end?.nodeName === "P" && end.textContent === "THE END";
        const isDrawn = isEnd && sections.every((section) => section.firstChild);
        await frame();
        if (isDrawn) return;
        if (performance.now() > deadline) throw new Error("The reply's end was not drawn.");
    }
}"""
_STORE_HISTORY = """async () => {
    await bench.fresh(true);
    for (let n = 0; n < 500; n++) await conversation.send("markdown 60").result;
    await conversation.close();
    return conversation.id;
}"""


def measure(bench: Bench, rounds: int) -> None:
    url = f"{bench.site_url}/ours/index.html"
    with bench.profile() as profile:
        page, _ = bench.visit(profile, "ours", "ours", None)
        wait_for_snapshot(page, "ours")
        history_id = store_history(page)
        page.close()
        for number in range(rounds):
            with bench.surviving("A long reply"):
                lag, task = long_reply(profile, url, f"reply {number}")
                bench.note("drawing lag", OURS, lag)
                bench.note("task while streaming", OURS, task)
            with bench.surviving("A long history"):
                task = long_history(profile, url, f"history {number}", history_id)
                bench.note("task while opening", OURS, task)


def store_history(page: Page) -> str:
    """Returns the id of a conversation of 1,000 messages."""
    return str(page.evaluate(_STORE_HISTORY))


def long_reply(profile: BrowserContext, url: str, id: str) -> tuple[float, float]:
    """The wait for the end of 100 KB of Markdown once its run has ended, and the longest task."""
    tasks: list[float] = []
    with _open_chat(profile, url, id) as page, _tracing(page, tasks):
        lag = page.evaluate(f"""async () => {{
            await {ELEMENT}.conversation.send("markdown 20000").result;
            const ended = performance.now();
            await ({_UNTIL_DRAWN})({ELEMENT});
            return performance.now() - ended;
        }}""")
        page.wait_for_timeout(2000)  # Highlighting may still be on its way.
    return lag, max(tasks)


def long_history(profile: BrowserContext, url: str, id: str, history_id: str) -> float:
    """The longest task while a stored conversation opens."""
    tasks: list[float] = []
    with _open_chat(profile, url, id) as page:
        with _tracing(page, tasks):
            page.evaluate(f"{ELEMENT}.setAttribute('conversation-id', '{history_id}')")
            page.evaluate(f"({_UNTIL_DRAWN})({ELEMENT})")
            page.wait_for_timeout(2000)
        assert len(page.evaluate(f"{ELEMENT}.conversation.messages()")) == 1000
    return max(tasks)


@contextmanager
def _open_chat(profile: BrowserContext, url: str, id: str) -> Iterator[Page]:
    with profile.new_page() as page:
        page.goto(url)
        page.evaluate(f"{ELEMENT}.setAttribute('conversation-id', '{id}')")
        page.wait_for_function(f"() => {ELEMENT}.conversation")
        page.wait_for_timeout(3000)  # A visitor reads and types first.
        yield page


@contextmanager
def _tracing(page: Page, tasks: list[float]) -> Iterator[None]:
    """Adds the CPU time of each task on the page's main thread."""
    browser = page.context.browser
    assert browser
    browser.start_tracing(page=page, categories=["toplevel", "blink.user_timing"])
    try:
        page.evaluate("performance.mark('main thread')")
        yield
    finally:
        events = json.loads(browser.stop_tracing())["traceEvents"]
    [thread] = [(each["pid"], each["tid"]) for each in events if each["name"] == "main thread"]
    on_thread = [each for each in events if (each["pid"], each["tid"]) == thread]
    tasks += (each["tdur"] / 1000 for each in on_thread if "tdur" in each)
