"""Measures py-agent beside its alternatives, interleaved, in one Chromium."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import chat, comparison, documents, footprint, playground, prepare, probes
from benchmarks.bench import OURS, PLAIN, STOCK, Bench
from benchmarks.files import FilesBench
from benchmarks.report import local_report, report
from benchmarks.site_search import SiteBench

_PARTS = {
    "quick": "only py-agent and its two baselines",
    "memory": "only the browser's memory",
    "worker": "only what is measured inside the agent worker",
    "chat": "only how the chat keeps up",
    "local": "only Local, beside wllama itself",
    "playground": "only a playground's Run, beside a return visit",
    "files": "only what large files cost",
    "documents": "only the reading of large documents",
    "site": "only the search of a site",
}


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/run.sh", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    only = parser.add_mutually_exclusive_group()
    for part, meaning in _PARTS.items():
        only.add_argument(f"--{part}", dest="part", action="store_const", const=part, help=meaning)
    options = parser.parse_args()

    prepare.page()
    command = ["node", str(prepare.HERE / "server.mjs"), str(prepare.WWW)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            site_url, model_url = server.stdout.readline().split()
            bench = Bench(playwright.chromium, site_url, model_url)
            print(_measure(bench, options.part, options.rounds))
        finally:
            server.terminate()
    if bench.failures:
        sys.exit("\n".join(bench.failures))


def _measure(bench: Bench, part: str | None, rounds: int) -> str:
    if part == "files":
        return _files(bench, rounds)
    if part == "documents":
        prepare.agent("documents")
        return documents.measure(bench, rounds)
    if part == "site":
        return SiteBench(bench.chromium, bench.site_url).run(rounds)
    prepare.ours(bench.model_url)
    if part == "playground":
        prepare.playground()
        return playground.measure(bench, rounds)
    if part == "local":
        prepare.local_model()
        for _ in range(rounds):
            comparison.local_model(bench)
        return local_report(bench.samples)
    if part in (None, "quick"):
        bench.note("single file", OURS, prepare.single_file_size())
        _compare(bench, [OURS, STOCK, PLAIN] if part else list(comparison.CONTENDERS), rounds)
    if part in (None, "memory"):
        with bench.surviving("Memory"):
            footprint.measure(bench)
    if part in (None, "worker"):
        for probe in (probes.heap, probes.search, probes.long_conversation, probes.redaction):
            with bench.surviving(probe.__name__):
                probe(bench)
    if part in (None, "chat"):
        with bench.surviving("The chat"):
            chat.measure(bench, rounds)
    return report(bench.samples)


def _compare(bench: Bench, names: list[str], rounds: int) -> None:
    prepare.alternatives()
    for name in names:
        with bench.surviving(name):
            comparison.warm_server(bench, name)
    for number in range(rounds):
        # Each round starts with another, so that none always follows the same one.
        for name in names[number % len(names) :] + names[: number % len(names)]:
            print(f"Round {number + 1} of {rounds}: {name}", file=sys.stderr)
            with bench.surviving(name):
                comparison.slow_first_visit(bench, name)
                comparison.contender(bench, name)


def _files(bench: Bench, rounds: int) -> str:
    prepare.agent("files")
    with tempfile.TemporaryDirectory(dir=prepare.WORK) as folder:
        files = FilesBench(bench.chromium, bench.site_url, Path(folder))
        for _ in range(rounds):
            files.round()
    return files.report()


main()
