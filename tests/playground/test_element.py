"""The playground, as its reader uses it."""

import json
import random
import string
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from py_agent.build.contents import gather
from py_agent.build.runtime import Runtime
from tests.support.browser import documented_policy
from tests.support.chat import violations
from tests.support.firefox import until
from tests.support.playground import (
    CHAT,
    DOUBLER,
    SHADOW,
    Playground,
    course_page,
    fragment,
    source_in,
)

TRIPLER = DOUBLER.replace("* 2", "* 3  # “três” 三")
FROZEN = json.loads(Path(__file__).with_name("playground-v1.json").read_text())

TEAM = '''\
# /// script
# [tool.py-agent]
# title = "My team"
# suggestions = ["Go"]
# code-packages = ["pandas"]
# ///
from py_agent import Agent, Plugin, ToolContext, tool
from py_agent.plugins import Files, Memory, Tasks
from py_agent.providers import Call, Mock

@tool(approval=True)
def read(ctx: ToolContext) -> str:
    """Read the note."""
    print(ctx.files.read_text("note.txt"))
    import seaborn

class Shout(Plugin):
    def after_reply(self, ctx, message):
        return message.text.upper() or None

second = Agent(Mock([Call("read"), "done"]), name="second", tools=[read])
plugins = [Shout(), Files(), Memory(), Tasks()]
agent = Agent(Mock([Call("transfer_to_second")]), handoffs=[second], plugins=plugins)
'''


@pytest.fixture(scope="module")
def built(module_site):
    return module_site.build(DOUBLER, playground=True)


@pytest.fixture
def playground(built, page):
    errors = []
    page.on("pageerror", errors.append)
    yield Playground(page, built.url)
    assert errors == []


def test_run_starts_the_edited_agent_with_all_its_parts(playground, page):
    chat, note = playground.chat, "Съешь же ещё этих мягких французских булок."
    playground.run(TEAM)
    expect(chat.part("title")).to_have_text("My team")
    file = {"name": "note.txt", "mimeType": "text/plain", "buffer": note.encode("cp1251")}
    chat.element.locator("input[type=file]").set_input_files(file)
    chat.send("Go")
    chat.button("Approve").click()

    expect(chat.replies.last).to_have_text("DONE")
    expect(playground.output).to_contain_text(note)
    expect(playground.output).to_contain_text("does not have pandas in code-packages")
    expect(playground.output).to_contain_text("This site does not have seaborn")
    expect(playground.fault).to_have_text("import seaborn")
    assert violations(page) == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("def broken(:", "SyntaxError"),
        ("import pandas.io", "does not have pandas. To use it, download agent.py"),
        ("await agent", "An agent file only defines `agent`"),
        ("name = input()", "has no terminal"),
        ("from py_agent.plugins import Site", "download agent.py and build it locally"),
    ],
)
def test_an_error_points_at_its_line(playground, line, message):
    playground.run(DOUBLER + "\n" * 80 + line + "\n# The end.")

    expect(playground.output).to_contain_text(message)
    expect(playground.fault).to_have_text(line)
    expect(playground.fault).to_be_in_viewport()
    playground.press("Line 99")
    playground.page.keyboard.type("!")
    expect(playground.editor).to_contain_text(f"{line}!")
    expect(playground.fault).to_have_count(0)


def test_a_bad_script_block_points_at_its_line(playground):
    playground.run(f"{DOUBLER}# /// script\n# [tool.py-agent]\n# title = Mine\n# ///\n")

    expect(playground.output).to_contain_text("The script block is not valid")
    expect(playground.fault).to_have_text("# title = Mine")


def test_no_print_is_lost_and_stop_ends_a_loop_that_prints(playground):
    playground.run("for n in range(3000): print(n)\n1 / 0")
    expect(playground.output).to_contain_text("ZeroDivisionError")
    printed = "\n".join(playground.output.locator("pre").all_text_contents()[:-1])
    assert printed.split() == list(map(str, range(3000)))

    playground.run("while True: print('<b>again')")
    expect(playground.output).to_contain_text("[...]")
    playground.press("Stop")
    expect(playground.element).to_contain_text("Stopped. Press Run")
    expect(playground.page.locator("iframe, b")).to_have_count(0)


