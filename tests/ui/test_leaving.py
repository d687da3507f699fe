"""Whenever the visitor leaves a page, nothing that they wrote or read is lost, or sent twice."""

import queue

import pytest
from playwright.sync_api import expect

from tests.support import chat_server
from tests.support.browser import start
from tests.support.chat import AGENT, BUBBLE, HOLD, Chat, host_page, script

#: Freezes the moment after Send. While `cut` is "calls", the worker gets none. While it is
#: "answers", the page gets none, and `unheard` has their text.
CUT = """window.unheard = "";
window.Worker = class extends Worker {
  constructor(...args) {
    super(...args);
    this.addEventListener("message", (event) => {
      if (!window.cut) return;
      event.stopImmediatePropagation();
      unheard += JSON.stringify(event.data);
    });
  }
  postMessage(...args) {
    if (window.cut !== "calls") super.postMessage(...args);
  }
}"""

INLINE = '<py-agent-chat id="inline"></py-agent-chat>'


#: As if the visitor had gone to another tab, which a phone may discard with no further event.
HIDE = """() => {
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
STREAM = """async (id) => {
  window.conversation = await runtime.conversation({ id });
  window.run = conversation.send("Tell me", { agent: "remote" });
  for await (const event of run) if (event.type === "part_delta") break;
}"""
NOTES = "Object.entries(localStorage).filter(([, value]) => value.includes('Half'))"


@pytest.fixture(scope="module")
def chat_site(module_site, module_servers):
    """The agent `remote` says "Half", and ends its reply when `endings` is given one."""
    module_site.endings = queue.Queue()

    def answer(exchange):
        chat_server.delta(exchange, content="Half")
        while not exchange.wait_for_hangup(0.05):
            if not module_site.endings.empty():
                chat_server.say(exchange, module_site.endings.get())
                break

    model = f'OpenAIChat("m", base_url="{module_servers(answer).url}/v1")'
    remote = "from py_agent.providers import OpenAIChat\n"
    return module_site.build(f'{AGENT}{remote}agents = [agent, Agent({model}, name="remote")]')


@pytest.fixture(scope="module")
def warm_context(chromium):
    """Shared, so that most pages start from the snapshot."""
    with chromium.new_context() as context:
        context.add_init_script(CUT)
        yield context


@pytest.fixture
def page(warm_context, chat_site):
    with warm_context.new_page() as page:
        page.goto(chat_site.add("empty.html", "<!doctype html><title>Empty</title>"))
        page.evaluate("localStorage.clear()")
        yield page


def test_a_reload_just_after_send_leaves_each_message_in_one_place(chat_site, page):
    chat = Chat(page, chat_site.url).idle()
    page.evaluate("cut = 'calls'")
    chat.send("Never arrived")
    page.reload()
    expect(chat.box).to_have_value("Never arrived")
    assert chat.idle().messages() == []

    page.evaluate(HOLD)
    page.evaluate("cut = 'answers'")
    chat.play([("hold", {})])
    page.wait_for_function("unheard.includes('message_end')")
    page.evaluate("unheard = ''")
    chat.send("Same", "Alt+Enter")
    page.wait_for_function("""unheard.includes('"value":"null"')""")
    page.evaluate("cut = 'calls'")
    chat.send("Same", "Alt+Enter")
    chat.send("Steering")
    chat.box.fill("Draft")
    page.reload()

    expect(chat.idle().box).to_have_value("Same\n\nSteering\n\nDraft")
    expect(chat.part("user-text")).to_have_text([script([("hold", {})]), "Same"])


def test_a_reply_that_was_streaming_in_a_closed_tab_is_shown_as_stopped(chat_site, page):
    chat = Chat(page.context.new_page(), chat_site.url).idle()
    chat.element.evaluate("chat => void chat.conversation.send('Tell me', { agent: 'remote' })")
    expect(chat.replies).to_have_text("Half")
    chat.page.close(run_before_unload=True)

    chat = Chat(page, chat_site.url)

    expect(chat.replies).to_have_text("Half")
    expect(chat.part("messages")).to_contain_text("Stopped")
    expect(chat.button("Continue")).to_be_visible()
    assert page.evaluate(NOTES) == []


def test_a_noted_reply_is_not_logged_twice_and_goes_with_its_conversation(chat_site, page):
    start(page, chat_site)
    page.evaluate(STREAM, "noted")
    page.evaluate(HIDE)
    ((name, note),) = page.evaluate(NOTES)
    chat_site.endings.put(" and half")
    page.evaluate("run.result.then(() => conversation.close())")
    assert page.evaluate(NOTES) == []

    for left_behind in (note, "{broken", "[]"):
        page.evaluate("(item) => localStorage.setItem(...item)", [name, left_behind])
        messages = page.evaluate("""runtime.conversation({ id: "noted" })
            .then((opened) => opened.messages().finally(() => opened.close()))""")
        assert [each["parts"][0]["text"] for each in messages] == ["Tell me", "Half and half"]

    page.evaluate("(item) => localStorage.setItem(...item)", [name, note])
    page.evaluate("runtime.deleteConversation('noted')")
    assert page.evaluate(NOTES) == []


def test_a_message_that_waits_for_a_lock_goes_into_no_other_conversation(chat_site, page):
    Chat(page, chat_site.url).ask("Mine")
    with page.context.new_page() as second:
        chat = Chat(second, chat_site.url)
        expect(chat.part("error")).to_contain_text("open in another tab")
        chat.send("For the first")

        chat.button("New conversation").first.click()

        assert chat.idle().messages() == []
        expect(chat.box).to_have_value("For the first")


def test_a_bubble_keeps_its_conversation_and_stays_open_beside_an_inline_chat(chat_site, page):
    bubble = Chat(page, host_page(chat_site, BUBBLE, "alone.html"), "[mode=bubble]")
    bubble.button("Open chat").click()
    bubble.ask("In the bubble")
    bubble.box.fill("Its draft")

    page.goto(host_page(chat_site, INLINE + BUBBLE, "both.html"))

    inline = Chat(page, selector="#inline").idle()
    assert inline.messages() == []
    expect(inline.box).to_have_value("")
    expect(bubble.replies).to_have_text("Heard: In the bubble")
    expect(bubble.box).to_be_visible()
    expect(bubble.box).to_have_value("Its draft")


def test_each_chat_takes_up_what_the_first_release_remembered_for_it(chat_site, page):
    page.evaluate(
        """(app) => {
        localStorage.setItem(`${app}:conversation-0`, "first");
        localStorage.setItem(`${app}:conversation-1`, "second");
    }""",
        f"py-agent:{chat_site.url}",
    )

    page.goto(host_page(chat_site, INLINE + BUBBLE, "both.html"))
    page.get_by_role("button", name="Open chat").click()

    chats = [Chat(page, selector=each).idle() for each in ("#inline", "[mode=bubble]")]
    ids = [chat.element.evaluate("chat => chat.conversation.id") for chat in chats]
    assert ids == ["first", "second"]
