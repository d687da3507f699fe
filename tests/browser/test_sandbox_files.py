"""How files reach a sandbox and come back: whole, and only when code reads them."""

import hashlib
import json
import random

import pytest

from tests.support.browser import start
from tests.support.puppet import agent_file, call

pytestmark = pytest.mark.all_engines

#: Two and a half of the pieces in which files move. No two pieces are alike.
DATA = random.Random(0).randbytes(5 * 2**19)

AGENT = """
import contextlib, mmap, os, random
import js
from py_agent.hosts.browser.javascript import bridge
from pyodide.code import eval_code_async
from pyodide.ffi import to_js

DATA = random.Random(0).randbytes(5 * 2**19)

@contextlib.contextmanager
def blobs_unreadable():
    usual, js.FileReaderSync = js.FileReaderSync, None
    try:
        yield
    finally:
        js.FileReaderSync = usual

async def run(code: str, ctx: ToolContext):
    return await eval_code_async(code, globals() | {"ctx": ctx})

inside = tool(name="inside")(run)
outside = tool(name="outside", sandbox=False)(run)
agent = Agent(puppet, tools=[inside, outside], plugins=[Code()])
"""


@pytest.fixture(scope="module")
def world(module_site):
    return module_site.build(agent_file(AGENT))


@pytest.fixture(scope="module")
def loaded(world, module_page):
    start(module_page, world)
    return module_page


@pytest.fixture
def page(loaded):
    """`big` is new to the sandboxes."""
    outside(loaded, "ctx.files.clear(); ctx.files['big'] = bytearray(DATA)")
    return loaded


def value(end):
    assert end["status"] == "ok", end["content"]
    return json.loads(end["content"])


def inside(page, code):
    return value(call(page, "inside", code=code))


def outside(page, code):
    return value(call(page, "outside", code=code))


def test_a_large_file_can_be_read_from_its_end_as_a_zip_is(page):
    outside(page, "ctx.files.update({str(n): DATA * 2 + bytes([n]) for n in range(8)})")
    code = "[f.seek(-1, 2) and f.read()[0] for f in (open(str(n), 'rb') for n in range(8))]"

    assert inside(page, code) == list(range(8))


def test_a_file_is_listed_replaced_and_deleted_without_being_read(page):
    outside(page, "ctx.files.update(replaced=DATA, reopened=DATA, deleted=DATA)")
    code = """
with blobs_unreadable():
    ctx.files["replaced"] = b"x"
    open("reopened", "w").close()
    del ctx.files["deleted"]
    seen = {name: os.stat(name).st_size for name in os.listdir()}
seen
"""

    assert inside(page, code) == {"big": len(DATA), "reopened": 0, "replaced": 1}


def test_a_sandbox_keeps_only_the_pieces_that_it_has_read_twice(page):
    if "Firefox/" in page.evaluate("navigator.userAgent"):
        pytest.skip("In Firefox a file is read in one piece")
    code = """
def read(at):
    try:
        with open("big", "rb") as file:
            file.seek(at)
            return file.read(8) == DATA[at : at + 8]
    except OSError as error:
        return error.strerror

before = [ctx.files["big"] == DATA, read(2**20 - 4)]
with blobs_unreadable():
    during = [read(2**20 - 4), read(2**21)]
[before, during, read(2**21)]
"""

    assert inside(page, code) == [[True, True], [True, "I/O error"], True]


def test_small_files_are_read_together_and_changed_apart(page):
    outside(page, "ctx.files.update({f'small/{n}': str(n) * n for n in range(5)})")
    code = """
with open("small/2", "a") as file:
    file.write("!")
ctx.files["small/1"]
with blobs_unreadable():
    seen = [open(f"small/{n}").read() for n in range(5)]
seen
"""

    assert inside(page, code) == ["", "1", "22!", "333", "4444"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("with open('big', 'ab') as f: f.write(b'end')", "DATA + b'end'"),
        ("with open('big', 'r+b') as f: f.write(b'ab')", "b'ab' + DATA[2:]"),
        ("with open('big', 'wb') as f: f.write(b'ab')", "b'ab'"),
        ("os.truncate('big', 9); os.truncate('big', 12)", "DATA[:9] + bytes(3)"),
        ("os.truncate('big', 2**20 + 9)", "DATA[: 2**20 + 9]"),
        (
            "with open('big', 'r+b') as f, mmap.mmap(f.fileno(), 0) as m: m[:2] = b'ab'; m.flush()",
            "b'ab' + DATA[2:]",
        ),
    ],
)
def test_a_file_that_was_never_read_can_be_changed(page, change, expected):
    code = f"early = open('big', 'rb')\n{change}\nearly.read() == {expected}"

    assert inside(page, code)
    assert outside(page, f"ctx.files['big'] == {expected}")


def test_large_small_and_empty_files_pass_from_one_sandbox_to_the_other(page):
    inside(
        page, "os.rename('big', 'moved'); ctx.files.update(a='1', b='23', empty='', z=DATA[::-1])"
    )
    digests = """
import hashlib, os
print(*(hashlib.md5(open(name, "rb").read()).hexdigest() for name in sorted(os.listdir())))
"""

    by_python = call(page, "run_python", code=digests)
    by_javascript = call(page, "run_javascript", code="files.readBytes('moved').slice(-3).join()")

    contents = (b"1", b"23", b"", DATA, DATA[::-1])
    assert by_python["content"].split() == [hashlib.md5(each).hexdigest() for each in contents]
    assert by_javascript["content"] == ",".join(map(str, DATA[-3:]))


@pytest.mark.parametrize("size", [1, pytest.param(3, marks=pytest.mark.all_engines(False))])
def test_a_file_that_is_not_the_size_it_claims_is_not_saved(loaded, size):
    pieces = json.dumps({"type": "files", "pieces": [["forged", size, 2]]})

    end = call(loaded, "inside", code=f"bridge.send_bytes(to_js(b'ab')); bridge.send({pieces!r})")

    assert "breaks the protocol" in end["content"]
    assert not outside(loaded, "'forged' in ctx.files")
