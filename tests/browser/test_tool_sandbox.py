"""An author's tools in their sandbox: progress, timeouts, restarts, files and the network."""

import json

import pytest

from tests.support.browser import start, tool_ends
from tests.support.firefox import until
from tests.support.puppet import agent_file, call, calls, new_conversation, prompt

AGENT = """
import asyncio, os, urllib.request
import js

counted = 0

@tool
def count() -> int:
    global counted
    counted += 1
    return counted

@tool(sandbox=False)
def where_trusted() -> str:
    return js.origin

@tool
def where() -> str:
    return js.origin

@tool
def report(times: int, ctx: ToolContext) -> ToolResult:
    for n in range(times):
        ctx.progress(n)
    return ToolResult({"said": "é😀"}, details={"context": ctx.context})

@tool(timeout=1)
def spin():
    while True:
        pass

@tool(timeout=1)
async def doze():
    await asyncio.sleep(600)

@tool
async def wait(ctx: ToolContext):
    ctx.progress("waiting")
    await asyncio.sleep(600)

arrived = []
everyone = asyncio.Event()

@tool(timeout=20)
async def meet(name: str) -> str:
    arrived.append(name)
    if len(arrived) == 2:
        everyone.set()
    await everyone.wait()
    return name

overdue = asyncio.Event()

@tool(timeout=0.2)
async def answer_late():
    try:
        await asyncio.sleep(600)
    except asyncio.CancelledError:
        overdue.set()

@tool
def fail():
    print("about to fail")
    raise ValueError("no such city")

@tool
def die():
    os._exit(1)

@tool
async def python(code: str, ctx: ToolContext):
    value = eval(code, globals() | {"ctx": ctx})
    return await value if asyncio.iscoroutine(value) else value

@tool(network=["{api}", "{no_cors}"])
async def get(url: str, ctx: ToolContext, data: dict | None = None):
    response = await ctx.fetch(url, method="POST" if data else "GET", json=data)
    return [response.status, response.json()]

@tool
def use_requests():
    import requests

agent = Agent(puppet, tools=[
    count, where, where_trusted, report, spin, doze, wait, meet, fail, die, python, get,
    use_requests, answer_late,
], plugins=[Files()])
"""


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    elsewhere = module_servers(lambda exchange: exchange.reply({}))

    def answer(exchange):
        if exchange.path == "/moved":
            exchange.reply(b"", status=302, headers={"location": elsewhere.url})
        else:
            exchange.reply({"cookie": exchange.headers["cookie"], "got": exchange.body.decode()})

    module_site.api, module_site.elsewhere = module_servers(answer), elsewhere
    module_site.no_cors = module_servers(lambda exchange: exchange.reply({}, cors=False))
    source = AGENT.replace("{api}", module_site.api.url)
    source = source.replace("{no_cors}", module_site.no_cors.url)
    block = '[tool.py-agent]\nfiles = ["data"]'
    return module_site.build(agent_file(source, block), {"data/a.txt": "shipped"})


@pytest.fixture(scope="module")
def page(world, module_page):
    start(module_page, world, which='{context: {user: "u1"}}')
    return module_page


def test_a_tool_has_an_opaque_origin_unless_it_opts_out(page, world):
    assert call(page, "where")["content"] == "null"
    assert call(page, "where_trusted")["content"] == world.origin


def test_progress_context_and_details_cross_the_bridge(page):
    end = call(page, "report", times=3)

    assert end["updates"] == [0, 1, 2]
    assert json.loads(end["content"]) == {"said": "é😀"}
    assert end["details"] == {"context": {"user": "u1"}}


def test_a_torrent_of_progress_is_thinned_and_keeps_its_last_update(page):
    end = call(page, "report", times=20_000)

    assert end["status"] == "ok"
    assert end["updates"][-1] == 19_999
    assert len(end["updates"]) < 2000


def test_many_calls_may_each_report_their_whole_allowance(page):
    ends = calls(page, *[("report", {"times": 1000})] * 4)

    assert [(end["status"], len(end["updates"])) for end in ends] == [("ok", 1000)] * 4


