"""httpx and requests in a tool, under its `network=`, in the sandbox and out of it."""

import gzip
import json

import pytest

from tests.support.browser import start
from tests.support.firefox import until
from tests.support.puppet import agent_file, call, calls

AGENT = """
import asyncio
import httpx
from pyodide.code import eval_code, eval_code_async

shared = httpx.AsyncClient(base_url="{api}")

async def run(code: str):
    return await eval_code_async(code, {**globals(), "api": "{api}"})

def run_sync(code: str):
    return eval_code(code, {**globals(), "api": "{api}"})

agent = Agent(puppet, tools=[
    tool(name="inside", network="{api}")(run),
    tool(name="outside", network="{api}", sandbox=False)(run),
    tool(name="sync_inside", network="{api}")(run_sync),
    tool(name="sync_outside", network="{api}", sandbox=False)(run_sync),
    tool(name="brief_inside", network="{api}", timeout=1)(run_sync),
    tool(name="brief_outside", network="{api}", timeout=1, sandbox=False)(run_sync),
    tool(name="inside_unlisted")(run),
    tool(name="outside_unlisted", sandbox=False)(run),
])
"""

both = pytest.mark.parametrize("where", ["inside", "outside"])


def answer(exchange):
    if exchange.path == "/moved":
        exchange.reply(b"", status=302, headers={"location": "/secret"})
    elif exchange.path == "/hang":
        exchange.server.hangups += exchange.wait_for_hangup()
    else:
        echo = {"method": exchange.command, "path": exchange.path, "body": exchange.body.decode()}
        status = 404 if exchange.path == "/none" else 200
        body = gzip.compress(json.dumps(echo).encode())
        encoding = {"content-encoding": "gzip", "access-control-expose-headers": "*"}
        exchange.reply(body, status=status, headers=encoding)


@pytest.fixture(scope="module")
def world(module_site, module_servers):
    module_site.api, module_site.other = module_servers(answer), module_servers(answer)
    module_site.api.hangups = 0
    source = AGENT.replace("{api}", module_site.api.url)
    return module_site.build(agent_file(source, 'dependencies = ["httpx", "requests"]'))


@pytest.fixture(scope="module")
def page(world, module_page):
    start(module_page, world)
    return module_page


def value(page, where, code):
    end = call(page, where, code=code)
    assert end["status"] == "ok", end["content"]
    return json.loads(end["content"])


@both
def test_an_async_client_works(page, world, where):
    code = """
async with httpx.AsyncClient(headers={"authorization": "Bearer t"}) as client:
    posted = await client.post(f"{api}/items", params={"q": "a b"}, json={"n": "é"})
async with shared.stream("GET", "/none") as missing:
    await missing.aread()
[posted.json(), missing.status_code]
"""

    assert value(page, where, code) == [
        {"method": "POST", "path": "/items?q=a+b", "body": '{"n":"é"}'},
        404,
    ]
    sent = world.api.requests[-2].headers
    assert sent["authorization"] == "Bearer t" and "httpx" not in sent["user-agent"]


@both
@pytest.mark.all_engines
def test_blocking_clients_work_where_the_browser_can_suspend(page, where):
    code = """
import requests
with httpx.Client() as client:
    first = client.get(f"{api}/a").json()["path"]
[first, requests.post(f"{api}/b", data={"k": "v"}, timeout=(5, 5)).json()["body"]]
"""
    for name in (where, f"sync_{where}"):
        end = call(page, name, code=code)

        if page.evaluate("'Suspending' in WebAssembly"):
            assert end["content"] == '["/a","k=v"]'
        else:
            assert end["status"] == "error" and "httpx.AsyncClient" in end["content"]


@both
@pytest.mark.parametrize(
    "get", ["await httpx.AsyncClient().get", "httpx.get", "__import__('requests').get"]
)
def test_only_the_listed_origins_are_reached_and_no_redirect(page, world, where, get):
    other = call(page, where, code=f"{get}('{world.other.url}/')")
    unlisted = call(page, f"{where}_unlisted", code=f"{get}(api + '/secret')")
    moved = call(page, where, code=f"{get}(api + '/moved')")

    assert f'network=["{world.other.url}"]' in other["content"]
    assert "may not reach" in unlisted["content"] and "redirect" in moved["content"]
    assert world.other.requests == []
    assert "/secret" not in [request.path for request in world.api.requests]


@both
def test_a_failure_is_the_clients_own_exception(page, where):
    code = """
import requests
caught = []
try:
    await shared.get("/hang", timeout=0.1)
except httpx.TimeoutException:
    caught.append("timeout")
try:
    requests.get(api + "/none").raise_for_status()
except requests.HTTPError as error:
    caught.append(str(error)[:27])
caught
"""

    assert value(page, where, code) == ["timeout", "404 Client Error: Not Found"]


@both
def test_calls_side_by_side_each_keep_their_own_origins(page, where):
    code = {"code": "await asyncio.sleep(0.01)\nhttpx.get(api)\n(await shared.get('/')).text"}

    ends = calls(page, (where, code), (f"{where}_unlisted", code), (where, code))

    assert [end["status"] for end in ends] == ["ok", "error", "ok"]


@both
def test_a_tool_that_times_out_makes_no_further_blocking_request(page, world, where):
    value(page, where, "import asyncio, requests\nasyncio.survivor = 1")
    hangups, code = (
        world.api.hangups,
        "httpx.get(api + '/hang', timeout=None)\nhttpx.get(api + '/late')",
    )

    assert "timed out after 1 s" in call(page, f"brief_{where}", code=code)["content"]

    until(lambda: world.api.hangups > hangups, "the request to be dropped")
    assert value(page, where, "asyncio.survivor") == 1
    assert "/late" not in [request.path for request in world.api.requests]


def test_a_request_that_the_sandbox_gives_up_on_frees_its_connection(page):
    code = """
for _ in range(7):
    await asyncio.gather(shared.get("/hang", timeout=0.05), return_exceptions=True)
(await shared.get("/")).status_code
"""

    assert value(page, "inside", code) == 200
