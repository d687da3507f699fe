"""What a reply showed stays as it was: its files, and a text that was carried on."""

import io
import re
from datetime import date
from functools import partial
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.chat import AGENT, DROP, Chat, script, violations
from tests.support.documents import with_part

SOURCE = (
    AGENT
    + '''
import asyncio
from py_agent.model import Delta

@tool(sandbox=False)
def remove(path: str, ctx: ToolContext) -> str:
    """Remove a file."""
    del ctx.files[path]
    return "Removed"

@tool(sandbox=False)
def jot(text: str, ctx: ToolContext) -> str:
    """Write a file, and list none."""
    ctx.files.write("note.txt", text)
    return "Written"

class Stalling(Mock):
    """A reply that ends with this mark never ends."""

    async def stream(self, request):
        async for chunk in super().stream(request):
            if isinstance(chunk, Delta) and chunk.text.endswith("⏸"):
                yield Delta("text", chunk.text[:-1])
                await asyncio.Event().wait()
            yield chunk

helper = Agent(model, name="helper", plugins=[Files()])
agent = Agent(Stalling(play), tools=[remove, jot], plugins=[Files(), PageTools()],
              sub_agents=[helper])
'''
)


@pytest.fixture(scope="module")
def chat_site(module_site):
    return module_site.build(SOURCE)


def write(path, content):
    return ("write_file", {"path": path, "content": content})


def svg(width):
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="9"/>'


def downloaded(chat, button):
    with chat.page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_text()


def test_a_replys_files_links_and_images_are_those_that_its_run_left(chat):
    links = ["[Sums](sandbox:/mnt/data/sums.csv) ![Chart](chart.svg)"]
    for count, (total, width) in enumerate([(10, 30), (20, 60)], 1):
        chat.play(
            [write("sums.csv", f"Name,Total\nAll,{total}"), write("chart.svg", svg(width))], links
        )
        expect(chat.replies).to_have_count(count)
        chat.idle()
    chat.play([("remove", {"path": "sums.csv"})], links)
    expect(chat.replies).to_have_count(3)

    for _ in ("live", "after a reload"):
        expect(chat.replies.last).to_have_text("Sums (Deleted)")
        expect(chat.part("preview").locator("td:last-child")).to_have_text(["10", "20"])
        chips = chat.part("file").filter(has_text="sums.csv").all()
        buttons = [*chips, *chat.button("Sums").all()]
        assert [downloaded(chat, each)[-2:] for each in buttons] == ["10", "20", "10", "20"]
        images = chat.element.locator("img")
        expect(images).to_have_count(5)
        for image, width in zip(images.all(), [30, 30, 60, 60, 60], strict=True):
            expect(image).to_have_js_property("naturalWidth", width)
        chat.idle().page.reload()


def test_a_file_that_was_replaced_or_removed_within_its_run_says_so(chat):
    chat.play(
        [write("a.txt", "Draft"), write("gone.txt", "x")],
        ["See [the draft](a.txt).", write("a.txt", "Final"), ("remove", {"path": "gone.txt"})],
        ["See [the result](a.txt)."],
    )

    expect(chat.replies).to_have_text(
        ["See the draft (Replaced by a later step).", "See the result."]
    )
    expect(chat.part("file")).to_have_text(
        ["a.txt Replaced by a later step", "gone.txt Deleted", "a.txt 0.1 kB"]
    )
    expect(chat.part("preview")).to_have_text("a.txt Final")
    assert downloaded(chat, chat.button("the result")) == "Final"


def test_a_link_says_that_its_file_was_replaced_even_if_no_call_lists_it(chat):
    draft, final = ("jot", {"text": "Draft"}), ("jot", {"text": "Final"})
    chat.play([draft], ["[One](note.txt)", final], ["[Two](note.txt)"])

    expect(chat.replies).to_have_text(["One (Replaced by a later step)", "Two"])
    assert downloaded(chat, chat.button("Two")) == "Final"


def test_of_two_calls_side_by_side_only_the_last_offers_the_file_that_both_wrote(chat):
    chat.play([write("a.txt", "One"), write("a.txt", "Two")])

    expect(chat.part("file")).to_have_text(["a.txt Replaced by a later step", "a.txt 0.1 kB"])
    expect(chat.part("preview")).to_have_text("a.txt Two")


def test_a_link_to_an_earlier_runs_file_says_so_if_its_own_run_then_replaces_that(chat):
    chat.play([write("a.txt", "Old")])
    expect(chat.replies).to_have_text("Done.")
    chat.idle().play(["Was [this](a.txt).", write("a.txt", "New")])

    expect(chat.replies.nth(1)).to_have_text("Was this (Replaced by a later step).")


def test_a_sub_agents_files_are_shown_after_a_reload(chat):
    task = script([write("a.md", "![Chart](b.svg)"), write("b.svg", svg(7))])
    chat.play([("delegate_to_helper", {"task": task})])
    expect(chat.replies).to_have_text("Done.")
    chat.idle().page.reload()

    expect(chat.part("file")).to_have_count(2)
    expect(chat.part("preview").locator("img")).to_have_js_property("naturalWidth", 7)


