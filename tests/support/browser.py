"""Builds real sites and serves them from a plain static host, under a sub-path."""

import gzip
import json
import lzma
import mimetypes
import os
import re
import textwrap
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from py_agent.build.contents import gather
from py_agent.build.output import write_site
from py_agent.build.runtime import Runtime
from py_agent.build.site import folder_site, single_file_site
from py_agent.cli.build import playground_features
from tests.support.prerequisites import find_chromium

ROOT = Path(__file__).parents[2]
SUB_PATH = "some/sub path/agent"

#: A page with no UI. `start(options)` sets `runtime` and `conversation`; `collect(run)` awaits it.
API_PAGE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><script>
const inTime = (work) => (...args) => Promise.race([
  work(...args),
  new Promise((_, fail) => setTimeout(fail, 60000, new Error("No answer in 60 s"))),
]);
const start = inTime(async (options = {}, which = {}) => {
  const { load } = await import("./py-agent.js");
  window.runtime = await load(options);
  window.conversation = await runtime.conversation(which);
});
const collect = inTime(async (run) => {
  const events = [];
  for await (const event of run) events.push(event);
  return { ...(await run.result), events };
});
</script>"""

#: Goes before py-agent.js, so that the server gives what an earlier visit would have stored.
_FETCH_STORED = b"""if (window.Cache) {
  const { match } = Cache.prototype;
  Cache.prototype.match = function (url) {
    const isStored = /\\/assets\\/(snapshot|wasm|base|wheels|own)-/.test(url);
    return isStored ? fetch(`${url}?stored`) : match.call(this, url);
  };
}
"""

#: A tab's first try for a lock lasts a second. This makes it last until the lock is free.
ENDLESS_GRACE = "void (AbortSignal.timeout = () => new AbortController().signal)"

#: Every key in Cache Storage.
STORED_URLS = """async () => (await Promise.all((await caches.keys()).map(async (name) =>
    (await (await caches.open(name)).keys()).map(({url}) => url)))).flat()"""

#: The tests start Python hundreds of times, and seldom run it for long enough to repay optimising.
FRUGAL = not os.environ.get("STOCK_BROWSERS")
_UNUSED_FEATURES = (
    # Pages that each new window loads for its own controls.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,PreloadTopChromeWebUI,"
    # A process that is started in case another page needs one.
    "SpareRendererForSitePerProcess,"
    # This list replaces Playwright's, which has these too.
    "AimEnabled,DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding"
)
_LESS_COMPILING = "--js-flags=--liftoff-only --wasm-lazy-validation"
FRUGAL_FLAGS = (_LESS_COMPILING, f"--disable-features={_UNUSED_FEATURES}") if FRUGAL else ()


def launch_options(*flags):
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    return {"executable_path": find_chromium(), "args": [*quiet, *flags]}


class Site:
    """One origin. `root` is its whole file tree, and `folder` the bundle, at `url`."""

    def __init__(self, folder, serve, snapshots=None):
        self._snapshots = snapshots
        self.root, self.source = folder / "www", folder / "source"
        self.folder = self.root / SUB_PATH
        #: Added to every answer.
        self.headers = {}
        #: Called first with each exchange. If it returns true, it has answered.
        self.intercept = lambda exchange: False
        self.server = serve(self._answer)
        self.origin = self.server.url
        self.url = f"{self.origin}/{SUB_PATH.replace(' ', '%20')}/"

    def build(self, agent, files=None, *, single_file=False, playground=False):
        """`agent` is an agent file's source or path; `files` go beside the source."""
        if isinstance(agent, str):
            for name, data in {"agent.py": textwrap.dedent(agent), **(files or {})}.items():
                _write(self.source / name, data)
            agent = self.source / "agent.py"
        runtime = Runtime.find()
        layout = single_file_site if single_file else folder_site
        contents = gather(agent, runtime, ship=playground_features() if playground else ())
        write_site(layout(contents, runtime, as_playground=playground), self.folder)
        if not single_file:
            _write(self.folder / "api.html", API_PAGE)
        return self

    def add(self, path, content):
        """Put a file of the host's own at a path from the root, and return its URL."""
        _write(self.root / path, content)
        return f"{self.origin}/{path}"

    def path_of(self, stem):
        """The path in the bundle of the asset or chunk whose name is `stem` and a hash."""
        [path] = [p for p in self._manifest()["files"] if p.rpartition("-")[0] == f"assets/{stem}"]
        return path

    def remove(self, stem):
        """Give a file another hash, as a redeploy does."""
        old, manifest = self.path_of(stem), self.folder / "py-agent.json"
        new = old.replace(".", "0.")
        (self.folder / old).rename(self.folder / new)
        manifest.write_text(manifest.read_text().replace(old, new))

    def _manifest(self):
        return json.loads((self.folder / "py-agent.json").read_text())

    def _answer(self, exchange):
        if exchange.path.endswith("?stored"):
            name = urlsplit(exchange.path).path.rpartition("/")[2]
            if name.startswith("snapshot-"):
                stored = self._snapshots.for_browser(exchange.headers["user-agent"])
            else:
                stored = _runtime_asset(name)
            exchange.reply(stored, content_type="application/x-inflated")
            return
        if self.intercept(exchange):
            return
        path = self.root / unquote(urlsplit(exchange.path).path).lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        if not path.is_file():
            exchange.reply("Not found", status=404, content_type="text/plain", cors=False)
            return
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        body = path.read_bytes()
        if self._snapshots and path.name == "py-agent.js":
            body = _FETCH_STORED + body
        exchange.reply(body, content_type=kind, headers=self.headers, cors=False)


def decompressed(data):
    """An asset's content. Any other file's bytes are left as they are."""
    unpack = {b"\x1f\x8b": gzip.decompress, b"\xfd7": lzma.decompress}.get(data[:2], bytes)
    return unpack(data)


@cache
def _runtime_asset(name):
    return decompressed(Runtime.find().read(f"assets/{name}"))


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())


def start(page, site, options="{}", which="{}"):
    """Open the page with no UI and load the runtime. The options are JavaScript."""
    page.goto(site.url + "api.html")
    page.evaluate(f"start({options}, {which})")


def ask(page, prompt):
    """The run's result, with its `events`."""
    return page.evaluate("prompt => collect(conversation.send(prompt))", prompt)


def tool_ends(result):
    return [event for event in result["events"] if event["type"] == "tool_end"]


def documented_policy():
    return re.search(
        r"(?m)^Content-Security-Policy: (.*)$", (ROOT / "docs/embedding.md").read_text()
    )[1]
