"""Which version and which language of a page a search leads to."""

import pytest

from py_agent import Agent, Conversation, NativeHost
from py_agent.plugins import Site
from py_agent.providers import Call, Mock
from tests.support.sites import call, page, urls, write


def limits(size, canonical=""):
    link = f'<link rel="canonical" href="{canonical}">' if canonical else ""
    return page("Limits", f"<p>The upload limit is {size} MB.</p>", link)


@pytest.mark.parametrize(
    "href", ["https://example.com/docs/new/limits", "/new/limits.html", "../new/limits.html?a#b"]
)
async def test_the_canonical_page_is_the_hit_and_the_others_can_be_read(tmp_path, href):
    older = {f"{name}/limits.html": limits(name, href) for name in ("a", "b")}
    current = limits("6, or with a paid plan and a word with our support 60,", href)
    write(tmp_path, older | {"new/limits.html": current, "copy/limits.html": current})

    assert await urls(tmp_path, "upload limit") == ["/new/limits.html"]
    assert "is a MB" in (await call(tmp_path, "read_page", url="/a/limits.html")).text


@pytest.mark.parametrize(
    ("folders", "query", "first"),
    [
        (["1.9/", "1.10/", "dev/"], "upload limit", "1.10/"),
        (["v1/", "stable/", "latest/"], "upload limit", "stable/"),
        (["1.0.0/", "next/", ""], "upload limit", ""),
        (["v1/", "v2/", "latest/"], "upload limit in version 2", "v2/"),
        (["1.4.0/", "2.0.0/"], "upload limit in 1.4", "1.4.0/"),
        (["v1/", "v2/"], "upload limit for 1 file", "v2/"),
    ],
)
async def test_the_current_version_is_the_hit_unless_one_is_named(tmp_path, folders, query, first):
    write(tmp_path, {f"{each}limits.html": limits(70 + n) for n, each in enumerate(folders)})
    assert await urls(tmp_path, query) == [f"/{first}limits.html"]


async def test_what_only_an_old_version_says_is_found(tmp_path):
    write(tmp_path, {"v1/limits.html": limits("1 over FTP"), "v2/limits.html": limits(2)})
    assert await urls(tmp_path, "FTP") == ["/v1/limits.html"]


async def test_a_theme_that_calls_the_home_page_canonical_hides_no_page(tmp_path):
    link = '<link rel="canonical" href="https://example.com/">'
    write(tmp_path, {f"{n}.html": page(n, "<p>Moss.</p>", link) for n in ("index", "a", "b")})
    assert len(await urls(tmp_path, "moss")) == 3


HOOKS = {
    "de": "So legen Sie einen Webhook an.",
    "en": "Here is how you can add your own webhook to an account.",
    "pt-BR": "Crie um webhook na tela.",
    "pt-PT": "Crie um webhook no ecrã.",
    "sv": "Så skapar du en webhook.",
}


@pytest.mark.parametrize(
    ("said", "query", "here", "language"),
    [
        ("", "webhook", "", "en"),
        ("", "What is a webhook?", "de", "en"),
        ("", "Was ist ein Webhook?", "en", "de"),
        ("", "Hur skapar jag en webhook?", "", "sv"),
        ("Was ist ein Webhook?", "webhook", "en", "de"),
        ("", "webhook", "sv", "sv"),
        ("", "webhook", "pt-PT", "pt-PT"),
        ("What is that?", "ecrã", "en", "pt-PT"),
    ],
)
async def test_the_hit_is_in_the_visitors_language(tmp_path, said, query, here, language):
    class OnPage(NativeHost):
        async def page_url(self):
            return f"/{here}/a.html" if here else ""

    write(tmp_path, {f"{k}/a.html": page("Webhook", text, lang=k) for k, text in HOOKS.items()})
    write(tmp_path, {"index.html": page("Home", "<p>Hello.</p>")})
    agent = Agent(Mock([Call("search_site", {"query": query}), "Done."]), plugins=[Site()])

    result = await Conversation(agent, host=OnPage(site=tmp_path)).send(said or query)

    [found] = [each.details["hits"] for each in result.messages if each.role == "tool"]
    assert [hit["url"] for hit in found] == [f"/{language}/a.html"]
