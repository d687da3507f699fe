"""The live objects and the element offer all that a release did."""

import re

import pytest
from playwright.sync_api import expect

from tests.released.surface import FOLDER
from tests.support.chat import AGENT, HOLD, Chat, host_page

PARTS = """panel launcher header title agent sheet button messages welcome description suggestion
message user user-text assistant thinking code image file note tool tool-progress approval
key-prompt error tasks composer input send stop model status usage"""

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
  const run = conversation.send('[[["pay", {"amount": 1}]]]');
  const objects = {
    PyAgentChat: chat,
    Runtime: runtime,
    Conversation: conversation,
    Run: run,
    RunResult: await run.result,
    ConversationState: await conversation.state(),
    PendingCall: (await conversation.state()).pending[0],
    StoredConversation: (await runtime.conversations())[0],
  };
  const checked = released.filter(([type]) => type in objects);
  return [checked.length, checked.filter(([type, name]) => !(name in objects[type]))];
}"""


def frozen(subject):
    return "".join(path.read_text() for path in FOLDER.glob(f"{subject}-*.txt"))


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

    members = re.findall(r"(?m)^type (\w+)\.(\w+)$", frozen("page"))
    checked, missing = chat.element.evaluate(MISSING_MEMBERS, members)
    assert checked > 50 and missing == []

    words = chat.element.evaluate("chat => chat.words")
    for name, *placeholders in map(str.split, frozen("words").splitlines()):
        assert all(each in words[name] for each in ("", *placeholders)), name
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

    assert set(PARTS.split()) - set(page.evaluate("[...parts]")) == set()
    assert page.evaluate("[...fired].sort()") == ["conversation", "event"]
