"""The manual's JavaScript runs, in a page that is made of the README's two lines."""

import re

from py_agent.cli.new import TEMPLATES
from tests.support.browser import ROOT


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def test_each_pages_javascript_runs(site, page):
    site.build((TEMPLATES / "basic/agent.py.txt").read_text())
    host = site.folder.parent
    scripts = {p.stem: "\n".join(js) for p in ROOT.glob("docs/*.md") if (js := blocks(p, "js"))}
    (host / "index.html").write_text(blocks(ROOT / "README.md", "html")[0])
    page.goto(site.url + "../")
    page.evaluate("() => { console.assert = (ok, why) => { if (!ok) throw new Error(why) } }")

    for name, source in scripts.items():
        (host / f"{name}.js").write_text(source)
        page.evaluate(f"import('./{name}.js').then(() => {{}})")

    assert {"javascript", "chat", "tools"} <= scripts.keys()
    assert "26.1 miles" in page.inner_text("body")
