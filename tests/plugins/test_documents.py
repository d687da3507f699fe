"""`Files` reads and searches PDF and Office files. See also tests/ui/test_analysis.py."""

import io
from datetime import date
from hashlib import sha256

import docx
import openpyxl
import pptx
import pypdf
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf.annotations import FreeText
from pypdf.generic import StreamObject

from py_agent import Agent, Conversation, MemoryStore, Plugin, SQLiteStore
from py_agent.plugins import Files
from py_agent.plugins.files import documents, readers
from py_agent.providers import Call, Mock
from tests.support.calls import Caller
from tests.support.document_samples import SAMPLES
from tests.support.documents import pdf, saved, slides, with_part, word, workbook
from tests.support.runs import finish

REPORT = pdf("Welcome", "The deposit is 950 euros", None)
COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)


def holding(files, **options):
    caller = Caller(Files(**options))
    caller.files.update(files)
    return caller


def kinds(message):
    return [part.media_type for part in message.parts if part.type == "file"]


def changed_pdf(change):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(REPORT))
    change(writer)
    return saved(writer.write)


def explode(writer):
    stream = StreamObject()
    stream.set_data(b" " * 25_000_000)
    writer.pages[0].replace_contents(stream.flate_encode())


@pytest.mark.parametrize("name", SAMPLES)
async def test_a_document_keeps_its_meaning(name):
    make, text = SAMPLES[name]

    assert (await holding({name: make()}).call("read_file", path=name)).text == text


async def test_a_pdf_is_read_by_page_and_shown_unless_pages_are_asked_for():
    caller = holding({"lease.pdf": REPORT})

    whole = await caller.call("read_file", path="lease.pdf")
    second = await caller.call("read_file", path="/mnt/data/lease.pdf", pages=2)

    assert whole.text.startswith("[Page 1 of 3]\nWelcome\n\n[Page 2 of 3]\nThe deposit")
    assert whole.text.endswith("[Page 3 of 3]\n[Little or no text: it may be a scan or a picture.]")
    assert kinds(whole) == ["application/pdf"]
    assert (second.text, kinds(second)) == ("[Page 2 of 3]\nThe deposit is 950 euros", [])


@pytest.mark.parametrize(
    ("pages", "says"),
    [("4", "pages 1 to 3"), ("0", "pages 1 to 3"), ("3-2", "1 to 3"), ("two", "like")],
)
async def test_pages_that_are_not_there_are_refused(pages, says):
    result = await holding({"a.pdf": REPORT}).call("read_file", path="a.pdf", pages=pages)

    assert result.status == "error" and says in result.text


async def test_a_long_document_is_read_a_stretch_at_a_time():
    caller = holding({"deck.pptx": slides(*(f"{n} " + "word " * 1500 for n in range(1, 6)))})

    first = await caller.call("read_file", path="deck.pptx")
    rest = await caller.call("read_file", path="deck.pptx", pages="3-")

    assert first.text.endswith('[There is more. To read on, give pages="3-".]')
    assert rest.text.startswith("[Slide 3 of 5]\n## 3 word") and "\nNotes: Say 3 word" in rest.text


async def test_word_keeps_its_headings_tables_and_footer_but_not_deleted_text():
    document = docx.Document()
    document.add_heading("Terms", 2)
    document.add_paragraph("Pay\tby GONE Friday")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    for (row, column), text in {(0, 2): "Price", (1, 0): "a|b", (1, 2): "5"}.items():
        table.cell(row, column).text = text
    document.sections[0].footer.paragraphs[0].text = "Draft 7"
    deletion = b"</w:t></w:r><w:del><w:r><w:delText>GONE</w:delText></w:r></w:del><w:r><w:t>"
    data = with_part(
        saved(document.save), "word/document.xml", lambda x: x.replace(b"GONE ", deletion)
    )

    result = await holding({"terms.docx": data}).call("read_file", path="terms.docx")

    assert result.text == (
        "## Terms\n\nPay by Friday\n\n| Item | Item | Price |\n| a\\|b |  | 5 |\n\n"
        "[Page footers]\nDraft 7"
    )


