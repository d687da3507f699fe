"""Which sites get a sign-in, and what `client-ids` may hold."""

import json
import re

import pytest

from py_agent.errors import UsageError
from tests.support.browser import decompressed

AGENT = """
# /// script
# [tool.py-agent]
# {setting}
# ///
from py_agent import Agent

agent = Agent("{provider}:m")
"""


@pytest.mark.parametrize(
    ("provider", "setting", "origins"),
    [
        ("anthropic", "", []),
        ("huggingface", "", []),
        ("anthropic", 'client-ids = { "https://mcp.example.com" = "id" }', []),
        ("huggingface", 'client-ids = { huggingface = "id" }', ["https://router.huggingface.co"]),
        ("openrouter", "", ["https://openrouter.ai"]),
        ("anthropic", 'models = ["openrouter:*"]', ["https://openrouter.ai"]),
    ],
)
def test_only_a_site_that_can_use_a_sign_in_ships_it(site, provider, setting, origins):
    site.build(AGENT.format(provider=provider, setting=setting))

    manifest = json.loads((site.folder / "py-agent.json").read_text())
    shipped = [name for name in manifest["files"] if "oauth" in name or "sign-in" in name]
    assert list(manifest["signIns"]) == origins
    assert len(shipped) == (2 if origins else 0)


@pytest.mark.parametrize("uses_mcp", [False, True])
def test_only_a_site_that_names_mcp_has_any_of_it(site, uses_mcp):
    source = "from py_agent.plugins import MCP" if uses_mcp else ""
    site.build(AGENT.format(provider="anthropic", setting="") + source)

    manifest = json.loads((site.folder / "py-agent.json").read_text())
    paths = [site.folder / manifest["assets"][role]["path"] for role in ("own", "app")]
    python = b"".join(decompressed(path.read_bytes()) for path in paths)
    assert [name in python for name in (b"/plugins/mcp/", b"/oauth/")] == [uses_mcp] * 2
    shipped = [name for name in manifest["files"] if re.search("mcp|oauth|sign-in", name)]
    assert len(shipped) == (3 if uses_mcp else 0)


def test_the_build_writes_the_metadata_document_that_a_client_id_names(site):
    url = "https://example.com/agent/oauth-client.json"
    setting = f'client-ids = {{ "https://mcp.example.com" = "{url}" }}'
    site.build(AGENT.format(provider="anthropic", setting=setting))

    document = json.loads((site.folder / "oauth-client.json").read_text())
    assert (document["client_id"], document["token_endpoint_auth_method"]) == (url, "none")
    assert document["redirect_uris"][0] == "https://example.com/agent/sign-in.html"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('"id"', "client-ids: Input should be a valid dictionary"),
        ("{ huggingface = 1 }", "client-ids: Input should be a valid string"),
        ('{ huggingface = "" }', "the id for huggingface is empty"),
        ('{ huggingface = "an id" }', "has a space"),
        ('{ openrouter = "id" }', "needs no client id"),
        ('{ hugging-face = "id" }', "'hugging-face' must be \"huggingface\""),
        ('{ "https://mcp.example.com/mcp" = "id" }', "with no path"),
    ],
)
def test_a_bad_client_id_is_named(site, table, words):
    with pytest.raises(UsageError, match=words):
        site.build(AGENT.format(provider="huggingface", setting=f"client-ids = {table}"))
