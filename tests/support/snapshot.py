"""Lets a new browser profile start Python as a return visit does, in a third of the time.

The snapshot is a real one, which Chromium makes once for each build of the runtime. Tests that
are marked `first_visit` go without, as does every test with STOCK_BROWSERS=1.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from playwright.sync_api import sync_playwright

from tests.support.browser import ROOT, Site, launch_options, start
from tests.support.firefox import until
from tests.support.puppet import agent_file
from tests.support.server import serve

_FIND = """async () => {
    const cache = await caches.open(`py-agent:${new URL(".", location)}`);
    return (await cache.keys()).find(({url}) => url.includes("/snapshot-"))?.url;
}"""
_DOWNLOAD = """async (url) => {
    const href = URL.createObjectURL(await (await caches.match(url)).blob());
    Object.assign(document.createElement("a"), {href, download: "snapshot"}).click();
}"""


def find_or_make(folder):
    key = hashlib.sha256((ROOT / "py_agent/runtime/runtime.json").read_bytes()).hexdigest()[:16]
    path = ROOT / "build" / "snapshots" / key
    if not path.exists():
        # Playwright may be open in this thread already.
        with ThreadPoolExecutor() as pool:
            pool.submit(_make, folder, partial := path.with_suffix(f".{os.getpid()}")).result()
        partial.replace(path)
        for other in path.parent.iterdir():
            if other.stem != key:
                other.unlink(missing_ok=True)
    return path.read_bytes()


def _make(folder, path):
    with ExitStack() as stack, sync_playwright() as playwright:
        site = Site(folder, lambda handler: stack.enter_context(serve(handler)))
        site.build(agent_file("agent = Agent(puppet)"))
        page = playwright.chromium.launch(**launch_options()).new_page()
        start(page, site)
        url = until(lambda: page.evaluate(_FIND), "a snapshot")
        with page.expect_download() as download:
            page.evaluate(_DOWNLOAD, url)
        download.value.save_as(path)
