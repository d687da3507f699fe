"""What the chat shows of a run, and how a visitor takes part in one."""

import re
from base64 import b64decode

import pytest
from playwright.sync_api import expect

from tests.support.chat import Chat, script

PNG = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def hold(chat, *before):
    chat.page.evaluate("window.release = undefined")
    chat.play([*before, ("hold", {})])
    chat.page.wait_for_function("Boolean(window.release)")


def test_a_suggestion_is_sent_and_its_tokens_and_cost_are_shown(chat):
    chat.button("A suggestion").click()

    expect(chat.replies).to_have_text("Heard: A suggestion")
    usage = chat.idle().messages()[-1]["usage"]
    expect(chat.part("usage")).to_contain_text(f"{usage['input'] + usage['output']} tokens · $0.")


def test_the_description_stays_above_the_messages(chat):
    expect(chat.part("welcome")).to_contain_text("Its model is scripted.")

    chat.ask("Hello")

    expect(chat.part("welcome")).to_have_count(0)
    expect(chat.part("description")).to_have_text("Its model is scripted.")


def test_a_card_hints_at_its_first_text_or_else_names_its_numbers(chat):
    chat.play([("a", {"limit": 1, "query": "Why?\nMore", "in": "x"}), ("b", {"n": 7, "all": True})])
    expect(chat.replies).to_have_text("Done.")
    chat.idle().play([("run_python", {"code": "import a\nfrom b import c\n\nc(a)"})])

    expect(chat.part("tool").locator(".hint")).to_have_text(["Why?", "N: 7", ""])


def test_words_that_are_read_and_put_back_keep_the_title(chat):
    chat.element.evaluate("chat => { chat.words = { ...chat.words, send: 'Senden' } }")

    expect(chat.button("Senden")).to_be_visible()
    expect(chat.part("title")).to_have_text("Test chat")
    chat.element.evaluate("chat => { chat.words = {} }")


def test_enter_sends_but_not_with_shift_or_during_composition(chat):
    chat.send("one", "Shift+Enter")
    chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    chat.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    expect(chat.box).to_have_value("one\n")

    chat.box.press("Enter")

    expect(chat.replies).to_have_text("Heard: one")
    expect(chat.box).to_have_value("")


def test_typing_does_not_reach_the_page_but_an_escape_that_did_nothing_does(chat):
    chat.page.evaluate("keys = []; addEventListener('keydown', (event) => keys.push(event.key))")

    chat.box.press("s")
    chat.button("Past conversations").press("Enter")
    chat.part("sheet").press("Escape")
    chat.button("New conversation").press("Escape")

    assert chat.page.evaluate("keys") == ["Escape"]


def test_thinking_is_folded_until_it_is_opened(chat):
    chat.play([{"think": "Let me see."}, "Yes."])
    expect(chat.replies).to_have_text("Yes.")
    expect(chat.part("thinking")).to_have_text("Thought process")

    chat.part("thinking").locator("summary").click()

    expect(chat.part("thinking")).to_contain_text("Let me see.")


def test_a_tool_shows_its_progress_and_then_its_result(chat):
    hold(chat)
    chat.page.evaluate("report({ output: 'line ' }); report({ output: '<b>one</b>' })")
    chat.page.evaluate("report({ progress: 1, total: 4, message: 'A quarter' })")

    expect(chat.part("tool-progress")).to_have_text(re.compile(r"A quarter\s+line <b>one</b>"))
    expect(chat.part("tool-progress").locator("progress")).to_have_js_property("position", 0.25)

    chat.page.evaluate("release('<i>all</i> done')")
    chat.part("tool").locator("summary").click()

    expect(chat.part("tool")).to_contain_text("<i>all</i> done")


def test_typing_during_a_run_steers_or_queues(chat):
    hold(chat)
    chat.send("later", "Alt+Enter")
    chat.send("now")
    expect(chat.part("user").filter(has_text="Queued")).to_have_count(2)

    chat.page.evaluate("release()")

    expect(chat.replies).to_have_text(["Heard: now", "Heard: later"])
    expect(chat.part("user")).to_have_count(3)
    expect(chat.part("user").filter(has_text="Queued")).to_have_count(0)


