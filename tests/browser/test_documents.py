"""The readers of documents, in their sandbox."""

import zlib

import pypdf
import pytest
from pypdf.generic import ArrayObject, NameObject, StreamObject

from tests.support.chat import AGENT, script
from tests.support.document_samples import SAMPLES
from tests.support.documents import placed_pdf, saved, word
from tests.support.indexeddb import DUMP

OPEN = """async (id) => {
    const { load } = await import("./py-agent.js");
    window.conversation = await (await load()).conversation({ id });
}"""
SEND = """async ([prompt, files]) => {
    const attachments = Object.entries(files).map(
        ([name, bytes]) => new File([new Uint8Array(bytes)], name));
    const { messages } = await conversation.send(prompt, { attachments }).result;
    return messages.filter(({ role }) => role === "tool").map(({ parts }) => parts[0].text);
}"""


@pytest.fixture(scope="module")
def readers_site(module_site):
    return module_site.build(AGENT)


def start(page, site, id):
    page.goto(site.url + "api.html")
    page.evaluate(OPEN, id)


def read(page, names, files):
    calls = [["read_file", {"path": name}] for name in names]
    given = {name: list(data) for name, data in files.items()}
    return page.evaluate(SEND, [script(calls), given])


@pytest.mark.all_engines
def test_every_kind_is_read_as_under_cpython(readers_site, any_page):
    start(any_page, readers_site, "kinds")

    texts = read(any_page, SAMPLES, {name: make() for name, (make, _) in SAMPLES.items()})

    assert texts == [text for _, text in SAMPLES.values()]


def test_a_reload_needs_no_reader_and_deleting_a_file_deletes_its_text(readers_site, page):
    def stored():
        blobs = page.evaluate(DUMP, f"py-agent:{readers_site.url}")["stores"]["blobs"]
        return [hash for (id, hash, _), _ in blobs if id == "kept" and "." in hash]

    start(page, readers_site, "kept")
    read(page, ["a.docx"], {"a.docx": word("apples")})
    start(page, readers_site, "kept")
    page.evaluate("caches.keys().then((names) => Promise.all(names.map((n) => caches.delete(n))))")
    readers_site.server.requests.clear()

    assert read(page, ["a.docx"], {}) == ["apples"]
    assert not [each for each in readers_site.server.requests if "files-sandbox" in each.path]
    assert len(stored()) == 1
    page.evaluate("conversation.deleteFile('a.docx')")
    assert stored() == []


def test_a_document_that_exhausts_a_readers_memory_leaves_the_next_readable(readers_site, page):
    start(page, readers_site, "memory")

    texts = read(
        page,
        ["bomb.pdf", "a.pdf"],
        {"bomb.pdf": twice_packed(), "a.pdf": placed_pdf([(9, 50, "Tea")])},
    )

    assert "memory" in texts[0] and texts[1].endswith("Tea")


def twice_packed():
    """700 MB of spaces, which the reader's own check does not see through."""
    inner = zlib.compressobj(1)
    packed = b"".join(inner.compress(b" " * 2**20) for _ in range(700)) + inner.flush()
    writer, stream = pypdf.PdfWriter(), StreamObject()
    stream.set_data(zlib.compress(packed))
    stream[NameObject("/Filter")] = ArrayObject([NameObject("/FlateDecode")] * 2)
    writer.add_blank_page(99, 99)[NameObject("/Contents")] = writer._add_object(stream)
    return saved(writer.write)
