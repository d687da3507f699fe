"""A model's download from another host, through the JS API and in the chat."""

import re

import pytest
from playwright.sync_api import expect

from tests.local.conftest import PIECE
from tests.support.browser import ask, start
from tests.support.chat import Chat, host_page
from tests.support.firefox import until
from tests.support.puppet import agent_file

HELLO = "Hello from the tab."
STORED_PIECES = """async () => {
    const name = (await caches.keys()).find((name) => name.includes("model"));
    return (await (await caches.open(name)).keys()).length - 1;
}"""
ASKING = "{confirmDownload: (request) => (window.asked ??= []).push(request) > 0}"


@pytest.fixture(scope="module")
def model(make_model):
    return make_model(padding=2 * PIECE + 10**6)


@pytest.fixture
def build(site, model_host, model):
    model_host.files["tiny.gguf"] = model

    def build(options="", block=""):
        source = f"agent = Agent('local:{model_host.url}/tiny.gguf', {options})"
        return site.build(agent_file(source, block))

    return build


def test_a_cut_download_resumes_without_asking_again_and_is_kept(build, page, model_host, model):
    model_host.cuts = [PIECE + 10**6]
    site = build("limits=Limits(backoff_seconds=0.01)")
    start(page, site, ASKING)

    result = ask(page, "Hi")

    assert result["text"] == HELLO
    [request] = page.evaluate("asked")
    engine = next(site.folder.glob("assets/wllama-????????????????.bin")).stat().st_size
    host = model_host.url.removeprefix("http://")
    assert request == {"name": "tiny", "host": host, "size": len(model) + engine}
    assert model_host.gets() in (["bytes=0-", f"bytes={PIECE}-"], ["bytes=0-"] * 2)

    model_host.server.requests.clear()
    start(page, site, ASKING)
    assert ask(page, "Hi")["text"] == HELLO
    assert model_host.server.requests == []
    assert page.evaluate("window.asked") is None


def test_a_cut_that_comes_after_progress_uses_no_retry(build, page, model_host, make_model):
    site = build()
    model_host.files["tiny.gguf"] = make_model(padding=5 * PIECE)
    model_host.cuts = [2 * PIECE - 10] * 3
    start(page, site)

    result = ask(page, "Hi")

    assert (result["text"], len(model_host.gets())) == (HELLO, 4)
    assert [event for event in result["events"] if event["type"] == "retry"] == []


def test_conversations_that_ask_at_once_share_one_download(build, page, model_host):
    start(page, build())

    texts = page.evaluate("""async () => {
        const both = [conversation, await runtime.conversation()];
        return Promise.all(both.map(async (each) => (await each.send("Hi").result).text));
    }""")

    assert (texts, model_host.gets()) == ([HELLO] * 2, ["bytes=0-"])


def test_a_question_left_open_in_one_chat_does_not_hold_up_another(build, page):
    two = '<py-agent-chat id="a"></py-agent-chat><py-agent-chat id="b"></py-agent-chat>'
    page.goto(host_page(build(), two))
    first, second = Chat(page, selector="#a"), Chat(page, selector="#b")
    first.send("Hi")
    expect(first.part("download-prompt")).to_be_visible()

    second.send("Hi")
    second.button("Download").click()

    expect(second.replies).to_have_text(HELLO)


def test_cancel_stops_the_engines_download_too(build, page, model_host):
    site = build()
    site.intercept = lambda exchange: "wllama" in exchange.path and model_host.release.wait(120)
    chat = Chat(page, site.url)
    chat.send("Hi")
    with page.expect_request("**/wllama-*"):
        chat.button("Download").click()

    chat.button("Cancel").click()
    chat.idle().send("Again")

    expect(chat.part("download-prompt")).to_be_visible()


def test_a_model_that_another_tab_removes_stops_downloading(build, page, model_host):
    site, other = build(), page.context.new_page()
    model_host.hold_at = PIECE + 10**6
    start(page, site)
    start(other, site)
    page.evaluate("() => { window.run = conversation.send('Hi') }")
    [stored] = until(lambda: other.evaluate("runtime.storedModels()"), "a piece to be stored")

    other.evaluate("(id) => runtime.removeModel(id)", stored["id"])
    model_host.release.set()

    assert "was removed while" in page.evaluate("run.result")["error"]["message"]
    assert not any("model" in name for name in page.evaluate("caches.keys()"))


def stop_after_one_piece(page, model_host):
    model_host.hold_at = PIECE + 10**6
    page.evaluate("() => { window.run = conversation.send('Hi') }")
    page.evaluate("""async () => {
        while (!(await runtime.storedModels()).length) await new Promise(requestAnimationFrame);
        conversation.abort();
        await run.result;
    }""")
    model_host.hold_at = None


@pytest.mark.parametrize("change", ["none", "no ranges", "new file"])
def test_a_stopped_download_resumes_or_restarts(build, page, model_host, make_model, change):
    site = build()
    start(page, site)
    stop_after_one_piece(page, model_host)
    assert [each["stored"] for each in page.evaluate("runtime.storedModels()")] == [PIECE]
    model_host.takes_ranges = change != "no ranges"
    if change == "new file":
        model_host.files["tiny.gguf"] = make_model(["Changed"], padding=PIECE + 2)

    start(page, site)
    result = ask(page, "Hi")

    assert result["text"] == ("Changed" if change == "new file" else HELLO)
    assert model_host.gets()[1:] == ["bytes=0-" if change == "new file" else f"bytes={PIECE}-"]
    [stored] = page.evaluate("runtime.storedModels()")
    assert stored["stored"] == stored["size"] == len(model_host.files["tiny.gguf"])


