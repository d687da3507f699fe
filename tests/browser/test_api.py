"""The JS API: every verb of the loop, and the page's own tools."""

import json

import pytest

from tests.support.browser import ask, start, tool_ends
from tests.support.puppet import agent_file, call, new_conversation, prompt

AGENT = """
from pydantic import BaseModel
from py_agent.providers import Fail

@tool(approval=True, sandbox=False)
def pay(amount: int) -> str:
    return f"paid {amount}"

class Answer(BaseModel):
    n: int

helper = Agent(Mock(["From below"]), name="helper")
agents = [
    Agent(puppet, instructions="Obey.", tools=[pay], sub_agents=[helper], plugins=[PageTools()]),
    Agent(puppet, name="picky", plugins=[PageTools("only")]),
    Agent(Mock(['{"n": 7}']), name="typed", output=Answer),
    Agent(Mock([Fail("auth", "No entry")]), name="failing"),
]
"""

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.fixture(scope="module")
def loaded(module_site, module_page):
    # With no 'unsafe-eval', a schema checker that compiles code would fail.
    policy = "script-src 'self' 'unsafe-inline' 'wasm-unsafe-eval'; worker-src blob:"
    module_site.headers["content-security-policy"] = policy
    start(module_page, module_site.build(agent_file(AGENT)))
    return module_page


@pytest.fixture
def page(loaded):
    loaded.evaluate("runtime.tools = []")
    new_conversation(loaded)
    return loaded


def failure(page, statement):
    """The kind and message of the error that it throws or rejects with."""
    return page.evaluate(
        f"(async () => {{ await ({statement}) }})().then(() => null, (e) => [e.kind, e.message])"
    )


def test_a_run_gives_every_event_from_the_start_to_each_reader(page):
    first, second = page.evaluate("""async () => {
        const run = conversation.send("hi");
        return [(await collect(run)).events, (await collect(run)).events];
    }""")

    assert first == second
    assert (first[0]["type"], first[-1]["type"]) == ("run_start", "run_end")
    assert page.evaluate("conversation.promptSnapshot()") == {"instructions": "Obey."}


def test_a_failed_run_resolves_with_its_outcome(page):
    result = page.evaluate("conversation.send('hi', {agent: 'failing'}).result")

    assert result["outcome"] == "provider_error"
    assert result["error"] == {"kind": "auth", "message": "No entry"}


def test_structured_output_arrives_as_json(page):
    assert page.evaluate("conversation.send('hi', {agent: 'typed'}).result")["output"] == {"n": 7}


def test_misuse_is_a_clear_error_and_changes_nothing(page):
    kind, message = failure(page, "conversation.send('hi', {agent: 'nobody'}).result")
    assert kind == "usage" and "picky" in message
    assert failure(page, "conversation.send().result")[0] == "usage"
    assert failure(page, "conversation.decide('none', {approve: true})")[0] == "usage"
    assert failure(page, "conversation.readFile('../x')")[0] == "file"
    too_large = "[new File([new Uint8Array(51 * 2 ** 20)], 'big')]"
    assert (
        failure(page, f"conversation.send('x', {{attachments: {too_large}}}).result")[0] == "file"
    )
    assert page.evaluate("conversation.messages()") == []
    assert failure(page, "[conversation.send('a'), conversation.send('b')]")[0] == "busy"


def test_half_an_emoji_and_a_throwing_listener_do_no_harm(page):
    page.evaluate("void conversation.subscribe(() => { throw new Error('mine') })")

    assert page.evaluate("conversation.send('a\\ud83d').result")["text"] == "Heard: a\ufffd"


def test_queued_input_is_delivered_in_order(page):
    page.evaluate("conversation.followUp('later').then(() => conversation.steer('sooner'))")
    assert [q["text"] for q in page.evaluate("conversation.state()")["queued"]] == [
        "later",
        "sooner",
    ]

    assert page.evaluate("conversation.step().result")["text"] == "Heard: sooner"
    assert page.evaluate("conversation.resume().result")["text"] == "Heard: later"


def test_an_approval_pauses_and_runs_once(page):
    assert ask(page, prompt(("pay", {"amount": 3})))["outcome"] == "paused"
    (pending,) = page.evaluate("conversation.state()")["pending"]

    page.evaluate(
        "(id) => Promise.all([1, 2].map(() => conversation.decide(id, {approve: true})))",
        pending["call_id"],
    )
    result = page.evaluate("collect(conversation.resume())")

    assert [end["content"] for end in tool_ends(result)] == ["paid 3"]


