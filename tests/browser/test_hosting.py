"""The bundle on real hosts: other origins, strict policies, redeploys, no network."""

import json
import subprocess

import pytest

from py_agent.cli.new import TEMPLATES
from tests.support.browser import ROOT, ask, documented_policy, start
from tests.support.chat import CONVERSE, ELEMENT
from tests.support.puppet import agent_file, call
from tests.support.wheels import make_wheel

pytestmark = pytest.mark.first_visit

STARTER = (TEMPLATES / "basic/agent.py.txt").read_text()


@pytest.mark.all_engines
def test_the_bundle_works_from_another_origin_with_wrong_types_and_the_documented_policy(
    site, servers, any_page
):
    site.build(STARTER)

    def careless_cdn(exchange):
        path = site.folder / exchange.path.lstrip("/")
        kind = "text/javascript" if path.suffix == ".js" else "text/plain"
        exchange.reply(path.read_bytes(), content_type=kind)

    cdn = servers(careless_cdn).url
    policy = documented_policy()
    for directive in ("script-src", "connect-src"):
        policy = policy.replace(directive, f"{directive} {cdn}")
    site.headers["content-security-policy"] = policy
    lines = (
        f'<script type="module" src="{cdn}/py-agent.js"></script><py-agent-chat></py-agent-chat>'
    )

    any_page.goto(site.add("host.html", lines))

    assert any_page.evaluate(CONVERSE, "42 km?") == "That is **26.1 miles**."


def test_a_policy_that_blocks_python_says_what_to_add(site, page):
    site.build(STARTER).headers["content-security-policy"] = (
        "script-src 'self' 'unsafe-inline'; worker-src blob:"
    )
    page.goto(site.url + "api.html")

    assert "'wasm-unsafe-eval'" in page.evaluate("start().catch((error) => error.message)")


def test_after_a_redeploy_a_visitor_gets_the_new_agent_and_keeps_their_history(site, page):
    site.headers["cache-control"] = "max-age=600"
    source = agent_file("agent = Agent(Mock([], default='VERSION'))")
    start(page, site.build(source.replace("VERSION", "old")), which="{id: 'mine'}")
    ask(page, "Hi")

    start(page, site.build(source.replace("VERSION", "new")), which="{id: 'mine'}")
    ask(page, "Hi")

    messages = page.evaluate("conversation.messages()")
    assert [message["parts"][0]["text"] for message in messages] == ["Hi", "old", "Hi", "new"]
    manifest = site.folder / "py-agent.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"release": "later"}))
    assert page.evaluate("start().catch((error) => error.kind)") == "outdated"


@pytest.mark.first_visit(False)
def test_modules_includes_and_dependencies_work_from_an_awkward_path(site, tmp_path, page):
    folder = tmp_path / "mon café"
    make_wheel(folder / "wheels", "greeting", "import fractions\nTEXT = 'bonjour'")
    (folder / "près.py").write_text("WORD = 'à'", "utf-8-sig")
    (folder / "prompt.md").write_text("tous", "utf-8")
    block = 'dependencies = ["greeting"]\n[tool.py-agent]\nindexes = ["wheels"]\ninclude = ["*.md"]'
    source = """
    import greeting, près
    WHO = open("prompt.md").read()
    agent = Agent(puppet, tools=[tool(name="greet")(lambda: f"{greeting.TEXT} {près.WORD} {WHO}")])
    """
    (folder / "l agent.py").write_text(agent_file(source, block), "utf-8-sig", newline="\r\n")

    start(page, site.build(folder / "l agent.py"))

    assert call(page, "greet")["content"] == "bonjour à tous"


def test_a_single_file_works_from_disk(site, any_page):
    site.build(STARTER, single_file=True)
    (path,) = site.folder.iterdir()
    assert path.stat().st_size <= 14_000_000
    assert "Mozilla Public License" in path.read_text()

    any_page.goto(path.as_uri())

    assert any_page.evaluate(CONVERSE, "42 km?") == "That is **26.1 miles**."
    assert any_page.evaluate("performance.getEntriesByType('resource').map((e) => e.name)") in (
        [],
        ["data:,"],
    )


def test_webkit_runs_a_single_file_that_is_served_and_says_so_of_one_on_disk(site, webkit):
    site.build(STARTER, single_file=True)
    with webkit.page() as page:
        page.goto((site.folder / "index.html").as_uri())
        page.wait_for_function(f"{ELEMENT}.shadowRoot?.textContent.includes('from a file on disk')")

        page.goto(site.url)

        assert page.evaluate(CONVERSE, "Hello")


def test_a_folder_site_that_is_opened_from_disk_says_what_to_do(site, page):
    page.goto((site.build(STARTER).folder / "index.html").as_uri())

    assert "serve its folder over HTTP" in page.inner_text("main")


@pytest.mark.parametrize(("line", "is_valid"), [("event.text", True), ("event.outcome", False)])
def test_the_type_declarations_describe_the_api(site, line, is_valid):
    (site.build(STARTER).folder / "use.ts").write_text(f"""
        import {{ load }} from "./py-agent.js";
        const conversation = await (await load()).conversation({{ id: "a" }});
        for await (const event of conversation.send("Hi")) if (event.type === "part_delta") {line};
        document.querySelector("py-agent-chat")?.conversation?.abort();
    """)
    flags = ["--noEmit", "--strict", "--target", "es2022", "--module", "esnext"]

    done = subprocess.run([ROOT / "web/node_modules/.bin/tsc", *flags, "use.ts"], cwd=site.folder)

    assert (done.returncode == 0) == is_valid
