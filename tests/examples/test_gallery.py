"""Each example, reached from the gallery and used through the chat element as a visitor would."""

import pytest
from playwright.sync_api import expect

from scripts.gallery import build
from tests.support import chat_server
from tests.support.chat import DROP, violations
from tests.support.documents import workbook
from tests.support.gguf_models import TOOLS_TEMPLATE, tiny_model
from tests.support.playground import Playground

CSV = "Région;<b>d'été\r\nNord;900\r\nSüd;0.25\r\nNord;5\r\nTotal;905.25\r\n"


@pytest.fixture(scope="module")
def gallery(module_site):
    build(module_site.folder)
    return module_site


@pytest.fixture
def visit(gallery, page):
    """Follows a card of the gallery. No example may ask another host for anything."""
    asked, errors = [], []
    page.on("pageerror", errors.append)
    page.context.on("request", lambda request: asked.append(request.url))

    def visit(title):
        page.goto(gallery.url)
        page.get_by_role("link", name=title, exact=True).click()
        if is_site := title == "Docs assistant":
            page.get_by_role("button", name="Open chat").click()
        expect(page.locator("[part=welcome]")).to_contain_text(
            "No model" if is_site else "scripted"
        )

    yield visit
    assert errors == []
    assert [url for url in asked if url.startswith("http") and gallery.origin not in url] == []


def say(page, text):
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()
    page.locator("textarea").fill(text)
    page.locator("textarea").press("Enter")


def reply(page):
    return page.locator("[part~=assistant]").last


@pytest.mark.parametrize("scheme", ["light", pytest.param("dark", marks=pytest.mark.exhaustive)])
def test_the_front_page_and_a_source_page_fit_a_phone(gallery, chromium, scheme):
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True}
    with chromium.new_page(**phone, color_scheme=scheme) as page:
        expect(Playground(page, gallery.url).chat.box).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert violations(page) == []

        page.get_by_role("link", name="Source of Analyst").click()
        expect(page.locator("pre").first).to_contain_text("def analyst(text: str, fields:")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert violations(page) == []


def test_a_tool_that_is_changed_on_the_front_page_runs_from_its_link_in_a_new_profile(
    gallery, page, chromium
):
    playground = Playground(page, gallery.url, at=1)
    page.get_by_role("tab", name="Approval").click()
    playground.write(playground.download().replace("is booked", "is yours"))
    link = playground.share()

    with chromium.new_page() as other:
        playground = Playground(other, link, at=1)
        expect(playground.notice).to_contain_text("came from a link")
        playground.press("Run")
        playground.chat.button("Book me a seat to Oslo").click()
        playground.chat.button("Approve").click()
        other.get_by_role("radio", name="aisle").check()
        playground.chat.button("Answer").click()
        expect(playground.chat.replies.last).to_have_text("Your aisle seat to Oslo is yours.")


def test_the_front_pages_code_example_draws_its_chart(gallery, page):
    chat = Playground(page, gallery.url, at=2).chat
    page.get_by_role("tab", name="Code").click()
    chat.part("suggestion").click()

    expect(chat.replies.last).to_contain_text("I ran the code")
    expect(chat.element.locator("[part=display] canvas")).to_be_visible()


def test_an_example_of_the_manual_opens_in_the_playground(gallery, page):
    page.goto(gallery.url + "manual/agents/")
    page.get_by_role("link", name="Open in the playground").first.click()
    playground = Playground(page)
    expect(playground.notice).to_contain_text("came from a link")
    playground.press("Run")
    playground.chat.button("How far is 42 km?").click()

    expect(playground.chat.replies.last).to_have_text("About 26.1 miles.")


def test_the_model_in_the_tab_is_downloaded_by_the_visitor_and_not_the_build(
    gallery, page, tmp_path
):
    call = '\n{"name": "days_between", "arguments": {"start": "2026-02-14", "end": "2026-12-25"}}\n'
    script = ["<tool_call>", call, "</tool_call>"]
    model = tiny_model(tmp_path / "m.gguf", script, template=TOOLS_TEMPLATE).read_bytes()
    headers = {"access-control-allow-origin": "*", "content-length": str(len(model))}
    page.context.route(
        "https://huggingface.co/HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/resolve/main/"
        "smollm2-1.7b-instruct-q4_k_m.gguf",
        lambda route: route.fulfill(body=model, headers=headers),
    )
    page.goto(gallery.url)
    page.get_by_role("link", name="A model in the tab", exact=True).click()

    page.get_by_role("button", name="How many days").click()
    expect(page.locator("[part=download-prompt]")).to_contain_text("from huggingface.co")
    page.get_by_role("button", name="Download", exact=True).click()
    page.locator("[part~=tool]").first.click()

    expect(page.locator("[part~=tool]").first).to_contain_text("314")
    assert list(gallery.folder.glob("local/assets/model-*")) == []


def test_hello_runs_its_tool(visit, page):
    visit("Hello")
    say(page, "one two three")
    expect(reply(page)).to_contain_text("Words: 3. Letters: 11.")


def answer(page, picks):
    for label, option in picks.items():
        page.get_by_role("group", name=label).get_by_label(option, exact=True).check()
    page.get_by_role("button", name="Answer", exact=True).click()


