"""Two people share one browser, and one of them has their data deleted."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import chat_server
from tests.support.browser import ask, start
from tests.support.chat import AGENT, DROP, ELEMENT, Chat, host_page, script
from tests.support.puppet import new_conversation

REMEMBER = script([("remember", {"text": "Has a dog called Rex"})])
STORED = """async () => ({
    databases: (await indexedDB.databases()).map(({name}) => name),
    items: {...localStorage, ...sessionStorage},
})"""


@pytest.fixture(scope="module")
def shop(module_site, module_servers):
    module_site.provider = module_servers(lambda exchange: chat_server.say(exchange, "Keyed"))
    source = AGENT.replace("# ///\n", '# models = ["keyed:m"]\n# ///\n')
    source = source.replace("Files,", "Files, Memory,").replace("Tasks()]", "Tasks(), Memory()]")
    source += "from py_agent.providers import Provider, register\n"
    source += f'register(Provider("keyed", "{module_site.provider.url}/v1", key_variable="KEY"))\n'
    return module_site.build(source)


def open_as(page, shop, user):
    """The page takes its user from its URL."""
    sign_in = f"<script>{ELEMENT}.user = new URLSearchParams(location.search).get('user')</script>"
    url = host_page(shop, f"<py-agent-chat></py-agent-chat>{sign_in}")
    return Chat(page, url if user is None else f"{url}?user={user}")


def become(chat, user):
    """Returns the chat's text as it is straight afterwards."""
    return chat.element.evaluate(
        "(chat, user) => { chat.user = user; return chat.shadowRoot.textContent }", user
    )


def give_key(chat, key, *, remember):
    chat.part("model").select_option("keyed:m")
    chat.send("Hi")
    chat.part("key-prompt").get_by_label("API key").fill(key)
    chat.part("key-prompt").get_by_label("Remember").set_checked(remember)
    chat.button("Use key").click()
    expect(chat.replies.last).to_have_text("Keyed")
    chat.idle()


def test_the_second_user_has_none_of_the_first_ones_history_memory_approval_or_draft(shop, page):
    chat = open_as(page, shop, "ada").idle()
    chat.send(REMEMBER)
    expect(chat.replies).to_have_text("Done.")
    chat.idle().play([("pay", {"amount": 90})])
    expect(chat.part("approval")).to_be_visible()
    chat.box.fill("Half a thought")
    page.evaluate(DROP, ["ada.txt", [1]])
    page.evaluate(f"() => {{ window.adas = {ELEMENT}.conversation }}")

    shown = become(chat, "grace")

    assert not any(word in shown for word in ("Rex", "pay", "ada.txt"))
    assert page.evaluate("adas.state().catch((error) => error.kind)") == "closed"
    expect(chat.idle().box).to_have_value("")
    chat.ask("Hello")
    assert "Rex" not in json.dumps(page.evaluate(f"{ELEMENT}.conversation.promptSnapshot()"))
    assert page.evaluate(f"{ELEMENT}.conversation.memories()") == []
    chat.button("Past conversations").click()
    expect(chat.part("sheet").locator(".entry bdi")).to_have_text(["Hello"])

    become(chat, "ada")

    expect(chat.box).to_have_value("Half a thought")
    chat.button("Approve").click()
    expect(chat.replies).to_have_text(["Done.", "Done."])
    assert len(page.evaluate(f"{ELEMENT}.conversation.memories()")) == 1


def test_a_key_and_the_choice_of_model_are_one_users(shop, page):
    chat = open_as(page, shop, "ada").idle()
    give_key(chat, "adas-key-5f1c9e0b77d2", remember=True)

    chat = open_as(page, shop, "grace").idle()

    expect(chat.part("model")).to_have_value("")
    give_key(chat, "graces-key-5f1c9e0b77d2", remember=False)
    assert "graces" in shop.provider.requests[-1].headers["authorization"]


def test_nothing_opens_until_the_user_is_known_and_what_was_typed_is_then_theirs(shop, page):
    open_as(page, shop, None).ask("From nobody")
    before = page.evaluate(STORED)

    chat = open_as(page, shop, "")
    chat.send("Early")
    expect(chat.part("user")).to_contain_text("Queued")
    assert page.evaluate(f"{ELEMENT}.conversation") is None and page.evaluate(STORED) == before
    become(chat, "ada")

    expect(chat.replies).to_have_text(["Heard: Early"])
    become(chat, None)
    expect(chat.replies).to_have_text(["Heard: From nobody"])