async def test_a_workbook_is_read_by_sheet_and_a_line_is_a_row():
    sales = [["Day", "Note", "Sum"], [], [date(2026, 3, 1), 'a, "b"\nc', 0.1 + 0.2], ["007"]]
    caller = holding({"b.xlsx": workbook(Sales=sales, Long=[[n] for n in range(1, 1001)])})

    first = await caller.call("read_file", path="b.xlsx")
    rows = await caller.call("read_file", path="b.xlsx", sheet="long", start=999)
    missing = await caller.call("read_file", path="b.xlsx", sheet="Costs")

    assert first.text == (
        '[Sheet Sales]\nDay,Note,Sum\n\n2026-03-01,"a, ""b"" c",0.3\n007\n\n'
        "[To read another, give `sheet`. The sheets: Sales, Long.]"
    )
    assert rows.text.startswith("[Sheet Long]\n999\n1000\n[Lines 999 to 1000 of 1000.]")
    assert missing.status == "error" and "Its sheets: Sales, Long." in missing.text


async def test_a_formula_with_no_saved_value_is_shown_and_not_left_blank():
    book = openpyxl.Workbook()
    book.active.append([1, 2, "=A1+B1"])

    result = await holding({"b.xlsx": saved(book.save)}).call("read_file", path="b.xlsx")

    assert result.text == "[Sheet Sheet]\n1,2,=A1+B1"


async def test_search_finds_a_fact_in_each_kind_and_says_what_it_skipped():
    caller = holding(
        {
            "lease.pdf": REPORT,
            "notes.docx": word("Hello", "The deposit is due in May"),
            "b.xlsx": workbook(Costs=[["Item"], ["deposit", 950]]),
            "deck.pptx": slides("Plan", "Return the deposit"),
            "old.doc": COMPOUND,
            "photo.bin": bytes(range(256)),
        }
    )

    result = await caller.call("search_files", query="deposit")

    assert {(hit["path"], hit.get("part")) for hit in result.details["hits"]} == {
        ("lease.pdf", "page 2"),
        ("notes.docx", None),
        ("b.xlsx", "sheet Costs"),
        ("deck.pptx", "slide 2"),
    }
    assert "lease.pdf, page 2, line 1\nThe deposit is 950 euros" in result.text
    assert "lease.pdf (page 3: little or no text" in result.text
    assert "old.doc (it is damaged, or of a kind that is not read here" in result.text
    assert result.text.endswith("[Not searched, as they are not text: photo.bin]")


async def test_a_search_that_runs_out_of_time_says_so_and_the_next_goes_on(monkeypatch):
    monkeypatch.setattr(documents, "_READ_SECONDS", 0)
    caller = holding({"lease.pdf": REPORT})

    first = await caller.call("search_files", query="deposit")
    second = await caller.call("search_files", query="deposit")

    assert first.text.startswith("Nothing matches") and "from page 2 on, not read yet" in first.text
    assert "950 euros" in second.text


async def test_each_part_is_read_once_until_its_file_changes(monkeypatch):
    opened, open_it = [], readers._open
    monkeypatch.setattr(readers, "_open", lambda data: opened.append(1) or open_it(data))
    caller = holding({"a.docx": word("apples")})
    await caller.call("search_files", query="apples")
    await caller.call("read_file", path="a.docx")
    assert len(opened) == 1

    caller.files["a.docx"] = word("pears")

    assert (await caller.call("search_files", query="pears")).details["hits"]


@pytest.mark.parametrize("is_on_disk", [False, True])
async def test_text_is_stored_for_as_long_as_its_file(monkeypatch, tmp_path, is_on_disk):
    store = SQLiteStore(tmp_path / "a.db") if is_on_disk else MemoryStore()
    data, arguments = word("apples"), {"path": "a.docx"}
    blob = f"{sha256(data).hexdigest()}.Files.{documents._VERSION}-0"

    async def read(**options):
        model = Mock(lambda sent: "Done." if sent.tool_results else Call("read_file", arguments))
        conversation = await Conversation.open(Agent(model, plugins=[Files()]), store, "one")
        await conversation.send("Read", **options)
        assert model.requests[-1].tool_results[0].text == "apples"
        return conversation

    await read(attachments=[("a.docx", data)])
    monkeypatch.delattr(readers, "_open")
    conversation = await read()
    assert await store.get_blob("one", blob)

    await conversation.delete_file("a.docx")

    assert await store.get_blob("one", blob) is None


async def test_a_page_that_is_read_alone_has_the_columns_of_the_table_that_it_continues():
    make, _ = SAMPLES["continued_with_no_headings.pdf"]

    result = await holding({"a.pdf": make()}).call("read_file", path="a.pdf", pages=2)

    assert result.text == "[Page 2 of 2]\n| Gift |  | 5.00 |"


async def test_no_text_is_left_of_a_conversation_that_was_deleted_while_it_was_read():
    store, data = MemoryStore(), word("apples")

    class Deleter(Plugin):
        async def before_tool(self, ctx, call):
            await store.delete("one")

    model = Mock([Call("read_file", {"path": "a.docx"}), "Done."])
    conversation = await Conversation.open(Agent(model, plugins=[Files(), Deleter()]), store, "one")
    await finish(conversation.send("Read", attachments=[("a.docx", data)]))

    name = f"{sha256(data).hexdigest()}.Files.{documents._VERSION}-0"
    assert await store.get_blob("one", name) is None


UNREADABLE = {
    "locked.pdf": (lambda: changed_pdf(lambda w: w.encrypt("pw", algorithm="RC4-128")), "password"),
    "bomb.pdf": (lambda: changed_pdf(explode), "explosively"),
    "mail.msg": (lambda: COMPOUND + "__properties_version1.0\0".encode("utf-16-le"), "as .eml"),
    "cut.pdf": (lambda: REPORT[:300], "damaged"),
    "locked.xlsx": (lambda: COMPOUND + "EncryptedPackage\0".encode("utf-16-le"), "password"),
    "cut.docx": (lambda: word("a")[:2000], "damaged"),
    "junk.pptx": (lambda: bytes(range(256)), "damaged"),
    "bad.docx": (lambda: with_part(word("a"), "word/document.xml", lambda x: x[:-9]), "damaged"),
    "bomb.xlsx": (
        lambda: with_part(workbook(A=[["a"]]), "xl/sharedStrings.xml", lambda x: x + b" " * 2**25),
        "explosively",
    ),
    "entities.docx": (
        lambda: with_part(
            word("a"), "word/document.xml", lambda _: b'<!DOCTYPE a [<!ENTITY b "c">]><a/>'
        ),
        "entities",
    ),
}


@pytest.mark.parametrize("name", UNREADABLE)
async def test_a_file_that_cannot_be_read_is_said_to_be_so(name):
    make, says = UNREADABLE[name]
    caller = holding({name: make(), "a.txt": b"deposit"})

    read = await caller.call("read_file", path=name, pages="1")
    found = await caller.call("search_files", query="deposit")

    assert read.status == "error" and says in read.text
    assert found.text.startswith("a.txt:1") and f"{name} (" in found.text and says in found.text


