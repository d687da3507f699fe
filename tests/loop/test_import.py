"""An export is imported a piece at a time, however it has been saved since."""

import json
from pathlib import Path
from random import Random

import pytest

from py_agent import Agent, Conversation, FileError, MemoryStore, StoreError, workspace
from py_agent.log import importer
from py_agent.log.json_array import ArraySplitter
from py_agent.providers import Call, Mock
from tests.support.runs import counted
from tests.support.stores import FourMethods

AGENT = Agent(Mock(default="ok"))
EXPORT = Path(__file__).with_name("export-v2.json").read_text("utf-8")

SAVED_AS = {
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "indented": lambda text: json.dumps(json.loads(text), indent=4, sort_keys=True),
    "one line": lambda text: json.dumps(json.loads(text), ensure_ascii=False),
    "log first": lambda text: json.dumps(dict(reversed(json.loads(text).items()))),
}


@pytest.mark.parametrize("kind", [MemoryStore, FourMethods])
@pytest.mark.parametrize("saved", SAVED_AS)
async def test_an_export_that_was_saved_again_gives_the_same_conversation(saved, kind):
    clean = await Conversation.restore(AGENT, MemoryStore(), EXPORT)
    other = await Conversation.restore(AGENT, kind(), SAVED_AS[saved](EXPORT))
    assert other.export() == clean.export() and len(clean.files) > 1


def test_the_items_are_the_same_wherever_the_pieces_end():
    random = Random(5)

    def text():
        return "".join(random.choices(['"', "\\", "{", "]", '"log":[', "é", ","], k=5))

    for _ in range(300):
        items = [{text(): [text(), {"log": [{}]}]} for _ in range(random.randrange(4))]
        whole = {"a": [{"b": text()}], "log": items, text(): text()}
        data, splitter, found = json.dumps(whole).encode(), ArraySplitter("log"), []
        while data:
            size = random.choice([1, 1, 2, 7, 100])
            found += map(json.loads, splitter.feed(data[:size]))
            data = data[size:]
        assert found == items
        assert json.loads(splitter.rest) == whole | {"log": [0] * len(items)}


@pytest.mark.parametrize("kind", [MemoryStore, FourMethods])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EXPORT[:-200], "cut short"),
        (EXPORT.replace('"data":"', '"data":"AAAA', 1), "do not match their hash"),
        (EXPORT.replace('"edit","message_id":"', '"edit","message_id":"x'), "no message"),
        (EXPORT.replace("py-agent-conversation", "another"), "not a py-agent conversation"),
        (EXPORT.replace("\n]}", ",7]}"), "not a py-agent conversation"),
        (EXPORT.replace('"version":2', '"version":3'), "newer version"),
        (EXPORT.encode("utf-16"), "UTF-8"),
    ],
    ids=range(7),
)
async def test_a_damaged_export_says_why_and_leaves_nothing(text, message, kind):
    store = kind()
    with pytest.raises(StoreError, match=message):
        await Conversation.restore(AGENT, store, text)
    assert not await store.list() and not getattr(store, "_blobs", None)


@pytest.mark.parametrize(
    ("module", "limit", "error", "message"),
    [
        (importer, "MAX_IMPORT_BYTES", StoreError, "an import may have"),
        (importer, "MAX_TEXT_BYTES", StoreError, "besides its files"),
        (workspace, "MAX_FILE_BYTES", FileError, "a file may have"),
        (workspace, "MAX_TOTAL_BYTES", FileError, "in all"),
    ],
)
async def test_an_import_past_a_limit_is_refused(module, limit, error, message, monkeypatch):
    store = MemoryStore()
    monkeypatch.setattr(module, limit, 6)
    with pytest.raises(error, match=message):
        await Conversation.restore(AGENT, store, EXPORT)
    assert not await store.list()


async def test_an_export_cannot_approve_a_call_for_the_visitor():
    pay, ran = counted(approval=True)
    agent = Agent(Mock([Call("pay")], default="Paid."), tools=[pay])
    original = Conversation(agent)
    await original.send("Pay")
    await original.decide(original.pending[0].call_id, approve=True)

    imported = await Conversation.restore(agent, MemoryStore(), original.export())

    assert (await imported.resume()).outcome == "paused" and not ran
    await imported.decide(imported.pending[0].call_id, approve=True)
    await imported.resume()
    assert ran == [1]
