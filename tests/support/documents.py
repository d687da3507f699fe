"""Makes real PDF and Office files, each with a library that is not the one which reads it."""

import io
import zipfile

import docx
import pptx
import pypdf
import xlsxwriter
from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def pdf(*pages):
    """A page is its text, or None for a picture."""

    def write(buffer):
        with rc_context({"pdf.fonttype": 42}), PdfPages(buffer) as file:
            for text in pages:
                figure = Figure()
                figure.figimage([[0, 1]]) if text is None else figure.text(0, 0.5, text)
                file.savefig(figure)

    return saved(write)


def placed_pdf(*pages, font="Helvetica"):
    """A page is a list of (x, y, text), from its top left, or of PDF's own operators."""
    writer = pypdf.PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": f"/{font}"}
    face = DictionaryObject({NameObject(key): NameObject(name) for key, name in names.items()})
    fonts = DictionaryObject({NameObject("/F"): face})
    for items in pages:
        page, stream = writer.add_blank_page(595, 842), StreamObject()
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        drawn = (
            each if isinstance(each, str) else f"{each[0]} {842 - each[1]} Td ({each[2]}) Tj"
            for each in items
        )
        stream.set_data("\n".join(f"BT /F 10 Tf {each} ET" for each in drawn).encode())
        page.replace_contents(stream)
    return saved(writer.write)


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document.save)


def workbook(**sheets):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)

    return saved(write)


def slides(*titles):
    deck = pptx.Presentation()
    for title in titles:
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
        slide.notes_slide.notes_text_frame.text = f"Say {title}"
    return saved(deck.save)


def with_part(data, path, change):
    """An Office file with one of its parts changed."""

    def write(buffer):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w", 8) as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if name == path else old.read(name))

    return saved(write)
