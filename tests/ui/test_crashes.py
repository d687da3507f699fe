"""Python traps, or its worker goes, at each stage of a visit."""

import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support import chat_server
from tests.support.browser import ask, start, tool_ends
from tests.support.chat import ELEMENT, Chat
from tests.support.puppet import new_conversation
from tests.support.runs import check_events

#: At each place, the agent asks the test's server what is to go wrong.
AGENT = '''
import asyncio, ctypes, time
import js
from py_agent import Agent, Plugin, tool
from py_agent.providers import OpenAIChat

def reach(place):
    request = js.XMLHttpRequest.new()
    request.open("GET", f"{server}/reach/{place}", False)
    request.send()
    if request.responseText == "trap":
        ctypes.memset(0xFFFFFFF0, 0, 8)
    elif request.responseText == "go":
        js.close()
    elif request.responseText == "dawdle":
        end = time.monotonic() + 4
        while time.monotonic() < end:
            pass

reach("import")

@tool(sandbox=False)
async def charge() -> str:
    """Charge the card."""
    reach("tool")
    await asyncio.sleep(0.05)
    return "Charged"

class Places(Plugin):
    def before_input(self, ctx, message):
        reach("input")

    def turn_start(self, ctx):
        reach("turn" if ctx.messages[-1].role == "user" else "next-turn")

    def on_event(self, ctx, event):
        if event.type == "part_delta" and "end" in event.text:
            reach("stream")

agent = Agent(OpenAIChat("m", base_url="{server}/v1"), tools=[charge], plugins=[Places()])
'''

COUNT_WORKERS = """{
    window.workers = new Set();
    window.Worker = class extends Worker {
        postMessage(message, transfer) {
            if (message.method === "start") workers.add(this);
            super.postMessage(message, transfer);
        }
        terminate() {
            workers.delete(this);
            super.terminate();
        }
    };
}"""


@pytest.fixture(scope="module")
def built(module_site, module_servers):
    def answer(exchange):
        world = module_site
        if exchange.path.startswith("/reach/"):
            place = exchange.path.rpartition("/")[2]
            world.reached.append(place)
            fault = world.faults[place].pop(0) if world.faults.get(place) else ""
            if fault == "wait":
                world.released.wait(30)
            exchange.reply(fault, content_type="text/plain")
            return
        last = exchange.json()["messages"][-1]
        if last["content"] == "Pay":
            chat_server.call(exchange, "charge", {})
        elif last["content"] == "Stream" and world.faults.get("stream"):
            chat_server.delta(exchange, content="A beginning")
            world.released.wait(30)
            chat_server.delta(exchange, content=" and an end")
            exchange.wait_for_hangup()
        else:
            chat_server.say(exchange, "Done." if last["role"] == "tool" else "Heard.")

    reset(module_site)
    return module_site.build(AGENT.replace("{server}", module_servers(answer).url))


def reset(site):
    site.faults, site.reached, site.released = {}, [], threading.Event()


@pytest.fixture
def world(built):
    yield built
    built.released.set()
    reset(built)


@pytest.fixture(scope="module")
def loaded(built, module_page):
    module_page.goto(built.url + "api.html")
    module_page.evaluate(f"() => {COUNT_WORKERS}")
    module_page.evaluate("start()")
    return module_page


@pytest.fixture(scope="module")
def loaded_chat(built, chromium):
    with chromium.new_context() as context:
        context.add_init_script(COUNT_WORKERS)
        yield Chat(context.new_page(), built.url).idle()


# A run that ends in the usual way makes the next crash a first one. From here on, each "import"
# that is reached is a restart.
@pytest.fixture
def api(world, loaded):
    new_conversation(loaded)
    ask(loaded, "Hi")
    world.reached.clear()
    return loaded


@pytest.fixture
def chat(world, loaded_chat):
    loaded_chat.anew().send("Hi")
    expect(loaded_chat.replies).to_have_text("Heard.")
    loaded_chat.idle().anew()
    world.reached.clear()
    return loaded_chat


def checked(result):
    check_events([SimpleNamespace(**event) for event in result["events"]])
    return result


def texts(messages):
    return [message["parts"][0].get("text") for message in messages]


@pytest.mark.all_engines
@pytest.mark.parametrize("fault", ["trap", "go"])
def test_a_run_goes_on_in_a_new_worker_and_its_call_is_not_repeated(world, api, fault):
    new_conversation(api, f"{{id: '{fault}'}}")
    ask(api, "Before")
    world.faults["tool"] = [fault]

    result = checked(ask(api, "Pay"))

    assert (result["outcome"], result["text"]) == ("success", "Done.")
    assert [message["role"] for message in result["messages"]] == [
        *("user", "assistant", "tool", "assistant")
    ]
    assert [end["status"] for end in tool_ends(result)] == ["interrupted"]
    assert (world.reached.count("tool"), world.reached.count("import")) == (1, 1)
    assert api.evaluate("workers.size") == 1


def test_a_result_whose_event_was_lost_keeps_its_status_and_the_usage_is_the_whole_runs(world, api):
    new_conversation(api, "{id: 'a'}")
    whole = ask(api, "Pay")
    world.faults["next-turn"] = ["trap"]

    result = checked(ask(api, "Pay"))

    assert [end["content"] for end in tool_ends(result)] == ["Charged"]
    assert (result["text"], result["usage"]) == ("Done.", whole["usage"])