def test_markdown_text_and_csv_are_previewed_as_text_and_only_their_beginning(chat):
    rows = "".join(f'Row {n};"1.234,5{n}"\n' for n in range(50))
    files = {
        "a.md": "# Title\n<script>x</script>",
        "b.csv": f"Name;<b>Sum</b>\n{rows}",
        "c.txt": "*Plain*",
    }
    chat.play([write(*each) for each in files.items()])
    markdown, table, text = (chat.part("preview").nth(at) for at in range(3))

    expect(markdown.get_by_role("heading")).to_have_text("Title")
    expect(markdown).to_contain_text("<script>x</script>")
    expect(table.locator("th")).to_have_text(["Name", "<b>Sum</b>"])
    expect(table.locator("tr").last.locator("td")).to_have_text(["Row 9", "1.234,59"])
    expect(table).to_contain_text("Download it to see the rest.")
    expect(text.locator("pre")).to_have_text("*Plain*")
    assert violations(chat.page) == []
    chat.button("Preview a.md").click()
    expect(chat.part("preview")).to_have_count(2)


def test_a_workbook_and_a_csv_from_excel_are_previewed_in_the_list_of_files(chat):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Day", "Share", "Price", "Sum", "Id", "Loss"])
    for _ in range(20_000):
        book.active.append([date(2026, 3, 4), 0.25, 1234.5, "=B2*C2", 123456789012345, -5])
    book.active["B2"].number_format = "0%"
    book.active["C2"].number_format = '"€"#,##0.00'
    book.active["F2"].number_format = "0.00;[Red]0.00"
    book.create_sheet("Secret").sheet_state = "hidden"
    book["Secret"]["A1"] = "Hidden"
    book.save(saved)
    csv = "sep=;\r\nGröße;Straße\r\nÄußerst groß;Müllerstraße\r\n".encode("cp1252")
    # XlsxWriter saves 0 for a formula's value.
    zeros = partial(re.sub, rb"</f><v ?(/>|></v>)", b"</f><v>0</v>")
    workbook = with_part(saved.getvalue(), "xl/worksheets/sheet1.xml", zeros)
    files = {"a.xlsx": workbook, "b.csv": csv, "c.xlsx": b"PK damaged"}
    for name, data in files.items():
        chat.page.evaluate(DROP, [name, list(data)])
    chat.send("Here")
    chat.button("Files").click()
    for name in files:
        chat.button(f"Preview {name}").click()
    sheet, table, damaged = (chat.part("preview").nth(at) for at in range(3))

    expect(chat.part("preview")).to_have_count(3)
    expect(sheet.locator("tr").nth(1).locator("td")).to_have_text(
        ["2026-03-04", "25%", "€1,234.50", "=B2*C2", "123456789012345", "-5.00"]
    )
    expect(sheet.locator("tr")).to_have_count(11)
    expect(table.locator("td")).to_have_text(["Äußerst groß", "Müllerstraße"])
    expect(table).to_contain_text("may be shown wrongly")
    expect(damaged).to_contain_text("nothing that can be shown")
    assert violations(chat.page) == []


TABLE = "| Item | Price | Count |\n|---|---|---|\n| Tea | €10"


@pytest.mark.parametrize(
    ("pieces", "whole"),
    [
        (
            ["Run:\n```python\ntotal = pri", "```python\ntotal = price * 2\n```\nThat is all."],
            "Run:\n```python\ntotal = price * 2\n```\nThat is all.",
        ),
        ([TABLE, "5 | 5 |\n| Ja", "m | €3 | 1 |"], f"{TABLE}5 | 5 |\n| Jam | €3 | 1 |"),
    ],
)
def test_a_reply_and_its_continuation_are_drawn_copied_and_exported_as_one(chat, pieces, whole):
    chat.send(script(*([f"{each}⏸"] for each in pieces[:-1]), [{"think": "Hm"}, pieces[-1]]))
    for piece in pieces[:-1]:
        expect(chat.replies).to_contain_text(piece[-2:])
        chat.button("Stop").click()
        expect(chat.part("note")).to_have_text("Stopped")
        chat.button("Continue").click()

    for _ in ("live", "after a reload"):
        if "```" in whole:
            expect(chat.replies.locator("pre")).to_have_text("total = price * 2")
            expect(chat.replies.locator("p").last).to_have_text("That is all.")
        else:
            expect(chat.replies.locator("td")).to_have_text(["Tea", "€105", "5", "Jam", "€3", "1"])
        expect(chat.part("note")).to_have_count(0)
        chat.idle().element.locator(".after").get_by_role("button", name="Copy").click()
        assert chat.page.evaluate("navigator.clipboard.readText()") == whole
        exported = chat.element.evaluate("chat => chat.conversation.export('markdown')")
        assert exported.endswith(f"## Assistant\n\n{whole}\n")
        chat.page.reload()


def test_the_parser_and_a_preview_are_downloaded_again_after_a_failure(chat_site, page):
    lazy = ("markdown-chunk", "preview-chunk")
    chat_site.intercept = lambda exchange: (
        any(name in exchange.path for name in lazy) and not exchange.reply("No", status=503)
    )
    try:
        chat = Chat(page, chat_site.url)
        chat.play([write("a.csv", "Name,Cups\nTea,2")], ["**Bold**"])
        expect(chat.replies).to_have_text("**Bold**")
        expect(chat.part("note")).to_contain_text("could not be loaded")
    finally:
        chat_site.intercept = lambda exchange: False

    chat.button("Try again").click()
    expect(chat.part("preview").locator("td")).to_have_text(["Tea", "2"])
    chat.idle().ask("Again")
    expect(chat.replies.first.locator("strong")).to_have_text("Bold")
