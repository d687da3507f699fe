"""Conversations in real IndexedDB: reloads, tabs, apps, and storage that fails."""

import json
import threading

import pytest

from tests.support import chat_server
from tests.support.browser import API_PAGE, ENDLESS_GRACE, FRUGAL_FLAGS, ROOT, ask, start, tool_ends
from tests.support.firefox import until
from tests.support.puppet import agent_file, call, new_conversation, prompt

AGENT = """
import asyncio, store_contract
from py_agent.providers import OpenAIChat

@tool(sandbox=False, network="{server}")
async def charge(ctx: ToolContext):
    await ctx.fetch("{server}/charge")
    ctx.progress("charged")
    await asyncio.sleep(600)

@tool(approval=True, sandbox=False)
def pay() -> str:
    return "paid"

@tool(approval=True, sandbox=False, network="{server}")
async def refund(ctx: ToolContext) -> None:
    await ctx.fetch("{server}/charge")

@tool(sandbox=False)
async def check_contract() -> int:
    from py_agent.hosts.browser.store import IndexedDBStore

    store = IndexedDBStore()
    for check in store_contract.CHECKS:
        for stored in await store.list():
            await store.delete(stored.id)
        try:
            await check(store)
        except AssertionError:
            raise AssertionError(check.__name__) from None
    return len(store_contract.CHECKS)

agents = [
    Agent(puppet, tools=[charge, pay, refund, check_contract], plugins=[Files()]),
    Agent(OpenAIChat("m", base_url="{server}/v1"), name="remote"),
]
"""
pytestmark = pytest.mark.all_engines

KEY = "visitor-key-5f1c9e0b77d2"


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    module_site.stall, module_site.cut = threading.Event(), threading.Event()

    def answer(exchange):
        if exchange.path == "/charge":
            exchange.reply({})
        elif module_site.cut.is_set():
            if len(module_site.backend.requests) == 1:
                chat_server.delta(exchange, content="Half")
            else:
                exchange.wait_for_hangup()
        elif module_site.stall.is_set():
            chat_server.delta(exchange, content="Half")
            exchange.wait_for_hangup()
        else:
            chat_server.say(exchange, "Whole")

    module_site.backend = module_servers(answer)
    contract = {"store_contract.py": (ROOT / "tests/support/store_contract.py").read_text()}
    return module_site.build(
        agent_file(AGENT.replace("{server}", module_site.backend.url)), contract
    )


def open_stored(page, world, id):
    start(page, world, f"{{getApiKey: () => '{KEY}'}}", json.dumps({"id": id}))


@pytest.fixture(scope="module")
def loaded(world, module_page):
    """A test may reload it with `open_stored`, which leaves a runtime for the next."""
    open_stored(module_page, world, "first")
    return module_page


def begin(page, id):
    new_conversation(page, json.dumps({"id": id}))
    return page


def until_event(page, send, type):
    page.evaluate(f"""async () => {{
        for await (const event of conversation.send({send})) if (event.type === "{type}") break;
    }}""")


def texts(page):
    return [m["parts"][0].get("text") for m in page.evaluate("conversation.messages()")]


def refusal(page, statement):
    return page.evaluate(f"{statement}.then(() => null, (e) => [e.kind, e.message])")


def test_indexeddb_keeps_the_store_contract(loaded):
    new_conversation(loaded)

    end = call(loaded, "check_contract")

    assert end["status"] == "ok", end["content"]
    assert int(end["content"]) > 3


def test_a_reload_in_mid_stream_keeps_the_text_so_far_and_queued_input(world, loaded):
    page = begin(loaded, "stream")
    world.stall.set()
    until_event(page, "'Tell me', {agent: 'remote'}", "part_delta")
    page.evaluate("conversation.followUp('And then?')")

    open_stored(page, world, "stream")
    world.stall.clear()

    assert page.evaluate("conversation.state()")["unfinished"]
    stopped = page.evaluate("conversation.messages()")[-1]
    assert (stopped["stop"], stopped["agent"]) == ("aborted", "remote")
    page.evaluate("conversation.resume().result")
    assert texts(page) == ["Tell me", "Half", "Whole", "And then?", "Whole"]
    assert world.backend.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in page.evaluate("conversation.export('json')")