def test_with_no_key_the_analyst_adds_up_what_the_visitor_picks_in_each_file(visit, page):
    columns = {"Add up": "<b>d'été", "By": "Région", "one unit": "Yes"}
    sums = page.get_by_role("table").last.get_by_role("cell")
    visit("Analyst")
    page.evaluate(DROP, ["ventes d'été.csv", list(CSV.encode("utf-16"))])
    say(page, "What is in this?")
    page.get_by_role("button", name="Continue without a key").click()
    answer(page, columns)
    expect(page.locator("[part=question]")).to_contain_text("Row 5: Total | 905.25")
    page.reload()
    answer(page, {"Row 5": "Leave out"})
    expect(sums).to_have_text(["Nord", "905", "Süd", "0.25"])
    expect(page.locator("[part=image]")).not_to_have_js_property("naturalWidth", 0)

    # The same rows, so that an answer which outlived its file would fit.
    rows = [line.split(";") for line in CSV.splitlines()]
    page.evaluate(DROP, ["b.xlsx", list(workbook(Sales=rows, Notes=[["**[a](b)**"]]))])
    say(page, "And this?")
    answer(page, {"Table": "b.xlsx, Sales"})
    answer(page, columns)
    expect(page.locator("[part=question]")).to_contain_text("Row 5")
    page.get_by_role("button", name="Decline").click()
    expect(page.get_by_text("Ask again")).to_have_count(2)
    expect(page.locator("[part=image]")).to_have_count(1)

    say(page, "And the notes?")
    answer(page, {"Table": "b.xlsx, Notes"})
    expect(reply(page)).to_contain_text("its own name, but is ['**[a](b)**'].")


def test_with_a_key_the_analyst_runs_the_models_code(gallery, page, servers):
    def model(exchange):
        results = [each for each in exchange.json()["messages"] if each["role"] == "tool"]
        if results:
            chat_server.say(exchange, f"Cups: {results[0]['content']}")
        else:
            code = "import csv\nsum(int(row['Cups']) for row in csv.DictReader(open('sample.csv')))"
            chat_server.call(exchange, "run_python", {"code": code})

    url = servers(model).url
    page.context.route(
        "https://openrouter.ai/**", lambda route: route.fulfill(response=route.fetch(url=url))
    )
    page.goto(gallery.url + "analyst/")
    say(page, "How many cups were sold?")
    page.get_by_placeholder("API key").fill("made-up-key")
    page.get_by_role("button", name="Use key").click()

    expect(reply(page)).to_contain_text("Cups: 8620")


@pytest.mark.exhaustive
def test_the_analyst_works_in_firefox(gallery, firefox):
    root = "document.querySelector('py-agent-chat').shadowRoot"
    with firefox.page() as page:

        def press(words, at=0):
            found = f"[...{root}?.querySelectorAll('button, label') ?? []]"
            found += f".filter((each) => each.textContent.trim() === {words!r})[{at}]"
            page.wait_for_function(f"!!{found}")
            page.evaluate(f"{found}.click()")

        page.goto(gallery.url + "analyst/")
        press("Chart the sales in sample.csv")
        press("Continue without a key")
        press("Cups")
        press("Month", at=1)
        press("Yes")
        press("Answer")
        page.wait_for_function(f"{root}.querySelectorAll('table')[1]?.textContent.includes('2905')")
        page.wait_for_function(f"{root}.querySelector('[part=image]')?.naturalWidth > 0")


def test_the_team_hands_over_delegates_and_waits_for_approval_across_a_reload(visit, page):
    visit("Support team")
    page.get_by_role("button", name="Please refund order 1042").click()
    expect(page.locator("[part=approval]")).to_contain_text("59")
    page.reload()
    page.get_by_role("button", name="Approve").click()
    expect(reply(page)).to_contain_text("Refunded €59 for order 1042.")
    expect(page.get_by_role("log")).to_contain_text("Handed over to billing")
    expect(page.locator("summary", has_text="clerk")).to_contain_text("Look up order 1042")
    expect(page.locator("[part=tasks]")).to_contain_text("2 of 2")


def test_the_docs_assistant_answers_from_the_manual_and_comes_along_to_its_source(
    visit, page, gallery
):
    visit("Docs assistant")
    page.get_by_role("button", name="Which Content Security Policy").click()
    page.locator("[part~=assistant] a").first.click()

    page.wait_for_url(gallery.url + "manual/embedding/#setting-a-content-security-policy")
    expect(page.locator("[part~=assistant] a").first).to_contain_text("Content Security Policy")


def test_the_research_assistant_cites_its_sources_and_writes_a_report(visit, page):
    visit("Research assistant")
    page.get_by_role("button", name="Write a short report").click()
    expect(page.locator("[part=search]")).to_contain_text("launch dates")
    expect(page.locator("[part=citation]")).to_have_text(["1", "2"])
    expect(page.locator("[part=source]").first).to_contain_text("astronomy.com")
    with page.expect_download() as download:
        reply(page).get_by_role("button", name="voyager.md").click()
    assert "](https://www.astronomy.com/" in download.value.path().read_text()


def test_the_replay_plays_while_its_tool_really_runs(visit, page):
    visit("Replay")
    page.get_by_role("button", name="Wright brothers").click()
    expect(reply(page)).to_contain_text("23,957 days")
    card = page.locator("[part=tool]")
    card.locator("summary").click()
    expect(card).to_contain_text("23957")
