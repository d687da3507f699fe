"""Nothing is lost: reloads, crashes, failing stores, export and import."""

import json
from pathlib import Path
from typing import get_args

import pytest

from py_agent import (
    Agent,
    Block,
    Conversation,
    Delta,
    File,
    Finish,
    Limits,
    MemoryStore,
    RunError,
    StoreError,
    ToolContext,
    ToolResult,
    Usage,
    tool,
)
from py_agent.log.entries import Entry
from py_agent.plugins import Questions
from py_agent.providers import Call, Fail, Mock, Think
from tests.support.runs import check_request, counted, finish, plugin, results, said, statuses
from tests.support.stores import FourMethods

SAMPLE = Path(__file__).with_name("log-v1.jsonl").read_text("utf-8").splitlines()
BEFORE_DECISIONS = [json.loads(line)["type"] for line in SAMPLE].index("decision")
ERASED = '{"type":"erased","path":"b.png"}'
SAMPLE_2 = Path(__file__).with_name("log-v2.jsonl").read_text("utf-8").splitlines()
TITLES_SAMPLE = Path(__file__).with_name("log-v2-titles.jsonl").read_text("utf-8").splitlines()
QUESTIONS_SAMPLE = (
    Path(__file__).with_name("log-v2-questions.jsonl").read_text("utf-8").splitlines()
)


def rich_team():
    """A team that uses every kind of entry. Its replies follow from the history alone."""
    ran, failures = [], [["Lost.", Fail("server")]]

    def effect(name, **options):
        async def write(ctx: ToolContext) -> str:
            ran.append(name)
            ctx.files[f"{name}.txt"] = name
            return "written"

        return tool(name=name, **options)(write)

    def script(*replies):
        def reply(request):
            check_request(request)
            done = sum(message.role == "assistant" for message in request.messages)
            return failures.pop() if failures else replies[done] if done < len(replies) else "Done."

        return Mock(reply, price=(1, 2))

    def calls(*names):
        return [
            Call(name, {"task": "Help."} if "delegate" in name else {}, id=name) for name in names
        ]

    helper = Agent(script(calls("inner")), name="helper", tools=[effect("inner", approval=True)])
    first = calls("plain", "guarded", "proposed", "nonesuch", "delegate_to_helper")
    tools = [
        effect("plain"),
        effect("guarded", approval=True),
        effect("proposed", approval="propose"),
    ]
    memory = plugin(
        conversation_start=lambda ctx: "Kept.",
        turn_start=lambda ctx: ctx.state.update(seen=True),
    )
    boss = Agent(
        script([Think("Hm."), *first], calls("transfer_to_closer")),
        name="boss",
        tools=tools,
        plugins=[memory],
        sub_agents=[helper],
        handoffs=[Agent(script(), name="closer")],
        limits=Limits(backoff_seconds=0),
    )
    return boss, ran


async def carry_on(conversation):
    while conversation.unfinished or conversation.pending:
        for pending in conversation.pending:
            await conversation.decide(pending.call_id, approve=True)
        assert (await finish(conversation.resume())).outcome in ("success", "paused")


async def rich_log(store=None):
    store = store or MemoryStore()
    async with await Conversation.open(rich_team()[0], store, "c") as conversation:
        run = conversation.send("Begin é🙂", attachments=[("a.png", b"\x89PNG")])
        await conversation.follow_up("And then?")
        await run
        await carry_on(conversation)
        await conversation.rename("A rich run")
        del conversation.files["a.png"]
    return await store.load("c")


async def branched_log():
    """The rich log, and then the entries that only branches and withdrawals have."""
    store = FourMethods()
    await rich_log(store)
    async with await Conversation.open(rich_team()[0], store, "c") as conversation:
        await conversation.steer("Not this.", attachments=[("b.png", b"\x89PNG b")])
        await conversation.withdraw(conversation.queued[0].id)
        prompt, reply = conversation.messages[-2:]
        await conversation.regenerate()
        await conversation.edit(prompt.id, "Or else?", attachments=[("c.png", b"\x89PNG c")])
        await conversation.switch(reply.id)
    return await store.load("c")


async def opened(lines, agent):
    store = MemoryStore()
    await store.append("c", 0, lines, title="")
    return await Conversation.open(agent, store, "c"), store


def snapshot(c):
    sub = c.sub_messages("delegate_to_helper")
    return c.messages, sub, dict(c.files), c.usage, c.title, c.active_agent, c.pending, c.queued


async def test_a_log_cut_at_any_entry_loses_nothing_and_runs_no_tool_twice():
    lines = await rich_log()
    for cut in range(1, len(lines) + 1):
        entries, (agent, ran) = [json.loads(line) for line in lines[:cut]], rich_team()

        def logged(type, entries=entries):
            return [entry for entry in entries if entry["type"] == type]

        conversation, store = await opened(lines[:cut], agent)
        kept = [e["message"]["id"] for e in logged("message") if "under" not in e]
        assert [message.id for message in conversation.messages] == kept
        undecided = {e["call"]["id"] for e in logged("approval")} - {
            e["call_id"] for e in logged("decision")
        }
        assert {pending.call_id for pending in conversation.pending} == undecided
        files = {entry["path"]: "hash" in entry for entry in logged("file")}
        assert set(conversation.files) == {path for path in files if files[path]}
        await carry_on(conversation)
        if kept:
            started = [entry["call_id"] for entry in logged("started")]
            assert sorted(started + ran) == ["guarded", "inner", "plain", "proposed"], cut
            assert (conversation.messages[-1].text, conversation.active_agent) == (
                "Done.",
                "closer",
            )
            assert len(results(conversation.messages)) == 6
        ids = [message.id for message in conversation.messages]
        assert all(ids.count(entry["message"]["id"]) == 1 for entry in logged("queued"))
        assert snapshot(await Conversation.open(agent, store, "c")) == snapshot(conversation)


async def test_the_frozen_version_1_log_still_reads():
    conversation, _ = await opened(SAMPLE, rich_team()[0])
    assert (conversation.title, conversation.active_agent) == ("A rich run", "closer")
    assert conversation.messages[0].parts[2].data == "iVBORw=="
    assert said(conversation.messages)[-1] == "And then?" and not conversation.unfinished
    assert list(conversation.files) == ["guarded.txt", "inner.txt", "plain.txt", "proposed.txt"]
    assert statuses(conversation.sub_messages("delegate_to_helper")) == ["ok"]


@pytest.mark.parametrize("stored_as", ["log", "export"])
async def test_the_frozen_version_2_samples_still_read(stored_as):
    agent, export = rich_team()[0], Path(__file__).with_name("export-v2.json").read_bytes()
    conversation, store = await opened(SAMPLE_2, agent)
    if stored_as == "export":
        conversation = await Conversation.restore(agent, store, export)
    prompt, reply = conversation.messages[-2:]
    assert (conversation.title, prompt.text, conversation.queued) == ("A rich run", "And then?", [])
    assert conversation.messages[0].parts[2].data == "iVBORw=="
    assert list(conversation.files) == ["guarded.txt", "inner.txt", "plain.txt", "proposed.txt"]
    assert statuses(conversation.sub_messages("delegate_to_helper")) == ["ok"]
    assert conversation.versions(reply.id).index(reply.id) == 0
    await conversation.switch(conversation.versions(prompt.id)[1])
    assert conversation.messages[-2].attachments == ("c.png",)
    assert conversation.files["c.png"] == b"\x89PNG c"


async def test_what_is_written_today_has_the_frozen_samples_fields():
    def shapes(lines):
        return {(entry["type"], *sorted(entry)) for entry in map(json.loads, lines)}

    written = shapes([*await branched_log(), *await titled_log()])
    assert written == shapes([*SAMPLE_2, *TITLES_SAMPLE, ERASED]) - {("blob", "hash", "type")}
    assert shapes(await questions_log()) == shapes(QUESTIONS_SAMPLE)
    known = {shape[0] for shape in shapes([*SAMPLE_2, *QUESTIONS_SAMPLE, ERASED])}
    assert known >= {each.type for each in get_args(Entry)}


async def titled_log():
    """A call with a title that asks a question, and a second answer that failed and is current."""

    @tool(title="Book {count} seats", approval=True)
    async def book(count: int, ctx: ToolContext, fee: int = 1) -> str:
        """Book."""
        return await ctx.ask("Where?")

    replies = [Call("book", {"count": 2}), "Booked.", Fail("invalid_request")]
    store = MemoryStore()
    conversation = await Conversation.open(Agent(Mock(replies), tools=[book]), store, "c")
    await conversation.send("Book")
    await conversation.decide(conversation.pending[0].call_id, approve=True)
    async for event in conversation.resume():
        if event.type == "question_asked":
            await conversation.answer(event.question_id, "At the back")
    reply = conversation.messages[-1]
    with pytest.raises(RunError):
        await conversation.regenerate()
    await conversation.switch(reply.id)
    [branch] = [each for each in map(json.loads, await store.load("c")) if each["type"] == "branch"]
    await conversation.switch(branch["id"])
    return await store.load("c")


async def test_the_frozen_sample_with_titles_still_reads():
    conversation, _ = await opened(TITLES_SAMPLE, Agent(Mock()))
    assert [message.text for message in conversation.messages] == ["Book"]

    await conversation.switch(json.loads(TITLES_SAMPLE[-2])["message_id"])

    _, calling, result, _ = conversation.messages
    assert calling.tool_calls[0].title == "Book 2 seats"
    assert [(each.question, each.answer) for each in result.asked] == [("Where?", "At the back")]


