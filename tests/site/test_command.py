"""`--site`, as an author uses it."""

import json
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from py_agent.cli.main import app
from tests.support.sites import AGENT, SHOP, page, with_embeddings, write

pytestmark = pytest.mark.usefixtures("built_runtime")

BUBBLE = (
    '<script type="module" src="{}py-agent.js"></script>'
    '<py-agent-chat mode="bubble" data-py-agent></py-agent-chat>'
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, shop):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return write(tmp_path, {"agent.py": AGENT})


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False, env={"COLUMNS": "500"})


def build(*options):
    return run("build", "agent.py", "--site", "shop", *options)


def in_terminal(*arguments):
    command = [sys.executable, "-m", "py_agent", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def state_of(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


def roles(folder):
    return set(json.loads((folder / "py-agent.json").read_text())["assets"])


def test_the_bubble_is_added_once_and_the_counts_are_told(shop):
    write(shop, {"404.html": page("Oops", "No such page")})

    result = build()

    assert "Reading pages: 5 of 5" in result.stderr
    assert "Indexed 4 pages by words. Left out 1: 1 error page (404.html)." in result.stdout
    assert "The bubble is on 4 pages." in result.stdout
    for name, html in SHOP.items():
        bubble = BUBBLE.format("../" * name.count("/") + "agent/")
        assert (shop / name).read_text() == html.replace("</body>", f"{bubble}</body>")
    before = state_of(shop)
    assert build().exit_code == 0
    assert state_of(shop) == before


def test_pages_are_kept_byte_for_byte_around_the_bubble(shop):
    start = "<!doctype html><title>T</title><h1>Café</h1><p>Text"
    pages = {
        "windows": (f"\ufeff{start}\r\n", "</BODY >\r\n</HTML>\r\n", "utf-8"),
        "latin": (start, "</body>", "cp1252"),
        "wide": (f"\ufeff{start}", "</body>", "utf-16-le"),
        "minified": (start, "", "utf-8"),
        "no-body": (start, "</html>", "utf-8"),
        "comment": (f"{start}<!-- </body> -->", "</body><!-- </body> -->", "utf-8"),
        "script": (f"{start}<script>'</body>'</script>", "", "utf-8"),
    }
    write(shop, {f"{name}.html": (a + b).encode(codec) for name, (a, b, codec) in pages.items()})
    (shop / "latin.html").chmod(0o444)

    build()

    for name, (before, after, codec) in pages.items():
        expected = (before + BUBBLE.format("agent/") + after).encode(codec)
        assert (shop / f"{name}.html").read_bytes() == expected, name
    assert (shop / "latin.html").stat().st_mode & 0o777 == 0o444


def test_the_script_is_found_from_a_pages_base(shop):
    bases = {
        "../": "../agent/",
        "https://example.com/sub/": "agent/",
        "/sub/a/b/": "../../agent/",
        "?x": "../../agent/",
    }
    names = {base: f"a/b/{n}.html" for n, base in enumerate(bases)}
    write(shop, {name: page(name, "Text", f'<base href="{base}">') for base, name in names.items()})
    build()
    for base, path in bases.items():
        assert BUBBLE.format(path) in (shop / names[base]).read_text(), base


def test_another_output_moves_the_bubbles_script(shop):
    build()
    build("-o", "shop/help/ask me")
    assert re.findall('src="(.*?)"', (shop / "jobs.html").read_text()) == [
        "help/ask%20me/py-agent.js"
    ]
    assert "deploy it at ../beside/ from" in build("-o", "beside").stderr
    assert BUBBLE.format("../../beside/") in (shop / "delivery/index.html").read_text()


def test_no_bubble_indexes_without_touching_a_page(shop):
    before = state_of(shop)
    build("--no-bubble")
    assert before.items() <= state_of(shop).items()
    assert {"site:index", "site:words-0", "site:text-0"} <= roles(shop / "agent")


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"shop/agent/index.html": page("Our agent", "Ann")}, [], "Choose a new or empty folder"),
        ({}, ["-o", "shop"], "Choose a new or empty folder"),
        ({}, ["--single-file"], "cannot be one file"),
        ({"agent.py": "def broken(:"}, [], "syntax error"),
        ({"agent.py": with_embeddings(AGENT, "shop")}, [], "shop has no tokenizer.json"),
    ],
)
def test_a_build_that_fails_changes_nothing(folder, shop, files, options, message):
    before = state_of(write(folder, files) / "shop")
    result = build(*options)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert state_of(shop) == before


def test_a_link_out_of_the_site_is_neither_read_nor_changed(folder, shop):
    write(folder, {"private/a.html": (html := page("Private", "Text"))})
    (shop / "a.html").symlink_to(folder / "private/a.html")
    (shop / "more").symlink_to(folder / "private")
    assert "Indexed 4 pages by words. Left out 1: 1 link (a.html)." in build().stdout
    assert (folder / "private/a.html").read_text() == html


def test_half_of_a_setup_gets_a_warning_and_an_agent_without_site_ships_none_of_it(folder, shop):
    assert "--site DIR" in run("build", "agent.py").stderr
    write(folder, {"agent.py": "from py_agent import Agent\nagent = Agent('ollama:m')\n"})
    assert "Add Site() to its plugins" in build().stderr
    assert [role for role in roles(shop / "agent") if re.match("site|embed|onnx", role)] == []


def test_the_template_passes_its_test_and_answers_in_the_terminal(folder):
    assert run("new", "ask", "--template", "site").exit_code == 0
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="ask", check=True)

    write(folder, {"ask/search.py": AGENT})
    done = in_terminal("run", "ask/search.py", "Can I return a plant?", "--site", "ask/sample-site")

    assert "> You can return a plant within 14 days" in done.stdout
    assert "Source: Returns /returns/#changed-your-mind" in done.stderr


def test_only_changed_passages_are_embedded_again(folder, shop, embedding_model):
    write(folder, {"agent.py": with_embeddings(AGENT, embedding_model)})
    assert "Embedding passages: 5 of 5" in build().stderr
    assert {"embedder", "onnxruntime", "embedding:model-1", "embedding:vectors-0"} <= roles(
        shop / "agent"
    )

    write(shop, {"jobs.html": page("Vacancies", "<p>We are hiring a driver.</p>")})

    assert "Embedding passages: 1 of 1" in build().stderr
    done = in_terminal("run", "agent.py", "Any careers or employment openings?", "--site", "shop")
    assert "We are hiring a driver." in done.stdout


def test_embeddings_without_the_extra_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "py_agent.plugins.site.feature.embeddings", None)
    write(folder, {"agent.py": with_embeddings(AGENT)})
    assert 'pip install "py-agent[embeddings]"' in build().stderr
