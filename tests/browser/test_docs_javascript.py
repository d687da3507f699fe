"""The manual's JavaScript runs, and each release's, in a page made of the README's two lines."""

import pytest

from py_agent.cli.new import TEMPLATES
from tests.support.browser import ROOT
from tests.support.manual import RELEASED, blocks

PRESENT = {p.stem: js for p in ROOT.glob("docs/*.md") if (js := blocks(p.read_text(), "js"))}
MANUALS = {"present": PRESENT} | {version: RELEASED[version]["js"] for version in RELEASED}


@pytest.mark.parametrize("version", MANUALS)
def test_each_pages_javascript_runs(site, page, version):
    site.build((TEMPLATES / "basic/agent.py.txt").read_text())
    host, scripts = site.folder.parent, MANUALS[version]
    (host / "index.html").write_text(blocks((ROOT / "README.md").read_text(), "html")[0])
    page.goto(site.url + "../")
    page.evaluate("() => { console.assert = (ok, why) => { if (!ok) throw new Error(why) } }")

    for name, sources in scripts.items():
        (host / f"{name}.js").write_text("\n".join(sources))
        page.evaluate(f"import('./{name}.js').then(() => {{}})")

    assert {"javascript", "chat", "tools"} <= scripts.keys()
    assert "26.1 miles" in page.inner_text("body")