def test_a_reload_keeps_the_text_when_leaving_the_page_has_broken_the_stream(world, loaded):
    page = begin(loaded, "cut")
    world.backend.requests.clear()
    world.cut.set()
    until_event(page, "'Tell me', {agent: 'remote'}", "retry")

    open_stored(page, world, "cut")
    world.cut.clear()

    assert texts(page) == ["Tell me", "Half"]


@pytest.mark.all_engines(False)
def test_a_reload_in_mid_tool_never_runs_it_twice(world, loaded):
    page = begin(loaded, "tool")
    world.backend.requests.clear()
    until_event(page, json.dumps(prompt(("charge", {}))), "tool_progress")

    open_stored(page, world, "tool")
    result = page.evaluate("collect(conversation.resume())")

    assert [end["status"] for end in tool_ends(result)] == ["interrupted"]
    assert [request.path for request in world.backend.requests] == ["/charge"]


@pytest.mark.all_engines(False)
def test_a_reload_while_paused_keeps_the_approval_and_the_files(world, loaded):
    page = begin(loaded, "paused")
    call(page, "write_file", path="note.txt", content="kept")
    assert ask(page, prompt(("pay", {})))["outcome"] == "paused"

    open_stored(page, world, "paused")
    (pending,) = page.evaluate("conversation.state()")["pending"]
    page.evaluate("(id) => conversation.decide(id, {approve: true})", pending["call_id"])

    assert tool_ends(page.evaluate("collect(conversation.resume())"))[0]["content"] == "paid"
    assert page.evaluate("conversation.readFile('note.txt').then((b) => b.text())") == "kept"


@pytest.mark.all_engines(False)
def test_conversations_are_listed_renamed_exported_imported_and_deleted(loaded):
    page = begin(loaded, "managed")
    ask(page, "First words")
    page.evaluate("conversation.rename('Renamed')")
    assert page.evaluate("runtime.conversations()")[0]["title"] == "Renamed"
    assert "Heard: First words" in page.evaluate("conversation.export('markdown')")

    copy = page.evaluate("conversation.export().then((json) => runtime.importConversation(json))")
    page.evaluate("runtime.deleteConversation('managed')")

    ids = [stored["id"] for stored in page.evaluate("runtime.conversations()")]
    assert copy in ids and "managed" not in ids
    page.evaluate("async (id) => { conversation = await runtime.conversation({id}) }", copy)
    assert texts(page) == ["First words", "Heard: First words"]
    assert refusal(page, "runtime.importConversation('{}')")[0] == "store"


def test_one_tab_writes_and_another_takes_over(world, context):
    first, second = context.new_page(), context.new_page()
    open_stored(first, world, "shared")
    ask(first, "From the first")
    start(second, world)

    assert refusal(second, "runtime.conversation({id: 'shared'})")[0] == "locked"
    assert refusal(second, "runtime.deleteConversation('shared')")[0] == "locked"
    second.evaluate("() => { window.next = runtime.conversation({id: 'shared', wait: true}) }")
    assert refusal(second, "runtime.conversation({id: 'shared'})")[0] == "locked"
    first.close()
    second.evaluate("async () => { conversation = await next }")

    assert texts(second) == ["From the first", "Heard: From the first"]

    second.evaluate("""async () => {
        conversation.close();
        conversation = await runtime.conversation({id: 'shared'});
    }""")
    assert ask(second, "Reopened")["text"] == "Heard: Reopened"


def test_the_tab_that_has_a_conversation_deletes_it_before_one_that_waits_gets_it(world, context):
    first, second = context.new_page(), context.new_page()
    open_stored(first, world, "awaited")
    ask(first, "Soon gone")
    start(second, world)
    second.evaluate(ENDLESS_GRACE)
    second.evaluate("() => { window.next = runtime.conversation({id: 'awaited'}) }")
    until(lambda: first.evaluate("navigator.locks.query()")["pending"], "the other tab's wait")

    first.evaluate("runtime.deleteConversation('awaited')")

    second.evaluate("async () => { conversation = await next }")
    assert texts(second) == []


