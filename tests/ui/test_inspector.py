"""The inspector, which only `py-agent dev` adds."""

from playwright.sync_api import expect

from py_agent.build.contents import gather
from py_agent.build.output import write_site
from py_agent.build.runtime import Runtime
from py_agent.build.site import folder_site
from tests.support.chat import Chat


def test_it_shows_events_requests_and_the_prompt(chat_site, page):
    runtime = Runtime.find()
    files = folder_site(gather(chat_site.source / "agent.py", runtime), runtime, dev=True)
    write_site(files, chat_site.root / "dev")
    chat = Chat(page, f"{chat_site.origin}/dev/")
    inspector = page.get_by_role("complementary", name="Inspector")
    inspector.get_by_role("button", name="Inspect").click()

    chat.ask("Look inside")

    inspector.get_by_text("run_end").click()
    expect(inspector.locator("pre")).to_contain_text('"outcome": "success"')
    inspector.get_by_role("button", name="Requests").click()
    inspector.get_by_text("messages: 1").click()
    expect(inspector.locator("pre")).to_contain_text('"text": "Look inside"')
    inspector.get_by_role("button", name="Prompt").click()
    expect(inspector.locator("pre").first).to_have_text("Be brief.")

    inspector.get_by_role("button", name="Requests").click()
    chat.anew()
    expect(inspector).to_contain_text("Nothing yet")
    chat.ask("Another")
    expect(inspector.locator("summary")).to_have_count(1)