async def test_the_frozen_sample_with_a_release_still_reads():
    sample = Path(__file__).with_name("log-v2-release.jsonl").read_text("utf-8").splitlines()
    conversation, _ = await opened(sample, Agent(Mock()))

    reply = conversation.messages[-1]
    assert (reply.text, reply.release) == ("Hello.", "3f9a1c07b2e4")


async def questions_log():
    """A question that is answered, a reply that is withheld and rated, and an open question."""
    ask = Call("ask_user", {"question": "Which?", "options": ["a", "b"]})
    guard = plugin(after_reply=lambda ctx, message: Block("No.") if message.text else None)
    store, agent = MemoryStore(), Agent(Mock([ask, "Secret.", ask]), plugins=[Questions(), guard])
    conversation = await Conversation.open(agent, store, "c")
    await conversation.send("One")
    await conversation.answer(conversation.questions[0].question_id, "b")
    await conversation.rate((await conversation.resume()).messages[-1].id, "down", comment="Why?")
    await conversation.send("Two")
    return await store.load("c")


async def test_the_frozen_sample_with_questions_still_reads():
    conversation, _ = await opened(QUESTIONS_SAMPLE, Agent(Mock(), plugins=[Questions()]))

    answer, reply = conversation.messages[2:4]
    assert (answer.text, reply.text, reply.blocked) == ("b", "No.", True)
    assert [(each.rating, each.comment) for each in conversation.ratings] == [("down", "Why?")]
    assert [each.schema["enum"] for each in conversation.questions] == [["a", "b"]]


async def test_a_branched_log_cut_at_any_entry_can_be_continued():
    for cut in range(1, len(SAMPLE_2)):
        agent = rich_team()[0]
        conversation, store = await opened(SAMPLE_2[:cut], agent)
        await carry_on(conversation)
        await finish(conversation.send("More."))
        assert said(conversation.messages).count("More.") == 1
        assert snapshot(await Conversation.open(agent, store, "c")) == snapshot(conversation)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['{"type":"log","version":3}', "anything"], "newer version"),
        (SAMPLE[1:], "damaged at entry 1"),
        (['{"type":"log","version":1.5}'], "damaged at entry 1"),
        ([*SAMPLE[:3], SAMPLE[3][:20]], "damaged at entry 4"),
        ([SAMPLE[0], "[]"], "damaged at entry 2"),
        ([SAMPLE[0], '{"type":"mystery"}'], "damaged at entry 2"),
        ([SAMPLE[0], '{"type":"title","title":7}'], "title cannot be 7"),
        ([SAMPLE[0], '{"type":"file","path":"../x","data":""}'], "outside"),
        ([SAMPLE[0], SAMPLE[1], SAMPLE[2].replace('"Begin é🙂"', "null")], "text cannot be None"),
    ],
)
async def test_a_damaged_or_newer_log_is_reported_and_left_untouched(lines, message):
    store = MemoryStore()
    await store.append("c", 0, lines, title="")
    with pytest.raises(StoreError, match=message):
        await Conversation.open(Agent(Mock()), store, "c")
    assert list(await store.load("c")) == lines


async def test_nothing_is_written_until_there_is_something_to_keep():
    store = MemoryStore()
    async with await Conversation.open(Agent(Mock()), store, "c") as conversation:
        await conversation.resume()
    assert not await store.list()


async def test_the_title_is_the_first_prompt_shortened_until_it_is_renamed():
    store = MemoryStore()
    conversation = await Conversation.open(Agent(Mock(default="ok")), store, "c")
    await conversation.send("A\nlong " + "story " * 50)
    await conversation.send("more")
    assert conversation.title.startswith("A long story") and len(conversation.title) <= 60
    assert (await store.list())[0].title == conversation.title
    await conversation.rename("Short")
    assert (await store.list())[0].title == conversation.title == "Short"


async def test_an_agent_that_was_dropped_gives_way_to_the_default():
    conversation, _ = await opened(SAMPLE, Agent(Mock(["Hello."]), name="new"))
    assert (await conversation.send("Hi")).text == "Hello." and conversation.active_agent == "new"


class Fills(MemoryStore):
    def __init__(self, room):
        super().__init__()
        self.room = room

    async def append(self, *args, **kwargs):
        self.room -= 1
        if self.room < 0:
            raise StoreError("The disk is full.")
        await super().append(*args, **kwargs)


