"""Builds the examples into one static site, and serves it if asked to."""

import argparse
import ast
import shutil
import subprocess
import sys
from contextlib import suppress
from html import escape
from pathlib import Path

from py_agent.agent_file import Script
from py_agent.cli import console
from py_agent.cli.build import build_alone, build_into_site
from py_agent.cli.server import SiteServer
from py_agent.errors import PyAgentError

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
NAMES = ("hello", "local", "analyst", "team", "docs", "manual", "replay")


def build(gallery: Path) -> None:
    cards = []
    for number, name in enumerate(NAMES, 1):
        console.say(f"Building example {number} of {len(NAMES)}: {name}")
        cards.append(_build_example(EXAMPLES / name, gallery / name))
    page = (EXAMPLES / "index.html").read_text("utf-8").replace("<!-- cards -->", "\n".join(cards))
    (gallery / "index.html").write_text(page, "utf-8")


def _build_example(source: Path, site: Path) -> str:
    """Returns its card for the index page."""
    shutil.rmtree(site, ignore_errors=True)
    if (config := source / "mkdocs.yml").exists():
        mkdocs = [sys.executable, "-m", "mkdocs", "build", "--quiet"]
        subprocess.run([*mkdocs, "--config-file", config, "--site-dir", site], check=True)
        build_into_site(source / "agent.py", site, None, with_bubble=True)
    else:
        build_alone(source / "agent.py", site, single_file=False)

    code = (source / "agent.py").read_text("utf-8")
    listing = "".join(
        f"<h2>{escape(path.relative_to(ROOT).as_posix())}</h2>"
        f"<pre style='white-space: pre-wrap'>{escape(path.read_text('utf-8'))}</pre>"
        for path in [*sorted(source.glob("*.py")), *source.glob("mkdocs.yml")]
    )
    title = escape(Script.read(source / "agent.py").settings.title)
    (site / "source.html").write_text(
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="color-scheme" content="light dark"><link rel="icon" href="data:,">'
        f'<title>{title}: source</title><body style="margin: 2rem; font: 1rem/1.5 system-ui">'
        + listing,
        "utf-8",
    )
    return (
        f'<li><h2><a href="{site.name}/">{title}</a></h2>'
        f"<p>{escape(ast.get_docstring(ast.parse(code)) or '')}</p>"
        f'<a href="{site.name}/source.html" aria-label="Source of {title}">Source</a></li>'
    )


def _serve(gallery: Path, port: int | None) -> None:
    paths = [path for path in gallery.rglob("*") if path.is_file()]
    files = {path.relative_to(gallery).as_posix(): path.read_bytes() for path in paths}
    with SiteServer(files, port) as server, suppress(KeyboardInterrupt):
        console.say(f"The gallery is at {server.url} (Ctrl-C stops it)")
        server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(prog="./build.sh", description=__doc__)
    parser.add_argument("--serve", action="store_true", help="serve the gallery on this machine")
    parser.add_argument("--port", type=int, metavar="N", help="by default 8000, or any free one")
    options = parser.parse_args()
    if options.port is not None and not (options.serve and 0 <= options.port <= 65535):
        parser.error("--port goes with --serve, and takes a number from 0 to 65535")
    gallery = ROOT / "build" / "gallery"
    try:
        build(gallery)
        if options.serve:
            _serve(gallery, options.port)
        else:
            console.say("Built build/gallery. To try it: ./build.sh --serve")
    except (PyAgentError, OSError, subprocess.CalledProcessError) as error:
        console.error(str(error))
        sys.exit(1)


if __name__ == "__main__":
    main()
