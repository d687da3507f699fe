"""`Local` in a page, on the real engine, with models that recite a script."""

import json

import pytest

from tests.support.browser import start, tool_ends
from tests.support.gguf_models import PLAIN_TEMPLATE, TOOLS_TEMPLATE, tiny_model
from tests.support.puppet import agent_file, new_conversation

HELLO = "Hello from the tab."
CALL = ["<tool_call>", '\n{"name": "add", ', '"arguments": {"a": 2, "b": 3}}\n', "</tool_call>"]
#: Its text mentions tools, but it leaves out those of a request.
MISLEADING_TEMPLATE = "{% for m in messages %}{{ m['tools'] or '' }}{% endfor %}" + PLAIN_TEMPLATE
FUSSY_TEMPLATE = (
    "{% if messages[-1].content == 'bad' %}{{ raise_exception('No bad words') }}{% endif %}"
    + PLAIN_TEMPLATE
)

AGENTS = """
from functools import partial
from pydantic import BaseModel
from py_agent.providers import Local

exact = partial(Local, temperature=0)

@tool
def add(a: int, b: int) -> int:
    '''Add.'''
    return a + b

class Tree(BaseModel):
    size: int
    children: list["Tree"]

@tool(sandbox=False)
def plant(tree: Tree) -> str:
    '''Plant.'''
    return "Planted"

class Count(BaseModel):
    count: int

class Asks(Plugin):
    async def before_finish(self, ctx):
        model = exact("plain.gguf", context_window=512)
        reply = await ctx.complete(Request(messages=["Hi"]), model)
        ctx.notice("aside", reply.text)

once = Limits(turns=1)
agents = [
    Agent(exact("plain.gguf"), name="plain"),
    Agent(exact("plain.gguf"), name="output", output=Count),
    Agent(exact("plain.gguf"), name="by_schema", tools=[add]),
    Agent(exact("plain.gguf"), name="recursive", tools=[plant], output=Count),
    Agent(exact("plain.gguf", context_window=1536), name="small"),
    Agent(exact("plain.gguf", context_window=1536), name="compacted", plugins=[Compaction()]),
    Agent(exact("plain.gguf", context_window=2**24), name="huge"),
    Agent(exact("calls.gguf"), name="by_template", tools=[add], limits=once),
    Agent(exact("misleading.gguf"), name="misled", tools=[add], limits=once),
    Agent(exact("endless.gguf", context_window=10**5), name="endless"),
    Agent(exact("endless.gguf", max_tokens=3), name="short"),
    Agent(exact("endless.gguf", context_window=512), name="unbounded",
          limits=Limits(length_retries=0)),
    Agent(exact("fussy.gguf"), name="fussy"),
    Agent(exact("novel.gguf"), name="novel"),
    Agent(exact("cut.gguf"), name="cut"),
    Agent(exact("garbled.gguf"), name="garbled"),
    Agent(exact("split-00001-of-00002.gguf"), name="split"),
    Agent(exact("absent" + ".gguf"), name="absent"),
    Agent(exact("novel.gguf"), name="falls_back", fallbacks=["local:plain.gguf"]),
    Agent(puppet, name="aside", plugins=[Asks()]),
]
"""


@pytest.fixture(scope="module")
def loaded_page(module_site, chromium, make_model):
    module_site.source.mkdir()
    tiny_model(module_site.source / "split.gguf", shards=2)
    files = {
        "plain.gguf": make_model(),
        "calls.gguf": make_model(["<think>", "Hmm.", "</think>", *CALL], template=TOOLS_TEMPLATE),
        "misleading.gguf": make_model(template=MISLEADING_TEMPLATE),
        "endless.gguf": make_model(loops=True),
        "fussy.gguf": make_model(template=FUSSY_TEMPLATE),
        "novel.gguf": make_model(architecture="novel"),
        "cut.gguf": make_model()[:-30_000],
        "garbled.gguf": make_model(template="{% for m in messages %}"),
    }
    with chromium.new_page() as page:
        start(page, module_site.build(agent_file(AGENTS), files))
        yield page


@pytest.fixture
def page(loaded_page):
    new_conversation(loaded_page)
    return loaded_page


def send(page, agent, prompt="Hi"):
    return page.evaluate("([p, agent]) => collect(conversation.send(p, {agent}))", [prompt, agent])


def of_type(result, type):
    return [event for event in result["events"] if event["type"] == type]


def phases(result):
    return list(dict.fromkeys(event["phase"] for event in of_type(result, "model_progress")))


def test_it_streams_after_reporting_each_phase_and_counts_tokens(page):
    result = send(page, "split")

    assert [e["text"] for e in of_type(result, "part_delta")] == ["Hello", " from", " the", " tab."]
    assert phases(result) == ["download", "load", "prompt"]
    last = {event["phase"]: event for event in of_type(result, "model_progress")}
    assert all(event["loaded"] == event["total"] > 0 for event in last.values())
    assert (result["usage"]["input"], result["usage"]["output"]) == (last["prompt"]["total"], 5)
    assert result["messages"][-1]["model"] == "local:split"


