"""Documents, displays and code that calls tools, as a visitor meets them in the chat."""

import io

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.chat import AGENT, DROP, Chat, violations
from tests.support.documents import pdf, with_part, word, workbook

SOURCE = (
    AGENT.replace("# ///\n", '# code-packages = ["openpyxl", "pygal"]\n# ///\n')
    + '''
from py_agent.plugins import Code

@tool(sandbox=False)
def price(sku: str, ctx: ToolContext) -> dict[str, float]:
    """Look up a price."""
    return {"euros": len(sku) + 0.5}

agent = Agent(model, plugins=[Files(), Code(tools=[price, pay])], send_attachments=False)
'''
)

ANALYSIS = """
import openpyxl, pygal
from IPython.display import HTML
rows = list(openpyxl.load_workbook(open("/mnt/data/Q1 sales.xlsx", "rb"))["Sales"].values)[1:]
display(pygal.Bar(x_labels=[r[0] for r in rows], js=[]).add("Cups", [r[1] for r in rows]))
book = openpyxl.Workbook()
book.active.append(["Total", sum(r[1] for r in rows)])
book.save("/mnt/data/total.xlsx")
open("/tmp/draft.csv", "w").write("x")
HTML("<table><tr><th></th><th>Cups" + "".join(f"<tr><th>{a}<td>{b}" for a, b in rows))
"""

HOSTILE = """
<style>@import url(ORIGIN/import); p { background: url(ORIGIN/css) }</style>
<link rel=stylesheet href=ORIGIN/link><meta http-equiv=refresh content="0;url=ORIGIN/refresh">
<p style="position:fixed;background:url(ORIGIN/style)" class="card" part="approval" id=x>Kept</p>
<script>window.ran = 1</script><img src=x onerror="window.ran = 1" alt="Remote">
<img src=ORIGIN/img srcset="ORIGIN/srcset 2x"><table background=ORIGIN/table><tr><td>Cell</table>
<iframe src=ORIGIN/frame></iframe><video poster=ORIGIN/poster></video>
<object data=ORIGIN/object></object>
<form action=ORIGIN/form><input type=image src=ORIGIN/input><button>Approve</button></form>
<svg width=40 height=40 onload="window.ran = 1"><image href="ORIGIN/svg"/><circle r=9 /></svg>
<a href="javascript:window.ran = 1">Bad</a> <a href="https://example.com/" ping=ORIGIN/ping>Good</a>
"""


@pytest.fixture(scope="module")
def chat_site(module_site):
    return module_site.build(SOURCE)


def python(code):
    return ["run_python", {"code": code}]


def results(chat):
    return [m["parts"][0]["text"] for m in chat.messages() if m["role"] == "tool"]


def play(chat, *replies):
    chat.play(*replies)
    expect(chat.replies.last).to_have_text("Done.")
    return results(chat.idle())


def readers(site):
    return {
        each.path.split("files-sandbox-")[1].rpartition("-")[0]
        for each in site.server.requests
        if "files-sandbox-" in each.path
    }


def test_three_documents_become_facts_a_chart_a_table_and_a_workbook(chat, chat_site):
    asked = []
    chat.page.on("request", lambda request: asked.append(request.url))
    chat.page.evaluate(DROP, ["terms.docx", list(word("The notice period is 45 days."))])
    assert "45 days" in play(chat, [["search_files", {"query": "notice"}]])[0]
    assert readers(chat_site) == {"readers", "anydoc-wasm"}
    sales = workbook(Sales=[["Drink", "Cups"], ["Tea", 415], ["Cocoa", 390]])
    chat.page.evaluate(DROP, ["Q1\u00a0sales.xlsx", list(sales)])
    chat.page.evaluate(DROP, ["lease.pdf", list(pdf("Welcome", "The deposit is 950 euros"))])

    *_, deposit, cups, analysed = play(
        chat,
        [["search_files", {"query": "deposit"}]],
        [["read_file", {"path": "Q1 sales.xlsx"}]],
        [python(ANALYSIS)],
    )

    assert deposit.startswith("lease.pdf, page 2") and "Cocoa,390" in cups
    assert "not available to the user: /tmp/draft.csv" in analysed
    expect(chat.part("display").get_by_role("row", name="Tea")).to_have_text("Tea415")
    expect(chat.element.get_by_alt_text("image-1.svg")).not_to_have_js_property("naturalWidth", 0)
    with chat.page.expect_download() as download:
        chat.element.get_by_title("Download total.xlsx").click()
    book = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))
    assert list(book.active.values) == [("Total", 805)]
    assert [url for url in asked if url.startswith("http") and chat_site.origin not in url] == []
    assert violations(chat.page) == []


