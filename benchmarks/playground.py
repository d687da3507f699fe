"""Measures a playground's Run beside a return visit to the same agent's chat. Times are in ms."""

from statistics import median

from playwright.sync_api import BrowserContext, Page

from benchmarks.bench import Bench, wait_for_snapshot

_TARGET = 1.5
_RUNS_A_ROUND = 3
#: A reader looks at the result, and edits, before they run again.
_PAUSE_MS = 3000

_NOTE_READY = """addEventListener("py-agent-conversation", () => {
    window.readyAt ??= performance.now();
})"""
_RUN = """async () => {
    const playground = document.querySelector("py-agent-playground");
    const started = performance.now();
    playground.shadowRoot.querySelector(".primary").click();
    await playground.updateComplete;
    const chat = playground.shadowRoot.querySelector("py-agent-chat");
    await new Promise((ready) => chat.addEventListener("py-agent-conversation", ready));
    return performance.now() - started;
}"""


def measure(bench: Bench, rounds: int) -> str:
    visits: list[float] = []
    runs: list[float] = []
    with bench.profile() as profile:
        profile.add_init_script(_NOTE_READY)
        with profile.new_page() as page:
            page.goto(f"{bench.site_url}/ours/index.html")
            wait_for_snapshot(page, "ours")
        for _ in range(rounds):
            visits += [_return_visit(bench, profile) for _ in range(_RUNS_A_ROUND)]
            with profile.new_page() as page:
                page.goto(f"{bench.site_url}/playground/index.html")
                page.wait_for_selector(".cm-content")
                _run(page)
                wait_for_snapshot(page, "playground")
                runs += [_run(page) for _ in range(_RUNS_A_ROUND)]
    ratio = median(runs) / median(visits)
    verdict = "met" if ratio <= _TARGET else "missed"
    return "\n".join(
        [
            "| Until the chat is ready | Median | Range |",
            "|---|---|---|",
            _row("A return visit, from navigation", visits),
            _row("Run, after the first", runs),
            f"\nRatio: {ratio:.2f} ×. Target {_TARGET} ×: {verdict}.",
        ]
    )


def _return_visit(bench: Bench, profile: BrowserContext) -> float:
    with profile.new_page() as page:
        page.wait_for_timeout(_PAUSE_MS)
        page.goto(f"{bench.site_url}/ours/index.html")
        return float(page.wait_for_function("window.readyAt", polling=200).json_value())


def _run(page: Page) -> float:
    page.wait_for_timeout(_PAUSE_MS)
    page.locator(".cm-content").press("Enter")
    return float(page.evaluate(_RUN))


def _row(name: str, times: list[float]) -> str:
    return f"| {name} | {median(times):.0f} ms | {min(times):.0f} to {max(times):.0f} ms |"
