"""Measures py-agent beside its alternatives, interleaved, in one Chromium."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import prepare
from benchmarks.files import FilesBench
from benchmarks.measures import CONTENDERS, OURS, PLAIN, STOCK, Bench
from benchmarks.report import local_report, report
from benchmarks.site_search import SiteBench


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/run.sh", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="only py-agent and its two baselines")
    parser.add_argument("--local", action="store_true", help="only Local, beside wllama itself")
    parser.add_argument("--files", action="store_true", help="only what large files cost")
    parser.add_argument("--chat", action="store_true", help="only how the chat keeps up")
    parser.add_argument("--site", action="store_true", help="only the search of a site")
    options = parser.parse_args()
    names = [OURS, STOCK, PLAIN] if options.quick else list(CONTENDERS)

    prepare.page()
    command = ["node", str(prepare.HERE / "server.mjs"), str(prepare.WWW)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            site_url, model_url = server.stdout.readline().split()
            if options.files:
                print(_files(site_url, options.rounds))
                return
            if options.site:
                with sync_playwright() as playwright:
                    print(SiteBench(playwright.chromium, site_url).run(options.rounds))
                return
            if not options.chat:
                prepare.alternatives()
            prepare.ours(model_url)
            with sync_playwright() as playwright:
                bench = Bench(playwright.chromium, site_url, model_url)
                if options.local:
                    prepare.local_model()
                    for _ in range(options.rounds):
                        bench.local_model()
                    print(local_report(bench.samples))
                    return
                if not options.chat:
                    _compare(bench, names, options.rounds)
                if not (options.quick or options.chat):
                    with bench.surviving("The heap"):
                        bench.heap()
                    with bench.surviving("Search"):
                        bench.search()
                if not options.quick:
                    with bench.surviving("The chat"):
                        bench.element(options.rounds)
        finally:
            server.terminate()
    print(report(bench.samples))
    if bench.failures:
        sys.exit("\n".join(bench.failures))


def _compare(bench: Bench, names: list[str], rounds: int) -> None:
    for number in range(rounds):
        # Each round starts with another, so that none always follows the same one.
        for name in names[number % len(names) :] + names[: number % len(names)]:
            print(f"Round {number + 1} of {rounds}: {name}", file=sys.stderr)
            with bench.surviving(name):
                bench.contender(name)


def _files(site_url: str, rounds: int) -> str:
    prepare.files_agent()
    with sync_playwright() as playwright, tempfile.TemporaryDirectory(dir=prepare.WORK) as folder:
        bench = FilesBench(playwright.chromium, site_url, Path(folder))
        for _ in range(rounds):
            bench.round()
    return bench.report()


main()
