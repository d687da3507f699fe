"""Signing in from the key prompt, against a provider on loopback that checks the verifier."""

import re
import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from py_agent.build.contents import gather
from py_agent.build.runtime import Runtime
from py_agent.build.site import folder_site
from py_agent.cli.server import SiteServer
from tests.support.browser import STORED_URLS
from tests.support.chat import BUBBLE, ELEMENT, Chat, host_page
from tests.support.firefox import until
from tests.support.oauth_server import CLIENT_ID, OAuthProvider

AGENT = """
# /// script
# [tool.py-agent]
# client-ids = {{ huggingface = "{client_id}" }}
# {setting}
# ///
from py_agent import Agent
from py_agent.providers import Provider, register

register(Provider("{name}", "{url}/v1", key_variable="KEY"))
agent = Agent("{name}:m")
"""
HOSTS = {"openrouter": r"https://openrouter\.ai", "huggingface": r"https://\w*\.?huggingface\.co"}
#: The model repeats the key.
REPLY = "Hello, [redacted]"
BLOCK_POPUPS = "window.open = () => null"
STORED = "[JSON.stringify(sessionStorage), JSON.stringify(localStorage)]"
ISOLATED = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
}
RELEASED_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval' "
    "'sha256-Huc0+EpmOBrQzSYA2rMu1wI3WM+8fDjqp0OOqkuweyE='; worker-src blob:; img-src data:; "
    "connect-src 'self'"
)


@pytest.fixture
def build(site, servers):
    """Builds the site, and points the addresses that it has for one provider at loopback."""

    def build(name="huggingface", setting="", single_file=False):
        provider = OAuthProvider()
        provider.url = servers(provider).url
        agent = AGENT.format(name=name, url=provider.url, client_id=CLIENT_ID, setting=setting)
        site.build(agent, single_file=single_file)
        manifest = site.folder / ("index.html" if single_file else "py-agent.json")
        manifest.write_text(re.sub(HOSTS[name], provider.url, manifest.read_text()))
        return provider

    return build


def ask(page, url):
    chat = Chat(page, url)
    if chat.element.get_attribute("mode") == "bubble":
        chat.part("launcher").click()
    chat.send("Hi")
    expect(chat.part("key-prompt")).to_be_visible()
    return chat


def open_popup(chat):
    with chat.page.context.expect_page() as opened:
        chat.part("sign-in").click()
    return opened.value


def choose(page, answer):
    # The click may close the page.
    page.get_by_role("link", name=answer).evaluate("link => setTimeout(() => link.click())")


def sign_in(chat, answer="Allow"):
    with (popup := open_popup(chat)).expect_event("close"):
        choose(popup, answer)


@pytest.mark.parametrize(
    ("name", "label", "remember"),
    [("openrouter", "OpenRouter", True), ("huggingface", "Hugging Face", False)],
)
def test_a_popup_gets_a_key_that_is_kept_as_a_pasted_one(build, site, page, name, label, remember):
    provider = build(name)
    site.headers = {"content-security-policy": f"{RELEASED_POLICY} {provider.url}"}
    chat = ask(page, host_page(site, BUBBLE, "blog/post.html"))
    expect(chat.button(f"Sign in with {label}")).to_be_focused()
    assert not any("oauth" in request.path for request in site.server.requests)
    chat.element.get_by_label("Remember on this device").set_checked(remember)

    sign_in(chat)

    expect(chat.replies).to_have_text(REPLY)
    [key] = provider.keys
    assert (provider.asked, provider.exchanges) == ([["Hi"]], 1)
    assert [key in area for area in page.evaluate(STORED)] == [not remember, remember]
    export = chat.idle().element.evaluate("chat => chat.conversation.export('json')")
    assert "Hello" in export and key not in export


