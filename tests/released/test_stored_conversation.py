"""What a site built with release 0.1 left in a browser opens after a redeploy, and can branch."""

import json
from pathlib import Path

import pytest

from tests.support.chat import AGENT, script
from tests.support.indexeddb import DUMP, RESTORE

#: Chromium's database after `FIRST` and `SECOND`, on a site that release 0.1 built from `AGENT`.
DATABASE = json.loads((Path(__file__).parent / "indexeddb-0.1.json").read_text())
FIRST = script([("write_file", {"path": "plan.txt", "content": "first"})], ["Planned."])
SECOND = script(
    [("write_file", {"path": "plan.txt", "content": "second"})],
    [("delegate_to_helper", {"task": script([("pay", {"amount": 5})])})],
)

HELPERS = """() => {
    window.chat = document.querySelector("py-agent-chat");
    window.all = (selector) => [...chat.shadowRoot.querySelectorAll(selector)];
    window.shown = (part) => all(`[part~=${part}]`).map((each) => each.textContent.trim());
    window.read = (path) => chat.conversation.readFile(path).then((blob) => blob.text());
}"""


def until_idle_with(page, condition):
    page.wait_for_function(f"chat.conversation?.running === false && Boolean({condition})")


def open_and_branch(page, url):
    page.goto(url)
    page.evaluate(HELPERS)
    until_idle_with(page, "shown('approval').length && all('[part=image]')[0]?.naturalWidth")
    assert page.evaluate("shown('user-text')") == [FIRST, SECOND]
    assert page.evaluate("Promise.all(['plan.txt', 'notes.txt'].map(read))") == ["second", "Grüße"]

    page.evaluate("all('[part=edit]').at(-1).click()")
    page.wait_for_function("all('[part=editor]').length")
    page.evaluate("""() => {
        const [box] = all("[part=editor] textarea");
        box.value = "Something else";
        box.dispatchEvent(new Event("input"));
        box.form.requestSubmit();
    }""")
    until_idle_with(page, "shown('assistant').includes('Heard: Something else')")
    assert page.evaluate("shown('approval')") == []
    assert page.evaluate("read('plan.txt')") == "first"

    page.reload()
    page.evaluate(HELPERS)
    until_idle_with(page, "shown('versions').includes('2 / 2')")
    page.evaluate("all('.previous')[0].click()")
    until_idle_with(page, "shown('approval').length")
    page.evaluate("all('[part~=approval] button').at(-1).click()")
    until_idle_with(page, "shown('assistant').at(-1) === 'Done.'")
    assert page.evaluate("read('plan.txt')") == "second"
    assert page.evaluate("chat.conversation.state()")["storageProblem"] is None


@pytest.fixture(scope="module")
def redeployed(module_site):
    return module_site.build(AGENT)


def test_files_a_sub_agent_and_a_pending_approval_open_and_branch(redeployed, any_page):
    page, name = any_page, f"py-agent:{redeployed.url}"
    [stored] = DATABASE["stores"]["conversations"]
    page.goto(redeployed.url + "api.html")
    page.evaluate(RESTORE, [name, DATABASE])
    page.evaluate(
        "([name, id]) => localStorage.setItem(name, id)", [f"{name}:conversation-0", stored[0]]
    )

    open_and_branch(page, redeployed.url)

    now = page.evaluate(DUMP, name)
    assert now["version"] == 2 and json.loads(now["stores"]["lines"][0][1])["version"] == 2