def test_a_later_turn_reuses_the_prompt_and_another_runtime_shares_the_model(page):
    first = send(page, "plain", "A long question. " * 20)
    other = page.evaluate("""async () => {
        const second = await (await import("./py-agent.js")).load();
        return collect((await second.conversation()).send("Other")).finally(() => second.close());
    }""")
    later = send(page, "plain", "And then?")

    assert (other["text"], phases(other)) == (HELLO, ["prompt"])
    assert phases(later) == ["prompt"]
    assert later["usage"]["cache_read"] >= first["usage"]["input"]


def test_conversations_that_ask_at_once_each_get_their_own_model(page):
    texts = page.evaluate("""() => Promise.all(["plain", "short", "plain"].map(async (agent) =>
        (await (await runtime.conversation()).send("Hi", {agent}).result).text))""")

    assert texts == [HELLO, "Hello from the", HELLO]


def test_a_template_with_tools_gives_thinking_and_a_call(page):
    result = send(page, "by_template")

    thinking, call = result["messages"][1]["parts"]
    assert (thinking["type"], thinking["text"]) == ("thinking", "Hmm.")
    assert (call["name"], call["arguments"]) == ("add", {"a": 2, "b": 3})
    assert tool_ends(result)[0]["content"] == "5"


def test_a_template_with_no_tools_calls_them_through_a_schema(page):
    result = send(page, "by_schema")

    # Left to itself, this model would make the same call for ever.
    assert [(end["status"], end["content"]) for end in tool_ends(result)] == [("ok", "14")] * 2
    assert (result["outcome"], result["text"]) == ("success", HELLO)


def test_a_template_that_only_mentions_tools_does_not_drop_them(page):
    assert [end["content"] for end in tool_ends(send(page, "misled"))] == ["14"]


def test_a_recursive_tool_and_structured_output_share_one_schema(page):
    result = send(page, "recursive")

    assert {end["content"] for end in tool_ends(result)} == {"Planted"}
    assert result["output"] == {"count": 7}


def test_structured_output_is_enforced(page):
    assert send(page, "output")["output"] == {"count": 7}


def test_abort_stops_the_engine_and_keeps_the_partial_reply(page):
    result = page.evaluate("""async () => {
        const run = conversation.send("Hi", {agent: "endless"});
        for await (const event of run) if (event.type === "part_delta") conversation.abort();
        return run.result;
    }""")

    assert result["outcome"] == "cancelled"
    assert result["messages"][-1]["parts"][0]["text"].startswith("Hello")
    # It would wait behind the endless reply if that were still running.
    assert send(page, "short")["messages"][-1]["stop"] == "length"


def test_a_model_that_never_stops_gets_a_quarter_of_its_window(page):
    assert send(page, "unbounded")["usage"]["output"] == 128


def test_a_prompt_past_the_window_is_an_overflow_that_compaction_mends(page):
    prompts = [f"{number} " * 200 for number in range(5)]
    *_, failed = [send(page, "small", prompt) for prompt in prompts]
    new_conversation(page)
    mended = [send(page, "compacted", prompt) for prompt in prompts]

    assert failed["outcome"] == "context_overflow"
    assert "the window of plain holds 1536" in failed["error"]["message"]
    assert [result["text"] for result in mended] == [HELLO] * 5


@pytest.mark.parametrize(
    ("agent", "prompt", "kind", "words"),
    [
        ("huge", "Hi", "memory", "too little memory for plain (1 MB) with a window of 16,777,216"),
        ("novel", "Hi", "invalid_model", "unknown model architecture: 'novel'"),
        ("cut", "Hi", "invalid_model", "corrupted or incomplete"),
        ("garbled", "Hi", "invalid_model", "chat template parsing error"),
        ("fussy", "bad", "invalid_request", "No bad words"),
        ("absent", "Hi", "not_found", "This site does not have absent.gguf"),
    ],
)
def test_a_failure_is_typed_and_leaves_the_tab_working(page, agent, prompt, kind, words):
    error = send(page, agent, prompt)["error"]
    new_conversation(page)

    assert error["kind"] == kind
    assert words in error["message"]
    assert send(page, "fussy")["text"] == HELLO


def test_it_works_as_a_fallback_and_as_a_chosen_model(page):
    assert send(page, "falls_back")["text"] == HELLO
    page.evaluate("conversation.setModel('local:split-00001-of-00002.gguf')")
    assert send(page, "novel")["messages"][-1]["model"] == "local:split"


def test_a_plugins_side_call_shows_its_progress_and_nothing_else(page):
    result = send(page, "aside")

    assert [event["data"] for event in of_type(result, "notice")] == [HELLO]
    assert phases(result)[-2:] == ["load", "prompt"]
    assert HELLO not in json.dumps(of_type(result, "part_delta"))


def test_a_site_built_without_it_says_so_even_after_importing_every_provider(site, context):
    page = context.new_page()
    start(page, site.build(agent_file("from py_agent.providers import *\nagent = Agent(puppet)")))

    refusal = page.evaluate("conversation.setModel('local:a.gguf').catch((e) => e.message)")

    assert "built without Local" in refusal
