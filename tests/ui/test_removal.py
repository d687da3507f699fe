"""What the visitor removes in the chat is gone from IndexedDB."""

import io
import json
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import start
from tests.support.chat import DROP, Chat, script
from tests.support.firefox import until
from tests.support.indexeddb import DUMP, RESTORE
from tests.support.puppet import agent_file, call

#: Chromium's database after a conversation on release 0.2, with the pieces of a first attachment.
RELEASED = json.loads(
    (Path(__file__).parents[1] / "released/indexeddb-0.2.json").read_text("utf-8")
)
[(RELEASED_ID, _)] = RELEASED["stores"]["conversations"]


def stores(page, site):
    return page.evaluate(DUMP, f"py-agent:{site.url}")["stores"]


def test_a_deleted_file_is_erased_and_earlier_messages_say_so(chat_site, page):
    Image.new("RGB", (8, 8)).save(photo := io.BytesIO(), "PNG")
    chat = Chat(page, chat_site.url).idle()
    page.evaluate(DROP, ["photo.png", list(photo.getvalue())])
    page.evaluate(DROP, ["notes.txt", list(b"my card is 4111")])
    chat.play([("read_file", {"path": "notes.txt"})])
    expect(chat.replies).to_have_text("Done.")
    chat.idle().button("Answer again").click()
    expect(chat.part("versions")).to_contain_text("2 / 2")
    chat.idle().button("Files").click()

    for name in ("photo.png", "notes.txt"):
        chat.button(f"Delete {name}").click()
        expect(chat.part("sheet")).to_contain_text("a reply quoted")
        chat.button("Delete").click()
        expect(chat.button(f"Delete {name}")).to_have_count(0)

    for _ in range(2):
        chips = chat.part("user").locator("[part=file]")
        expect(chips).to_have_text(["photo.png Deleted", "notes.txt Deleted"])
        expect(chat.part("image")).to_have_count(0)
        page.reload()
    stored = stores(page, chat_site)
    assert stored["blobs"] == [] and "is 4111" not in json.dumps(stored)


def test_the_list_and_the_export_are_named_after_the_edited_prompt(chat):
    chat.ask("my card is 4111")
    chat.button("Edit message").click()
    chat.part("editor").get_by_role("textbox").fill("hello")
    chat.page.keyboard.press("Enter")
    expect(chat.replies).to_have_text("Heard: hello")

    chat.idle().button("Past conversations").click()
    chat.button("Actions for hello").click()
    with chat.page.expect_download() as download:
        chat.button("Export as text").click()

    assert download.value.suggested_filename == "hello.md"
    assert "4111" not in download.value.path().read_text()


@pytest.mark.all_engines
def test_release_0_2s_data_opens_and_what_it_left_behind_is_swept_up(chat_site, any_page):
    page = any_page
    page.goto(chat_site.url + "api.html")
    page.evaluate(RESTORE, [f"py-agent:{chat_site.url}", RELEASED])

    start(page, chat_site, which=json.dumps({"id": RELEASED_ID}))

    state = page.evaluate("conversation.state()")
    assert (state["title"], len(state["pending"])) == ("hello", 1)
    assert page.evaluate("conversation.readFile('notes.txt').then((b) => b.text())") == "Grüße"
    assert page.evaluate("conversation.memories()")[0]["text"] == "Has a dog called Rex"
    kept = [row for row in RELEASED["stores"]["blobs"] if row[0][0] == RELEASED_ID]
    until(lambda: stores(page, chat_site) == RELEASED["stores"] | {"blobs": kept}, "the sweep")

    page.evaluate("conversation.followUp('The next write')")

    now = json.dumps(stores(page, chat_site))
    assert "a withdrawn message" not in now and "a retracted comment" not in now


