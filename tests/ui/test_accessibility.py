"""Screen readers, axe, translation and right-to-left text."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import ROOT
from tests.support.chat import violations

RICH = """### Heading

A [link](/a), `code` and ![a picture](/b.png).

- [x] done, as $a^2$ shows[^1]

$$\\frac{a}{b}$$

[^1]: A note.

| a | b |
|---|---|
| 1 | 2 |

```python
def f(a=1):  # why
    return "text"
```"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing(chat, scheme):
    chat.page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    assert violations(chat.page) == []

    chat.play(
        [{"think": "Hmm."}, RICH, ("update_tasks", {"tasks": [{"title": "Plan"}]})],
        [("write_file", {"path": "a.txt", "content": "a\n" * 99}), ("unknown", {})],
        [("publish", {})],
        [{"fail": "quota"}],
    )
    expect(chat.button("Try again")).to_be_visible()
    for summary in chat.element.locator("summary").all():
        summary.click()
    expect(chat.replies.locator(".hljs-string")).to_be_attached()
    assert violations(chat.page) == []

    chat.button("Files").click()
    chat.button("Delete a.txt").click()
    assert violations(chat.page) == []

    chat.part("sheet").press("Escape")
    chat.idle().button("Edit message").click()
    chat.part("editor").locator("textarea").press("Enter")
    expect(chat.idle().part("versions")).to_be_visible()
    chat.button("Edit message").click()
    expect(chat.part("editor")).to_be_visible()
    assert violations(chat.page) == []

    chat.button("Past conversations").click()
    chat.element.get_by_role("button", name="Actions for").first.click()
    expect(chat.button("Rename")).to_be_visible()
    assert violations(chat.page) == []


def test_a_reply_is_announced_once_and_whole(chat):
    chat.element.evaluate("""({ shadowRoot }) => {
        window.announced = [];
        new MutationObserver((records) => {
            const added = records.flatMap((record) => [...record.addedNodes]);
            announced.push(...added.map((node) => node.innerText).filter(Boolean));
        }).observe(shadowRoot.querySelector("[aria-live=polite]"), { childList: true });
    }""")

    chat.play([{"think": "Unsaid."}, "Many **small** pieces of text."])

    expect(chat.part("usage")).to_be_attached()
    assert chat.page.evaluate("announced") == ["Many small pieces of text."]
    expect(chat.part("messages")).to_have_attribute("aria-live", "off")


def test_a_sheet_takes_the_keyboard_and_gives_it_back(chat):
    chat.button("Past conversations").press("Enter")
    expect(chat.part("sheet")).to_be_focused()

    chat.page.keyboard.press("Escape")

    expect(chat.button("Past conversations")).to_be_focused()


def test_each_paragraph_has_its_own_direction_and_the_layout_mirrors(chat):
    chat.play(["مرحبا بالعالم\n\nHello"])
    expect(chat.replies.locator("p").first).to_have_css("direction", "rtl")

    chat.element.evaluate("chat => chat.dir = 'rtl'")

    expect(chat.replies.locator("p").last).to_have_css("direction", "ltr")
    assert chat.part("send").bounding_box()["x"] < chat.button("Attach files").bounding_box()["x"]
    chat.element.evaluate("chat => chat.dir = ''")


def test_every_word_can_be_replaced_and_is_in_the_manual(chat):
    names = chat.element.evaluate("""(chat) => {
        chat.words = Object.fromEntries(Object.keys(chat.words).map((name) => [name, "§"]));
        return Object.keys(chat.words);
    }""")

    expect(chat.part("title")).to_have_text("§")
    labels = chat.element.locator("[aria-label]").evaluate_all("all => all.map(e => e.ariaLabel)")
    text = chat.part("panel").inner_text()
    chat.element.evaluate("chat => chat.words = {}")

    assert set(labels) == {"§"}
    assert " ".join(re.findall(r"\w+", text)) == "front Its model is scripted A suggestion"
    manual = (ROOT / "docs/chat.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []
