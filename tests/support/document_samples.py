"""A small document for each thing that a reader could get wrong, with the text that is right."""

import io
import re
import zipfile
from datetime import date, datetime
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pypdf
import xlsxwriter
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from tests.support.documents import pdf, placed_pdf, saved, with_part, word, workbook

DOT = saved(lambda buffer: Image.new("RGB", (9, 9)).save(buffer, "png"))
#: By file name, what makes it, and what `read_file` gives.
SAMPLES = {}


def sample(extension, text):
    def add(make):
        SAMPLES[f"{make.__name__}.{extension}"] = make, text
        return make

    return add


def page(text):
    return f"[Page 1 of 1]\n{text}"


def grid(columns, *rows, top=100):
    return [
        (x, top + 14 * number, text)
        for number, row in enumerate(rows)
        for x, text in zip(columns, row, strict=False)
        if text
    ]


STATEMENT = [["What", "Paid out", "Paid in"], ["Rent", "700.00"], ["Wages", "", "700.00"]]
STATEMENT_TEXT = "| What | Paid out | Paid in |\n| Rent | 700.00 |  |\n| Wages |  | 700.00 |"


@sample("pdf", page(STATEMENT_TEXT))
def blank_cells():
    return placed_pdf(grid([50, 200, 300], *STATEMENT))


@sample("pdf", page(STATEMENT_TEXT))
def drawn_by_column():
    return placed_pdf(sorted(grid([50, 200, 300], *STATEMENT)))


@sample("pdf", f"[Page 1 of 2]\n{STATEMENT_TEXT}\n\n[Page 2 of 2]\n| Gift |  | 5.00 |")
def continued_with_no_headings():
    columns = [50, 200, 300]
    return placed_pdf(grid(columns, *STATEMENT), grid(columns, ["Gift", "", "5.00"]))


@sample("pdf", page("| Day | Count | Item |\n| Monday | 12 | 250 ml oil |\n| Friday | 34 | Salt |"))
def only_a_space_between_columns():
    rows = grid([50, 186, 200], ["Monday", 12, "250 ml oil"], ["Friday", 34, "Salt"], top=114)
    return placed_pdf(grid([50, 150, 200], ["Day", "Count", "Item"]) + rows)


CUSTOMERS = [[f"Customer {n} Holdings Limited", f"{n} Long Street, in Some Town"] for n in range(5)]


@sample("pdf", page("\n".join(f"| {name} | {address} |" for name, address in CUSTOMERS)))
def long_cells_drawn_by_column():
    return placed_pdf(sorted(grid([50, 300], *CUSTOMERS)))


@sample("pdf", page("| Town | Staff |\n| Oslo | 15 |\n| Rome | 7 |"))
def heading_beside_its_cells():
    return placed_pdf(
        grid([50, 230], ["Town", "Staff"]) + grid([50, 200], ["Oslo", 15], ["Rome", 7], top=114)
    )


@sample("pdf", page("| 0 | 2,248 | 1,135 |\n| 7 | 1,772 | 1,796 |"))
def numbers_with_no_spaces():
    rows = ["50 700 Td [(0) -2000 (2,248) -2000 (1,135)] TJ"]
    return placed_pdf([*rows, "50 686 Td [(7) -2000 (1,772) -2000 (1,796)] TJ"])


@sample("pdf", page("Tea for two\nand one bun"))
def typewriter():
    return placed_pdf(grid([50], ["Tea for two"], ["and one bun"]), font="Courier")


@sample("pdf", page("Total 1100"))
def drawn_twice_for_bold():
    return placed_pdf([(50, 100, "Total 1100"), (50.3, 100.3, "Total 1100")])


@sample("pdf", page("10^(-2) metres"))
def raised():
    return placed_pdf(["50 700 Td (10) Tj /F 6 Tf 4 Ts (-2) Tj /F 10 Tf 0 Ts ( metres) Tj"])


PROSE = [[f"line {n} of the column at the {side}" for n in range(5)] for side in ("left", "right")]


@sample("pdf", page("\n".join(PROSE[0] + PROSE[1])))
def two_columns():
    return placed_pdf(sorted(grid([50, 300], *zip(*PROSE, strict=True))))


@sample("pdf", page("שלום עולם"))
def right_to_left():
    return pdf("שלום עולם")


