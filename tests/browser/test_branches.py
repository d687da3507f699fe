"""Branches, files, exports and imports through the JS API, in each engine's IndexedDB."""

import json
from pathlib import Path

import pytest

from tests.support.browser import ask, start
from tests.support.indexeddb import DUMP, RESTORE
from tests.support.puppet import agent_file, call, prompt

pytestmark = pytest.mark.all_engines

#: Several pieces of the store's, and more than one of an export's.
NOISE = """window.noise = new File(
    Array.from({length: 60}, () => crypto.getRandomValues(new Uint8Array(65536))), "noise.bin"
)"""
HELPERS = """() => {
    window.reopen = async (id) => {
        await conversation.close();
        conversation = await runtime.conversation({id});
    };
    window.texts = async () => (await conversation.messages()).map((m) => m.parts[0].text ?? null);
    window.paths = async () => (await conversation.state()).files.map((file) => file.path);
    window.digest = async (blob) =>
        new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer())).join();
    window.refusal = (work) => work.then(() => null, (error) => [error.kind, error.message]);
}"""
#: Layout 2, with a conversation whose two branches have different versions of a file.
SAMPLE = Path(__file__).parent / "indexeddb-v2.json"


@pytest.fixture(scope="module")
def world(module_site):
    return module_site.build(agent_file("agent = Agent(puppet, plugins=[Files()])"))


@pytest.fixture(scope="module")
def started(world, module_page):
    """The database begins as the frozen sample."""
    module_page.goto(world.url + "api.html")
    module_page.evaluate(RESTORE, [f"py-agent:{world.url}", json.loads(SAMPLE.read_text())])
    start(module_page, world)
    module_page.evaluate(HELPERS)
    return module_page


@pytest.fixture
def page(started, request):
    started.evaluate("(id) => reopen(id)", request.node.originalname)
    return started


def read(page, path):
    return page.evaluate("(path) => conversation.readFile(path).then((blob) => blob.text())", path)


def write(text):
    return prompt(("write_file", {"path": "a.txt", "content": text}))


def test_a_database_of_layout_2_still_opens(page):
    page.evaluate("reopen('sample')")
    assert read(page, "a.txt") == "second"

    page.evaluate("""async () => {
        const [{id}] = await conversation.messages();
        await conversation.switch((await conversation.versions(id))[0]);
    }""")

    assert read(page, "a.txt") == "first"


def test_branches_and_their_files_survive_an_export_and_an_import(page):
    page.evaluate(NOISE)
    first = page.evaluate("""async () => {
        await conversation.send("one", {attachments: [noise]}).result;
        const [{id}] = await conversation.messages();
        await conversation.edit(id, "kept").result;
        window.kept = await paths();
        await conversation.edit(id, "two", {attachments: []}).result;
        await conversation.regenerate().result;
        return id;
    }""")
    assert page.evaluate("kept") == ["noise.bin"] and page.evaluate("paths()") == []

    shares = page.evaluate("""async () => {
        const [exported, imported] = [[], []];
        const file = await conversation.exportFile({onProgress: (share) => exported.push(share)});
        const onProgress = (share) => imported.push(share);
        await reopen(await runtime.importConversation(file, {onProgress}));
        return [exported, imported, file.size / noise.size];
    }""")

    assert 1.33 < shares.pop() < 1.4
    assert all(len(each) > 1 and each == sorted(each) and each[-1] == 1 for each in shares)
    assert page.evaluate("texts()") == ["two", "Heard: two"]
    versions = "async (at) => conversation.versions((await conversation.messages())[at].id)"
    assert [len(page.evaluate(versions, at)) for at in (0, 1)] == [3, 2]
    page.evaluate("(id) => conversation.switch(id)", first)
    assert page.evaluate("texts()") == ["one", "Heard: one[Attached: noise.bin]"]
    copy = page.evaluate("conversation.readFile('noise.bin').then(digest)")
    assert copy == page.evaluate("digest(noise)")


def test_only_the_versions_that_a_branch_can_return_to_are_stored(world, page):
    edits = [("write_file", {"path": "a.txt", "content": str(n)}) for n in range(5)]
    ask(page, prompt(*edits))
    call(page, "write_file", path="a.txt", content="last")
    page.evaluate("conversation.close()")

    id = page.evaluate("conversation.id")
    blobs = page.evaluate(DUMP.replace("[...value]", "value.length"), f"py-agent:{world.url}")
    assert sorted(size for key, size in blobs["stores"]["blobs"] if key[0] == id) == [1, 4]


def test_bad_input_is_refused_by_name_and_stores_nothing(page):
    ask(page, "Hello")
    before = page.evaluate("runtime.conversations()")
    huge = "new Blob(Array(1100).fill(new Blob([new Uint8Array(2 ** 20)])))"
    cut = "conversation.export().then((json) => runtime.importConversation(json.slice(0, -20)))"

    for work, kind, says in [
        ("conversation.edit('nonesuch', 'x').result", "usage", "no message 'nonesuch'"),
        ("conversation.switch('nonesuch')", "usage", "no message 'nonesuch'"),
        ("conversation.withdraw('nonesuch')", "usage", "no message 'nonesuch'"),
        ("conversation.deleteFile('nonesuch')", "file", "no file 'nonesuch'"),
        ("conversation.export('pdf')", "usage", '"json" or "markdown"'),
        ("runtime.importConversation({})", "usage", "a string or a Blob"),
        (f"runtime.importConversation({huge})", "store", "an import may have 1,024 MB"),
        (cut, "store", "cut short"),
    ]:
        refusal = page.evaluate(f"refusal({work})")
        assert refusal[0] == kind and says in refusal[1], work

    assert page.evaluate("runtime.conversations()") == before


def test_a_conversation_is_saved_again_after_the_sites_data_is_cleared(world, page):
    ask(page, write("kept"))
    delete = "(name) => new Promise((done) => { indexedDB.deleteDatabase(name).onsuccess = done })"
    page.evaluate(f"(name) => ({delete})(name).then(() => null)", f"py-agent:{world.url}")

    ask(page, "After")

    assert page.evaluate("conversation.state()")["storageProblem"] is None
    texts = page.evaluate("texts()")
    page.evaluate("reopen(conversation.id)")
    assert page.evaluate("texts()") == texts and len(texts) == 6
    assert read(page, "a.txt") == "kept"
