"""Measures the browser's memory, over that of a blank tab. Sizes are in bytes."""

import time

from playwright.sync_api import BrowserContext, Page

from benchmarks.bench import OURS, Bench, wait_for_snapshot
from benchmarks.memory import Memory

#: Each site's folder, and the prompts that use all that its agent has.
_SITES = {
    "no tool": ("no-tool", ["hello"]),
    "one tool": ("ours", ["turns 1"]),
    "a tool and code": ("code", ["turns 1", "code"]),
}
#: Too soon for Chromium to collect the garbage of an idle page.
_SOON_SECONDS = 3
#: An ended sandbox's frame has gone by then.
_IDLE_SECONDS = 15
_MORE_CONVERSATIONS = """async (count) => {
    while (count--) {
        const conversation = await runtime.conversation();
        const { text } = await conversation.send("turns 1").result;
        if (text !== "1") throw new Error(text);
    }
}"""


def measure(bench: Bench) -> None:
    for name, (folder, prompts) in _SITES.items():
        with bench.profile() as profile:
            memory = Memory(profile)
            for visit in ("first", "return"):
                page = _only_tab(bench, profile)
                blank = memory.now()
                bench.start(page, "ours", folder, None)
                for prompt in prompts:
                    page.evaluate("(prompt) => bench.ask(prompt)", prompt)
                wait_for_snapshot(page, folder)
                time.sleep(_SOON_SECONDS)
                bench.note(f"memory, {visit} visit, {name}", OURS, memory.now() - blank)
            if name == "one tool":
                with memory.watching():
                    page.evaluate(_MORE_CONVERSATIONS, 19)
                    time.sleep(_IDLE_SECONDS)
                bench.note("memory, 20 conversations", OURS, memory.now() - blank)


def _only_tab(bench: Bench, profile: BrowserContext) -> Page:
    others, page = profile.pages, profile.new_page()
    for other in others:
        other.close()
    page.goto(f"{bench.site_url}/index.html")
    time.sleep(_SOON_SECONDS)
    return page