def test_a_change_of_user_stops_a_run_and_a_bad_user_closes_the_last_ones_chat(shop, page):
    chat = open_as(page, shop, "ada").idle()
    page.evaluate(f"""{ELEMENT}.tools = [{{name: "hold", description: "Wait.",
        execute: (_, {{signal}}) => new Promise(() => {{ window.signal = signal }})}}]""")
    chat.play([("hold", {})])
    page.wait_for_function("window.signal")
    page.evaluate("addEventListener('py-agent-event', ({detail}) => { window.last = detail })")

    kind = chat.element.evaluate("chat => { try { chat.user = {} } catch (e) { return e.kind } }")

    assert kind == "usage" and page.evaluate("signal.aborted")
    expect(chat.part("user")).to_have_count(0)
    assert page.evaluate("[last.type, last.outcome]") == ["run_end", "cancelled"]


def test_undo_does_not_bring_back_what_the_last_user_typed(shop, page):
    chat = open_as(page, shop, "ada").idle()
    chat.box.press_sequentially("4111")
    chat.box.press("Enter")
    expect(chat.replies).to_have_text("Heard: 4111")

    become(chat, "grace")

    for keys in ("Control+z", "Control+z", "Control+Shift+z"):
        chat.box.press(keys)
        assert chat.box.input_value() == ""


def test_deleting_reaches_a_chat_that_is_out_of_the_page(shop, page):
    chat = open_as(page, shop, "ada")
    chat.ask("A secret")
    chat.box.fill("A secret draft")

    shown = chat.element.evaluate("""async (chat) => {
        chat.remove();
        const { load } = await import(document.querySelector("script[src]").src);
        await (await load({user: "ada"})).deleteData();
        document.body.append(chat);
        return chat.shadowRoot.textContent;
    }""")

    assert "secret" not in shown
    expect(chat.idle().box).to_have_value("")


@pytest.mark.all_engines
def test_load_keeps_users_apart_and_deletes_one_of_them(shop, any_page):
    page = any_page
    page.goto(shop.url + "api.html")
    page.evaluate("window.runtimes = new Map(), null")

    def load_as(user):
        page.evaluate("(user) => start({user}, {id: 'same'})", user)
        page.evaluate("(user) => void runtimes.set(user, runtime)", user)

    def return_to(user):
        page.evaluate("(user) => { runtime = runtimes.get(user) }", user)
        new_conversation(page, "{id: 'same'}")

    for user in ("ada", "grace", None):
        load_as(user)
        assert page.evaluate("conversation.messages()") == []
        ask(page, REMEMBER)
        page.evaluate("conversation.close()")
    load_as("")
    assert page.evaluate("Promise.all([conversation.messages(), runtime.conversations()])") == [
        [],
        [],
    ]
    return_to("ada")

    page.evaluate("runtime.deleteData()")

    assert "ada" not in json.dumps(page.evaluate(STORED))
    assert page.evaluate("conversation.messages().catch((error) => error.kind)") == "usage"
    assert page.evaluate("runtime.conversations()") == []
    assert page.evaluate("runtime.conversation({id: 'same'}).then((c) => c.memories())") == []
    for user in ("grace", None):
        return_to(user)
        assert len(page.evaluate("conversation.memories()")) == 1


@pytest.mark.parametrize("user", [pytest.param("ada", marks=pytest.mark.exhaustive), None])
def test_deleting_reaches_an_open_chat_and_a_tab_that_is_on_another_page(shop, context, user):
    away = open_as(context.new_page(), shop, user).idle()
    give_key(away, "adas-key-5f1c9e0b77d2", remember=False)
    away.box.fill("A secret draft")
    away.page.goto(shop.add("about.html", "<p>About"))
    chat = open_as(context.new_page(), shop, user).idle()
    chat.part("model").select_option("")
    chat.ask("A secret")
    chat.box.fill("Another secret")
    account = context.new_page()
    start(account, shop, json.dumps({"user": user}))
    cached = account.evaluate("caches.keys()")

    account.evaluate("runtime.deleteData()")

    expect(chat.part("welcome")).to_be_visible()
    expect(chat.box).to_have_value("")
    chat.idle().ask("Afresh")
    assert [each["title"] for each in account.evaluate("runtime.conversations()")] == ["Afresh"]
    assert account.evaluate("caches.keys()") == cached
    chat.page.close()
    away = open_as(away.page, shop, user).idle()
    expect(away.box).to_have_value("")
    assert "adas-key" not in json.dumps(away.page.evaluate(STORED))
