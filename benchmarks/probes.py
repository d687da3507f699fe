"""Measures that look inside the agent worker, with the agents of contenders/probes.py."""

import json
from typing import Any

from playwright.sync_api import Page

from benchmarks.bench import OURS, Bench, wait_for_snapshot

_ASK = """async ([agent, prompt]) => {
    const conversation = await runtime.conversation();
    const { text } = await conversation.send(prompt, { agent }).result;
    return conversation.close().then(() => text);
}"""
#: Two rounds of compaction, or more.
_TURNS_TIMED = 100


def heap(bench: Bench) -> None:
    with bench.profile() as profile:
        page, _ = bench.visit(profile, "ours", "probes", None)
        bench.note("heap ready", OURS, _ask(page, "heap")[0])
        wait_for_snapshot(page, "probes")
        page.close()
        page, _ = bench.visit(profile, "ours", "probes", None)
        bench.note("heap ready", OURS, _ask(page, "heap")[0])
        _memory(bench, page)


def search(bench: Bench) -> None:
    with bench.profile() as profile:
        page, _ = bench.visit(profile, "ours", "search", None)
        wait_for_snapshot(page, "search")
        _search(bench, page)


def long_conversation(bench: Bench) -> None:
    """The two conversations take turns, as a shared machine's speed drifts."""
    grow = """async (turns) => {
        const conversation = await runtime.conversation();
        const turn = async () => {
            const began = performance.now();
            await conversation.send("Go on. ".repeat(20), { agent: "compacted" }).result;
            return performance.now() - began;
        };
        for (let count = 0; count < turns; count++) await turn();
        (window.turnAt ??= {})[turns] = turn;
    }"""
    with bench.profile() as profile:
        page, _ = bench.visit(profile, "ours", "probes", None)
        for turns in (5000, 100):
            page.evaluate(grow, turns)
        for _ in range(_TURNS_TIMED):
            for turns in (5000, 100):
                bench.note(f"compacted turn at {turns}", OURS, page.evaluate(f"turnAt[{turns}]()"))


def redaction(bench: Bench) -> None:
    with bench.profile() as profile:
        page, _ = bench.visit(profile, "ours", "probes", None)
        for kind in ("log", "json", "secrets", "one word"):
            held, took = _ask(page, "redacted", kind)
            bench.note("redaction holds", OURS, held)
            bench.note("redaction takes", OURS, took)


def _ask(page: Page, agent: str, prompt: str = "?") -> Any:
    return json.loads(page.evaluate(_ASK, [agent, prompt]))


def _memory(bench: Bench, page: Page) -> None:
    runs = """async (count) => {
        while (count--) await bench.fresh(count % 2).then(() => bench.ask("turns 1"));
    }"""
    page.evaluate(runs, 1000)
    before = _ask(page, "heap")
    page.evaluate(runs, 1000)
    after = _ask(page, "heap")
    bench.note("heap growth", OURS, after[0] - before[0])
    bench.note("object growth", OURS, after[1] - before[1])


def _search(bench: Bench, page: Page) -> None:
    search = """async () => {
        const began = performance.now();
        const run = conversation.send("how does a tool feed a quokka", {agent: "search"});
        const { text } = await run.result;
        if (!text.startsWith("pages/617.md")) throw new Error(text);
        return performance.now() - began;
    }"""
    bench.note("index", OURS, page.evaluate(search))
    bench.note("search", OURS, page.evaluate(search))
    page.close()
