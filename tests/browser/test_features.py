"""Features of other packages, and providers that a site does not start with, in a built site."""

import shutil

import pytest

from py_agent import plugins
from py_agent.cli.build import build_into_site
from tests.support import chat_server, glossary
from tests.support.browser import API_PAGE, ROOT, ask, start
from tests.support.firefox import until
from tests.support.puppet import agent_file, call, new_conversation, prompt
from tests.support.sites import SHOP, write
from tests.support.wheels import make_wheel

COPIES = """
from py_agent import Agent
from acme.memory import Memory
from acme.questions import Questions
from acme.site.plugin import Site
agent = Agent(puppet, plugins=[Memory(), Questions(), Site()])
"""
#: The provider's format is computed, so the build cannot know it.
LATE_PROVIDER = """
from py_agent.providers import Provider, register
register(Provider("own", "{url}", format="OpenAI" + "Chat"))
agent = Agent("own:m")
"""
ALL_PLUGINS = f"""
import sys
was_imported = "py_agent.plugins.files.plugin" in sys.modules
from py_agent import Agent
from py_agent.plugins import {", ".join(plugins.__all__)}
from py_agent.providers import Local, Mock, Replay, SiteAnswers
agent = Agent(Mock([str(was_imported)]))
"""
HAS_SNAPSHOT = """caches.open(`py-agent:${new URL(".", location)}`).then((cache) => cache.keys())
    .then((keys) => keys.some(({url}) => url.includes("snapshot-")))"""


def requested(site, stem):
    return any(f"/assets/{stem}-" in request.path for request in site.server.requests)


def test_copies_of_built_in_plugins_work_in_another_package(site, page):
    built_in, package = ROOT / "py_agent/plugins", site.source / "acme"
    shutil.copytree(built_in / "site", package / "site")
    for name in ("memory.py", "questions.py"):
        shutil.copy(built_in / name, package)
    # Apart, or `agent_file` would import the built-in plugins of these names too.
    write(site.source, {"agent.py": agent_file("") + COPIES, "acme/__init__.py": ""})
    shop = write(site.root / "shop", SHOP)
    build_into_site(site.source / "agent.py", shop, site.folder, with_bubble=False)
    write(site.folder, {"api.html": API_PAGE})
    start(page, site)

    [hit, *_] = call(page, "search_site", query="postage")["details"]["hits"]
    assert hit["url"].endswith("/shop/delivery/#cost") and requested(site, "acme-site-words-0")

    new_conversation(page, "{id: 'one'}")
    call(page, "remember", text="Likes ferns")
    new_conversation(page, "{id: 'two'}")
    assert call(page, "forget", id=1)["content"] == "Forgotten."

    paused = ask(page, prompt(("ask_user", {"question": "Which?"})))
    [id] = [event["question_id"] for event in paused["events"] if "question_id" in event]
    assert paused["outcome"] == "paused"
    answer = """async (id) => {
        await conversation.answer(id, "Moss");
        return (await conversation.resume().result).messages.find((m) => m.role === "tool");
    }"""
    assert "Moss" in str(page.evaluate(answer, id))


def test_a_wheel_ships_a_lazy_asset_and_a_function_for_a_sandbox(site, page):
    make_wheel(site.source / "wheels", "glossary", "", files=glossary.PACKAGE)
    block = 'dependencies = ["glossary"]\n[tool.py-agent]\nindexes = ["wheels"]'
    start(page, site.build(agent_file(glossary.AGENT, block), glossary.TERMS))
    assert not requested(site, "glossary-terms")

    assert call(page, "define", term="frond")["content"] == "A fern's leaf. (3 words)"
    assert requested(site, "glossary-terms")


@pytest.mark.first_visit
def test_a_return_visit_has_the_sites_plugins_imported_already(site, page):
    start(page, site.build(ALL_PLUGINS))
    assert ask(page, "Hi")["text"] == "False"
    until(lambda: page.evaluate(HAS_SNAPSHOT), "a snapshot")

    start(page, site)

    assert ask(page, "Hi")["text"] == "True"


@pytest.mark.parametrize("single_file", [False, True])
def test_a_provider_that_the_site_does_not_start_with_loads(site, servers, page, single_file):
    server = servers(lambda exchange: chat_server.say(exchange, "Hello."))
    site.build(agent_file(LATE_PROVIDER.format(url=server.url)), single_file=single_file)
    page.goto(site.url)
    chat = "document.querySelector('py-agent-chat').conversation"
    page.wait_for_function(f"() => Boolean({chat})")

    assert page.evaluate(f"{chat}.send('Hi').result")["text"] == "Hello."
    assert requested(site, "providers") != single_file