def test_a_sub_agents_history_is_kept_under_its_call(page):
    end = call(page, "delegate_to_helper", task="Dig")

    below = page.evaluate("(id) => conversation.messages(id)", end["call_id"])

    assert [message["parts"][0]["text"] for message in below] == ["Dig", "From below"]


def test_attachments_become_files(page):
    page.evaluate("conversation.send('Look', {attachments: [new File(['é'], 'a b.txt')]}).result")

    assert page.evaluate("conversation.readFile('a b.txt').then((blob) => blob.text())") == "é"


def offer(page, execute, name="double", **more):
    described = json.dumps({"name": name, "description": "d", "inputSchema": NUMBER, **more})
    page.evaluate(f"void runtime.tools.push({{...{described}, execute: {execute}}})")


def test_a_page_tool_is_checked_run_and_reports_progress(page):
    offer(page, "({n}, {progress}) => { progress('half'); return {twice: n * 2} }")

    end, bad = call(page, "double", n=4), call(page, "double", n="four")

    assert (end["content"], end["updates"]) == ('{"twice":8}', ["half"])
    assert bad["status"] == "error" and "#/n" in bad["content"]


def test_patterns_and_formats_are_read_as_under_cpython(page):
    fields = {
        "slug": {"pattern": r"^[\w\-\_]+$"},
        "word": {"pattern": r"^(?P<name>\w+)\Z"},
        "to": {"format": "email"},
    }
    offer(page, "() => 'ran'", inputSchema={"type": "object", "properties": fields})

    assert call(page, "double", slug="a-b_c", word="x", to="me")["content"] == "ran"
    assert "#/slug" in call(page, "double", slug="a b")["content"]


def test_a_page_tool_may_answer_with_an_image_in_mcps_shape(page):
    gif = "R0lGODlhAQABAAAAACw="
    blocks = [{"type": "text", "text": "Seen"}, {"type": "image", "data": gif}]
    document = {"content": [{"type": "image", "src": "a.png"}]}
    offer(page, f"({{n}}) => {json.dumps([{'content': blocks}, document])}[n]")

    assert call(page, "double", n=0)["content"] == "Seen"
    result = [m for m in page.evaluate("conversation.messages()") if m["role"] == "tool"][-1]
    assert result["parts"][1] == {
        "type": "file",
        "name": "double-1.gif",
        "media_type": "image/gif",
        "data": gif,
    }
    assert json.loads(call(page, "double", n=1)["content"]) == document


def test_the_page_hears_that_a_call_started_before_its_tool_runs(page):
    offer(page, "() => window.lastHeard")
    page.evaluate("void conversation.subscribe(({type}) => { window.lastHeard = type })")

    # A first call is slow enough to span several batches of events; later ones are not.
    assert {call(page, "double", n=1)["content"] for _ in range(10)} == {"tool_start"}


def test_page_tools_may_change_between_turns(page):
    offer(page, "() => { runtime.tools = []; return {content: [{type: 'text', text: 'once'}]} }")

    assert call(page, "double", n=1)["content"] == "once"
    assert call(page, "double", n=1)["status"] == "error"


def test_an_agent_may_take_only_named_page_tools(page):
    offer(page, "() => 1")
    offer(page, "() => { throw new Error('broken here') }", name="only")
    page.evaluate("conversation.send('hi', {agent: 'picky'}).result")

    assert "only" in call(page, "double", n=1)["content"]
    assert call(page, "only", n=1)["content"] == "broken here"


def test_abort_reaches_a_page_tools_signal(page):
    offer(
        page,
        """(_, {signal}) => new Promise(() => {
            signal.onabort = () => { window.wasAborted = true };
            conversation.abort();
        })""",
    )

    assert ask(page, prompt(("double", {"n": 1})))["outcome"] == "cancelled"
    page.wait_for_function("() => window.wasAborted")


def test_a_page_tool_can_need_approval(page):
    offer(page, "() => { window.didRun = true }", approval=True)

    assert ask(page, prompt(("double", {"n": 1})))["outcome"] == "paused"
    assert page.evaluate("window.didRun") is None
