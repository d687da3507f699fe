"""Python uses no wasm-gc on an iOS where that may crash the tab, and keeps it everywhere else."""

import json

import pytest

from tests.support.browser import STORED_URLS
from tests.support.puppet import agent_file, as_agent, call

AGENT = """
import sys

def describe():
    import js

    return {"restored": "py_agent.hosts.browser.warm" in sys.modules, "gc": sorted(js.gcUsed)}

tools = [tool(name="worker", sandbox=False)(describe), tool(name="sandbox")(describe)]
agents = [Agent(puppet, tools=tools), Agent(puppet, name="coder", plugins=[Code()])]
"""

_SAFARI = "AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.3 Safari/605.1.15"
MAC = {
    "userAgent": f"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) {_SAFARI}",
    "maxTouchPoints": 0,
}
IPAD = MAC | {"maxTouchPoints": 5}
IPHONE = IPAD | {"userAgent": f"Mozilla/5.0 (iPhone; CPU iPhone OS 18_3 like Mac OS X) {_SAFARI}"}

#: An export of each of Pyodide's two wasm-gc modules.
GC_EXPORTS = ["JsvError_Check", "trampoline_call"]

#: Runs first in every worker. Where wasm-gc is broken, a worker that instantiates any stops there.
WATCH_GC = """(names, isBroken) => {
    self.gcUsed = [];
    const watch = (instance) => {
        gcUsed.push(...names.filter((name) => name in instance.exports));
        if (isBroken && gcUsed.length) throw new Error(`wasm-gc was used for ${gcUsed}`);
        return instance;
    };
    const { Instance, instantiate } = WebAssembly;
    WebAssembly.Instance = new Proxy(Instance, {
        construct: (_, args) => watch(new Instance(...args)),
    });
    WebAssembly.instantiate = async (...args) => {
        const made = await instantiate(...args);
        watch(made.instance ?? made);
        return made;
    };
}"""

#: The workers' scripts, the sandboxes' too, all reach the page as a response's blob.
PRETEND = """([device, prelude]) => {
    for (const [name, value] of Object.entries(device)) {
        Object.defineProperty(navigator, name, { value });
    }
    const { blob } = Response.prototype;
    Response.prototype.blob = async function () {
        const body = await blob.call(this);
        const isScript = (await body.slice(0, 100).text()).includes("self.importScripts=");
        return isScript ? new Blob([prelude, body], { type: body.type }) : body;
    };
}"""


@pytest.fixture
def world(site):
    return site.build(agent_file(AGENT))


@pytest.fixture
def safari(webkit):
    with webkit.page() as page:
        yield page


def visit(page, site, device, *, has_jspi, is_gc_broken):
    prelude = f"({WATCH_GC})({json.dumps(GC_EXPORTS)}, {json.dumps(is_gc_broken)});"
    page.goto(site.url + "api.html")
    if not has_jspi:
        prelude += "delete WebAssembly.Suspending;"
        page.evaluate("delete WebAssembly.Suspending")
    page.evaluate(PRETEND, [device, prelude])
    page.evaluate("start()")


def described(page, where):
    return json.loads(call(page, where)["content"])


@pytest.mark.first_visit
@pytest.mark.parametrize(
    "device", [IPAD, pytest.param(IPHONE, marks=pytest.mark.exhaustive)], ids=["ipad", "iphone"]
)
def test_an_ios_without_jspi_runs_tools_and_code_and_returns_with_no_wasm_gc(world, safari, device):
    visit(safari, world, device, has_jspi=False, is_gc_broken=True)
    assert described(safari, "worker") == {"restored": False, "gc": []}
    assert described(safari, "sandbox")["gc"] == []
    safari.wait_for_function(f"({STORED_URLS})().then((urls) => /snapshot-/.test(urls))")

    visit(safari, world, device, has_jspi=False, is_gc_broken=True)

    for where in ("worker", "sandbox"):
        assert described(safari, where) == {"restored": True, "gc": []}
    assert "42" in call(as_agent(safari, "coder"), "run_python", code="print(6 * 7)")["content"]


def test_a_mac_keeps_wasm_gc(world, safari):
    visit(safari, world, MAC, has_jspi=False, is_gc_broken=False)

    assert described(safari, "worker")["gc"] == described(safari, "sandbox")["gc"] == GC_EXPORTS


def test_an_ios_with_jspi_keeps_wasm_gc(world, page):
    visit(page, world, IPHONE, has_jspi=True, is_gc_broken=False)

    assert described(page, "worker")["gc"] == described(page, "sandbox")["gc"] == GC_EXPORTS
