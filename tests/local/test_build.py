"""What a build ships for `Local`, and what it refuses."""

import json

import pytest

from py_agent import UsageError
from py_agent.build import site as layout
from py_agent.build.contents import gather
from py_agent.build.runtime import Runtime
from tests.support.browser import decompressed
from tests.support.puppet import agent_file

IMPORT = "from py_agent.providers import Local\n"


def manifest(site):
    return json.loads((site.folder / "py-agent.json").read_bytes())


def everything_in(site):
    paths = [path for path in site.folder.rglob("*") if path.is_file()]
    files = [path.read_bytes() for path in paths]
    return b"".join(map(decompressed, files))


@pytest.mark.parametrize("single_file", [False, True])
def test_a_site_that_does_not_use_it_does_not_contain_it(site, single_file):
    site.build(agent_file("agent = Agent(puppet, name='local:host')"), single_file=single_file)

    shipped = everything_in(site)

    for sign in (b"WllamaError", b"llama_model_load", b"providers/local/", b"py-agent:wllama"):
        assert sign not in shipped


@pytest.mark.parametrize(
    ("source", "block"),
    [
        (f"{IMPORT}agent = Agent(Local('m/a.gguf'))", ""),
        ("from py_agent.providers import *\nagent = Agent(Local(model='m/a.gguf'))", ""),
        ("import py_agent\nagent = Agent(py_agent.providers.Local('./m/a.gguf'))", ""),
        ("agent = Agent(puppet, fallbacks=['local:m/a.gguf'])", ""),
        (f"{IMPORT}agents = [Agent(Local(name)) for name in ['m/a.gguf']]", ""),
        ("agent = Agent(puppet)", "[tool.py-agent]\nmodels = ['local:m/a.gguf']"),
        ("agent = Agent('local:m/a.gguf')", "[tool.py-agent]\ninclude = ['m']"),
    ],
)
def test_a_model_beside_the_agent_file_ships_once(site, source, block):
    site.build(agent_file(source, block), {"m/a.gguf": b"GGUF weights of a"})

    assert list(manifest(site)["local"]["models"]) == ["m/a.gguf"]
    assert everything_in(site).count(b"GGUF weights of a") == 1
    assert "wllama (MIT)" in (site.folder / "NOTICES.txt").read_text()


def test_a_large_model_is_split_for_hosts_that_limit_a_files_size(site, make_model):
    model = make_model(padding=34_000_000)

    site.build(agent_file("agent = Agent('local:a.gguf')"), {"a.gguf": model})

    parts = [site.folder / part["path"] for part in manifest(site)["local"]["models"]["a.gguf"]]
    assert b"".join(part.read_bytes() for part in parts) == model
    assert max(path.stat().st_size for path in site.folder.rglob("*")) < 20_000_000


def test_a_model_on_another_host_ships_only_the_engine(site):
    site.build(agent_file("agent = Agent('local:owner/repo/a.gguf')"))

    assert manifest(site)["local"]["models"] == {}
    assert "wllama" in manifest(site)["assets"]


def test_an_authors_own_provider_called_local_ships_no_engine(site):
    source = """
        from py_agent.providers import Provider, register
        register(Provider("local", "http://localhost:8080/v1"))
        agent = Agent("local:a.gguf")
    """

    assert manifest(site.build(agent_file(source)))["local"] is None


@pytest.mark.parametrize(
    ("model", "files", "message"),
    [
        ("a.gguf", {}, r"agent.py:\d+: a.gguf is not in"),
        ("m/small/a.gguf", {"m/a.gguf": b"GGUF"}, "m/small/a.gguf is not in"),
        ("a.gguf", {"a.gguf": b"PK\x03\x04"}, "not a GGUF file"),
        ("a.gguf", {"a.gguf": b"version https://git-lfs.github.com/spec/v1"}, "git lfs pull"),
        ("a-00001-of-00002.gguf", {"a-00001-of-00002.gguf": b"GGUF"}, "00002-of-00002.gguf is not"),
        ("owner/repo", {}, "owner/repo/file.gguf"),
        ("~/models/a.gguf", {}, "a.gguf is not in"),
        ("huggingface.co/owner/repo/a.gguf", {}, "a.gguf is not in"),
    ],
)
@pytest.mark.parametrize("form", ["Local({!r})", "puppet, fallbacks=['local:{}']"])
def test_a_model_that_no_visitor_could_load_stops_the_build(site, form, model, files, message):
    source = f"from py_agent import Agent\n{IMPORT}agent = Agent({form.format(model)})"
    with pytest.raises(UsageError, match=message):
        site.build(agent_file(source), files)


@pytest.mark.parametrize(("model", "warns"), [("'m/' + 'a.gguf'", 1), ("'o/r/a.gguf'", 0)])
def test_a_computed_path_gets_a_warning(built_runtime, tmp_path, model, warns):
    (tmp_path / "agent.py").write_text(agent_file(f"{IMPORT}agent = Agent(Local({model}))"))

    warnings = gather(tmp_path / "agent.py", Runtime.find()).warnings

    assert sum("write its path as one string" in each for each in warnings) == warns


def test_a_file_over_two_gigabytes_is_refused_unread(site):
    site.source.mkdir()
    with (site.source / "a.gguf").open("wb") as sparse:
        sparse.write(b"GGUF")
        sparse.truncate(2**31)

    with pytest.raises(UsageError, match="llama-gguf-split"):
        site.build(agent_file("agent = Agent('local:a.gguf')"))


def test_a_single_file_refuses_a_model_that_cannot_fit(site, monkeypatch):
    monkeypatch.setattr(layout, "_MOST_EMBEDDED_BYTES", 2_000_000)
    files = {"a.gguf": b"GGUF" + bytes(3_000_000)}

    with pytest.raises(UsageError, match=r"has 3 MB, and a single file can hold 2 MB.*memory"):
        site.build(agent_file("agent = Agent('local:a.gguf')"), files, single_file=True)