def test_no_clock_runs_while_it_asks_or_downloads(build, page, model_host):
    model_host.hold_at = 1000
    slow = "{confirmDownload: () => new Promise((done) => setTimeout(done, 3500, true))}"
    start(page, build("limits=Limits(seconds=3, silence_seconds=0.3)"), slow)
    page.expose_function("release", model_host.release.set)

    result = page.evaluate("""async () => {
        const run = conversation.send("Hi");
        for await (const event of run) if (event.phase === "download") break;
        setTimeout(release, 3500);
        return collect(run);
    }""")

    assert result["outcome"] == "success"
    assert [event for event in result["events"] if event["type"] == "retry"] == []


def test_a_file_that_is_missing_or_is_not_gguf_is_a_typed_error(build, page, model_host):
    start(page, build())
    model_host.files["tiny.gguf"] = b"PK\x03\x04" + bytes(3 * PIECE)
    wrong = ask(page, "Hi")["error"]
    model_host.files.clear()
    missing = ask(page, "Hi")["error"]

    assert (wrong["kind"], missing["kind"]) == ("invalid_model", "not_found")
    assert 'tiny.gguf is not a GGUF file. It begins "PK' in wrong["message"]
    assert "tiny.gguf answered 404" in missing["message"]
    assert page.evaluate("runtime.storedModels()") == []


def test_too_little_storage_is_a_typed_error(build, page):
    site = build()
    quota = {"origin": site.origin, "quotaSize": PIECE + 10**6}
    page.context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    start(page, site)

    error = ask(page, "Hi")["error"]

    assert error["kind"] == "storage"
    assert "no room to store tiny (19 MB)" in error["message"]


def test_a_model_stored_in_the_first_layout_still_opens(build, page, model_host, make_model):
    url, model = f"{model_host.url}/tiny.gguf", make_model(["Kept"])
    start(page, build())
    page.evaluate(
        """async ([url, bytes]) => {
            const cache = await caches.open(`py-agent-model-v1:${url}`), size = bytes.length;
            const plan = {name: "tiny", size, files: [[{url, size, version: "null null"}]]};
            await cache.put("https://model.invalid/plan", Response.json(plan));
            const key = `https://model.invalid/${encodeURIComponent(url)}/0?${size}`;
            await cache.put(key, new Response(new Uint8Array(bytes)));
        }""",
        [url, list(model)],
    )

    assert ask(page, "Hi")["text"] == "Kept"
    assert model_host.server.requests == []


def test_the_chat_asks_shows_progress_cancels_resumes_and_removes(build, page, model_host):
    site = build()
    chat = Chat(page, site.url)
    card, progress = chat.part("download-prompt"), chat.part("model-progress")
    model_host.hold_at = PIECE + 10**6

    chat.send("Hi")
    host = model_host.url.removeprefix("http://")
    expect(card).to_contain_text(re.compile(rf"20\.\d MB from {host}\."))
    assert model_host.gets() == []
    assert not any("wllama" in request.path for request in site.server.requests)
    chat.button("Download").click()
    expect(progress).to_contain_text(re.compile(r"Downloading the model… [\d.]+ MB of 20\.\d MB"))
    until(lambda: page.evaluate(STORED_PIECES), "a piece to be stored")
    chat.button("Cancel").click()
    expect(progress).to_be_hidden()

    model_host.hold_at = None
    chat.idle().send("Again")
    expect(card).to_contain_text("9.6 MB from")
    chat.button("Download").click()
    expect(chat.replies).to_have_text(HELLO)
    expect(chat.part("error")).to_be_hidden()

    chat.idle().button("Downloaded models").click()
    expect(chat.part("sheet")).to_contain_text("tiny18 MB")
    chat.button("Remove").click()
    expect(chat.part("sheet")).to_contain_text("No models are kept.")
    assert not any("model" in name for name in page.evaluate("caches.keys()"))
    page.keyboard.press("Escape")
    chat.send("Once more")
    expect(card).to_contain_text("18 MB from")


def test_a_declined_download_ends_the_run_calmly_and_is_offered_again(build, page, model_host):
    chat = Chat(page, build().url)

    chat.send("Hi")
    chat.button("Cancel").click()
    chat.idle().send("Again")

    expect(chat.part("download-prompt")).to_be_visible()
    expect(chat.part("error")).to_be_hidden()
    assert model_host.gets() == []


def test_a_declined_download_goes_on_to_the_fallback_and_is_not_asked_again(build, page):
    chat = Chat(page, build("fallbacks=[puppet]").url)

    chat.send("Hi")
    chat.button("Cancel").click()
    expect(chat.replies).to_have_text("Heard: Hi")
    chat.idle().ask("Again")

    chat.anew().send("In a new conversation")
    expect(chat.part("download-prompt")).to_be_visible()


def test_it_is_a_choice_in_the_picker_and_stands_behind_a_declined_key(site, page, make_model):
    source = "agent = Agent('openai:gpt-6.1-terra', fallbacks=['local:a.gguf'])"
    block = "[tool.py-agent]\nmodels = ['local:models/b.gguf']"
    files = {"a.gguf": make_model(["From a"]), "models/b.gguf": make_model(["From b"])}
    chat = Chat(page, site.build(agent_file(source, block), files).url)

    chat.send("Hi")
    chat.part("key-prompt").get_by_role("button", name="Continue without a key").click()
    chat.button("Download").click()
    expect(chat.replies).to_have_text("From a")
    chat.idle().part("model").select_option(label="local:b")
    chat.send("Hi")
    chat.button("Download").click()

    expect(chat.replies.last).to_have_text("From b")