@pytest.mark.parametrize("name", HOSTS)
def test_a_redirect_returns_to_the_open_bubble_and_sends_the_message_once(build, site, page, name):
    provider = build(name)
    page.add_init_script(BLOCK_POPUPS)
    page.set_viewport_size({"width": 390, "height": 760})
    url = host_page(site, BUBBLE, "blog/post.html") + "?id=7#end"
    chat = ask(page, url)
    chat.element.get_by_label("Remember on this device").check()
    chat.box.fill("Half a thought")

    chat.part("sign-in").click()
    choose(page, "Allow")

    expect(chat.replies).to_be_visible()
    expect(chat.box).to_have_value("Half a thought")
    assert page.url == url
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    traces = [[each["url"] for each in history["entries"]], page.evaluate("document.referrer")]
    assert provider.codes[0] not in str([traces, page.evaluate(STORED)])
    assert provider.keys[0] in page.evaluate(STORED)[1]
    chat.idle().page.reload()
    expect(chat.idle().replies).to_have_text([REPLY])
    assert provider.asked == [["Hi"]]


def test_a_redirect_that_gets_no_key_asks_again(build, site, page):
    provider = build()
    page.add_init_script(BLOCK_POPUPS)
    chat = ask(page, site.url)

    chat.part("sign-in").click()
    choose(page, "Mix up")
    expect(chat.part("key-prompt")).to_contain_text("its state is wrong")

    chat.part("sign-in").click()
    expect(page.get_by_role("link", name="Allow")).to_be_visible()
    page.go_back()
    chat.button("Continue").click()
    expect(chat.part("sign-in")).to_be_visible()
    assert provider.exchanges == 0


def test_the_prompt_outlasts_a_popup_that_is_closed_refused_or_fails(build, site, page):
    provider = build()
    chat = ask(page, site.url)

    open_popup(chat).close()
    sign_in(chat, "Fail")
    expect(chat.part("note")).to_have_text("Signing in failed. <b>Down</b> today")
    sign_in(chat, "Deny")
    expect(chat.part("note")).to_have_count(0)
    sign_in(chat, "Stale")
    expect(chat.part("note")).to_contain_text("answered 400. invalid_grant")
    with open_popup(chat).expect_event("close"):
        chat.button("Cancel").click()

    chat.button("Continue").click()
    sign_in(chat)
    expect(chat.replies).to_have_text(REPLY)
    assert provider.asked == [["Hi"]]


def test_an_answer_with_another_state_or_from_another_origin_is_ignored(build, site, page):
    provider = build()
    chat = ask(page, site.url)
    sign_in(chat, "Mix up")
    popup = open_popup(chat)

    popup.get_by_role("link", name="Stale").evaluate(
        "link => opener.postMessage({ 'py-agent:oauth': link.search }, '*')"
    )
    choose(popup, "Allow")

    expect(chat.replies).to_have_text(REPLY)
    assert provider.exchanges == 1


def test_an_expired_token_is_deleted_and_the_visitor_is_asked_again(build, site, page):
    provider = build()
    chat = ask(page, site.url)
    sign_in(chat)
    expect(chat.replies).to_have_count(1)
    later = "minutes => { const now = Date.now; Date.now = () => now() + minutes * 60_000 }"

    page.evaluate(later, 50)
    chat.idle().send("Still")
    expect(chat.replies).to_have_count(2)
    page.evaluate(later, 10)
    chat.idle().send("Again")
    sign_in(chat)

    expect(chat.replies).to_have_count(3)
    assert [key in page.evaluate(STORED)[0] for key in provider.keys] == [False, True]


@pytest.mark.parametrize("isolated", ["page", "provider"])
def test_a_popup_that_is_cut_off_from_its_opener_still_signs_in(build, site, page, isolated):
    provider = build()
    (site if isolated == "page" else provider).headers = ISOLATED
    chat = ask(page, site.url)
    popup = open_popup(chat)
    expect(popup.get_by_role("link", name="Allow")).to_be_visible()
    assert popup.evaluate("opener") is None

    with popup.expect_event("close"):
        choose(popup, "Allow")

    expect(chat.replies).to_have_text(REPLY)


@pytest.mark.parametrize("route", ["popup", "redirect"])
def test_with_the_bundle_on_another_origin_the_page_takes_the_answer(
    build, site, servers, page, route
):
    provider = build("openrouter")
    site.headers = {"access-control-allow-origin": "*"}
    html = f'<script type="module" src="{site.url}py-agent.js"></script>{BUBBLE}'
    host = servers(lambda each: each.reply(html, content_type="text/html", headers=ISOLATED))
    chat = ask(page, url := f"{host.url}/post#end")

    if route == "popup":
        sign_in(chat)
    else:
        page.evaluate(BLOCK_POPUPS)
        chat.part("sign-in").click()
        choose(page, "Allow")

    expect(chat.replies).to_have_text(REPLY)
    assert (page.url, provider.asked) == (url, [["Hi"]])
    assert not any("sign-in" in request.path for request in site.server.requests)