def test_an_edit_survives_a_reload_and_downloads_as_a_file_that_builds(playground, page, tmp_path):
    playground.write(TRIPLER)
    page.reload()
    expect(playground.editor).to_contain_text("três")
    expect(playground.chat.element).to_have_count(0)
    (tmp_path / "agent.py").write_text(playground.download(), "utf-8")
    assert gather(tmp_path / "agent.py", Runtime.find()).app["/app/agent.py"] == TRIPLER.encode()

    playground.press("Reset")
    assert playground.download() == DOUBLER
    playground.press("Undo")
    assert playground.download() == TRIPLER
    playground.press("Reset")
    page.reload()
    expect(playground.chat.box).to_be_visible()
    assert playground.download() == DOUBLER


def test_a_link_is_shown_and_not_run_and_keeps_the_readers_own_edit(built, playground, page):
    playground.write(TRIPLER)
    link = playground.share()
    assert source_in(link) == TRIPLER and page.url == link
    page.reload()
    playground.write("# Mine")
    expect(playground.notice).to_have_count(0)
    assert page.url == built.url

    page.goto(link + ").")
    expect(playground.notice).to_contain_text("came from a link")
    assert playground.download() == TRIPLER
    playground.write("# Theirs, edited")
    page.reload()
    expect(playground.editor).to_have_text("# Theirs, edited")
    expect(playground.notice).to_contain_text("You have edited it")
    playground.press("Reset")
    assert playground.download() == TRIPLER
    expect(page.locator("py-agent-chat, iframe")).to_have_count(0)

    playground.press("Close the link")
    playground.editor.press("ControlOrMeta+z")
    assert (playground.download(), page.url) == ("# Mine", built.url)
    for leave in (page.go_back, lambda: playground.press("Reset")):
        page.goto(link)
        expect(playground.editor).to_contain_text("três")
        playground.editor.press("ControlOrMeta+z")
        assert playground.download() == TRIPLER
        leave()
        expect(playground.editor).to_have_text("# Mine")


def test_two_tabs_edit_one_text(built, playground, page):
    other = Playground(page.context.new_page(), built.url)
    expect(other.editor).to_be_visible()
    playground.write("# One")
    expect(other.editor).to_have_text("# One")
    other.editor.press("End")
    other.editor.press_sequentially(", two")
    expect(playground.editor).to_have_text("# One, two")

    page.reload()
    expect(playground.editor).to_have_text("# One, two")


def test_a_local_model_is_refused_and_stores_nothing(site, page):
    source = 'from py_agent import Agent\nagent = Agent("local:someone/repo/model.gguf")\n'
    chat = Playground(page, site.build(source, playground=True).url).chat
    chat.send("Hi")

    expect(chat.part("error")).to_contain_text("A Local model cannot run here")
    assert not [name for name in page.evaluate("caches.keys()") if "model" in name]


def test_a_link_that_is_damaged_or_too_large_says_so_and_changes_nothing(built, playground, page):
    good = fragment(TRIPLER)
    noise = "".join(random.Random(1).choices(string.printable[:90], k=40_000))
    for bad, message in {
        good[:-9]: "damaged",
        fragment("#" * 10**7): "more code than",
        good[:60] + good[60:].swapcase(): "damaged",
        good.replace("=1.", "=2."): "newer version",
        "#py-agent=": "damaged",
        fragment(noise): "more code than",
    }.items():
        page.goto(built.url + bad)
        expect(playground.notice).to_contain_text(message)
        assert playground.download() == DOUBLER

    playground.write(noise)
    playground.press("Share")
    expect(playground.notice).to_contain_text("too large for a link")


def test_version_1_of_a_link_and_of_a_stored_edit_open(built, page):
    url = course_page(built, "# One\n", "# Two\n")
    page.add_init_script(f"Object.assign(localStorage, {json.dumps(FROZEN['localStorage'])})")
    page.goto(url + FROZEN["fragment"])

    expect(Playground(page, at=0).editor).to_have_text("# An edit of één")
    expect(Playground(page, at=1).editor).to_have_text("# A link to twee")