async def test_what_was_typed_on_a_pdf_is_read():
    note = FreeText(text="Rent 700", rect=(0, 0, 99, 99))
    data = changed_pdf(lambda writer: writer.add_annotation(0, note))

    result = await holding({"a.pdf": data}).call("read_file", path="a.pdf", pages=1)

    assert result.text.endswith("Welcome\n[Note: Rent 700]")


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        ('<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>2</w:t></w:r>', "10^(2)"),
        ("<w:r><w:rPr><w:strike/></w:rPr><w:t>5</w:t></w:r>", "10~~5~~"),
        ('<w:r><w:rPr><w:strike w:val="0"/></w:rPr><w:t>5</w:t></w:r>', "105"),
        ("<w:r><w:rPr><w:vanish/></w:rPr><w:t>5</w:t></w:r>", "10"),
        ('<w:r><w:sym w:font="Symbol" w:char="F06D"/><w:sym w:char="1"/></w:r>', "10µ[symbol]"),
        (
            "<w:r><w:fldChar w:fldCharType='begin'><w:ffData><w:checkBox><w:default w:val='0'/>"
            "<w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>"
            "<w:r><w:fldChar w:fldCharType='end'/></w:r>",
            "10☑",
        ),
    ],
)
async def test_formatting_that_changes_the_meaning_is_marked(xml, text):
    added = f"</w:r>{xml}".encode()
    data = with_part(word("10"), "word/document.xml", lambda part: part.replace(b"</w:r>", added))

    assert (await holding({"a.docx": data}).call("read_file", path="a.docx")).text == text


async def test_a_chart_on_a_slide_gives_its_figures():
    deck, figures = pptx.Presentation(), CategoryChartData()
    for year in ("2025", "2026"):
        figures.add_category(year).add_sub_category("H1")
    figures.add_series("Cups", (3, 4))
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, 0, 0, 99, 99, figures)

    result = await holding({"a.pptx": saved(deck.save)}).call("read_file", path="a.pptx")

    assert result.text.endswith("[Chart]\nCups: 2025 H1 = 3; 2026 H1 = 4")


async def test_a_sheet_that_is_too_long_is_not_said_to_end(monkeypatch):
    monkeypatch.setattr(readers, "MOST_PART_BYTES", 100)
    caller = holding({"b.xlsx": workbook(Long=[[n] for n in range(99)])})

    assert "all that can be read" in (await caller.call("read_file", path="b.xlsx", start=90)).text
    assert "too long to read" in (await caller.call("search_files", query="98")).text


async def test_a_pdf_that_only_restricts_printing_is_read():
    data = changed_pdf(lambda writer: writer.encrypt("", "owner", algorithm="RC4-128"))

    assert "950 euros" in (await holding({"a.pdf": data}).call("read_file", path="a.pdf")).text


async def test_text_that_is_called_a_workbook_is_read_as_text():
    assert (await holding({"a.xls": b"a\tb"}).call("read_file", path="a.xls")).text == "a\tb"


async def test_without_documents_they_are_binary_and_a_search_says_so():
    caller = holding({"a.docx": word("deposit"), "b.pdf": REPORT}, documents=False)

    assert "binary file" in (await caller.call("read_file", path="a.docx")).text
    assert kinds(await caller.call("read_file", path="b.pdf")) == ["application/pdf"]
    assert "not text: a.docx, b.pdf" in (await caller.call("search_files", query="deposit")).text


async def test_a_name_is_found_through_look_alike_spaces_and_unicode_forms():
    name = "Café 10.00\u202fAM\u200e.txt"
    caller, typed = holding({name: b"old"}), "Cafe\u0301\u00a010.00 AM.txt"

    await caller.call("edit_file", path=typed, old="old", new="new")

    assert (await caller.call("read_file", path=typed)).text == "new"
    assert list(caller.files) == [name]
    caller.files["Café 10.00\u2009AM.txt"] = b"another"
    assert "Did you mean" in (await caller.call("read_file", path=typed)).text


async def test_without_send_attachments_a_file_is_shown_only_as_it_is_asked_for():
    image = b"\x89PNG\r\n\x1a\n"
    reads = [Call("read_file", {"path": path}) for path in ("lease.pdf", "a.png")]
    model = Mock([reads, "Done."])
    conversation = Conversation(Agent(model, plugins=[Files()], send_attachments=False))

    await conversation.send("Read", attachments=[("lease.pdf", REPORT), ("a.png", image)])

    first, second = ([kind for m in r.messages for kind in kinds(m)] for r in model.requests)
    assert (first, second) == ([], ["image/png"])
    assert any("950 euros" in message.text for message in model.requests[1].messages)
    assert conversation.files["lease.pdf"] == REPORT