def test_a_file_sent_during_a_run_is_stored_at_once(chat):
    hold(chat)
    with chat.page.expect_file_chooser() as chooser:
        chat.button("Attach files").click()
    chooser.value.set_files({"name": "late.txt", "mimeType": "text/plain", "buffer": b"x"})
    chat.send("And this", "Alt+Enter")
    expect(chat.part("user").filter(has_text="Queued")).to_contain_text("late.txt")

    stored = chat.page.evaluate("document.querySelector('py-agent-chat').conversation.export()")
    chat.page.evaluate("release()")

    assert "late.txt" in stored
    expect(chat.part("file")).to_have_text(["late.txt"])
    chat.idle()


def attach(chat, *names):
    files = [{"name": name, "mimeType": "text/plain", "buffer": b"x"} for name in names]
    chat.element.locator("input[type=file]").set_input_files(files)


def test_files_with_no_extension_keep_their_own_names(chat):
    attach(chat, "Makefile", "LICENSE")

    chat.ask("Read these")

    expect(chat.part("user-text")).to_have_text("Read these")
    expect(chat.part("user").locator("[part=file]")).to_have_text(["Makefile", "LICENSE"])


def test_a_queued_message_shows_what_was_typed_and_each_file(chat):
    hold(chat)
    attach(chat, "Makefile", "LICENSE")
    chat.send("Read these", "Alt+Enter")

    queued = chat.part("user").filter(has_text="Queued")
    expect(queued.locator("[part=user-text]")).to_have_text("Read these")
    expect(queued.locator("[part=file]")).to_have_text(["Makefile", "LICENSE"])

    chat.page.evaluate("release()")
    expect(chat.replies.last).to_have_text("Heard: Read these")
    expect(queued).to_have_count(0)
    expect(chat.part("file")).to_have_text(["Makefile", "LICENSE"])


def test_two_queued_messages_with_the_same_text_are_told_apart(chat):
    same = script([("hold", {})])
    hold(chat)
    attach(chat, "later.txt")
    chat.send(same, "Alt+Enter")
    attach(chat, "now.txt")
    chat.send(same)
    queued = chat.part("user").filter(has_text="Queued")
    expect(queued.locator("[part=file]")).to_have_text(["later.txt", "now.txt"])

    chat.page.evaluate("const first = release; window.release = undefined; first()")

    chat.page.wait_for_function("Boolean(window.release)")
    expect(queued.locator("[part=file]")).to_have_text(["later.txt"])
    expect(chat.part("file")).to_have_text(["now.txt", "later.txt"])
    chat.button("Stop").click()
    chat.idle()


@pytest.mark.parametrize(
    ("choice", "result"), [("Approve", "Paid 5"), ("Deny", "denied this call. Reason: Too much")]
)
def test_a_decision_carries_the_run_on(chat, choice, result):
    chat.play([("pay", {"amount": 5})])
    expect(chat.part("approval")).to_contain_text(re.compile(r"Pay\?\s+Amount\s*5"))

    chat.part("approval").get_by_label("Reason").fill("Too much")
    chat.button(choice).click()

    expect(chat.replies).to_have_text("Done.")
    assert result in chat.messages()[2]["parts"][0]["text"]
    expect(chat.box).to_be_focused()


def test_a_double_click_does_not_press_the_button_that_comes_next(chat):
    chat.play([("pay", {"amount": 1})], [("hold", {})])
    chat.button("Deny").dispatch_event("click", {"detail": 2})
    chat.page.evaluate("window.release = undefined")
    chat.button("Approve").click()
    chat.page.wait_for_function("Boolean(window.release)")

    chat.button("Stop").dispatch_event("click", {"detail": 2})
    chat.page.evaluate("release()")

    expect(chat.replies).to_have_text("Done.")
    assert [m["status"] for m in chat.messages() if m["role"] == "tool"] == ["ok", "ok"]


