"""The element in someone else's page: loading, failing to, and leaving."""

import gzip

from playwright.sync_api import expect

from tests.support.chat import Chat, host_page
from tests.support.firefox import until

PLAIN = """
from py_agent import Agent, tool
from py_agent.providers import Mock

@tool
def unused() -> None:
    "Starts a sandbox."

agent = Agent(Mock(lambda request: "Heard: " + request.last_user_text), tools=[unused])
"""

COUNT_UNSENT = """async (name) => {
    const done = (request) => new Promise((ok) => request.onsuccess = () => ok(request.result));
    const database = await done(indexedDB.open(name));
    return done(database.transaction("files").objectStore("files").count());
}"""


def test_a_closed_bubble_is_small_and_starts_no_python(chat_site, page):
    bodies = {}
    page.on("response", lambda response: bodies.update({response.url: response}))
    chat = Chat(page, host_page(chat_site, '<py-agent-chat mode="bubble"></py-agent-chat>'))
    expect(chat.part("title")).to_have_text("Test chat")
    page.evaluate("new Promise((done) => requestIdleCallback(() => requestIdleCallback(done)))")

    fetched = {url.removeprefix(chat_site.url) for url in bodies if url.startswith(chat_site.url)}
    assert fetched == {"py-agent.js", "py-agent.json"}
    files = [(chat_site.folder / name).read_bytes() for name in fetched]
    assert sum(len(gzip.compress(data)) for data in files) < 60_000

    chat.button("Open chat").press("Enter")
    expect(chat.box).to_be_focused()
    chat.box.press("Escape")
    expect(chat.button("Open chat")).to_be_focused()
    expect(chat.box).to_be_hidden()


def test_many_changes_in_one_frame_are_drawn_once(chat):
    titles = chat.element.evaluate("""async (chat) => {
        const title = chat.shadowRoot.querySelector("[part=title]");
        const seen = [];
        const observer = new MutationObserver(() => seen.push(title.innerText));
        observer.observe(title, { characterData: true, subtree: true });
        for (let n = 1; n <= 50; n++) {
            chat.words = { title: String(n) };
            for (let tick = 0; tick < 20; tick++) await null;
        }
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        observer.disconnect();
        chat.words = {};
        return seen;
    }""")

    assert titles == ["50"]


