"""Replies are Markdown, which can run nothing and fetch nothing, however it is cut up."""

import os
import queue
import re

import pytest
from playwright.sync_api import expect

from tests.support import chat_server
from tests.support.browser import documented_policy
from tests.support.chat import AGENT, CONVERSE, ELEMENT, Chat, host_page, script
from tests.support.firefox import until
from tests.support.markdown_samples import Sample


def reply(chat, text):
    chat.play([text])
    expect(chat.button("Copy").last).to_have_attribute("title", "Copy")
    return chat.replies


def test_tables_and_highlighted_code_that_can_be_copied(chat):
    shown = reply(chat, "| a | b |\n|---|--:|\n| 1 | 2 |\n\n```python\nif a < b:\n    pass\n```")

    expect(shown.get_by_role("cell")).to_have_text(["1", "2"])
    expect(shown.locator(".hljs-keyword")).to_have_text(["if", "pass"])
    shown.get_by_role("button", name="Copy").click()
    expect(shown.locator("[data-copied]")).to_have_count(1)
    assert chat.page.evaluate("navigator.clipboard.readText()") == "if a < b:\n    pass"


def test_with_no_clipboard_the_visitor_is_told_how_to_copy(chat):
    reply(chat, "Some text")
    hide = "Object.defineProperty(navigator, 'clipboard', { value: undefined, configurable: true })"
    chat.page.evaluate(f"void {hide}")

    chat.button("Copy").click()
    chat.page.evaluate("delete navigator.clipboard")

    expect(chat.part("error")).to_contain_text("Select the text and copy it yourself.")
    expect(chat.element.locator("[data-copied]")).to_have_count(0)


def test_html_stays_text_and_only_web_links_are_links(chat):
    tags = ["<script>ran = 1</script>", '<img src="/x" onerror="ran = 1">', "<style>*{}</style>"]
    inline = 'Inline <code><img/src="/x"> <a href="/x">raw</a>'
    links = "[a](javascript:ran=1) [b](JaVa&#x53;cript:ran=1) [c](data:text/html,x) [d](/page)"
    links += " [e](vbscript:x) [f](file:///x) [g](some-app:x) [h](blob:x)"

    shown = reply(chat, "\n\n".join([*tags, links, inline]))

    for text in (*tags, inline):
        expect(shown).to_contain_text(text)
    expect(shown.locator("script, img, style")).to_have_count(0)
    expect(shown.locator("a")).to_have_text(["d"])
    expect(shown.locator("a")).to_have_attribute("rel", "noopener noreferrer")
    assert chat.page.evaluate("window.ran") is None


def test_markdown_straight_after_a_line_of_html_is_rendered(chat):
    shown = reply(chat, "<details>\n<summary>More</summary>\n- one\n</details>\n\n<br>\n**two**")

    expect(shown.locator("li, strong")).to_have_text(["one", "two"])
    expect(shown).to_contain_text("<summary>More</summary>")
    expect(shown).not_to_contain_text("<br>")


def test_a_remote_image_is_fetched_only_after_a_click(chat, servers):
    asked = queue.Queue()
    other = servers(lambda exchange: (asked.put(exchange.path), exchange.reply("")))

    shown = reply(chat, f"![first]({other.url}/unasked) ![second]({other.url}/clicked)")
    shown.get_by_role("button", name="second").click()

    assert asked.get(timeout=30) == "/clicked"
    assert asked.empty()
    expect(shown.locator("img")).to_have_count(1)


NUMBERS = [f"item{n}" for n in range(900)]


