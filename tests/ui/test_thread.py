"""The thread says what happened to each reply, call and attachment, also after a reload."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.chat import Chat

AGENT = '''
# /// script
# [tool.py-agent]
# files = ["about.md"]
# ///
import time
from pydantic import BaseModel
from py_agent import Agent, tool
from py_agent.errors import ProviderError
from py_agent.model import Delta, Finish
from py_agent.providers import Call, Mock

class Line(BaseModel):
    item_name: str
    paid: bool

class Invoice(BaseModel):
    number: int
    lines: list[Line]

@tool(sandbox=False)
def work() -> str:
    """Hold the worker, so that its start and end reach the page together."""
    time.sleep(1.2)
    return "Worked"

def scripted(request):
    return Call("work", {}) if request.messages[-1].text == "work" else "Fine."

class Troubled:
    name, mock = "troubled", Mock(scripted)

    async def stream(self, request):
        said = request.messages[-1].text
        if said == "busy":
            raise ProviderError("overloaded", "Too busy.", retry_after=20)
        if said in ("break", "filter"):
            yield Delta("text", "The safe dose is 1")
        if said == "break":
            raise ProviderError("bad_request", "The line dropped.")
        if said in ("filter", "refuse"):
            yield Finish("refusal")
            return
        async for chunk in self.mock.stream(request):
            yield chunk

INVOICE = '{"number": 12345678901234567891, "lines": [{"item_name": "<b>Tea</b>", "paid": true}]}'
replies = ['{"number": "none"}', f"Check it.\\n```json\\n{INVOICE}\\n```"]
clerk = Agent(Mock(replies), name="clerk", output=Invoice)
agent = Agent(Troubled(), tools=[work], handoffs=[clerk])
'''


@pytest.fixture(scope="module")
def chat_site(module_site):
    return module_site.build(AGENT, files={"about.md": "About"})


def reloaded(chat):
    chat.idle().page.reload()
    return chat.idle()


def test_a_reply_that_broke_off_or_was_refused_stays_marked(chat):
    for count, prompt in enumerate(("break", "filter", "refuse"), 1):
        chat.idle().send(prompt)
        expect(chat.part("note")).to_have_count(count)
    chat.idle().send("next")
    expect(chat.replies.last).to_have_text("Fine.")

    marks = [
        re.compile("broke off"),
        re.compile("would not answer"),
        re.compile("would not answer"),
    ]
    expect(chat.part("note")).to_have_text(marks)
    expect(reloaded(chat).part("note")).to_have_text(marks)
    export = chat.element.evaluate("chat => chat.conversation.export('markdown')")
    assert "The safe dose is 1\n\n*This reply broke off.*" in export


def test_a_retry_says_how_long_it_waits_and_leaving_asks_first(chat):
    chat.send("busy")
    expect(chat.part("note")).to_have_text("Too busy. Trying again in 20 sec.")

    chat.button("New conversation").click()
    chat.button("Stay").click()
    expect(chat.button("Stop")).to_be_visible()

    chat.button("New conversation").click()
    chat.button("Stop and leave").click()
    expect(chat.part("welcome")).to_be_visible()


def test_a_card_has_the_time_that_its_tool_took(chat):
    chat.send("work")
    expect(chat.replies).to_have_text("Fine.")

    seconds = chat.messages()[2]["seconds"]
    assert seconds >= 1.19
    shown = chat.part("tool").locator("small").last.inner_text()
    assert float(shown.removesuffix(" sec")) == pytest.approx(seconds, abs=0.051)
    expect(reloaded(chat).part("tool")).to_contain_text(shown)


def test_a_structured_answer_is_shown_as_fields(chat):
    chat.element.evaluate("chat => chat.conversation.send('Read it', { agent: 'clerk' }).result")

    for _ in ("live", "reloaded"):
        fields = chat.part("output").last
        expect(fields.locator("dt")).to_have_text(["Number", "Lines", "Item name", "Paid"])
        expect(fields).to_contain_text(re.compile(r"12345678901234567891.*<b>Tea</b>.*Yes", re.S))
        expect(chat.replies.last.locator("p")).to_have_text("Check it.")
        expect(chat.part("note")).to_have_text("That answer was not in the right form")
        reloaded(chat)


def test_a_file_that_changed_since_it_was_picked_is_named_and_removed(chat, tmp_path):
    changed, kept = tmp_path / "changed.csv", tmp_path / "kept.csv"
    for each in (changed, kept):
        each.write_text("a,b")
    chat.part("composer").locator("[type=file]").set_input_files([changed, kept])
    expect(chat.part("file")).to_have_count(2)
    changed.write_text("a,b\n1,2")

    chat.send("Read these")

    expect(chat.part("note")).to_contain_text("cannot be read: changed.csv")
    expect(chat.part("error")).to_have_count(0)
    expect(chat.box).to_have_value("Read these")
    expect(chat.part("composer").locator("[part~=file]")).to_have_text(["kept.csv"])
    chat.box.press("Enter")
    expect(chat.replies).to_have_text("Fine.")


def test_a_dropped_folder_is_named_and_removed(chat, tmp_path):
    (tmp_path / "photos").mkdir()
    devtools = chat.page.context.new_cdp_session(chat.page)
    data = {"items": [], "files": [str(tmp_path / "photos")], "dragOperationsMask": 1}

    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})

    expect(chat.part("note")).to_contain_text("cannot be read: photos")
    expect(chat.part("file")).to_have_count(0)


def test_too_many_files_are_refused_before_any_is_read_or_drawn(chat):
    chat.page.evaluate("""() => {
        window.many = Array.from({ length: 10001 }, (_, number) => new File([], `${number}.txt`));
    }""")
    chat.element.evaluate("chat => chat.send('Read these', { attachments: many })")
    expect(chat.part("error")).to_contain_text("may have 10,000 files")
    expect(chat.box).to_have_value("Read these")
    expect(chat.part("file")).to_have_count(0)
    chat.part("error").get_by_role("button", name="Close").click()

    chat.part("composer").locator("[type=file]").evaluate("""(input) => {
        Object.defineProperty(input, "files", { value: many, configurable: true });
        input.dispatchEvent(new Event("change"));
        delete input.files;
    }""")
    expect(chat.part("error")).to_contain_text("may have 10,000 files")
    expect(chat.part("file")).to_have_count(0)

    # Had reading begun, the first file would have been refused for its size.
    refusal = chat.element.evaluate("""async ({ conversation }) => {
        await conversation.send("One", { attachments: [many.pop()] }).result;
        many[0] = new File([new Uint8Array(51 * 2 ** 20)], "large");
        const run = conversation.send("More", { attachments: window.many });
        delete window.many;
        return run.result.catch(({ kind, message }) => `${kind}: ${message}`);
    }""")
    assert refusal.startswith("file: A conversation may have 10,000 files, and these would make")


def test_the_visitors_file_names_the_conversation_and_leads_the_files(chat):
    file = {"name": "sales.csv", "mimeType": "text/csv", "buffer": b"a,b"}
    chat.part("composer").locator("[type=file]").set_input_files(file)
    chat.send("")
    expect(chat.replies).to_have_text("Fine.")

    chat.button("Files").click()

    listed = chat.part("sheet").locator(".list").locator("bdi, h3")
    expect(listed).to_have_text(["sales.csv", "Included with this site", "about.md"])
    assert chat.element.evaluate("chat => chat.conversation.state()")["title"] == "sales.csv"


def test_a_demo_greets_keeps_its_suggestions_at_hand_and_takes_no_files(site, page):
    exchanges = [
        {"prompt": prompt, "replies": [{"parts": [{"type": "text", "text": f"{prompt}!"}]}]}
        for prompt in ("One", "Two")
    ]
    recording = {"format": "py-agent-recording", "version": 1, "exchanges": exchanges}
    source = """
        # /// script
        # [tool.py-agent]
        # greeting = "Hello, **you**."
        # include = ["demo.json"]
        # ///
        from py_agent import Agent
        from py_agent.providers import Replay
        agent = Agent(Replay("demo.json"))
    """
    chat = Chat(page, site.build(source, files={"demo.json": json.dumps(recording)}).url)
    expect(chat.part("greeting").locator("strong")).to_have_text("you")

    chat.button("One").dblclick()
    expect(chat.replies).to_have_text(["One!"])
    chat.idle().button("Suggestions").click()
    chat.button("Two").click()

    expect(chat.replies).to_have_text(["One!", "Two!"])
    expect(chat.part("greeting")).to_be_visible()
    expect(chat.button("Attach files")).to_have_count(0)
    assert "Hello" not in json.dumps(chat.messages())