def test_two_apps_on_one_origin_keep_apart(world, page):
    open_stored(page, world, "same")
    ask(page, "In the first app")
    for path in world.folder.rglob("*.*"):
        world.add(f"other/{path.relative_to(world.folder)}", path.read_bytes())

    page.goto(world.add("other/api.html", API_PAGE))
    page.evaluate("start({}, {id: 'same'})")

    assert texts(page) == []
    assert page.evaluate("runtime.conversations()") == []


RAW = """async ([name, id, change]) => {
    const done = (request) => new Promise((resolve) => { request.onsuccess = () => resolve(request.result) });
    const database = await done(indexedDB.open(name));
    const lines = database.transaction("lines", "readwrite").objectStore("lines");
    if (change) await done(lines.put(...change));
    const all = await done(lines.getAll(IDBKeyRange.bound([id], [id, Infinity])));
    database.close();
    return all;
}"""  # noqa: E501


@pytest.mark.all_engines(False)
def test_a_damaged_or_newer_log_is_reported_and_left_untouched(world, loaded):
    page = begin(loaded, "fragile")
    ask(page, "Hello")
    page.evaluate("conversation.close()")
    name = f"py-agent:{world.url}"
    header = json.loads(page.evaluate(RAW, [name, "fragile", None])[0])

    for line, position, says in [
        ("{broken", 1, "damaged"),
        (json.dumps(header | {"version": 999}), 0, "newer"),
    ]:
        before = page.evaluate(RAW, [name, "fragile", [line, ["fragile", position]]])
        kind, message = refusal(page, "runtime.conversation({id: 'fragile'})")

        assert kind == "store" and says in message
        assert page.evaluate(RAW, [name, "fragile", None]) == before


def test_a_database_of_layout_1_still_opens(world, page):
    """The layout is frozen here, and the log's lines in the sample."""
    (sample,) = ROOT.glob("tests/**/log-v1.jsonl")
    lines = sample.read_text().splitlines()
    page.goto(world.url + "api.html")
    page.evaluate(
        """([name, lines]) => new Promise((resolve) => {
            const request = indexedDB.open(name, 1);
            request.onupgradeneeded = () => {
                const store = request.result.createObjectStore("lines");
                lines.forEach((line, at) => store.put(line, ["old", at]));
                request.result.createObjectStore("conversations", {keyPath: "id"})
                    .put({id: "old", title: "Old", updated: 1, length: lines.length});
            };
            request.onsuccess = () => resolve(request.result.close());
        })""",
        [f"py-agent:{world.url}", lines],
    )

    page.evaluate("start({}, {id: 'old'})")

    assert page.evaluate("runtime.conversations()") == [{"id": "old", "title": "Old", "updated": 1}]
    assert len(texts(page)) > 3
    page.evaluate("conversation.rename('New')")
    assert page.evaluate("conversation.state()")["storageProblem"] is None


def test_a_full_store_is_said_plainly_and_is_filled_in_once_it_has_room(world, context, page):
    page.goto(world.url + "api.html")
    quota = {"origin": world.origin, "quotaSize": 200_000}
    devtools = context.new_cdp_session(page)
    devtools.send("Storage.overrideQuotaForOrigin", quota)
    page.evaluate("start({}, {id: 'full'})")
    page.evaluate("() => { navigator.storage.persist = async () => { window.asked = true } }")

    result = page.evaluate("""() => {
        const noise = Array.from({length: 20}, () => crypto.getRandomValues(new Uint8Array(65536)));
        return collect(conversation.send("Keep", {attachments: [new File(noise, "noise.bin")]}));
    }""")

    assert result["outcome"] == "success"
    (notice,) = [event for event in result["events"] if event["type"] == "notice"]
    assert notice["topic"] == "storage" and "full" in notice["data"]
    assert page.evaluate("conversation.state()")["storageProblem"] == notice["data"]
    assert ask(page, "More")["text"] == "Heard: More"
    assert page.evaluate("window.asked")

    devtools.send("Storage.overrideQuotaForOrigin", {"origin": world.origin})
    ask(page, "Room")

    assert page.evaluate("conversation.state()")["storageProblem"] is None
    open_stored(page, world, "full")
    assert texts(page)[::2] == ["Keep", "More", "Room"]
    assert page.evaluate("conversation.readFile('noise.bin').then((b) => b.size)") == 20 * 65536


