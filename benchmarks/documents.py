"""Measures how long `Files` takes over a large document, beside its library alone."""

import json
import random
from collections import defaultdict
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.bench import Bench, wait_for_snapshot
from benchmarks.prepare import WORK
from tests.support.documents import placed_pdf, workbook

_ROWS, _PAGES = 50_000, 300
#: Only the very end of each file has this.
_LAST = "quokka"
_WORDS = ["north", "south", "invoice", "paid", "order", "the", "of", "delivery", "late", "account"]

#: By file, its label, the tool that runs the library alone, and the target for their ratio.
_FILES = {
    "narrow.xlsx": ("The last five of 50,000 rows, of 8 columns", "calamine", 2),
    "wide.xlsx": ("The same, of 25 columns", "calamine", 2),
    "long.pdf": ("A search of a PDF of 300 pages, of prose and tables", "pdfium", None),
}

_OPEN = """async (id) => {
    const { load } = await import("/documents/py-agent.js");
    window.conversation = await (await load()).conversation({ id });
    window.input ??= document.body.appendChild(document.createElement("input"));
    input.type = "file";
}"""
_ASK = """async (prompt) => {
    const began = performance.now();
    const { text } = await conversation.send(prompt, { attachments: input.files }).result;
    input.value = "";
    return [performance.now() - began, text];
}"""


def measure(bench: Bench, rounds: int) -> str:
    samples: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    folder = _write_files(WORK / "documents")
    for _ in range(rounds):
        with bench.profile() as profile:
            page = profile.new_page()
            for name, (_, library, _) in _FILES.items():
                _open(page, bench, name)
                wait_for_snapshot(page, "documents")
                # The small file starts both sandboxes, and loads their libraries.
                for file in (folder / f"small{Path(name).suffix}", folder / name):
                    page.set_input_files("input", file)
                    page.evaluate(_ASK, "Take")
                    alone, ours = _time(page, library, path=file.name), _read(page, file.name)
                _open(page, bench, name)
                samples[name].append((alone, ours, _read(page, name)))
    lines = [
        "| What | The library alone | `Files` | Ratio (range) | Target | After a reload |",
        "|---|---|---|---|---|---|",
    ]
    for name, (label, _, target) in _FILES.items():
        alone, ours, again = (median(each) / 1000 for each in zip(*samples[name], strict=True))
        ratios = [each[1] / each[0] for each in samples[name]]
        ratio = f"{median(ratios):.2f} × ({min(ratios):.2f}–{max(ratios):.2f})"
        limit = f"{target} ×" if target else ""
        cells = [label, f"{alone:.2f} s", f"{ours:.2f} s", ratio, limit, f"{again:.2f} s"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _open(page: Page, bench: Bench, id: str) -> None:
    page.goto(f"{bench.site_url}/index.html")
    page.evaluate(_OPEN, id)


def _read(page: Page, name: str) -> float:
    if name.endswith(".pdf"):
        return _time(page, "search_files", query=f"{_LAST} {name}")
    return _time(page, "read_file", path=name, start=1 if "small" in name else _ROWS - 3)


def _time(page: Page, tool: str, **arguments: object) -> float:
    milliseconds, text = page.evaluate(_ASK, json.dumps([tool, arguments]))
    assert _LAST in text, text
    return float(milliseconds)


def _write_files(folder: Path) -> Path:
    draw = random.Random(1)

    def cell(column: int) -> object:
        match column % 4:
            case 0:
                return f"{draw.choice(_WORDS)} {draw.randrange(1000)}"
            case 1:
                return draw.randrange(10_000)
            case 2:
                return draw.randrange(1_000_000) / 100
        return date(2020, 1, 1) + timedelta(draw.randrange(2000))

    def sheet(width: int) -> bytes:
        return workbook(Sales=[*([*map(cell, range(width))] for _ in range(_ROWS)), [_LAST]])

    def pdf_page() -> list[tuple[float, float, str]]:
        prose = [(50, 50 + 14 * n, " ".join(draw.choices(_WORDS, k=14))) for n in range(35)]
        table = [(50 + 100 * x, 570 + 14 * y, str(cell(x))) for y in range(12) for x in range(5)]
        return [*prose, *table]

    end = [(50.0, 50.0, _LAST)]
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in {
        "small.xlsx": workbook(Sales=[[_LAST]]),
        "small.pdf": placed_pdf(end),
        "narrow.xlsx": sheet(8),
        "wide.xlsx": sheet(25),
        "long.pdf": placed_pdf(*(pdf_page() for _ in range(_PAGES - 1)), end),
    }.items():
        (folder / name).write_bytes(data)
    return folder