@pytest.mark.parametrize("room", range(5))
async def test_a_failing_store_ends_the_run_and_nothing_acts_on_what_it_did_not_keep(room):
    store, (pay, ran) = Fills(room), counted()
    agent = Agent(Mock(lambda r: "ok" if results(r.messages) else Call("pay")), tools=[pay])
    conversation = await Conversation.open(agent, store, "c")
    result = await finish(conversation.send("go"))
    assert (result.outcome, result.error.message) == ("execution_error", "The disk is full.")
    assert len(ran) == (room >= 3)
    ended = [e.message for e in result.events if e.type == "message_end" and not e.discarded]
    assert ended == conversation.messages == (await Conversation.open(agent, store, "c")).messages
    with pytest.raises(StoreError, match="full"):
        await conversation.steer("lost")
    store.room = 99
    await conversation.follow_up("again")
    assert (await finish(conversation.resume())).text == "ok" and ran == [1]


async def test_a_turn_with_calls_takes_three_appends_however_many_calls_it_has():
    store = Fills(room=1 + 3 + 1)
    agent = Agent(Mock([[Call("pay")] * 10, "ok"]), tools=[counted()[0]])
    assert (await (await Conversation.open(agent, store, "c")).send("go")).text == "ok"


async def test_a_second_writer_is_refused():
    store, agent = MemoryStore(), Agent(Mock(default="ok"))
    first, second = [await Conversation.open(agent, store, "c") for _ in range(2)]
    await first.send("one")
    assert "changed elsewhere" in (await finish(second.send("two"))).error.message


@pytest.mark.parametrize("cut", [BEFORE_DECISIONS, len(SAMPLE)])
async def test_an_export_imports_as_a_copy_under_a_new_id(cut):
    agent = rich_team()[0]
    original, store = await opened(SAMPLE[:cut], agent)
    original.files["unsaved.txt"] = "new"
    copy = await Conversation.restore(agent, store, "\ufeff" + original.export())
    assert copy.id != original.id and copy.export() == original.export()
    assert snapshot(await Conversation.open(agent, store, copy.id)) == snapshot(original)
    with pytest.raises(StoreError, match="already"):
        await Conversation.restore(agent, store, original.export(), id="c")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Markdown",
        "[]",
        "[" * 100_000,
        '{"format":"py-agent-conversation","log":[{}]}',
        b"\xff",
    ],
    ids=range(6),
)
async def test_a_bad_import_is_refused_and_writes_nothing(text):
    store = MemoryStore()
    with pytest.raises(StoreError):
        await Conversation.restore(Agent(Mock()), store, text)
    assert not await store.list()


async def test_markdown_shows_speakers_calls_and_sub_agents():
    text = (await opened(SAMPLE, rich_team()[0]))[0].export("markdown")
    assert text.startswith("# A rich run\n\n## User\n\nBegin é🙂\n")
    assert "## Assistant (closer)" in text and "> Call to `inner`:" in text


async def test_a_result_cannot_break_out_of_its_markdown_fence():
    async def fence() -> str:
        return "```\n# Out"

    conversation = Conversation(Agent(Mock([Call("fence"), "ok"]), tools=[fence]))
    await conversation.send("go")
    assert "````\n```\n# Out\n````" in conversation.export("markdown")


async def run_and_reopen(agent):
    """The result, and the conversation as it is read back with no `close` before."""
    store = MemoryStore()
    result = await finish((await Conversation.open(agent, store, "c")).send("go"))
    return result, await Conversation.open(agent, store, "c")


@pytest.mark.parametrize("file", [File("a", None, "aGk="), File("a.png", "image/png", b"\x89PNG")])
async def test_a_tools_misshapen_file_is_an_error_and_no_damage_to_the_log(file):
    async def draw() -> ToolResult:
        return ToolResult("Drawn.", files=[file])

    result, reopened = await run_and_reopen(Agent(Mock([Call("draw"), "ok"]), tools=[draw]))
    assert (result.text, statuses(reopened.messages)) == ("ok", ["error"])


@pytest.mark.parametrize(
    ("chunk", "outcome"),
    [
        (Usage(input=7.25, output=None), "success"),
        (Finish(None), "execution_error"),
        (Finish("end_turn"), "execution_error"),
        (Delta("words", "Hi"), "execution_error"),
        (Delta("text", "!", opaque="signature"), "execution_error"),
    ],
)
async def test_nothing_that_an_authors_model_streams_damages_the_log(chunk, outcome):
    class Own:
        name = None

        async def stream(self, request):
            yield Delta("text", "Hello")
            yield chunk

    result, reopened = await run_and_reopen(Agent(Own()))
    assert (result.outcome, reopened.messages[-1].text) == (outcome, "Hello")
    assert reopened.usage.input == (7 if outcome == "success" else 0)


async def test_what_a_plugin_does_as_the_run_ends_is_stored():
    def on_event(ctx, event):
        if event.type == "run_end":
            ctx.files.write("outcome.txt", event.outcome)

    _, reopened = await run_and_reopen(Agent(Mock(["ok"]), plugins=[plugin(on_event=on_event)]))
    assert reopened.files.read_text("outcome.txt") == "success"
