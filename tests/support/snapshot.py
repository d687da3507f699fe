"""Lets a new browser profile start Python as a return visit does, in a third of the time.

The snapshots are real ones, which each engine makes once for each build of the runtime. Tests that
are marked `first_visit` go without, as does every test where the fixture `frugal` is false.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.browser import ROOT, Site, launch_options, start
from tests.support.firefox import until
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
        # Playwright may be open in this thread already.
        with ThreadPoolExecutor() as pool:
            pool.submit(self.prepare, "chromium", _chromium_page).result()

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
        if path.exists():
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_bytes(_make(self._folder / engine, open_page))
        partial.replace(path)
        for other in path.parent.iterdir():
            if other.stem != self._key:
                other.unlink(missing_ok=True)

    def _path(self, engine):
        return ROOT / "build" / "snapshots" / f"{self._key}.{engine}"


@contextmanager
def _chromium_page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options()).new_page()


def _make(folder, open_page):
    with ExitStack() as stack, open_page() as page:
        site = Site(folder, lambda handler: stack.enter_context(serve(handler)))
        start(page, site.build(agent_file("agent = Agent(puppet)")))
        until(lambda: page.evaluate(_UPLOAD), "a snapshot")
        return next(each.body for each in site.server.requests if each.path == "/upload")
