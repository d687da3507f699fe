"""Lets a new browser profile start Python as a return visit does, in a third of the time.

The snapshots are real ones, which each engine makes once for each build of the runtime. Tests that
are marked `first_visit` go without, as does every test where the fixture `frugal` is false.
"""

import hashlib
from contextlib import ExitStack

from tests.support.browser import ROOT, Site, start
from tests.support.firefox import until
from tests.support.prerequisites import one_at_a_time
from tests.support.puppet import agent_file
from tests.support.server import serve

_UPLOAD = """async () => {
    const cache = await caches.open(`py-agent:${new URL(".", location)}`);
    const key = (await cache.keys()).find(({url}) => url.includes("/snapshot-"));
    const body = key && await (await cache.match(key)).arrayBuffer();
    return Boolean(body && await fetch("/upload", {method: "POST", body}));
}"""


class Snapshots:
    def __init__(self, folder):
        self._folder = folder
        runtime = (ROOT / "py_agent/runtime/runtime.json").read_bytes()
        self._key = hashlib.sha256(runtime).hexdigest()[:16]

    def for_browser(self, user_agent):
        if "Chrome/" in user_agent:
            engine = "chromium"
        elif "Firefox/" in user_agent:
            engine = "firefox"
        else:
            engine = "webkit"
        return self._path(engine).read_bytes()

    def prepare(self, engine, open_page):
        path = self._path(engine)
        with one_at_a_time(f"snapshot-{engine}"):
            if path.exists():
                return
            path.parent.mkdir(parents=True, exist_ok=True)
            for earlier in path.parent.glob(f"*.{engine}"):
                earlier.unlink()
            partial = path.with_name(f"partial.{engine}")
            partial.write_bytes(_make(self._folder / engine, open_page))
            partial.replace(path)

    def _path(self, engine):
        return ROOT / "build" / "snapshots" / f"{self._key}.{engine}"


def _make(folder, open_page):
    with ExitStack() as stack, open_page() as page:
        site = Site(folder, lambda handler: stack.enter_context(serve(handler)))
        start(page, site.build(agent_file("agent = Agent(puppet)")))
        until(lambda: page.evaluate(_UPLOAD), "a snapshot")
        return next(each.body for each in site.server.requests if each.path == "/upload")
