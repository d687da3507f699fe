"""The visitor's key and their choice of model, against providers on loopback."""

import pytest
from playwright.sync_api import expect

from tests.support import chat_server

AGENT = """
# /// script
# [tool.py-agent]
# models = ["one:large", "two:*", "own:local"]
# ///
from py_agent import Agent
from py_agent.providers import Provider, register

register(Provider("one", "{0}/v1", key_variable="ONE_KEY"))
register(Provider("two", "{1}/v1", key_variable="TWO_KEY"))
register(Provider("own", "{1}/v1"))
agent = Agent("one:small")
"""
USED_UP = "You have used your <b>10</b> free questions\nAsk the author, in Turkey"
STORED = "[JSON.stringify(sessionStorage), JSON.stringify(localStorage)]"


def provider(exchange):
    key = exchange.headers.get("authorization", "")
    _, refuses, status = exchange.json()["messages"][-1]["content"].partition("Refuse with ")
    if refuses:
        exchange.reply({"error": {"message": USED_UP}}, status=int(status))
    elif "good" not in key:
        exchange.reply('{"error": {"message": "Wrong key"}}', status=401)
    else:
        chat_server.say(exchange, f"{exchange.json()['model']} with {key[-1]}")


@pytest.fixture(scope="module")
def origins(module_servers):
    return [module_servers(provider).url for _ in range(2)]


@pytest.fixture(scope="module")
def chat_site(module_site, origins):
    return module_site.build(AGENT.format(*origins))


@pytest.fixture(autouse=True)
def _forgetful(chat):
    chat.part("model").select_option("")
    chat.page.evaluate("sessionStorage.clear(); localStorage.clear()")
    chat.element.evaluate("chat => chat.getApiKey = null")
    chat.anew()


def give(chat, origin, key, remember=False):
    form = chat.part("key-prompt")
    expect(form).to_contain_text(f"sent only to {origin}.")
    expect(form.get_by_placeholder("API key")).to_be_focused()
    form.get_by_placeholder("API key").fill(key)
    form.get_by_label("Remember on this device").set_checked(remember)
    chat.button("Use key").click()


@pytest.mark.parametrize("remember", [False, True])
def test_a_key_is_asked_for_once_kept_where_they_chose_and_forgotten(chat, origins, remember):
    chat.send("Hi")
    give(chat, origins[0], " good-key-A ", remember)
    expect(chat.replies).to_have_text("small with A")
    chat.idle().send("Again")
    expect(chat.replies).to_have_count(2)
    kept = ["good-key-A" in each for each in chat.page.evaluate(STORED)]
    assert kept == [not remember, remember]

    chat.button("API keys").click()
    chat.part("sheet").press("Escape")
    expect(chat.button("API keys")).to_be_focused()
    chat.button("API keys").click()
    chat.button("Forget").click()

    assert "good-key-A" not in "".join(chat.page.evaluate(STORED))


def test_stop_dismisses_the_question(chat):
    chat.send("Hi")
    expect(chat.part("key-prompt")).to_be_visible()

    chat.button("Stop").click()

    expect(chat.button("Continue")).to_be_visible()
    expect(chat.part("key-prompt")).to_have_count(0)
    expect(chat.part("error")).to_have_count(0)


def test_the_pages_key_comes_first(chat):
    chat.element.evaluate("chat => { chat.getApiKey = async () => 'good-key-P' }")

    chat.send("Hi")

    expect(chat.replies).to_have_text("small with P")


def test_a_refusal_offers_a_key_even_where_none_was_required(chat, origins):
    chat.part("model").select_option("own:local")
    chat.send("Hi")

    chat.button("Add a key").click()
    give(chat, origins[1], "bad-key")
    chat.button("Enter another key").click()
    give(chat, origins[1], "good-key-B")

    expect(chat.replies).to_have_text("local with B")


@pytest.mark.parametrize("status", [401, 402, 403])
def test_a_gateways_message_is_shown_as_it_is_with_no_offer_of_a_key(chat, status):
    chat.part("model").select_option("own:local")
    chat.send(f"Refuse with {status}")

    expect(chat.part("error").get_by_role("button")).to_have_text(["Try again"])
    assert chat.part("error").locator("p").last.inner_text() == USED_UP


def test_a_chosen_model_lasts_and_never_gets_another_origins_key(chat, origins):
    chat.part("model").select_option("one:large")
    chat.send("Hi")
    give(chat, origins[0], "good-key-A")
    expect(chat.replies).to_have_text("large with A")

    chat.idle().part("model").select_option("two:*")
    expect(chat.element.get_by_label("Model name")).to_be_focused()
    chat.send("Again")
    expect(chat.element.get_by_label("Model name")).to_be_focused()
    chat.element.get_by_label("Model name").fill("typed")
    chat.box.press("Enter")
    give(chat, origins[1], "good-key-B")
    expect(chat.replies.last).to_have_text("typed with B")

    chat.idle().page.reload()
    chat.send("Once more")
    expect(chat.replies).to_have_text(["large with A", "typed with B", "typed with B"])


def test_what_an_earlier_version_stored_is_still_read(chat, chat_site, origins):
    name, value = f"py-agent:{chat_site.url}:keys-v1", f'{{"{origins[0]}":"good-key-V"}}'
    chat.page.evaluate("([name, value]) => localStorage.setItem(name, value)", [name, value])

    chat.send("Hi")

    expect(chat.replies).to_have_text("small with V")
