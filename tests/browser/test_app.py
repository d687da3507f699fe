"""What an app uses through the JavaScript API: context, questions, and its own tools."""

import pytest

from tests.support.browser import FRUGAL_FLAGS, ROOT, ask, start
from tests.support.puppet import agent_file, call, calls, new_conversation, prompt

AGENT = agent_file("""
    @tool
    async def ask_number(ctx: ToolContext):
        try:
            return await ctx.ask("How many?", int)
        except Declined:
            return "none"

    @tool
    def whoami(ctx: ToolContext):
        return ctx.context

    class Offered(Plugin):
        def transform(self, ctx, request):
            ctx.notice("offered", [spec.name for spec in request.tools][2:])

    kinds = {"agent": PageTools(webmcp=True), "plain": PageTools(), "picky": PageTools("a.b")}
    agents = [
        Agent(puppet, name=name, tools=[ask_number, whoami], plugins=[plugin, Offered()])
        for name, plugin in kinds.items()
    ]
""")
REGISTER = """async () => {
    const inputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
    const { modelContext } = document;
    const add = (name, execute, more = { annotations: { readOnlyHint: true } }) =>
        modelContext.registerTool({ name, description: "A", inputSchema, execute, ...more });
    await add("cart.add", ({ n }) => ({ content: [{ type: "text", text: `Added ${n}` }] }));
    await add("cart.count", ({ n }) => ({ count: n }));
    await add("mine", () => "WebMCP's");
    await add("pay", () => "Paid", { annotations: { consequentialHint: true } });
    runtime.tools = [{ name: "mine", description: "", execute: () => "The page's" }];
}"""


@pytest.fixture(scope="module")
def app_site(module_site):
    return module_site.build(AGENT)


@pytest.fixture(scope="module")
def app(app_site, module_page):
    start(module_page, app_site)
    return module_page


def offered(page, agent):
    result = page.evaluate("agent => collect(conversation.send('Hi', { agent }))", agent)
    return next(event["data"] for event in result["events"] if event["type"] == "notice")


def test_context_is_json_or_a_function_and_a_sandboxed_tool_can_ask(app):
    new_conversation(app, "{ context: () => 'read' }")
    assert call(app, "whoami")["content"] == "read"
    app.evaluate("conversation.setContext({ a: 1 })")
    assert call(app, "whoami")["content"] == '{"a":1}'
    app.evaluate("conversation.context = 'assigned'")
    assert app.evaluate("conversation.setContext(1n).catch(({ kind }) => kind)") == "usage"
    assert call(app, "whoami")["content"] == "assigned"

    app.evaluate("""void conversation.subscribe(async ({ type, question_id: id }) => {
        if (type !== "question_asked") return;
        if (window.refusal) return conversation.decline(id);
        window.refusal = await conversation.answer(id, 1.5).catch(({ kind }) => kind);
        conversation.answer(id, 2);
    })""")
    assert [call(app, "ask_number")["content"] for _ in range(2)] == ["2", "none"]
    assert app.evaluate("refusal") == "usage"


def test_a_page_tool_may_have_dots_a_long_name_and_a_timeout(app):
    new_conversation(app)
    app.evaluate("""runtime.tools = ["cart.add", "a.b", "a_b", "3d." + "x".repeat(120)]
        .map((name) => ({ name, description: "", execute: () => name }))
        .concat({ name: "slow", description: "", timeout: 0.05, execute: (_, { signal }) =>
            new Promise(() => { signal.onabort = () => { window.wasAborted = true } }) }); 0""")

    [picked], names = offered(app, "picky"), offered(app, "plain")
    ends = calls(app, *((name, {}) for name in names))

    assert (names[0], names[1], names[2]) == ("cart_add", picked, "a_b")
    assert [end["content"][:8] for end in ends[:4]] == ["cart.add", "a.b", "a_b", "3d.xxxxx"]
    assert ends[4]["content"] == "The tool timed out after 0.05 s."
    app.wait_for_function("window.wasAborted")


@pytest.mark.parametrize("kind", ["chromium", "polyfill"])
def test_webmcp_tools_are_offered_only_when_asked_for(kind, site, context, chromium_with):
    if kind == "chromium":
        page = chromium_with(*FRUGAL_FLAGS, "--enable-blink-features=WebMCP").new_page()
    else:
        page = context.new_page()
    start(page, site.build(AGENT.replace("@tool", "@tool(sandbox=False)")))
    if kind == "polyfill":
        assert offered(page, "agent") == []
        page.add_script_tag(
            path=ROOT / "web/node_modules/@mcp-b/webmcp-polyfill/dist/index.iife.js"
        )
    elif not page.evaluate("document.modelContext?.executeTool !== undefined"):
        pytest.skip("This Chromium has no WebMCP.")
    page.evaluate(REGISTER)

    assert offered(page, "plain") == ["mine"]
    assert sorted(offered(page, "agent")) == ["cart_add", "cart_count", "mine", "pay"]
    ends = calls(
        page, ("cart_add", {"n": 2}), ("cart_count", {"n": 3}), ("mine", {}), ("cart_add", {})
    )
    assert [end["content"] for end in ends[:3]] == ["Added 2", '{"count":3}', "The page's"]
    assert "Invalid arguments" in ends[3]["content"]
    assert ask(page, prompt(("pay", {"n": 1})))["outcome"] == "paused"
