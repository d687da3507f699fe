"""A site with `offline = true`: what it stores, when it moves to a new version, what it serves."""

import json
from contextlib import contextmanager

import pytest

from tests.support.browser import STORED_URLS
from tests.support.chat import CONVERSE, ELEMENT
from tests.support.firefox import until
from tests.support.puppet import agent_file, prompt

pytestmark = pytest.mark.first_visit

AGENT = """
@tool(sandbox=IS_SANDBOXED)
def version() -> str:
    return "VERSION"

def reply(request):
    last = request.messages[-1]
    if last.role == "tool":
        return last.text
    return "VERSION" if last.text == "Version?" else obey(request)

agent = Agent(Mock(reply), tools=[version])
"""
BUBBLE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<script type="module" src="py-agent.js"></script><py-agent-chat mode="bubble"></py-agent-chat>"""
STORED_TITLE = """async () => navigator.serviceWorker.controller &&
    (await (await caches.match("py-agent.json"))?.json())?.title
"""
IS_SETTLED = """navigator.serviceWorker.ready.then(({ active, installing, waiting }) =>
    active.state === "activated" && !installing && !waiting)"""
HAS_VERSION = "caches.keys().then((names) => names.some((name) => name.includes('-version:')))"


def deploy(site, version, offline="true", *, is_sandboxed=False):
    block = f'[tool.py-agent]\noffline = {offline}\ntitle = "{version}"'
    source = AGENT.replace("VERSION", version).replace("IS_SANDBOXED", str(is_sandboxed))
    site.build(agent_file(source, block))
    (site.folder / "bubble.html").write_text(BUBBLE)
    return site


def wait_until_stored(page, site, version):
    """With nothing left of any other version."""
    app = site.url + site.path_of("app")

    def is_stored():
        urls = page.evaluate(STORED_URLS)
        apps = [url for url in urls if "/assets/app-" in url]
        has_page = site.url + "bubble.html" in urls
        return page.evaluate(STORED_TITLE) == version and apps == [app] and has_page

    until(lambda: page.evaluate(HAS_VERSION), "a version to be stored")
    until(is_stored, f"{version} to be stored")
    until(lambda: page.evaluate(IS_SETTLED), "its service worker to take over")


def visit_without_opening(page, site, version):
    page.goto(site.url + "bubble.html")
    wait_until_stored(page, site, version)
    assert page.evaluate(f"{ELEMENT}.conversation") is None


def running_version(page, url, question="Version?"):
    page.goto(url)
    page.evaluate(f"{ELEMENT}.open = true")
    return page.evaluate(CONVERSE, question)


def hang_up(exchange):
    exchange.connection.shutdown(2)
    return True


def answer(status, where=""):
    return lambda exchange: where in exchange.path and not exchange.reply("Sorry", status=status)


@contextmanager
def host(site, intercept):
    site.intercept = intercept
    yield
    site.intercept = lambda exchange: False


def test_a_bubble_that_is_never_opened_stores_the_site_and_each_redeploy(site, any_page):
    page = any_page
    site.headers["cache-control"] = "no-store"
    visit_without_opening(page, deploy(site, "one", is_sandboxed=True), "one")
    visit_without_opening(page, deploy(site, "two", is_sandboxed=True), "two")

    with host(site, answer(503)):
        page.goto(site.url + "bubble.html")
        page.wait_for_function(f"{ELEMENT}?.shadowRoot?.textContent.includes('two')")
    with host(site, hang_up):
        # A sandboxed tool takes the assets that load late.
        by_tool = prompt(("version", {}))
        assert running_version(page, site.url + "index.html?again", by_tool) == "two"


def test_the_stored_version_stands_in_until_all_of_the_next_is_stored(site, page):
    site.headers["cache-control"] = "max-age=600"
    visit_without_opening(page, deploy(site, "one"), "one")
    with host(deploy(site, "two"), answer(503, "/assets/")):
        assert running_version(page, site.url) == "one"

    # A new release too, so that its script would refuse the stored manifest.
    release = json.loads((site.folder / "py-agent.json").read_text())["release"]
    for name in ("py-agent.js", "py-agent.json", "py-agent-offline.js"):
        path = site.folder / name
        path.write_bytes(path.read_bytes().replace(release.encode(), b"later"))

    # The page runs the new version, and prunes its assets, but one script cannot be had.
    with (
        host(site, answer(404, "/highlight-")),
        page.expect_console_message(lambda message: "not stored for offline" in message.text),
    ):
        page.evaluate("fetch('py-agent.js', {cache: 'reload'})")
        assert running_version(page, site.url) == "two"

    with host(site, hang_up):
        assert running_version(page, site.url) == "one"


def test_the_authors_own_home_page_is_stored_again_when_it_changes(site, page):
    site.headers["cache-control"] = "no-store"
    visit_without_opening(page, deploy(site, "one"), "one")
    (site.folder / "index.html").write_text("New prices")
    page.goto(site.url)

    with host(site, hang_up):
        page.goto(site.url)

    assert page.inner_text("body") == "New prices"


def test_turning_it_off_removes_the_service_worker_and_its_pages(site, page):
    visit_without_opening(page, deploy(site, "one"), "one")
    deploy(site, "two", offline="false")

    page.reload()

    until(lambda: all(url.endswith(".bin") for url in page.evaluate(STORED_URLS)), "no pages")
    assert page.evaluate("navigator.serviceWorker.getRegistration()") is None