def test_an_update_that_is_too_large_raises_where_it_is_reported(page):
    code = "[*map(ctx.progress, [0] * 1500 + ['x' * 70_000]), ctx.files.write('ran-on', '')]"

    end = call(page, "python", code=code)

    assert "64 KB" in end["content"]
    assert "ran-on" not in str(page.evaluate("conversation.state()")["files"])


def test_async_calls_run_side_by_side(page):
    ends = calls(page, ("meet", {"name": "a"}), ("meet", {"name": "b"}))

    assert [end["content"] for end in ends] == ["a", "b"]


def test_a_call_that_can_be_cancelled_times_out_without_a_restart(page):
    before = int(call(page, "count")["content"])

    assert "timed out" in call(page, "doze")["content"]
    assert int(call(page, "count")["content"]) == before + 1


def test_an_endless_loop_costs_one_batch_and_the_page_stays_responsive(page):
    call(page, "count")
    page.evaluate("() => { window.beats = 0; window.pulse = setInterval(() => beats++, 20) }")

    waiting, spinning = calls(page, ("wait", {}), ("spin", {}))

    assert (spinning["status"], waiting["status"]) == ("error", "interrupted")
    assert "timed out" in spinning["content"]
    assert page.evaluate("(clearInterval(pulse), beats)") > 0
    assert call(page, "count")["content"] == "1"


def test_calls_that_wait_for_a_stuck_sandbox_all_reach_the_next(page):
    result = page.evaluate(
        """async ([stuck, next]) => {
            for await (const event of conversation.send(stuck))
                if (event.type === "tool_progress") conversation.abort();
            return collect(conversation.send(next));
        }""",
        [
            prompt(("python", {"code": "[ctx.progress(1), any(iter(int, 1))]"})),
            prompt(("count", {}), ("count", {})),
        ],
    )

    assert sorted(end["content"] for end in tool_ends(result)) == ["1", "2"]


def test_abort_interrupts_a_call(page):
    result = page.evaluate(
        """async (prompt) => {
            const run = conversation.send(prompt);
            for await (const event of run) if (event.type === "tool_progress") conversation.abort();
            return run.result;
        }""",
        prompt(("wait", {})),
    )

    assert result["outcome"] == "cancelled"
    assert result["messages"][-1]["status"] == "interrupted"
    assert call(page, "where")["status"] == "ok"


def test_an_interpreter_that_exits_is_replaced(page):
    assert call(page, "die")["status"] == "interrupted"
    assert call(page, "count")["content"] == "1"


def test_prints_and_tracebacks_reach_the_console(page):
    if not hasattr(page, "context"):
        pytest.skip("This browser's driver does not read the console.")
    said = []

    def note(message):
        said.append(message.text)

    page.context.on("console", note)

    end = call(page, "fail")
    call(page, "count")

    page.context.remove_listener("console", note)
    assert (end["status"], end["content"]) == ("error", "ValueError: no such city")
    assert "about to fail" in said
    assert any('raise ValueError("no such city")' in line for line in said)


def test_files_are_the_working_directory_and_changes_come_back(page):
    new_conversation(page)
    assert call(page, "python", code="open('data/a.txt').read()")["content"] == "shipped"

    call(page, "python", code="[ctx.files.write('out/b.txt', 'one'), os.remove('data/a.txt')]")
    call(page, "edit_file", path="out/b.txt", old="one", new="two")

    assert call(page, "python", code="ctx.files.read_text('out/b.txt')")["content"] == "two"
    assert page.evaluate("conversation.state()")["files"] == [{"path": "out/b.txt", "size": 3}]
    new_conversation(page)
    assert call(page, "python", code="list(ctx.files)")["content"] == '["data/a.txt"]'


def test_files_and_folders_clash_as_they_do_outside_a_sandbox(page):
    def write(path):
        return call(page, "python", code=f"ctx.files.write('{path}', 'x')")["content"]

    write("box/a")

    assert "'box' is a folder" in write("box")
    assert "'box/a' is a file" in write("box/a/b")
    call(page, "python", code="ctx.files.pop('box/a')")
    assert write("box") == "null"


def test_opening_an_included_file_by_its_bare_name_is_explained(page):
    assert "__file__" in call(page, "python", code="open('agent.py')")["content"]


