"""The live objects and the element offer all that a released manual shows."""

import pytest
from playwright.sync_api import expect

from tests.support.chat import AGENT, HOLD, Chat, host_page
from tests.support.manual import RELEASED, released_names

WATCH_PARTS = """chat => {
  window.parts = new Set();
  const look = () => {
    for (const each of chat.shadowRoot.querySelectorAll("[part]"))
      for (const name of each.part) parts.add(name);
  };
  const options = { subtree: true, childList: true, attributes: true };
  new MutationObserver(look).observe(chat.shadowRoot, options);
  look();
}"""

MISSING_MEMBERS = """async (chat, released) => {
  const runtime = await (await import(document.querySelector("script").src)).load();
  const conversation = await runtime.conversation({ id: "members" });
  const objects = { element: chat, runtime, conversation };
  return released.filter(([subject, name]) => !(name in objects[subject]));
}"""


@pytest.fixture(scope="module")
def chat_site(module_site):
    picker = '# models = ["keyed:m"]\n# ///\n'
    keyed = (
        "from py_agent.providers import Provider, register\n"
        f'register(Provider("keyed", "{module_site.origin}/v1", key_variable="KEY"))\n'
    )
    return module_site.build(AGENT.replace("# ///\n", picker) + keyed)


def test_the_objects_have_every_member_and_the_element_every_word(chat_site, page):
    chat = Chat(page, host_page(chat_site, '<py-agent-chat load="interaction"></py-agent-chat>'))

    subjects = ("element", "runtime", "conversation")
    members = [[each, name] for each in subjects for name in released_names(f"js {each}")]
    assert len(members) > 40 and chat.element.evaluate(MISSING_MEMBERS, members) == []

    words = chat.element.evaluate("chat => chat.words")
    assert released_names("words") - words.keys() == set() and "{name}" in words["approval"]
    assert chat.element.evaluate("chat => chat.conversation") is None


def test_the_element_heeds_its_attributes_and_draws_every_part(chat_site, page):
    tag = '<py-agent-chat mode="bubble" open theme="dark" conversation-id="tour"></py-agent-chat>'
    listen = """<script>fired = new Set(); for (const type of ["event", "conversation"])
      addEventListener(`py-agent-${type}`, () => fired.add(type))</script>"""
    chat = Chat(page, host_page(chat_site, tag, head=listen)).idle()
    assert chat.element.evaluate("chat => chat.conversation.id") == "tour"
    expect(chat.part("panel")).to_have_css("color-scheme", "dark")
    chat.element.evaluate(WATCH_PARTS)
    page.evaluate(HOLD)

    chart = {"path": "a.svg", "content": '<svg xmlns="http://www.w3.org/2000/svg"/>'}
    chat.play(
        [{"think": "Hm."}, "```js\n1\n```", ("write_file", chart)],
        [("update_tasks", {"tasks": [{"title": "Go", "state": "done"}]}), ("hold", {})],
        [("pay", {"amount": 1})],
        [("transfer_to_expert", {})],
        [{"fail": "quota"}],
    )
    page.wait_for_function("'report' in window")
    page.evaluate("report('Half way')")
    expect(chat.part("tool-progress")).to_be_visible()
    page.evaluate("release('Released')")
    chat.button("Approve").click()
    expect(chat.part("error")).to_be_visible()
    chat.part("model").select_option("keyed:m")
    chat.send("Hello")
    expect(chat.part("key-prompt")).to_be_visible()
    chat.button("Past conversations").click()
    expect(chat.part("sheet")).to_be_visible()

    assert set(RELEASED["0.1"]["names"]["parts"]) - set(page.evaluate("[...parts]")) == set()
    assert page.evaluate("[...fired].sort()") == ["conversation", "event"]
