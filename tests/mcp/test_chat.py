"""A visitor signs in to a server made with the official package, and answers its questions."""

import asyncio
import json
import re
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import ROOT, documented_policy, start
from tests.support.chat import BUBBLE, Chat, host_page, violations
from tests.support.firefox import until
from tests.support.mcp_server import CORS, LINK, serve_mcp
from tests.support.puppet import agent_file, call, prompt

STORED = "[JSON.stringify(sessionStorage), JSON.stringify(localStorage)]"
SAMPLE = Path(__file__).with_name("sign-ins-v1.json")


@pytest.fixture
def server():
    with serve_mcp(sign_in=True, cors=CORS) as server:
        yield server


def build(site, server, block="", **options):
    return site.build(
        agent_file(f"agent = Agent(puppet, plugins=[MCP({server.url!r})])", block), **options
    )


def choose(page, answer):
    # The click may close the page.
    page.get_by_role("link", name=answer).evaluate("link => setTimeout(() => link.click())")


def sign_in(chat, answer="Allow"):
    with chat.page.context.expect_page() as opened:
        chat.button("Sign in").click()
    with opened.value.expect_event("close"):
        choose(opened.value, answer)


def last_result(chat):
    expect(chat.replies.last).to_have_text("Done.")
    return [each for each in chat.idle().messages() if each["role"] == "tool"][-1]["parts"][0][
        "text"
    ]


def test_a_visitor_signs_in_answers_allows_more_and_signs_out(site, server, page):
    accounts, name = server.accounts, server.url.split("/")[2]
    url = build(site, server).url
    site.headers = {
        "content-security-policy": documented_policy().replace(
            "connect-src", f"connect-src {accounts.issuer}"
        )
    }
    chat = Chat(page, url)
    card = chat.part("sign-in-prompt")
    chat.send(prompt(("book", {})))
    expect(card).to_contain_text(f"Sign in to {name}")
    expect(card).to_contain_text(f"{accounts.issuer}/authorize")
    sign_in(chat, "Fail")
    expect(card).to_contain_text("Signing in failed. <b>Down</b> today")
    sign_in(chat, "Mix up")
    expect(card).to_contain_text("does not say that it is from")
    assert not accounts.tokens
    sign_in(chat)

    expect(chat.part("question")).to_contain_text(f"{name} asks:")
    expect(chat.part("tool").locator("summary")).to_contain_text(f"Book {name}")
    chat.element.get_by_label("Guests").fill("4")
    chat.button("Answer").click()
    assert last_result(chat) == "4 inside"

    chat.send(prompt(("erase", {})))
    expect(card).to_contain_text(f"{name} needs more access")
    expect(card).to_contain_text("read, write")
    sign_in(chat)
    expect(chat.replies).to_have_count(2)
    assert last_result(chat) == "Erased."

    token = accounts.tokens[-2]
    assert [token in area for area in page.evaluate(STORED)] == [True, False]
    chat.send(prompt(("whoami", {})))
    expect(chat.replies).to_have_count(3)
    assert last_result(chat) == "Bearer [redacted]"
    export = chat.element.evaluate("chat => chat.conversation.export('json')")
    assert not any(each in export for each in accounts.tokens)

    chat.button("Keys and sign-ins").click()
    expect(chat.part("sheet")).to_contain_text(server.url)
    chat.button("Sign out").click()
    until(lambda: set(accounts.revoked) == set(accounts.tokens[1::2]), "both grants to be revoked")
    assert token not in "".join(page.evaluate(STORED))
    page.keyboard.press("Escape")
    chat.send("Hi")
    chat.button("Not now").click()
    expect(chat.replies.last).to_have_text("Heard: Hi")
    chat.idle()
    page.reload()
    chat.idle().ask("And again")


def test_tabs_share_a_remembered_sign_in_and_refresh_it_once(site, server, page):
    accounts, url = server.accounts, build(site, server).url
    first = Chat(page, url)
    first.send("Hi")
    second = Chat(page.context.new_page(), host_page(site, '<py-agent-chat conversation-id="2">'))
    second.send("Hi")
    expect(second.part("sign-in-prompt")).to_be_visible()
    first.element.get_by_label("Remember on this device").check()
    sign_in(first, "Fail")
    expect(first.part("sign-in-prompt")).to_contain_text("failed")
    sign_in(first)
    for chat in (first, second):
        expect(chat.replies).to_have_text("Heard: Hi")
        chat.idle()

    release = threading.Event()
    accounts.while_refreshing = lambda: asyncio.to_thread(release.wait, 20)
    accounts.access.clear()
    for chat in (first, second):
        chat.send(prompt(("add", {"a": 1, "b": 2})))
    is_queued = "navigator.locks.query().then(({ pending }) => pending.length)"
    until(lambda: page.evaluate(is_queued), "one tab to wait for the other's refresh")
    release.set()
    assert [last_result(first), last_result(second), len(accounts.tokens)] == ["3", "3", 4]