@pytest.mark.parametrize(
    ("text", "whole", "each"),
    [
        ("".join(f"{n + 1}. {word}\n" for n, word in enumerate(NUMBERS)), "ol", "li"),
        ("| h |\n|---|\n" + "".join(f"| {word} |\n" for word in NUMBERS), "table", "td"),
        ("```\n" + "\n\n".join(NUMBERS) + "\n```", "pre", "code"),
        ("> " + "\n>\n> ".join(NUMBERS), "blockquote", "p"),
    ],
    ids=["list", "table", "code", "quote"],
)
def test_a_very_long_block_is_still_one_block(chat, text, whole, each):
    shown = reply(chat, f"Before\n\n{text}\n\n# After")

    expect(shown.get_by_role("heading")).to_have_text("After")
    expect(shown.locator(whole)).to_have_count(1)
    assert " ".join(shown.locator(f"{whole} {each}").all_text_contents()).split() == NUMBERS


def test_a_long_list_is_one_list_with_room_for_its_numbers(chat):
    shown = reply(chat, "1. an item of the list\n" * 1000 + "\n# After")

    expect(shown.get_by_role("heading")).to_have_text("After")
    expect(shown.locator("ol")).to_have_count(1)
    room, needed = shown.locator("ol").evaluate("""(list) => {
        const number = Object.assign(document.createElement("span"), { textContent: "1000." });
        list.lastChild.append(number);
        return [list.firstChild.offsetLeft - list.offsetLeft, number.offsetWidth];
    }""")
    assert room > needed


def test_a_long_list_item_keeps_its_code_whole(chat):
    shown = reply(
        chat, "1. Run:\n   ```\n" + "   a line of my long code\n" * 400 + "   ```\n2. Rest"
    )

    expect(shown.locator("li").last).to_have_text("Rest")
    selected = shown.locator("li pre").evaluate("""(code) => {
        getSelection().selectAllChildren(code);
        return getSelection().toString();
    }""")
    assert selected.strip() == ("a line of my long code\n" * 400).strip()


def test_a_link_to_this_site_opens_in_the_same_tab(chat):
    links = reply(chat, "[here](/page) [there](https://example.com/)").get_by_role("link")

    expect(links).to_have_count(2)
    assert links.evaluate_all("all => all.map((link) => link.target)") == ["", "_blank"]


def test_a_link_to_a_file_downloads_it(chat):
    write = ("write_file", {"path": "my report.csv", "content": "a,b"})
    chat.play([write], ["[Get it](sandbox:/mnt/data/my%20report.csv)"])

    with chat.page.expect_download() as download:
        chat.button("Get it").click()

    assert download.value.path().read_text() == "a,b"


def test_a_footnote_leads_to_its_note_and_back(chat):
    reply(chat, "Claim[^1].\n\n" + "Filler.\n\n" * 1500 + "[^1]: Source.")
    expect(chat.replies.locator("p")).to_have_count(1502)

    chat.button("Footnote 1").click()
    expect(chat.replies.get_by_text("Source.")).to_be_in_viewport()
    chat.page.keyboard.press("Enter")
    expect(chat.button("Footnote 1")).to_be_in_viewport()


def test_each_library_is_downloaded_only_when_a_reply_needs_it(chat_site, page):
    asked = []
    page.on("request", lambda request: asked.extend(re.findall(r"/(\w+)-chunk", request.url)))
    chat = Chat(page, chat_site.url)
    expect(reply(chat, "**$5** &amp; $10\n```\nx\n```").locator("strong")).to_be_visible()
    assert sorted(asked) == ["conversation", "markdown"]

    chat.idle().play(["&copy; $\\frac{a}{b}$"])

    expect(chat.replies.locator("math mfrac")).to_be_visible()
    expect(chat.replies.last).to_contain_text("©")
    assert sorted(asked) == ["conversation", "entities", "markdown", "maths"]


def test_maths_and_code_are_drawn_under_the_documented_policy(site, any_page):
    site.headers["content-security-policy"] = documented_policy()
    any_page.goto(host_page(site.build(AGENT), "<py-agent-chat></py-agent-chat>"))

    any_page.evaluate(CONVERSE, script(["$$\\color{red}\\frac{a}{b}$$\n\n```python\npass\n```"]))

    find = f"{ELEMENT}.shadowRoot.querySelector"
    until(lambda: any_page.evaluate(f"!!({find}('mfrac') && {find}('.hljs-keyword'))"), "both")
    above, below, colour = any_page.evaluate(f"""(() => {{
        const [a, b] = [...{find}("mfrac").children].map((each) => each.getBoundingClientRect());
        return [a.top, b.top, getComputedStyle({find}("mfrac")).color];
    }})()""")
    assert above < below
    assert colour == "rgb(255, 0, 0)"