def test_a_trap_while_the_agent_file_loads_is_tried_again_once(world, page):
    world.faults["import"] = ["trap"]
    start(page, world)
    assert ask(page, "Hi")["text"] == "Heard."

    world.faults["import"], world.reached = ["trap"] * 3, []
    assert page.evaluate("start().catch((error) => error.kind)") == "internal"
    assert world.reached == ["import"] * 2


def test_a_conversation_in_memory_ends_its_run_and_the_runtime_goes_on(world, api):
    page = api
    world.faults["tool"] = ["trap"]

    result = checked(ask(page, "Pay"))

    assert result["outcome"] == "execution_error" and "lost" in result["error"]["message"]
    assert page.evaluate("conversation.messages().catch((error) => error.kind)") == "internal"
    page.evaluate("async () => { conversation = await runtime.conversation() }")
    assert ask(page, "Hi")["text"] == "Heard."


def test_a_run_whose_log_was_not_all_stored_does_not_go_on(world, context, page):
    chat = Chat(page)
    page.goto(world.url + "api.html")
    quota = {"origin": world.origin, "quotaSize": 200_000}
    context.new_cdp_session(page).send("Storage.overrideQuotaForOrigin", quota)
    page.goto(world.url)
    chat.idle()
    world.faults["turn"] = ["trap"]

    result = page.evaluate(f"""() => {{
        const noise = Array.from({{length: 20}}, () => crypto.getRandomValues(new Uint8Array(65536)));
        return {ELEMENT}.conversation.send("Keep", {{attachments: [new File(noise, "a.bin")]}}).result;
    }}""")  # noqa: E501

    assert result["outcome"] == "execution_error" and world.reached.count("turn") == 1
    expect(chat.part("note")).to_contain_text("forgotten what was not saved")
    chat.send("Again")
    expect(chat.replies).to_have_text("Heard.")


def test_a_busy_worker_and_a_frozen_tab_are_left_alone(world, chat):
    page = chat.page
    world.faults["tool"] = ["dawdle"]
    devtools = page.context.new_cdp_session(page)
    chat.element.evaluate("""async ({ conversation }) => {
        window.run = conversation.send("Pay");
        for await (const event of run) if (event.type === "turn_start") break;
    }""")

    devtools.send("Page.setWebLifecycleState", {"state": "frozen"})
    page.wait_for_timeout(2500)  # Longer than it takes to notice a worker that has gone.
    devtools.send("Page.setWebLifecycleState", {"state": "active"})

    events = page.evaluate("Array.fromAsync(run)")
    assert tool_ends({"events": events})[0]["content"] == "Charged"
    assert "import" not in world.reached


def test_the_chat_carries_on_by_itself_and_shows_each_reply_once(world, chat):
    world.faults["stream"] = ["trap"]

    chat.send("Stream")
    expect(chat.replies).to_have_text("A beginning")
    world.released.set()

    expect(chat.replies).to_have_text(["Heard."])
    expect(chat.idle().part("user-text")).to_have_text(["Stream"])
    expect(chat.part("error")).to_have_count(0)
    assert texts(chat.messages()) == ["Stream", "Heard."]


def test_a_prompt_that_was_not_stored_returns_to_the_box(world, chat):
    world.faults["input"] = ["trap"]

    chat.send("Hello")

    expect(chat.part("error")).to_contain_text("before this was saved")
    expect(chat.box).to_have_value("Hello")
    chat.box.press("Enter")
    expect(chat.replies).to_have_text("Heard.")
    expect(chat.part("user-text")).to_have_text(["Hello"])


def test_a_message_is_answered_although_the_worker_went_while_it_was_idle(world, chat):
    chat.page.evaluate("[...workers][0].terminate()")

    chat.send("Hello")

    expect(chat.replies).to_have_text(["Heard."])
    assert texts(chat.messages()) == ["Hello", "Heard."] and world.reached.count("import") == 1


def test_a_second_crash_ends_a_run_that_the_page_started(world, chat):
    world.faults["turn"] = ["trap"] * 2

    result = chat.page.evaluate(f"""async () => {{
        const [run, events] = [{ELEMENT}.conversation.send("Hello"), []];
        for await (const event of run) events.push(event);
        return {{...(await run.result), events}};
    }}""")

    assert "crashed" in checked(result)["error"]["message"]
    expect(chat.part("stop")).to_have_count(0)
    expect(chat.part("error")).to_contain_text("Python has crashed")
    assert world.reached.count("import") == 1
    chat.button("Try again").click()
    chat.button("Continue").click()
    expect(chat.replies).to_have_text("Heard.")


def test_stop_works_while_python_starts_again(world, chat):
    world.faults |= {"turn": ["trap"], "import": ["wait"]}
    with chat.page.expect_request(lambda request: request.url.endswith("/reach/import")):
        chat.send("Hello")

    chat.part("stop").click()

    expect(chat.part("stop")).to_have_count(0)
    world.released.set()
    expect(chat.button("Continue")).to_be_visible()
    assert texts(chat.messages()) == ["Hello"]