@sample("pdf", page("Open to all"))
def encrypted_with_no_password():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(placed_pdf([(50, 100, "Open to all")])))
    writer.encrypt("", "owner", algorithm="AES-256")
    return saved(writer.write)


LISTS = """<w:abstractNum w:abstractNumId="90">
<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1."/></w:lvl>
<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="(%2)"/>
</w:lvl></w:abstractNum><w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>
<w:num w:numId="91"><w:abstractNumId w:val="90"/>
<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num></w:numbering>"""


def listed(*items):
    document = docx.Document()
    for id, level, text in items:
        numbering = document.add_paragraph(text)._p.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = level, id
    return with_part(
        saved(document.save),
        "word/numbering.xml",
        lambda xml: xml.replace(b"</w:numbering>", LISTS.encode()),
    )


@sample("docx", "1. Must not:\n    (a) smoke\n    (b) sublet\n2. Pay monthly")
def nested_list():
    return listed((90, 0, "Must not:"), (90, 1, "smoke"), (90, 1, "sublet"), (90, 0, "Pay monthly"))


@sample("docx", "1. One\n2. Two\n\n1. Again\n2. More")
def restarted_list_style():
    document = docx.Document()
    texts = ["One", "Two", "Again", "More"]
    paragraphs = [document.add_paragraph(text, "List Number") for text in texts]
    numbering = document.part.numbering_part.element
    id = document.styles["List Number"].element.pPr.numPr.numId.val
    again = numbering.add_num(numbering.num_having_numId(id).abstractNumId.val)
    again.add_lvlOverride(0).add_startOverride(1)
    paragraphs[2]._p.pPr.get_or_add_numPr().get_or_add_numId().val = again.numId
    return saved(document.save)


@sample("docx", "Dose 5 µg")
def symbol_font():
    document = docx.Document()
    paragraph = document.add_paragraph("Dose 5 ")
    paragraph.add_run("m").font.name = "Symbol"
    paragraph.add_run("g")
    return saved(document.save)


@sample("docx", "7. Seventh\n8. Eighth")
def restarted_list():
    return listed((91, 0, "Seventh"), (90, 0, "Eighth"))


@sample("docx", "| Room | Room |\n| Hall | \\| Chair \\| 4 \\| |")
def nested_table():
    document = docx.Document()
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Room"
    table.cell(1, 0).text = "Hall"
    inner = table.cell(1, 1).add_table(1, 2)
    inner.cell(0, 0).text, inner.cell(0, 1).text = "Chair", "4"
    return saved(document.save)


@sample("docx", "Rent 700 [Comment by Legal: Too low]\n\n[Picture, not read]")
def comment_and_picture():
    document = docx.Document()
    document.add_comment(document.add_paragraph("Rent 700").runs, "Too low", "Legal")
    document.add_picture(io.BytesIO(DOT))
    return saved(document.save)


@sample("docx", r"Root $\sqrt{\frac{1}{2}}$")
def equation():
    half = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
    document = docx.Document()
    xml = f"<m:oMath {nsdecls('m')}><m:rad><m:deg/><m:e>{half}</m:e></m:rad></m:oMath>"
    document.add_paragraph("Root ")._p.append(parse_xml(xml))
    return saved(document.save)


def blank_slide():
    deck = pptx.Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[6]).shapes


@sample(
    "pptx",
    "[Slide 1 of 1]\n[Column 1, row 1]\n\nApproved\n\n[Column 1, row 2]\n\nRoof\n\n"
    "[Column 2, row 1]\n\nRejected\n\n[Column 2, row 2]\n\nPool",
)
def columns_on_a_slide():
    deck, shapes = blank_slide()
    for x, y, text in [(1, 1, "Approved"), (12, 1, "Rejected"), (1, 4, "Roof"), (12, 4, "Pool")]:
        shapes.add_textbox(Cm(x), Cm(y), Cm(9), Cm(2)).text = text
    return saved(deck.save)


@sample("pptx", "[Slide 1 of 1]\n[Chart]\nCups: 2026-01-31 = 3; 2026-02-28 = 4")
def chart_of_dates():
    (deck, shapes), figures = blank_slide(), CategoryChartData()
    figures.categories = [date(2026, 1, 31), date(2026, 2, 28)]
    figures.add_series("Cups", (3, 4))
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 99, 99, figures)
    return saved(deck.save)


