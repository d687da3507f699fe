"""`py-agent dev`: builds, serves, and builds again on every save."""

import threading
from collections.abc import Iterator
from functools import partial
from html import escape
from itertools import chain
from pathlib import Path

from watchfiles import Change, watch

from py_agent.agent_file import Script
from py_agent.build.runtime import Runtime
from py_agent.build.site import folder_site, page
from py_agent.cli import console
from py_agent.cli.build import AGENT_FOLDER, gather_and_warn, index_with_progress, summary
from py_agent.cli.recordings import save_beside
from py_agent.cli.server import SiteServer
from py_agent.errors import UsageError
from py_agent.plugins.site.feature.bubble import pages_with_bubble
from py_agent.plugins.site.feature.indexer import check_folder


def develop(path: Path, port: int | None, site: Path | None) -> None:
    """A site's pages are served with the bubble, and stay as they are on disk."""
    runtime = Runtime.find()
    if site:
        check_folder(site)
    with SiteServer({}, port) as server:
        server.folder = site
        server.posts["/dev/output"] = show_output
        server.posts["/dev/recording"] = partial(save_beside, path)
        _rebuild(server, path, runtime)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rounds = _watch([path.absolute().parent, *([site.absolute()] if site else [])])
        # The first round shows that the watcher is running: no save can be missed.
        first = next(rounds)
        console.say(f"Serving {path} at {server.url} (Ctrl-C to stop)")
        for has_changes in chain([first], rounds):
            if has_changes and _rebuild(server, path, runtime):
                console.say("Rebuilt.")


def _watch(folders: list[Path]) -> Iterator[bool]:
    """Says several times a second whether anything has changed.

    Some generators delete their output folder and make it anew, so the watch is renewed then.
    """
    is_renewed = False
    while True:
        present = [folder for folder in folders if folder.is_dir()]
        deletions = {(Change.deleted, str(folder)) for folder in present}
        for changes in watch(
            *present, rust_timeout=200, yield_on_timeout=True, ignore_permission_denied=True
        ):
            yield bool(changes) or is_renewed
            is_renewed = bool(changes & deletions) or present != [*filter(Path.is_dir, folders)]
            if is_renewed:
                break


def show_output(outputs: list[dict[str, str]]) -> list[bytes]:
    """What the agent's code has printed or raised in the page."""
    for each in outputs:
        console.aside(f"{each['place']}: {each['text']}" if each["place"] else each["text"], "none")
    return []


def _build(path: Path, runtime: Runtime, folder: Path | None) -> dict[str, bytes]:
    """With a site's folder: its pages, and the agent in a folder among them."""
    site = index_with_progress(folder, Script.read(path)) if folder else None
    if site:
        console.aside(summary(site))
    files = folder_site(gather_and_warn(path, runtime, folder, "../"), runtime, dev=True)
    if not site:
        return files
    scripts = f"{AGENT_FOLDER}/py-agent.js", f"{AGENT_FOLDER}/dev.js"
    files = {f"{AGENT_FOLDER}/{name}": data for name, data in files.items()}
    return files | {name: new for name, _, new in pages_with_bubble(site, *scripts)}


def _rebuild(server: SiteServer, path: Path, runtime: Runtime) -> bool:
    """True for a new version. After a failure, each page says why and waits for the next save."""
    try:
        return server.replace(_build(path, runtime, server.folder))
    except (UsageError, OSError) as error:
        console.error(str(error))
        body = f'<pre role="alert">The build failed.\n\n{escape(str(error))}</pre>'
        report = page("The build failed", '<script type="module" src="/dev.js"></script>', body)
        pages = ["index.html", *(name for name in server.files if name.endswith(".html"))]
        server.replace(dict.fromkeys(pages, report) | {"dev.js": runtime.read("dev.js")})
        return False