def test_a_proposal_runs_when_it_is_approved_after_the_run(chat):
    chat.play([("publish", {})], ["Proposed."])
    expect(chat.replies).to_have_text("Proposed.")

    chat.idle().button("Approve").click()

    expect(chat.replies).to_have_text(["Proposed.", "Done."])
    expect(chat.part("tool")).to_contain_text("Done")
    expect(chat.part("user")).to_have_count(1)


def test_a_sub_agent_is_nested_and_a_handoff_changes_the_active_agent(chat):
    task = script([("pay", {"amount": 1})], ["From below."])
    expect(chat.part("agent")).to_have_text("front")
    chat.play([("delegate_to_helper", {"task": task})], [("transfer_to_expert", {})])

    chat.button("Approve").click()

    expect(chat.part("agent")).to_have_text("expert")
    expect(chat.part("note")).to_have_text("Handed over to expert")
    expect(chat.replies).to_have_text("Done.")
    chat.part("tool").locator("summary").click()
    expect(chat.part("tool").locator("[part=tool]")).to_contain_text("Pay")
    expect(chat.part("tool").get_by_text("From below.", exact=True)).to_be_visible()


def test_the_task_list_is_shown_and_its_reminder_is_not(chat):
    tasks = [{"title": "Plan", "state": "done"}, {"title": "Build", "state": "in_progress"}]
    chat.play([("update_tasks", {"tasks": tasks})], ["First."])

    expect(chat.replies).to_have_text(["First.", "Done."])
    expect(chat.part("tasks").locator("summary")).to_have_text(re.compile(r"Build\s+1 of 2"))
    expect(chat.part("user")).to_have_count(1)
    expect(chat.part("tool")).to_have_count(0)

    chat.idle().play([("update_tasks", {"tasks": 7})])
    expect(chat.part("tool")).to_contain_text("Failed")


def test_a_retry_is_noted_and_the_failed_attempt_vanishes(chat):
    chat.play(["Half a", {"fail": "server"}], ["Whole."])

    expect(chat.part("note")).to_contain_text("It broke. Trying again in ")
    expect(chat.replies).to_have_text(["Whole."])


def test_a_failed_run_can_be_tried_again(chat):
    chat.play([{"fail": "quota"}], ["Better."])
    expect(chat.part("error")).to_contain_text("It broke.")

    chat.button("Try again").click()

    expect(chat.replies).to_have_text("Better.")
    expect(chat.part("error")).to_have_count(0)


def test_a_run_that_the_page_starts_is_drawn_and_every_event_is_fired(chat):
    fired, run = chat.element.evaluate("""async (chat) => {
        const [fired, all] = [[], []];
        document.addEventListener("py-agent-event", ({ detail }) => fired.push(detail));
        for await (const event of chat.conversation.send("from the page")) all.push(event);
        return [fired, all];
    }""")

    assert fired == run
    assert (run[0]["type"], run[-1]["type"]) == ("run_start", "run_end")
    expect(chat.part("user-text")).to_have_text("from the page")
    expect(chat.replies).to_have_text("Heard: from the page")


def test_files_are_attached_by_button_drop_and_paste(chat):
    with chat.page.expect_file_chooser() as chooser:
        chat.button("Attach files").click()
    chooser.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": PNG})
    chat.box.evaluate("""(box) => {
        const holding = (...names) => {
            const data = new DataTransfer();
            for (const name of names) data.items.add(new File(["x"], name));
            return data;
        };
        const dataTransfer = holding("b, c.csv", "unwanted.txt");
        box.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        box.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("c.txt") }));
    }""")
    chat.button("Remove unwanted.txt").click()

    chat.ask("Look")

    expect(chat.part("user-text")).to_have_text("Look")
    expect(chat.part("file")).to_have_text(["b, c.csv", "c.txt"])
    expect(chat.part("image")).to_have_js_property("naturalWidth", 1)