def test_a_late_answer_does_not_take_another_calls_files_with_it(page):
    writer = "ctx.files.write('mine.txt', 'kept') or overdue.wait()"

    calls(page, ("python", {"code": writer}), ("answer_late", {}))

    assert call(page, "read_file", path="mine.txt")["content"] == "kept"


def test_only_changed_files_cross_the_bridge(page):
    inode = "os.stat('kept.txt').st_ino"
    call(page, "write_file", path="kept.txt", content="same")
    before = call(page, "python", code=inode)["content"]

    call(page, "write_file", path="other.txt", content="new")

    assert call(page, "python", code=inode)["content"] == before
    call(page, "write_file", path="kept.txt", content="changed")
    assert call(page, "python", code=inode)["content"] != before


def test_a_large_file_arrives_whole_and_one_too_large_is_refused(page):
    call(page, "python", code="ctx.files.write('big.bin', bytes(range(256)) * 30_000)")

    end = call(page, "python", code="open('big.bin', 'wb').truncate(51 * 2**20)")

    assert end["status"] == "error"
    assert "a file may have 50 MB" in end["content"]
    is_whole = "ctx.files['big.bin'] == bytes(range(256)) * 30_000"
    assert call(page, "python", code=is_whole)["content"] == "true"
    assert page.evaluate("conversation.readFile('big.bin').then((b) => b.size)") == 256 * 30_000


@pytest.mark.all_engines
def test_fetch_reaches_a_listed_origin_without_cookies(page, world):
    page.evaluate("document.cookie = 'session=secret; path=/'")

    end = call(page, "get", url=f"{world.api.url}/echo", data={"a": 1})

    assert json.loads(end["content"]) == [200, {"cookie": None, "got": '{"a":1}'}]


@pytest.mark.all_engines
def test_fetch_refuses_everything_else(page, world):
    port = world.api.url.rpartition(":")[2]
    look_alikes = [
        f"{world.api.url}@{world.elsewhere.url.removeprefix('http://')}/",
        f"{world.elsewhere.url}\\@127.0.0.1:{port}/",
        f"{world.elsewhere.url}/{world.api.url}",
        f"http://localhost:{port}/",
    ]
    wanted = [world.elsewhere.url, f"{world.api.url}/moved", world.no_cors.url, *look_alikes]

    unlisted, moved, no_cors, *others = calls(page, *(("get", {"url": url}) for url in wanted))

    assert f'network=["{world.elsewhere.url}"]' in unlisted["content"]
    assert "redirect" in moved["content"]
    assert "CORS" in no_cors["content"] and "relay it" in no_cors["content"]
    assert [end["status"] for end in others] == ["error"] * 4
    assert world.elsewhere.requests == []


def test_an_http_library_is_pointed_to_ctx_fetch(page, world):
    by_urllib = f"urllib.request.urlopen('{world.elsewhere.url}', timeout=1)"

    assert "ctx.fetch" in call(page, "use_requests")["content"]
    assert "ctx.fetch" in call(page, "python", code=by_urllib)["content"]


def test_only_a_few_sandboxes_start_ahead_of_need_and_closing_removes_them(page, world):
    def expect_workers(count):
        if hasattr(page, "workers"):  # Firefox's driver does not list them.
            until(lambda: page.evaluate("1") and len(page.workers) == count, f"{count} workers")

    frames = "document.querySelectorAll('iframe').length"
    start(page, world)
    call(page, "count")
    page.evaluate("""async () => {
        window.many = await Promise.all(Array.from({length: 8}, () => runtime.conversation()));
    }""")
    page.wait_for_function(f"() => {frames} === 3")

    last = "(prompt) => many[7].send(prompt).result"
    assert page.evaluate(last, prompt(("count", {})))["outcome"] == "success"

    assert page.evaluate(frames) == 4
    expect_workers(5)
    page.evaluate("Promise.all(many.map((each) => each.close()))")
    page.wait_for_function(f"() => {frames} === 2")  # One lingers, without its worker.
    expect_workers(2)
    page.evaluate("runtime.close()")
    assert page.evaluate(frames) == 0