@pytest.mark.first_visit
def test_a_course_page_downloads_once_starts_on_use_and_then_works_offline(site, page):
    block = "# /// script\n# [tool.py-agent]\n# offline = true\n# ship = ['playground']\n# ///\n"
    site.build(block + DOUBLER)
    site.headers["content-security-policy"] = documented_policy().replace("blob:", "blob: 'self'")
    indented = "\n" + "".join(f"    {line}" for line in DOUBLER.splitlines(keepends=True))
    url = course_page(site, DOUBLER, indented, TRIPLER, DOUBLER + "# Four")
    page.add_init_script("addEventListener('securitypolicyviolation', (e) => (window.refused = e))")
    page.goto(url)
    first, second, third, fourth = (Playground(page, at=at) for at in range(4))
    expect(fourth.chat.box).to_be_visible()
    assert page.workers == []

    for each in (first, second, third):
        each.press("Run")
    second.ask("4", "Result: 8")
    expect(fourth.element.get_by_role("button", name="Stop")).to_be_disabled()
    until(lambda: page.evaluate("caches.match('course.html').then(Boolean)"), "it to be stored")
    assets = Counter(each.path for each in site.server.requests if each.path.endswith(".bin"))
    assert set(assets.values()) == {1}
    assert page.evaluate("window.refused?.blockedURI") in (None, site.origin + "/favicon.ico")
    fourth.press("Run")
    expect(first.element).to_contain_text("to leave room for the others")

    site.intercept = lambda exchange: exchange.connection.close() or True
    page.context.set_offline(True)
    page.reload()
    third.ask("4", "Result: 12")


def test_an_edit_stays_with_its_exercise_when_another_is_added_above(built, page):
    playground = Playground(page, course_page(built, "# One", "# Same", "# Same"), at=2)
    playground.write("# Edited")
    link = playground.share()

    page.goto(course_page(built, "# New", "# One", "# Same", "# Same") + "?again")
    expect(page.locator(".cm-content")).to_have_text(["# New", "# One", "# Same", "# Edited"])
    page.evaluate("localStorage.clear()")
    page.goto(link)
    expect(page.locator(".cm-content")).to_have_text(["# New", "# One", "# Same", "# Edited"])


def test_on_a_phone_the_chat_is_below_the_editor(playground, page):
    page.set_viewport_size({"width": 360, "height": 700})
    editor, chat = (playground.element.locator(name).bounding_box() for name in (".code", ".chat"))

    assert chat["y"] >= editor["y"] + editor["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    playground.press("Run")
    expect(playground.chat.box).to_be_in_viewport()


def test_a_single_file_has_a_playground_too(site, page):
    site.build(DOUBLER, single_file=True, playground=True)
    page.context.set_offline(True)

    Playground(page, (site.folder / "index.html").as_uri()).ask("4", "Result: 8")


@pytest.mark.exhaustive
@pytest.mark.first_visit
def test_every_engine_runs_a_tool_from_a_link_with_the_host_gone(site, any_page):
    page = any_page

    def run_and_ask():
        page.wait_for_function(f"!!{SHADOW}?.querySelector('.linked')")
        page.evaluate(f"{SHADOW}.querySelector('.primary').click()")
        page.wait_for_function(f"!!{CHAT}?.conversation")
        return page.evaluate(f"{CHAT}.conversation.send('4').result.then(({{ text }}) => text)")

    site.build(
        "# /// script\n# [tool.py-agent]\n# offline = true\n# ///\n" + DOUBLER, playground=True
    )
    page.goto(site.url + fragment(TRIPLER))
    assert run_and_ask() == "Result: 12"
    until(lambda: page.evaluate("!!navigator.serviceWorker.controller"), "it to be stored")

    site.intercept = lambda exchange: exchange.reply(b"", status=503) or True
    page.reload()
    assert run_and_ask() == "Result: 12"