def approve_pending(page):
    (pending,) = page.evaluate("conversation.state()")["pending"]
    page.evaluate("(id) => conversation.decide(id, {approve: true})", pending["call_id"])


def test_a_call_that_ran_while_the_store_was_full_is_not_offered_again(world, context, page):
    page.goto(world.url + "api.html")
    quota = {"origin": world.origin, "quotaSize": 200_000}
    context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    page.evaluate("start({}, {id: 'refund'})")
    world.backend.requests.clear()
    assert ask(page, prompt(("refund", {})))["outcome"] == "paused"
    page.evaluate("""() => {
        const noise = Array.from({length: 20}, () => crypto.getRandomValues(new Uint8Array(65536)));
        return conversation.followUp("Keep", {attachments: [new File(noise, "noise.bin")]});
    }""")
    approve_pending(page)
    assert tool_ends(page.evaluate("collect(conversation.resume())"))[0]["status"] == "ok"
    assert "full" in page.evaluate("conversation.state()")["storageProblem"]

    open_stored(page, world, "refund")

    assert page.evaluate("conversation.state()")["pending"] == []
    assert tool_ends(page.evaluate("collect(conversation.resume())"))[0]["status"] == "interrupted"
    assert len(world.backend.requests) == 1


# With a wrong length in its record, the store refuses every write to a conversation.
SHIFT_LENGTH = """async ([name, id, by]) => {
    const done = (request) => new Promise((ok) => { request.onsuccess = () => ok(request.result) });
    const database = await done(indexedDB.open(name));
    const records = database.transaction("conversations", "readwrite").objectStore("conversations");
    const record = await done(records.get(id));
    await done(records.put({...record, length: record.length + by}));
    database.close();
}"""


@pytest.mark.all_engines(False)
@pytest.mark.parametrize("then", ["reload", "resume"])
def test_a_stored_call_waits_until_its_start_can_be_stored(world, loaded, then):
    page, name = begin(loaded, then), f"py-agent:{world.url}"
    world.backend.requests.clear()
    ask(page, prompt(("refund", {})))
    page.evaluate(SHIFT_LENGTH, [name, then, 1])
    approve_pending(page)

    result = page.evaluate("collect(conversation.resume())")

    assert "The tool did not run" in result["error"]["message"] and not world.backend.requests
    page.evaluate(SHIFT_LENGTH, [name, then, -1])
    if then == "reload":
        open_stored(page, world, then)
    if page.evaluate("conversation.state()")["pending"]:
        approve_pending(page)
    assert tool_ends(page.evaluate("collect(conversation.resume())"))[0]["status"] == "ok"
    open_stored(page, world, then)
    assert not page.evaluate("conversation.state()")["unfinished"]
    assert len(world.backend.requests) == 1


def test_on_plain_http_the_chat_says_so_and_works_in_memory(world, chromium_with):
    page = chromium_with(*FRUGAL_FLAGS, "--host-resolver-rules=MAP plain.test 127.0.0.1").new_page()
    page.goto(world.url.replace("127.0.0.1", "plain.test") + "api.html")
    assert not page.evaluate("isSecureContext")

    page.evaluate("start({}, {id: 'plain'})")

    assert "Web Locks" in page.evaluate("conversation.state()")["storageProblem"]
    assert ask(page, "Hello")["text"] == "Heard: Hello"