def test_a_file_that_is_too_large_is_refused_and_nothing_typed_is_lost(chat):
    chat.box.evaluate("""(box) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(60e6)], "big.bin"));
        box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }""")

    chat.send("Keep me")

    expect(chat.part("error")).to_contain_text("big.bin")
    expect(chat.box).to_have_value("Keep me")
    chat.button("Remove big.bin").click()


def test_a_written_image_is_shown_with_no_origin_and_can_be_downloaded(chat):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7" onload="top.ran=1"/>'
    chat.play([("write_file", {"path": "out/a.svg", "content": svg})], ["[Here](out/a.svg)"])

    expect(chat.part("image")).to_have_js_property("naturalWidth", 7)
    expect(chat.part("image")).to_have_attribute("src", re.compile("^data:image/svg"))
    for button in (chat.button("Download out/a.svg 0.1 kB"), chat.button("Here")):
        with chat.page.expect_download() as download:
            button.click()
        assert download.value.suggested_filename == "a.svg"
        assert download.value.path().read_text() == svg
    assert chat.page.evaluate("window.ran") is None

    chat.part("image").dispatch_event("error")
    expect(chat.part("image")).to_have_count(0)


@pytest.mark.parametrize("link", ["<résumé 1.txt>", "sandbox:/résumé%201.txt"])
def test_a_link_to_a_written_file_downloads_it_however_it_is_spelt(chat, link):
    chat.play([("write_file", {"path": "résumé 1.txt", "content": "Hi"})], [f"[Here]({link})"])

    with chat.page.expect_download() as download:
        chat.button("Here").click()

    assert download.value.path().read_text() == "Hi"


def test_it_follows_the_stream_unless_the_reader_has_scrolled_up(chat):
    gap = "chat => (s => s.scrollHeight - s.scrollTop - s.clientHeight)"
    gap += "(chat.shadowRoot.querySelector('[part=messages]'))"
    hold(chat, "A line that is long enough to wrap on a narrow screen.\n\n" * 80 + "End.")
    expect(chat.replies).to_contain_text("End.")
    chat.until(f"{gap} < 2")

    for width in (340, 1280):
        chat.page.set_viewport_size({"width": width, "height": 720})
        # The chat learns of the new size in the next frame.
        chat.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        chat.until(f"{gap} < 2")

    chat.part("messages").evaluate("list => list.scrollTop = 500")
    expect(chat.button("Go to the latest message")).to_be_visible()
    chat.page.evaluate("release()")
    expect(chat.replies.last).to_have_text("Done.")
    expect(chat.part("messages")).to_have_js_property("scrollTop", 500)

    chat.button("Go to the latest message").click()
    chat.until(f"{gap} < 2")


def test_the_box_warns_that_sending_denies_and_the_card_says_why_it_was_denied(chat):
    chat.play([("pay", {"amount": 1})])
    expect(chat.part("caution")).to_contain_text("Sending a message will deny the request above.")
    chat.ask("yes, go ahead")
    expect(chat.part("caution")).to_be_hidden()

    chat.play([("pay", {"amount": 2})])
    chat.part("approval").get_by_role("textbox").fill("Too <much>")
    chat.page.keyboard.press("Enter")

    reasons = ["Denied, because you sent a message instead.", "You denied this: Too <much>"]
    expect(chat.part("denial")).to_have_text(reasons)


def test_the_visitor_is_told_when_earlier_messages_could_not_be_summarised(site, page):
    source = """
        from py_agent import Agent
        from py_agent.plugins import Compaction
        from py_agent.providers import Fail, Mock

        model = Mock(lambda request: "Heard: " + request.last_user_text, context_window=1000)
        agent = Agent(model, plugins=[Compaction(model=Mock(lambda request: Fail("quota")))])
    """
    chat = Chat(page, site.build(source).url)

    for number in range(4):
        chat.ask(f"{number} " + "word " * 120 + "end")

    expect(chat.part("note").last).to_contain_text("cannot see")
