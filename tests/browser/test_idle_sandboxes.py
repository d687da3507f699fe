"""Only the conversations that were used last keep their sandboxes."""

import pytest

from tests.support.browser import ask, start
from tests.support.firefox import until
from tests.support.puppet import agent_file, as_agent, call, prompt

AGENT = """
import asyncio

calls = []

@tool
def count() -> int:
    calls.append(None)
    return len(calls)

@tool
async def wait(ctx: ToolContext) -> int:
    await ctx.ask("Go on?", bool)
    return len(calls)

agents = [
    Agent(puppet, tools=[count, wait]),
    Agent(puppet, name="coder", tools=[count], plugins=[Code()]),
]
"""


@pytest.fixture(scope="module")
def world(module_site):
    return module_site.build(agent_file(AGENT))


def use(page, name):
    find = "(window.all ??= {})[name] ??= await runtime.conversation()"
    page.evaluate(f"async (name) => {{ conversation = {find} }}", name)


def chat_in(page, names):
    for name in names:
        use(page, name)
        ask(page, "Hi")


def test_variables_are_lost_only_once_three_other_conversations_have_run(world, module_page):
    page = module_page
    start(page, world)
    use(page, "a")
    call(as_agent(page, "coder"), "count")
    call(page, "run_python", code="x = 1; open('kept.txt', 'w').write('Kept')")

    chat_in(page, "bcb")
    use(page, "a")
    assert call(page, "count")["content"] == "2"
    assert call(page, "run_python", code="x")["content"] == "1"

    chat_in(page, "bcd")
    use(page, "a")
    assert call(page, "count")["content"] == "1"
    told = call(page, "run_python", code="'x' in globals(), open('kept.txt').read()")["content"]
    assert "Variables and imports from earlier calls are gone" in told
    assert told.endswith("(False, 'Kept')")
    assert call(page, "run_python", code="2")["content"] == "2"


def test_a_conversation_in_mid_run_keeps_its_sandbox(world, page):
    start(page, world)
    use(page, "a")
    call(page, "count")
    page.evaluate(
        """async (prompt) => {
            window.run = conversation.send(prompt);
            for await (window.asked of run) if (asked.type === "question_asked") break;
        }""",
        prompt(("wait", {})),
    )

    chat_in(page, "bcde")
    page.evaluate("all.a.answer(asked.question_id, true)")

    [_, _, result, _] = page.evaluate("run.result")["messages"]
    assert (result["status"], result["parts"][0]["text"]) == ("ok", "1")


def test_the_sandboxes_that_are_let_go_leave_the_page(world, page):
    start(page, world)

    for name in "abcdef":
        use(page, name)
        call(page, "count")

    # The first conversation was never used, and its sandbox was started ahead of need. The frame
    # of the last one to end lingers.
    until(lambda: page.locator("iframe").count() <= 3 + 1 + 1, "three sandboxes to end")