def test_on_a_phone_a_bubble_reopens_after_a_reload_but_not_over_another_page(chat_site, page):
    page.route("**/assets/**", lambda route: route.abort())
    page.set_viewport_size({"width": 390, "height": 760})
    bubble = '<py-agent-chat mode="bubble"></py-agent-chat>'
    chat = Chat(page, host_page(chat_site, bubble))
    expect(chat.part("title")).to_have_text("Test chat")
    chat.button("Open chat").click()

    page.reload()
    expect(chat.part("messages")).to_be_focused()
    expect(chat.part("panel")).to_have_attribute("aria-modal", "true")
    chat.part("send").press("Tab")
    expect(chat.button("Past conversations")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    expect(chat.part("send")).to_be_focused()

    page.goto(host_page(chat_site, bubble, "next.html"))
    expect(chat.part("title")).to_have_text("Test chat")
    expect(chat.box).to_be_hidden()


def test_two_elements_are_apart_and_one_can_move_leave_and_come_back(site, page):
    body = '<py-agent-chat id="a"></py-agent-chat><py-agent-chat id="b"></py-agent-chat>'
    page.goto(host_page(site.build(PLAIN), body))
    first, second = Chat(page, selector="#a"), Chat(page, selector="#b")
    first.ask("One")
    second.ask("Two")
    expect(page.locator("iframe")).to_have_count(2)
    # The Markdown parser's worker is shared, and ends only after a minute without use.
    pythons = [each for each in page.workers if each.evaluate("self.name") == "py-agent"]
    assert len(pythons) == 2

    assert page.evaluate("""async () => {
        const before = a.conversation;
        document.body.append(a);
        await new Promise((done) => setTimeout(() => setTimeout(done)));
        return before === a.conversation;
    }""")

    page.evaluate("window.gone = [a, b]; for (const each of gone) each.remove()")
    expect(page.locator("iframe")).to_have_count(0)
    until(lambda: page.evaluate("1") and not set(pythons) & set(page.workers), "Python to end")

    page.evaluate("document.body.append(gone[1])")
    second.ask("Back")
    expect(second.replies).to_have_text(["Heard: Two", "Heard: Back"])


def test_it_withstands_a_strict_policy_hostile_styles_and_a_second_bundle(chat_site, page):
    chat_site.add(
        "host.css",
        """* { all: unset; color: red; font: italic 40px/4 serif; letter-spacing: 9px }
        py-agent-chat { --py-agent-accent: rgb(1, 2, 3); --py-agent-height: 500px }
        py-agent-chat::part(title) { color: rgb(4, 5, 6) }""",
    )
    chat_site.add(
        "early.js",
        """refused = [];
        addEventListener("securitypolicyviolation", (event) => refused.push(event.blockedURI));
        Object.assign(document.querySelector("py-agent-chat"), {
          words: { send: "Senden" },
          tools: [{ name: "early", description: "Set before the upgrade.", execute: () => 7 }],
        });""",
    )
    policy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src blob:"
    head = f"""<meta http-equiv="Content-Security-Policy" content="{policy}; img-src data:">
        <link rel="stylesheet" href="host.css">"""
    body = '<py-agent-chat theme="dark"></py-agent-chat><script src="early.js"></script>'
    chat = Chat(page, host_page(chat_site, body, "strict.html", head))
    page.evaluate("url => import(url).then(() => {})", f"{chat_site.url}py-agent.js?again")

    chat.play([("early", {})], ["| a |\n|:-:|\n| b |\n\n```js\nlet a\n```"])

    expect(chat.replies.locator(".hljs-keyword")).to_have_text("let")
    expect(chat.part("tool")).to_contain_text("Done")
    expect(chat.button("Senden")).to_have_css("background-color", "rgb(1, 2, 3)")
    expect(chat.part("title")).to_have_css("color", "rgb(4, 5, 6)")
    expect(chat.part("panel")).to_have_css("height", "500px")
    style = {"color": "rgb(236, 236, 238)", "line-height": "24px", "letter-spacing": "normal"}
    for name, value in style.items():
        expect(chat.replies).to_have_css(name, value)
    assert page.evaluate("refused") == []


def test_a_failed_download_keeps_the_message_and_missing_chunks_leave_plain_text(site, page):
    missing = ["assets/"]

    def refuse(exchange):
        if refused := any(name in exchange.path for name in missing):
            exchange.reply("", status=503)
        return refused

    site.build(PLAIN).intercept = refuse
    chat = Chat(page, site.url)
    expect(chat.part("error")).to_contain_text("Could not download")
    chat.send("**Kept**")
    expect(chat.part("user")).to_contain_text("Queued")
    expect(chat.part("error")).to_contain_text("Could not download")

    missing[:] = ["markdown-"]
    chat.button("Try again").click()

    expect(chat.replies).to_have_text("Heard: **Kept**")


def test_an_outdated_script_offers_a_reload_that_keeps_what_was_typed(chat_site, page):
    reloads = []

    # The reloaded page starts when it is idle, so it must match its manifest from the first.
    def manifest(route):
        return route.continue_() if reloads else route.fulfill(json={"release": "newer"})

    page.route("**/py-agent.json", manifest)
    chat = Chat(page, chat_site.url)
    page.on("framenavigated", lambda frame: reloads.append(frame))
    picker = chat.element.locator("input[type=file]")
    picker.set_input_files({"name": "sent.txt", "mimeType": "text/plain", "buffer": b"Its text"})
    chat.send("Kept")
    expect(chat.part("user")).to_contain_text("Queued")
    picker.set_input_files({"name": "unsent.txt", "mimeType": "text/plain", "buffer": b"x"})

    with page.expect_navigation():
        chat.button("Reload").click()

    expect(chat.box).to_have_value("Kept")
    expect(chat.part("file")).to_have_text(["sent.txt"])
    expect(chat.part("note")).to_have_text("Attach again: unsent.txt")

    chat.box.press("Enter")
    expect(chat.replies).to_have_text("Heard: Kept")
    read = "chat => chat.conversation.readFile('sent.txt').then((blob) => blob.text())"
    assert chat.element.evaluate(read) == "Its text"
    assert page.evaluate(COUNT_UNSENT, f"py-agent-unsent:{chat_site.url}") == 0


def test_an_agent_file_that_raises_shows_the_authors_line(site, page):
    chat = Chat(page, site.build("agent = None\nraise ValueError('<b>no</b>')\n").url)

    expect(chat.part("error")).to_contain_text("line 2")
    expect(chat.part("error")).to_contain_text("raise ValueError('<b>no</b>')")


def test_an_element_outside_the_document_keeps_the_latest_of_its_properties(chat_site, page):
    page.goto(chat_site.add("empty.html", "<!doctype html><title>Empty</title>"))

    seen = page.evaluate(
        """async (url) => {
        const chat = document.createElement("py-agent-chat");
        Object.assign(chat, { words: { send: "early" }, open: true });
        await import(url);
        customElements.upgrade(chat);
        const early = [chat.words.send, chat.open, Boolean(chat.shadowRoot)];
        Object.assign(chat, { words: { send: "late" }, open: false });
        document.body.append(chat);
        return [...early, chat.words.send, chat.open, document.createElement("py-agent-chat").open];
    }""",
        f"{chat_site.url}py-agent.js",
    )

    assert seen == ["early", True, True, "late", False, False]
