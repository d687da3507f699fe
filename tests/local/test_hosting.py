"""A shipped model on different hosts, in different browsers, and with no network."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, documented_policy, start
from tests.support.chat import Chat, host_page
from tests.support.puppet import agent_file

HELLO = "Hello from the tab."
ISOLATED = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
}
FOUR_CORES = "Object.defineProperty(navigator, 'hardwareConcurrency', {value: 4})"


@pytest.fixture
def build(site, make_model):
    def build(block="", padding=0, **options):
        source = agent_file("agent = Agent('local:tiny.gguf')", block)
        return site.build(source, {"tiny.gguf": make_model(padding=padding)}, **options)

    return build


def first_reply(page, url):
    chat = Chat(page, url)
    chat.send("Hi")
    chat.button("Download").click()
    expect(chat.replies).to_have_text(HELLO)
    return chat.idle()


def engines_fetched(site):
    names = (re.search(r"(wllama.*)-\w+\.bin", each.path) for each in site.server.requests)
    return {found[1] for found in names if found}


@pytest.mark.all_engines
def test_it_replies_in_each_browser(build, any_page):
    start(any_page, build(padding=18_000_000))

    assert ask(any_page, "Hi")["text"] == HELLO


@pytest.mark.parametrize("has_jspi", [True, False])
def test_it_needs_no_other_host_and_no_more_than_the_manuals_csp(build, page, has_jspi):
    site, asked = build(), []
    site.headers["content-security-policy"] = documented_policy()
    page.context.on("request", lambda request: asked.append(request.url))
    if not has_jspi:
        page.add_init_script("delete WebAssembly.Suspending")

    first_reply(page, host_page(site, "<py-agent-chat></py-agent-chat>"))

    assert [url for url in asked if url.startswith("http") and site.origin not in url] == []
    compat = {"wllama-compat", "wllama-compat-script"}
    assert engines_fetched(site) == ({"wllama"} if has_jspi else compat)


@pytest.mark.parametrize("is_isolated", [False, True])
def test_it_has_threads_where_the_page_is_isolated(build, page, is_isolated):
    site = build()
    site.headers |= ISOLATED if is_isolated else {}
    page.add_init_script(FOUR_CORES)
    start(page, site)

    assert ask(page, "Hi")["text"] == HELLO

    # Not by asking the workers: a thread that waits for work answers nothing.
    targets = page.context.new_cdp_session(page).send("Target.getTargets")["targetInfos"]
    names = [target["title"] for target in targets if target["type"] == "worker"]
    assert names.count("py-agent model") == 1
    assert ("em-pthread" in names) is is_isolated


def test_closing_the_last_runtime_ends_the_models_worker(build, page):
    start(page, build())
    ask(page, "Hi")
    [worker] = [each for each in page.workers if each.evaluate("self.name") == "py-agent model"]

    with worker.expect_event("close"):
        page.evaluate("runtime.close()")

    assert worker not in page.workers


@pytest.mark.first_visit
def test_an_offline_site_answers_with_the_network_off(build, page):
    site = build("[tool.py-agent]\noffline = true")
    chat = Chat(page, site.url)
    chat.box.click()
    page.wait_for_function("navigator.serviceWorker.controller")
    assert engines_fetched(site) == set()
    first_reply(page, site.url)

    site.intercept = lambda exchange: exchange.connection.shutdown(2) or True
    page.context.set_offline(True)
    page.reload()
    chat.send("Again")

    expect(chat.replies).to_have_text([HELLO, HELLO])


def test_a_redeployed_model_takes_the_place_of_the_old_one(build, page, make_model):
    site = build()
    start(page, site)
    ask(page, "Hi")
    model = make_model(["New"])
    start(page, site.build(agent_file("agent = Agent('local:tiny.gguf')"), {"tiny.gguf": model}))

    assert ask(page, "Hi")["text"] == "New"
    assert [each["stored"] for each in page.evaluate("runtime.storedModels()")] == [len(model)]


def test_wrong_weights_are_not_kept_and_removed_ones_ask_for_a_reload(build, page):
    site = build(padding=1000)
    [part] = site.folder.glob("assets/model-*")
    right = part.read_bytes()
    part.write_bytes(right[:-1] + bytes([right[-1] ^ 1]))
    start(page, site)

    assert "is not the file that was expected" in ask(page, "Hi")["error"]["message"]
    assert page.evaluate("runtime.storedModels()") == []

    site.remove(part.name.rpartition("-")[0])

    assert page.evaluate("conversation.send('Hi').result.catch(({kind}) => kind)") == "outdated"


def test_it_works_where_there_is_no_cache_storage(build, page):
    page.add_init_script("delete window.caches")
    start(page, build())

    assert ask(page, "Hi")["text"] == HELLO
    assert page.evaluate("runtime.storedModels()") == []


def test_a_single_file_holds_a_model_that_fits(build, page):
    chat = Chat(page, (build(single_file=True).folder / "index.html").as_uri())

    chat.send("Hi")

    expect(chat.replies).to_have_text(HELLO)
