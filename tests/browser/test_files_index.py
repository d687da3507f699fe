"""The author's `files` are indexed by the build, and not again by each page."""

from tests.support.browser import start
from tests.support.documents import pdf
from tests.support.puppet import agent_file, call, new_conversation

AGENT = agent_file("agent = Agent(puppet, plugins=[Files()])", '[tool.py-agent]\nfiles = ["d"]')
FILES = {
    "d/guide.md": "# Tents\n\nPitch it.\n\n## Cleaning\n\nSponge the canvas.",
    "d/empty.txt": "",
    "d/prices.pdf": pdf("Welcome", "A canvas repair costs ten euros"),
    "d/old.txt": "Le café est servi sous la tente, à côté de l'entrée.".encode("cp1252"),
}


def found(page, query):
    hits = call(page, "search_files", query=query)["details"]["hits"]
    return sorted((hit["path"], hit.get("part") or hit["line"]) for hit in hits)


def test_the_built_index_is_fetched_by_the_first_search_and_follows_changes(site, page):
    asked = []
    site.intercept = lambda exchange: asked.append(exchange.path)
    start(page, site.build(AGENT, FILES))
    assert "files-index" not in "".join(asked)

    assert found(page, "canvas") == [("d/guide.md", 5), ("d/prices.pdf", "page 2")]
    assert "files-index" in "".join(asked) and "files-sandbox-" not in "".join(asked)
    assert found(page, "café") == [("d/old.txt", 1)]

    new_conversation(page)
    call(page, "edit_file", path="d/guide.md", old="canvas", new="nylon")
    call(page, "write_file", path="mine.md", content="My canvas")
    assert found(page, "canvas") == [("d/prices.pdf", "page 2"), ("mine.md", 1)]
    assert found(page, "nylon") == [("d/guide.md", 5)]


def test_a_page_whose_index_a_redeploy_has_removed_makes_its_own(site, page):
    start(page, site.build(AGENT, {"d/guide.md": FILES["d/guide.md"]}))
    site.remove("files-index")
    assert found(page, "canvas") == [("d/guide.md", 5)]