def test_a_blocked_popup_becomes_a_redirect_and_a_link_opens_only_on_a_click(site, server, page):
    build(site, server)
    page.add_init_script("window.open = () => null")
    chat = Chat(page, host_page(site, BUBBLE, "blog/post.html"))
    chat.part("launcher").click()
    chat.send("Hi")
    chat.button("Sign in").click()
    choose(page, "Deny")
    expect(chat.replies).to_have_text("Heard: Hi")
    chat.idle().button("New conversation").click()
    chat.send(prompt(("pay", {})))
    chat.element.get_by_label("Remember on this device").check()
    assert not violations(page)
    visits = []
    page.context.route(LINK, lambda route: (visits.append(route.request), route.fulfill(body="")))
    chat.button("Sign in").click()
    choose(page, "Allow")

    link = chat.part("question").get_by_role("link")
    expect(link).to_have_text(LINK)
    assert page.url.endswith("blog/post.html") and not visits and not violations(page)
    with page.context.expect_page() as opened:
        link.click()
    assert opened.value.evaluate("opener") is None and "referer" not in visits[0].headers
    chat.button("Continue").click()
    assert last_result(chat) == "Paid."
    token = server.accounts.tokens[0]
    assert [token in area for area in page.evaluate(STORED)] == [False, True]


def test_stop_closes_the_popup_and_a_single_file_uses_a_registered_id(site, server, page):
    block = f'[tool.py-agent]\nclient-ids = {{ "{server.accounts.issuer}" = "prior" }}'
    url = build(site, server, block, single_file=True).url
    server.accounts.register("prior", url)
    chat = Chat(page, url)
    chat.send("Hi")
    with page.context.expect_page() as opened:
        chat.button("Sign in").click()
    expect(opened.value.get_by_role("link", name="Allow")).to_be_visible()
    with opened.value.expect_event("close"):
        chat.button("Stop").click()
    expect(chat.part("sign-in-prompt")).to_have_count(0)

    chat.idle().send(prompt(("add", {"a": 1, "b": 2})))
    sign_in(chat)
    assert last_result(chat) == "3" and [*server.accounts.clients] == ["prior"]


def test_a_stored_sign_in_of_version_1_is_refreshed_and_revoked(site, server, page):
    accounts, stored = server.accounts, SAMPLE.read_text().replace("ORIGIN", server.accounts.issuer)
    credential = json.loads(stored)[server.url]
    accounts.register(credential["client"]["id"], credential["redirect_uri"])
    accounts.issue(credential["client"]["id"], ["read"], server.url, credential["refresh_token"])
    start(page, build(site, server))
    assert "no onSignIn" in json.dumps(page.evaluate("collect(conversation.send('Hi'))")["events"])

    item = f"py-agent:{site.url}:mcp-sign-ins-v1"
    page.evaluate("(entry) => localStorage.setItem(...entry)", [item, stored])
    assert page.evaluate("runtime.signIns()") == [{"server": server.url, "isRemembered": True}]
    assert call(page, "add", a=1, b=2)["content"] == "3"
    assert accounts.tokens[-1] in page.evaluate(STORED)[1]
    page.evaluate("(url) => runtime.signOut(url)", server.url)
    until(lambda: accounts.revoked == accounts.tokens[-1:], "the token to be revoked")
    assert page.evaluate("runtime.signIns()") == []


def test_a_plugin_of_another_package_signs_in_as_the_manual_shows(site, server, servers, page):
    manual = (ROOT / "docs/features.md").read_text()
    package = {
        "desk/__init__.py": re.search(
            r"(?s)```python\n(from py_agent import Plugin.*?)```", manual
        )[1],
        "desk/feature.py": "import py_agent.feature\nbuild = lambda b: b.services.add('sign-in')",
    }
    api = servers(lambda exchange: exchange.reply(exchange.headers["authorization"]))
    plugin = f"Tickets({api.url + '/mine'!r}, {server.accounts.issuer!r})"
    source = f"from desk import Tickets\nagent = Agent(puppet, plugins=[{plugin}])"
    chat = Chat(page, site.build(agent_file(source), package).url)

    chat.send(prompt(("my_tickets", {})))
    expect(chat.part("sign-in-prompt")).to_contain_text(api.url.removeprefix("http://"))
    sign_in(chat)

    assert last_result(chat) == "Bearer [redacted]"
    assert api.requests[-1].headers["authorization"] == f"Bearer {server.accounts.tokens[0]}"
    assert [params.scopes for params, _ in server.accounts.asked] == [["read"]]
