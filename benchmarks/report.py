"""Turns samples into Markdown tables and a chart."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan, nan
from statistics import fmean, median

from benchmarks.bench import OURS, PLAIN, STOCK, WLLAMA

Samples = Mapping[str, Mapping[str, Sequence[float]]]

_TIMES = {
    "slow visit": "First visit at 10 Mbit/s",
    "first visit": "First visit",
    "return visit": "Return visit",
    "deltas": "20,000 deltas",
    "arguments": "100 KB of arguments",
    "turns": "50 tool turns",
}


def report(samples: Samples) -> str:
    """Whatever was not measured is left out."""
    sections = [_targets(samples)]
    if samples.get("first bytes"):
        sections = [_comparison(samples), *sections, _chart(samples)]
    return "\n\n".join("\n".join(lines) for lines in sections)


def local_report(samples: Samples) -> str:
    rates = samples["tokens a second"]
    ratio = median(ours / direct for ours, direct in zip(rates[OURS], rates[WLLAMA], strict=True))
    lines = ["| | Tokens a second: median (range) | First token |", "|---|---|---|"]
    for name in (OURS, WLLAMA):
        rate = f"{median(rates[name]):.1f} ({min(rates[name]):.1f}–{max(rates[name]):.1f})"
        lines.append(f"| {name} | {rate} | {median(samples['first token'][name]):.0f} ms |")
    verdict = "met" if ratio >= 0.95 else "MISSED"
    return "\n".join(
        [*lines, f"\nMedian ratio of a pair: {ratio:.2f} ×. Target 0.95 ×: {verdict}."]
    )


def _comparison(samples: Samples) -> Iterator[str]:
    yield f"| Seconds: median (range) | MB | {' | '.join(_TIMES.values())} |"
    yield "|---" * (len(_TIMES) + 2) + "|"
    for name, sizes in samples["first bytes"].items():
        cells = [_spread(samples.get(measure, {}).get(name, ())) for measure in _TIMES]
        yield f"| {name} | {median(sizes) / 1e6:.2f} | {' | '.join(cells)} |"


def _spread(times: Sequence[float]) -> str:
    if not times:
        return ""
    return f"{median(times) / 1000:.2f} ({min(times) / 1000:.2f}–{max(times) / 1000:.2f})"


def _targets(samples: Samples) -> Iterator[str]:
    def of(measure: str, name: str = OURS) -> float:
        return median(samples.get(measure, {}).get(name) or [nan])

    def mean_of(measure: str) -> float:
        return fmean(samples.get(measure, {}).get(OURS) or [nan])

    def worst(measure: str) -> float:
        return max(samples.get(measure, {}).get(OURS) or [nan])

    stock, again = of("first visit", STOCK), of("return visit", STOCK)
    rows: list[tuple[str, float, float | None, str]] = [
        (
            "First visit at 10 Mbit/s, relative to stock Pyodide",
            of("slow visit") / of("slow visit", STOCK),
            0.9,
            "×",
        ),
        ("First visit, relative to stock Pyodide", of("first visit") / stock, 0.6, "×"),
        ("Return visit, relative to stock Pyodide", of("return visit") / again, 0.2, "×"),
        (
            "First sandboxed tool result on a return visit, relative to stock Pyodide",
            of("first tool") / again,
            0.45,
            "×",
        ),
        (
            "Download before the first reply, on a first visit",
            worst("first bytes") / 1e6,
            5.5,
            "MB",
        ),
        (
            "Download before the first reply, on a return visit",
            worst("return bytes") / 1e3,
            100,
            "KB",
        ),
    ]
    for measure, limit in (("deltas", 1.5), ("arguments", 1.5), ("turns", 2)):
        title, others = _TIMES[measure], set(samples.get(measure, {})) - {OURS, PLAIN}
        rows.append(
            (f"{title}, relative to plain fetch", of(measure) / of(measure, PLAIN), limit, "×")
        )
        if others and measure != "turns":
            ratio = of(measure) / min(of(measure, name) for name in others)
            rows.append((f"{title}, relative to the fastest other library", ratio, 1, "×"))
    own = {n: of(f"turn at {n}") - of(f"turn at {n}", PLAIN) for n in (100, 1000)}
    rows += [
        (
            "50 tool turns saved to IndexedDB, relative to plain fetch",
            of("turns stored") / of("turns", PLAIN),
            2.5,
            "×",
        ),
        ("200,000 deltas, relative to 20,000", of("ten times the deltas") / of("deltas"), 12, "×"),
        (
            f"Overhead per turn with 1,000 messages ({own[1000]:.1f} ms), relative to 100 messages "
            f"({own[100]:.1f} ms). The target is the growth in request size.",
            own[1000] / own[100],
            round(of("request at 1000") / of("request at 100"), 1),
            "×",
        ),
    ]
    for agent, most in (("no tool", 145), ("one tool", 208), ("a tool and code", 303)):
        for visit in ("first", "return"):
            size = worst(f"memory, {visit} visit, {agent}") / 1e6
            rows.append((f"Memory on a {visit} visit, with {agent}", size, most, "MB"))
    more = worst("memory, 20 conversations") - worst("memory, return visit, one tool")
    rows += [
        ("More memory for 20 idle conversations than for one", more / 1e6, 300, "MB"),
        ("Wait for the end of a 100 KB reply, after its run", worst("drawing lag"), 1000, "ms"),
        ("Longest task's CPU time, while it streams", worst("task while streaming"), 50, "ms"),
        (
            "Longest task's CPU time, while opening 1,000 messages",
            worst("task while opening"),
            50,
            "ms",
        ),
        ("Worker heap size when ready", worst("heap ready") / 1e6, 64, "MB"),
        ("Worker heap growth over 1,000 runs", worst("heap growth") / 1e6, 0, "MB"),
        (
            "Growth in live Python container objects over 1,000 runs",
            worst("object growth"),
            None,
            "objects",
        ),
        (
            "A turn's CPU time at 5,000 turns, relative to 100, with `Compaction`",
            mean_of("compacted turn at 5000") / mean_of("compacted turn at 100"),
            1.3,
            "×",
        ),
        ("The longest that `Redaction` holds the worker", worst("redaction holds"), 200, "ms"),
        ("The longest that it takes over a 5 MB result", worst("redaction takes"), None, "ms"),
        ("The single file", worst("single file") / 1e6, 11, "MB"),
        ("Searching 1,000 pages", of("search"), 200, "ms"),
        ("The first search of 1,000 pages, which fetches their index", of("index"), None, "ms"),
    ]
    yield "| Measurement | Result | Target (at most) | Met |"
    yield "|---|---|---|---|"
    for title, value, most, unit in rows:
        if isnan(value):
            continue
        shown = f"{value:.2f}" if unit in ("×", "MB") else f"{value:,.0f}"
        verdict = "| " if most is None else f"{most:g} {unit} | {'yes' if value <= most else 'NO'}"
        yield f"| {title} | {shown} {unit} | {verdict} |"


def _chart(samples: Samples, width: int = 50) -> Iterator[str]:
    yield "```text"
    yield "█ up to the fastest round, ░ up to the slowest"
    for measure, title in _TIMES.items():
        if not samples.get(measure):
            continue
        yield f"\n{title}"
        scale = width / max(max(times) for times in samples[measure].values())
        for name, times in sorted(samples[measure].items(), key=lambda row: median(row[1])):
            bar = ("█" * max(1, round(min(times) * scale))).ljust(round(max(times) * scale), "░")
            yield f"  {name:<14}{bar} {median(times) / 1000:.2f} s"
    yield "```"
