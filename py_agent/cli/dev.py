"""`py-agent dev`: builds, serves, and builds again on every save."""

import threading
from html import escape
from pathlib import Path

from watchfiles import watch

from py_agent.agent_file.earlier_builds import BUILD_MARKER
from py_agent.cli import console
from py_agent.cli.build.contents import gather
from py_agent.cli.build.runtime import Runtime
from py_agent.cli.build.site import folder_site, page
from py_agent.cli.server import SiteServer
from py_agent.errors import UsageError


def develop(path: Path, port: int | None) -> None:
    runtime = Runtime.find()
    with SiteServer(_build(path, runtime), port) as server:
        server.posts["/dev/output"] = show_output
        threading.Thread(target=server.serve_forever, daemon=True).start()
        is_announced = False
        # The first, empty, round shows that the watcher is running: no save can be missed.
        folder = path.absolute().parent
        for changes in watch(
            folder, rust_timeout=200, yield_on_timeout=True, ignore_permission_denied=True
        ):
            if not is_announced:
                console.say(f"Serving {path} at {server.url} (Ctrl-C to stop)")
                is_announced = True
            if changes and server.replace(site := _build(path, runtime)) and BUILD_MARKER in site:
                console.say("Rebuilt.")


def show_output(outputs: list[dict[str, str]]) -> list[bytes]:
    """What the agent's code has printed or raised in the page."""
    for each in outputs:
        console.aside(f"{each['place']}: {each['text']}" if each["place"] else each["text"], "none")
    return []


def _build(path: Path, runtime: Runtime) -> dict[str, bytes]:
    """The site, or a page that says what is wrong and waits for the next save."""
    try:
        contents = gather(path, runtime)
    except (UsageError, OSError) as error:
        console.error(str(error))
        body = f'<pre role="alert">The build failed.\n\n{escape(str(error))}</pre>'
        return {
            "index.html": page(
                "The build failed", '<script type="module" src="dev.js"></script>', body
            ),
            "dev.js": runtime.read("dev.js"),
        }
    for warning in contents.warnings:
        console.warn(warning)
    return folder_site(contents, runtime, dev=True)
