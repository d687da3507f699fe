"""In a browser: the page's tools and their approvals, and a server on loopback."""

import pytest

from tests.providers.servers import LlamaServer, OllamaServer
from tests.support.browser import ROOT, ask, start
from tests.support.puppet import agent_file, call, new_conversation, prompt

REGISTER = """async () => {
    window.ran = [];
    const add = (name, annotations) => document.modelContext.registerTool({
        name, title: `To {${name}}`, description: "A", annotations,
        execute: () => String(ran.push(name)),
        inputSchema: { type: "object", properties: {} },
    });
    await add("look", { readOnlyHint: true });
    await add("unmarked");
    await add("pay", { consequentialHint: true });
}"""


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    llama = module_servers(LlamaServer(takes_tools=False))
    ollama = module_servers(OllamaServer(takes_tools=False, window=500))
    source = f"""
    from py_agent.providers import Ollama, OpenAIChat

    @tool(sandbox=False)
    def add(a: int, b: int) -> int:
        return a + b

    agents = [
        Agent(puppet, plugins=[PageTools(webmcp=True)]),
        Agent(OpenAIChat("m", base_url="{llama.url}/v1"), name="llama", tools=[add]),
        Agent(Ollama("m", base_url="{ollama.url}"), name="ollama", tools=[add]),
    ]"""
    return module_site.build(agent_file(source))


@pytest.fixture(scope="module")
def loaded(world, module_page):
    start(module_page, world)
    return module_page


@pytest.fixture
def page(loaded):
    loaded.evaluate("runtime.tools = []")
    new_conversation(loaded)
    return loaded


def test_a_webmcp_tool_needs_approval_unless_it_is_read_only(page):
    page.add_script_tag(path=ROOT / "web/node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js")
    page.evaluate(REGISTER)
    for name, outcome in {"look": "success", "unmarked": "paused", "pay": "paused"}.items():
        new_conversation(page)
        assert ask(page, prompt((name, {})))["outcome"] == outcome
    assert page.evaluate("ran") == ["look"]
    # The page's title is a label as it stands, not a template.
    assert page.evaluate("conversation.state()")["pending"][0]["title"] == "To {pay}"


@pytest.mark.parametrize("field", ["aproval", "needsApproval"])
def test_a_page_tool_whose_approval_is_misnamed_never_runs(page, field):
    page.evaluate(
        "(field) => runtime.tools = [{ name: 'wipe', [field]: true, execute: () => wiped = true }]",
        field,
    )
    result = ask(page, prompt(("wipe", {})))
    assert "is called approval" in str(result) and not page.evaluate("'wiped' in window")


def test_null_reaches_a_page_tools_nullable_field(page):
    page.evaluate("""runtime.tools = [{
        name: "edit", execute: (given) => given,
        inputSchema: { type: "object", properties: { due: { type: "string", nullable: true } } },
    }]""")
    assert call(page, "edit", due=None)["content"] == '{"due":null}'


def send(page, agent, text):
    return page.evaluate(
        "([agent, text]) => collect(conversation.send(text, { agent }))", [agent, text]
    )


@pytest.mark.parametrize("agent", ["llama", "ollama"])
def test_a_local_model_with_no_tools_in_its_template_still_calls_them(page, agent):
    assert send(page, agent, "Add 2 and 3.")["text"] == "It is 5."


def test_a_prompt_past_ollamas_window_ends_the_run(page):
    assert send(page, "ollama", "7 " * 600)["outcome"] == "context_overflow"