def test_a_bad_document_is_named_and_leaves_the_others_readable(chat):
    bomb = with_part(word("a"), "word/document.xml", lambda xml: xml + b" " * 2**25)
    for name, data in {"bomb.docx": bomb, "scan.pdf": pdf(None), "a.docx": word("tea")}.items():
        chat.page.evaluate(DROP, [name, list(data)])

    [found] = play(chat, [["search_files", {"query": "tea"}]])

    assert (
        found.startswith("a.docx:1\ntea")
        and "explosively" in found
        and "scan.pdf (little or no text" in found
    )


@pytest.mark.parametrize("way", ["display(HTML(page))", "open('page.html', 'w').write(page)"])
def test_html_from_code_runs_nothing_and_fetches_nothing(chat, servers, way):
    elsewhere = servers(lambda exchange: exchange.reply(""))
    page = HOSTILE.replace("ORIGIN", elsewhere.url)

    play(chat, [python(f"from IPython.display import HTML\npage = {page!r}\n{way}")])

    shown = chat.part("display")
    expect(shown.get_by_role("cell")).to_have_text("Cell")
    expect(shown.locator("img")).to_have_js_property("naturalWidth", 40)
    assert shown.evaluate("""(box) => [...box.querySelectorAll("*")].map((each) =>
        [each.localName, ...each.getAttributeNames().sort()].join(" "))""") == [
        *("p", "table", "tbody", "tr", "td", "img alt src", "a", "a href rel target title"),
    ]
    assert chat.page.evaluate("window.ran") is None and elsewhere.requests == []


def test_displays_keep_their_order(chat):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    code = f"from IPython.display import *\ndisplay(Markdown('A'), SVG({svg!r}), HTML('B'))"

    play(chat, [python(code)])

    expect(chat.element.locator(".products > [part]")).to_have_text(["A", "", "B"])


def test_calls_from_code_have_cards_and_ask_for_approval(chat):
    code = (
        "total = sum([(await price(sku))['euros'] for sku in 'ab']) \nawait pay(amount=int(total))"
    )
    chat.play([python(code)])

    expect(chat.part("approval")).to_contain_text("Pay")
    expect(chat.element.locator(".nested summary")).to_contain_text(["Price", "Price"])
    assert chat.element.evaluate("chat => chat.conversation.running")
    chat.button("Approve").click()
    expect(chat.replies.last).to_have_text("Done.")
    assert results(chat.idle()) == ["'Paid 3'"]

    chat.page.reload()
    chat.idle().element.locator("summary", has_text="Run a calculation").click()
    expect(chat.element.locator(".nested summary")).to_contain_text(["Price", "Price", "Pay"])


def test_after_a_reload_the_code_is_interrupted_and_asks_nothing(chat):
    chat.play([python("await pay(5)")])
    expect(chat.part("approval")).to_be_visible()

    chat.page.reload()
    Chat(chat.page).idle().button("Continue").click()

    expect(chat.replies.last).to_have_text("Done.")
    expect(chat.part("approval")).to_have_count(0)
    assert "interrupted" in results(chat.idle())[0]