#: A value, its format, and its text.
FORMATS = [
    (0.155, "0%", "15.5%"),
    (1234.567, '#,##0.00\\ "€"', "1234.567 €"),
    (-5, "[$£-809]#,##0.00;\\([$£-809]#,##0.00\\)", "-£5.00"),
    (2134, "00000", "02134"),
    (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
    (7, '"INV-"0', "INV-7"),
    (123456, '0"."0,"万"', "123456"),
    (46096, 'yyyy"年"m"月"d"日"', "2026-03-15"),
    (46096.5, "dd/mm/yyyy hh:mm", "2026-03-15 12:00:00"),
    (1.5, "[h]:mm", "36:00:00"),
    (1234567890123456, "General", "1234567890123456"),
    (1 / 3, "0.00", "0.3333333333333333"),
]
FORMATS_TEXT = "\n".join(["[Sheet S]", *(text for _, _, text in FORMATS)])


def written(fill):
    def write(buffer):
        with xlsxwriter.Workbook(buffer) as book:
            fill(book, book.add_worksheet("S"))

    return saved(write)


@sample("xlsx", FORMATS_TEXT)
def formats():
    def fill(book, sheet):
        for row, (value, code, _) in enumerate(FORMATS):
            sheet.write(row, 0, value, book.add_format({"num_format": code}))

    return written(fill)


@sample("xls", FORMATS_TEXT)
def old_formats():
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    for row, (value, code, _) in enumerate(FORMATS):
        sheet.write(row, 0, value, xlwt.easyxf(num_format_str=code))
    return saved(book.save)


@sample("xlsx", "[Sheet S]\n2026-03-15")
def built_in_chinese_date():
    return written(
        lambda book, sheet: sheet.write(0, 0, 46096, book.add_format({"num_format": 31}))
    )


@sample(
    "xlsx",
    "[Sheet S]\n\n,North,50,1\n,North,[merged C2:C3],2 [Comment: Estimated]\n"
    ",,,3 [hidden row]\n[Picture, not read: dot.png]\n[Hidden rows: 4.]",
)
def merged_hidden_and_commented():
    def fill(book, sheet):
        sheet.merge_range("B2:B3", "North")
        sheet.merge_range("C2:C3", 50)
        sheet.write_column("D2", [1, 2, 3])
        sheet.write_comment("D3", "Estimated")
        sheet.set_row(3, options={"hidden": True})
        sheet.insert_image("F1", "dot.png", {"image_data": io.BytesIO(DOT)})

    return written(fill)


@sample("xlsx", "[Sheet S]\n10^(3)")
def raised_in_a_cell():
    up = {"font_script": 1}
    return written(
        lambda book, sheet: sheet.write_rich_string(0, 0, "10", book.add_format(up), "3")
    )


@sample("xlsx", "[Sheet S]\na,5%\nb,7")
def cells_with_no_places():
    def fill(book, sheet):
        sheet.write_column("A1", "ab")
        sheet.write("B1", 0.05, book.add_format({"num_format": "0%"}))
        sheet.write("B2", 7)

    def strip(xml):
        return re.sub(rb' r="\w+"', b"", xml).replace(b'ref="A1:B2"', b'ref="A1"')

    return with_part(written(fill), "xl/worksheets/sheet1.xml", strip)


@sample("xlsx", "[Sheet Sheet]\n2026-03-15 08:30:00,#DIV/0!,TRUE")
def dates_from_1904():
    book = openpyxl.Workbook()
    book.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    book.active.append([datetime(2026, 3, 15, 8, 30), "#DIV/0!", True])
    return saved(book.save)


@sample("xlsx", "[Sheet S]\na\n[Too long to read to its end, except with code.]")
def stray_cell():
    return written(lambda _, sheet: (sheet.write("A1", "a"), sheet.write("XFD1048576", "z")))


def open_document(kind, body, styles=""):
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    names = " ".join(f'xmlns:{n}="{urn}:{n}:1.0"' for n in ("office", "table", "text", "style"))
    content = (
        f"<office:document-content {names}><office:automatic-styles>{styles}"
        f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
        "</office:body></office:document-content>"
    )

    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("mimetype", f"application/vnd.oasis.opendocument.{kind}")
            archive.writestr("content.xml", content)

    return saved(write)


ANNOTATION = "<office:annotation><text:p>Check</text:p></office:annotation>"


@sample("odt", "9 m^(2) [Comment: Check][^1]\n\n[^1]: Net")
def open_text():
    style = '<style:style style:name="Up" style:family="text">'
    style += '<style:text-properties style:text-position="super 58%"/></style:style>'
    note = '<text:note text:id="n" text:note-class="footnote"><text:note-body>'
    note += "<text:p>Net</text:p></text:note-body></text:note>"
    text = f'<text:p>9 m<text:span text:style-name="Up">2</text:span>{ANNOTATION}{note}</text:p>'
    return open_document("text", text, style)


@sample("odt", "1. Rent\n    1. Monthly\n\nAside\n\n    2. Late fee\n\n2. Deposit")
def interrupted_list():
    def item(inside):
        return f"<text:list-item>{inside}</text:list-item>"

    def deeper(text):
        return f"<text:list>{item(f'<text:p>{text}</text:p>')}</text:list>"

    level = (
        '<text:list-level-style-number text:level="{}" style:num-format="1" style:num-suffix="."/>'
    )
    style = f'<text:list-style style:name="L">{level.format(1)}{level.format(2)}</text:list-style>'
    start = '<text:list text:style-name="L" text:continue-numbering="true">'
    first = item("<text:p>Rent</text:p>" + deeper("Monthly"))
    rest = item(deeper("Late fee")) + item("<text:p>Deposit</text:p>")
    body = f"{start}{first}</text:list><text:p>Aside</text:p>{start}{rest}</text:list>"
    return open_document("text", body, style)


@sample(
    "ods", "[Sheet S]\n\n\n,,12.345 €,15.5%,1234567 (shown as 1.2M),2026-03-15 [Comment: Check]"
)
def open_sheet():
    def cell(kind, value, shown, more=""):
        return (
            f'<table:table-cell office:value-type="{kind}" office:{value}>{more}'
            f"<text:p>{shown}</text:p></table:table-cell>"
        )

    cells = [
        '<table:table-cell table:number-columns-repeated="2"/>',
        cell("currency", 'value="12.345"', "12,35 €"),
        cell("percentage", 'value="0.155"', "16 %"),
        cell("float", 'value="1234567"', "1.2M"),
        cell("date", 'date-value="2026-03-15"', "15.03.26", ANNOTATION),
    ]
    rows = '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
    rows += f"<table:table-row>{''.join(cells)}</table:table-row>"
    return open_document("spreadsheet", f'<table:table table:name="S">{rows}</table:table>')


@sample("rtf", "Café 9 m^(2)[^1]\n\n[^1]: Net")
def rich_text():
    return rb"{\rtf1\ansi Caf\'e9 9 m{\super 2}{\v very \b secret}{\footnote Net}\par}"


@sample(
    "eml",
    "From: shop@example.com\nSubject: Größe\n\nDue **Friday**\n\n"
    "[Attachment: a.xlsx]\n\n[Sheet S]\nTea,3\n\n[Attachment: b.docx]\n\nSigned",
)
def mail():
    message = EmailMessage()
    message["From"], message["Subject"] = "shop@example.com", "Größe"
    message.set_content("See the HTML.")
    message.add_alternative("<p>Due <b>Friday</b></p>", "html", charset="latin-1", cte="base64")
    for name, data in {"a.xlsx": workbook(S=[["Tea", 3]]), "b.docx": word("Signed")}.items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


@sample(
    "eml",
    "From: a@example.com\n\n| Town | Out | In |\n| --- | --- | --- |\n| Oslo | 1 | 5 |\n"
    "| Oslo |  | 7 |\n\n[Attachment: a.txt]\n\nTotal: le café crème coûte 5 €, déjà payé",
)
def mail_with_a_table():
    message = EmailMessage()
    message["From"] = "a@example.com"
    rows = [["Town", "Out", "In"], ["Oslo", 1, 5], ["", 7]]
    cells = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    table = f"<table>{cells.replace('<td>Oslo', '<td rowspan=2>Oslo')}</table>"
    html = f'<p style="display: none">Declined</p><table><tr><td>{table}</td></tr></table>'
    message.set_content(html, "html")
    text = "Total: le café crème coûte 5 €, déjà payé".encode("cp1252")
    message.add_attachment(text, "application", "octet-stream", filename="a.txt")
    return message.as_bytes()