def test_a_link_may_be_defined_far_below_its_use(chat):
    shown = reply(chat, "See [this][1].\n\n" + "Filler.\n\n" * 500 + "[1]: /target")

    expect(shown.get_by_role("link")).to_have_attribute("href", "/target")


def test_nesting_too_deep_to_parse_is_still_shown(chat):
    expect(reply(chat, ">" * 2900 + " deep")).to_contain_text("deep")


def test_a_huge_prompt_is_clipped_and_says_so(chat):
    chat.send("word " * 5000 + "end")

    expect(chat.part("user-text")).to_contain_text("5,003 more characters are not shown.")


@pytest.fixture
def fed(site, servers, page):
    """A chat, and the queue that its model streams from. None ends a reply."""
    pieces = queue.Queue()

    def model(exchange):
        while piece := pieces.get(timeout=60):
            chat_server.delta(exchange, content=piece)
        chat_server.end(exchange)

    site.build(f"""
        from py_agent import Agent
        from py_agent.providers import OpenAIChat
        agent = Agent(OpenAIChat("test", base_url="{servers(model).url}/v1"))
    """)
    return Chat(page, site.url), pieces


#: Keeps what is copied, and counts the deltas that have arrived.
WATCH = """() => {
    navigator.clipboard.writeText = async (text) => void copied.push(text);
    Object.assign(window, { copied: [], received: 0 });
    addEventListener("py-agent-event", ({ detail }) => {
        if (detail.type === "part_delta") received += [...detail.text].length;
    });
}"""
ARE_ALIKE = """(chat) => {
    const [slowly, atOnce] = chat.shadowRoot.querySelectorAll("[part~=assistant] .prose");
    const isWhole = atOnce?.textContent.endsWith("End") && !atOnce.querySelector(".maths .plain");
    return isWhole && slowly.isEqualNode(atOnce);
}"""


def test_any_markdown_in_any_deltas_ends_up_as_if_it_came_whole_and_copies_exactly(fed, page):
    chat, pieces = fed
    page.evaluate(WATCH)
    for seed in range(int(os.environ.get("MARKDOWN_EXAMPLES", 6))):
        sample, sent = Sample(seed), 0
        page.evaluate("copied = []; received = 0")
        chat.anew().send("Slowly")
        for delta in sample.deltas():
            pieces.put(delta)
            sent += len(delta)
            page.wait_for_function(f"received === {sent}")
        pieces.put("\n\nEnd")
        pieces.put(None)
        chat.idle().send("At once")
        pieces.put(f"{sample.text}\n\nEnd")
        pieces.put(None)

        chat.until(ARE_ALIKE)
        chat.replies.first.locator(".bar button").evaluate_all("all => all.map((b) => b.click())")
        assert page.evaluate("copied") == sample.code, seed


def test_code_can_be_copied_and_text_stays_selected_while_it_streams(fed, page):
    chat, pieces = fed
    page.evaluate(WATCH)
    chat.send("Write")
    pieces.put("```\nfirst")
    chat.replies.get_by_role("button", name="Copy").hover()
    page.mouse.down()
    pieces.put(" line")
    expect(chat.replies).to_contain_text("first line")
    page.mouse.up()
    assert page.evaluate("copied") == ["first line"]

    pieces.put("\n```\n\nSome words")
    chat.replies.get_by_text("Some words").select_text()
    pieces.put(" and more")
    expect(chat.replies).to_contain_text("Some words and more")
    assert page.evaluate("getSelection().toString()").startswith("Some words")
    pieces.put(None)