def test_a_chat_in_a_frame_on_another_site_signs_in(build, site, servers, page):
    build()
    html = f'<iframe src="{site.url}" width="600" height="600"></iframe>'
    host = servers(lambda exchange: exchange.reply(html, content_type="text/html"))
    page.goto(host.url.replace("127.0.0.1", "localhost"))
    chat = Chat(page.frame_locator("iframe"))
    chat.page = SimpleNamespace(context=page.context)
    chat.send("Hi")

    sign_in(chat)

    expect(chat.replies).to_have_text(REPLY)


@pytest.mark.first_visit
def test_an_offline_sites_service_worker_keeps_no_code(build, site, page):
    provider = build(setting="offline = true")
    page.goto(site.url)
    page.wait_for_function("navigator.serviceWorker.controller")
    chat = ask(page, site.url)

    sign_in(chat)

    expect(chat.replies).to_have_text(REPLY)
    kept = page.evaluate(STORED_URLS)
    assert f"{site.url}sign-in.html" in kept
    assert provider.codes[0] not in str(kept)


def test_a_single_file_signs_in_when_served_and_has_no_button_from_disk(build, site, page):
    build(single_file=True)
    chat = ask(page, site.url)
    sign_in(chat)
    expect(chat.replies).to_have_text(REPLY)

    chat = ask(page, (site.folder / "index.html").as_uri())
    expect(chat.part("sign-in")).to_have_count(0)


def test_a_policy_that_forbids_the_exchange_is_named(build, site, page):
    provider = build()
    site.headers = {"content-security-policy": RELEASED_POLICY}
    chat = ask(page, site.url)

    sign_in(chat)

    expect(chat.part("note")).to_contain_text(f"{provider.url} could not be reached")
    expect(chat.part("note")).to_contain_text("connect-src")


def test_the_dev_server_signs_in(build, site, page):
    provider = build()
    files = folder_site(gather(site.source / "agent.py", Runtime.find()), Runtime.find(), dev=True)
    manifest = re.sub(HOSTS["huggingface"], provider.url, files["py-agent.json"].decode())
    with SiteServer(files | {"py-agent.json": manifest.encode()}, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        chat = ask(page, server.url)

        sign_in(chat)

        expect(chat.replies).to_have_text(REPLY)
        server.shutdown()


def press(page, part):
    button = f"{ELEMENT}?.shadowRoot?.querySelector('[part~={part}]')"
    page.wait_for_function(f"Boolean({button})")
    page.evaluate(f"{button}.click()")


@pytest.mark.parametrize(
    "route",
    [
        "popup",
        *(
            pytest.param(each, marks=pytest.mark.exhaustive)
            for each in ("isolated popup", "redirect")
        ),
    ],
)
@pytest.mark.parametrize("engine", ["firefox", "webkit"])
def test_the_other_engines_sign_in(build, site, request, engine, route):
    provider = build(setting='suggestions = ["Hi"]')
    provider.has_consent = True
    site.headers = ISOLATED if route == "isolated popup" else {}
    with request.getfixturevalue(engine).page() as page:
        page.goto(site.url)
        if route == "redirect":
            page.evaluate(f"() => {{ {BLOCK_POPUPS} }}")

        press(page, "suggestion")
        press(page, "sign-in")

        assert until(lambda: provider.asked, "the model to be asked") == [["Hi"]]


def test_webkit_refuses_an_answer_with_another_state(build, site, webkit):
    provider = build(setting='suggestions = ["Hi"]')
    with webkit.page() as page:
        page.goto(site.url)
        page.evaluate(f"() => {{ {BLOCK_POPUPS} }}")
        press(page, "suggestion")
        press(page, "sign-in")
        link = "[...document.links].find((link) => link.text === 'Mix up')"
        page.wait_for_function(f"Boolean({link})")

        page.goto(page.evaluate(f"{link}.href"))

        page.wait_for_function(f"{ELEMENT}?.shadowRoot?.textContent.includes('its state is wrong')")
        assert provider.exchanges == 0