def test_pieces_that_another_tab_is_still_storing_are_not_swept(chat_site, context):
    writer, other = context.new_page(), context.new_page()
    writer.goto(chat_site.url + "api.html")
    orphan = RELEASED["stores"]["blobs"][-1]
    later = [["other", *orphan[0][1:]], orphan[1]]
    database = RELEASED | {"stores": {"blobs": [orphan, later], "lines": [], "conversations": []}}
    writer.evaluate(RESTORE, [f"py-agent:{chat_site.url}", database])
    name = json.dumps(["py-agent", chat_site.url, "orphan"], separators=(",", ":"))
    writer.evaluate(
        "(name) => { navigator.locks.request(name, () => new Promise(() => {})) }", name
    )

    start(other, chat_site)

    until(lambda: stores(other, chat_site)["blobs"] == [orphan], "the sweep")


def test_a_first_attachment_that_does_not_fit_leaves_no_pieces(chat_site, context, page):
    page.goto(chat_site.url + "api.html")
    quota = {"origin": chat_site.origin, "quotaSize": 3_000_000}
    context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    page.evaluate("start({}, {id: 'full'})")

    page.evaluate("""() => {
        const noise = Array.from({length: 96}, () => crypto.getRandomValues(new Uint8Array(65536)));
        return conversation.send("Keep", {attachments: [new File(noise, "noise.bin")]}).result;
    }""")

    assert "full" in page.evaluate("conversation.state()")["storageProblem"]
    assert stores(page, chat_site)["blobs"] == []
    page.evaluate("conversation.deleteFile('noise.bin')")
    assert page.evaluate("conversation.state()")["storageProblem"] is None


def test_a_deletion_lasts_although_the_store_is_full(chat_site, context, page):
    page.goto(chat_site.url + "api.html")
    quota = {"origin": chat_site.origin, "quotaSize": 3_000_000}
    context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    page.evaluate("start({}, {id: 'full'})")

    page.evaluate(
        """async (read) => {
        await conversation.send(read, {attachments: [new File(["card 4111"], "n.txt")]}).result;
        const noise = Array.from({length: 96}, () => crypto.getRandomValues(new Uint8Array(65536)));
        await conversation.send("Keep", {attachments: [new File(noise, "noise.bin")]}).result;
        await conversation.deleteFile("n.txt");
    }""",
        script([("read_file", {"path": "n.txt"})]),
    )

    assert "full" in page.evaluate("conversation.state()")["storageProblem"]
    stored = stores(page, chat_site)
    assert stored["blobs"] == [] and "card 4111" not in json.dumps(stored)


def test_a_deletion_during_a_run_leaves_the_run_on_screen(chat):
    chat.page.evaluate(DROP, ["notes.txt", list(b"Notes")])
    chat.page.evaluate("delete window.release")
    chat.play([("hold", {})])
    chat.page.wait_for_function("'release' in window")

    chat.element.evaluate("chat => chat.conversation.deleteFile('notes.txt')")

    expect(chat.button("Files")).to_have_count(0)
    expect(chat.part("tool")).to_contain_text("Running")
    chat.page.evaluate("release('Released')")
    expect(chat.part("user").locator("[part=file]")).to_have_text("notes.txt Deleted")
    expect(chat.replies).to_have_text(["Done."])


def test_what_code_printed_from_the_file_goes_and_so_do_its_variables(site, page):
    start(page, site.build(agent_file("agent = Agent(puppet, plugins=[Code()])")))
    page.evaluate("conversation.send('Hi', {attachments: [new File(['4111'], 'a.csv')]}).result")
    call(page, "run_python", code="print(6 * 7)")
    call(page, "run_python", code="import os\nrows = [open(name).read() for name in os.listdir()]")
    assert "4111" in call(page, "run_python", code="print(rows)")["content"]

    page.evaluate("conversation.deleteFile('a.csv')")

    assert "NameError" in call(page, "run_python", code="print(rows)")["content"]
    results = [m for m in page.evaluate("conversation.messages()") if m["role"] == "tool"]
    assert results[0]["parts"][0]["text"].strip() == "42"
    assert not any("4111" in each["parts"][0]["text"] for each in results)
