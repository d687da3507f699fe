"""Times py-agent and the other libraries at the same work."""

from playwright.sync_api import Page

from benchmarks.bench import OURS, PLAIN, STOCK, WLLAMA, Bench, wait_for_snapshot

#: Each contender's module in contenders/, and the argument for its `start`.
CONTENDERS = {
    OURS: ("ours", "ours"),
    STOCK: ("pyodide", None),
    PLAIN: ("plain", None),
    "openai-agents": ("pyodide", "openai_agents"),
    "pydantic-ai": ("pyodide", "pydantic_ai"),
    "ai": ("ai", None),
    "pi-agent-core": ("pi", None),
}


def warm_server(bench: Bench, name: str) -> None:
    """The web server compresses each file when it is first asked for."""
    with bench.profile() as profile:
        bench.visit(profile, *CONTENDERS[name], None if name == STOCK else "hello")


def slow_first_visit(bench: Bench, name: str) -> None:
    with bench.profile() as profile, bench.slow_line(10):
        _, took = bench.visit(profile, *CONTENDERS[name], None if name == STOCK else "hello")
        bench.note("slow visit", name, took)


def contender(bench: Bench, name: str) -> None:
    """A first visit, a return visit, and then the work of a page that is running."""
    hello = None if name == STOCK else "hello"
    with bench.profile() as profile:
        for visit in ("first", "return"):
            page, took = bench.visit(profile, *CONTENDERS[name], hello)
            counted = bench.counted()
            bench.note(f"{visit} visit", name, took)
            bench.note(f"{visit} bytes", name, counted["siteAtFirstReply"] or counted["site"])
            if name == OURS:
                wait_for_snapshot(page, "ours")
            if visit == "first":
                page.close()
        if name == OURS:
            page.close()
            page, took = bench.visit(profile, *CONTENDERS[name], "turns 1")
            bench.note("first tool", name, took)
        if name != STOCK:
            _work(bench, page, name)


def _work(bench: Bench, page: Page, name: str) -> None:
    def timed(measure: str, prompt: str, stored: bool = False) -> None:
        # The first call starts the conversation's sandbox, which is timed as "first tool".
        fresh = "(stored) => bench.fresh(stored).then(() => bench.ask('turns 1'))"
        with bench.surviving(f"{name}: {measure}"):
            page.evaluate(fresh, stored)
            bench.note(measure, name, page.evaluate("(prompt) => bench.ask(prompt)", prompt))

    page.evaluate("bench.ask('deltas 2000').then(() => bench.ask('turns 50'))")
    timed("deltas", "deltas 20000")
    timed("arguments", "arguments")
    timed("turns", "turns 50")
    if name == OURS:
        timed("turns stored", "turns 50", stored=True)
        timed("ten times the deltas", "deltas 200000")
    if name in (OURS, PLAIN):
        for messages in (100, 1000):
            bench.note(f"turn at {messages}", name, page.evaluate(f"bench.turnAt({messages})"))
            bench.note(f"request at {messages}", name, bench.counted()["request"])


def local_model(bench: Bench) -> None:
    """The two take many short turns, as a shared machine's speed drifts within seconds."""
    start = """async (isOurs) => {
        window.timed = await (await import("/contenders/local.js")).start(isOurs);
        await timed();
    }"""
    with bench.profile() as profile:
        pages = {name: profile.new_page() for name in (OURS, WLLAMA)}
        for name, page in pages.items():
            page.goto(f"{bench.site_url}/index.html")
            page.evaluate(start, name == OURS)
        wait_for_snapshot(pages[OURS], "local")
        for number in range(16):
            for name in (OURS, WLLAMA) if number % 2 else (WLLAMA, OURS):
                reply = pages[name].evaluate("timed()")
                assert reply["tokens"] == 25 and reply["text"], reply
                rate = 1000 * (reply["tokens"] - 1) / reply["writingMs"]
                bench.note("tokens a second", name, rate)
                bench.note("first token", name, reply["waitMs"])
