"""What every store must do. Each check takes an empty store, and needs no pytest."""

import asyncio
import time

from py_agent import Agent, Conversation, StoreError
from py_agent.providers import Mock


async def _refused(appending):
    try:
        await appending
    except StoreError:
        return True
    return False


async def an_unknown_id_has_no_lines_and_loading_does_not_make_it(store):
    assert list(await store.load("nobody")) == []
    assert list(await store.list()) == []


async def lines_come_back_in_order(store):
    lines = [str(number) for number in range(120)]
    await store.append("a", 0, lines[:1], title="")
    await store.append("a", 1, lines[1:11], title="")
    await store.append("a", 11, lines[11:], title="")
    assert list(await store.load("a")) == lines


async def any_text_comes_back_unchanged(store):
    lines = ["", "é 日本語 🙂 \u2028", "'); DROP TABLE entries; --", "007", "x" * 2_000_000]
    await store.append("id with / 🙂 '", 0, lines, title='<b>"🙂"</b>')
    assert list(await store.load("id with / 🙂 '")) == lines
    assert [each.title for each in await store.list()] == ['<b>"🙂"</b>']


async def logs_with_similar_ids_stay_apart(store):
    ids = ["a", "A", "ab", "a%", "1", "01"]
    for id in ids:
        await store.append(id, 0, [id], title="")
    await store.delete("a")
    assert [list(await store.load(id)) for id in ids] == [[], *([id] for id in ids[1:])]


async def an_append_at_the_wrong_position_changes_nothing(store):
    await store.append("a", 0, ["1", "2"], title="kept")
    for position in (0, 1, 3):
        assert await _refused(store.append("a", position, ["x", "y", "z"], title="lost"))
    assert await _refused(store.append("b", 1, ["x"], title="lost"))
    assert list(await store.load("a")) == ["1", "2"]
    assert [(each.id, each.title) for each in await store.list()] == [("a", "kept")]


async def one_of_several_racing_appends_wins(store):
    racers = [_refused(store.append("a", 0, [name, name], title=name)) for name in "wxyz"]
    refusals = await asyncio.gather(*racers)
    assert refusals.count(False) == 1
    assert list(await store.load("a")) == ["wxyz"[refusals.index(False)]] * 2


async def the_list_has_the_latest_title_and_the_latest_change_first(store):
    for id, position, title in [("a", 0, "old"), ("b", 0, "B"), ("c", 0, "C"), ("a", 1, "new")]:
        await store.append(id, position, ["x"], title=title)
    listed = await store.list()
    assert [(each.id, each.title) for each in listed] == [("a", "new"), ("c", "C"), ("b", "B")]
    assert abs(listed[0].updated - time.time()) < 600


async def changes_within_one_tick_of_the_clock_are_listed_in_order(store):
    ids = [f"{number:03}" for number in range(200)]
    for id in ids:
        await store.append(id, 0, ["x"], title="")
    assert [each.id for each in await store.list()] == ids[::-1]


async def a_deleted_log_is_gone_and_its_id_is_free(store):
    await store.append("a", 0, ["1", "2"], title="")
    await store.delete("a")
    await store.delete("a")
    assert list(await store.list()) == []
    assert await _refused(store.append("a", 2, ["3"], title=""))
    await store.append("a", 0, ["new"], title="")
    assert list(await store.load("a")) == ["new"]


async def a_conversation_comes_back_as_it_was(store):
    agent = Agent(Mock(["Hello there."]))
    async with await Conversation.open(agent, store, "chat") as first:
        await first.send("Hi", attachments=[("a.bin", bytes(range(256)))])
    async with await Conversation.open(agent, store, "chat") as second:
        assert second.messages == first.messages and len(second.messages) == 2
        assert dict(second.files) == {"a.bin": bytes(range(256))}
    assert [each.title for each in await store.list()] == ["Hi"]


async def every_branch_comes_back_with_its_files(store):
    agent, large = Agent(Mock(default="ok")), bytes(range(256)) * 9000
    async with await Conversation.open(agent, store, "chat") as first:
        await first.send("One", attachments=[("a.bin", large), ("empty", b"")])
        prompt = first.messages[0]
        await first.edit(prompt.id, "Two", attachments=[("a.bin", b"small")])
    async with await Conversation.open(agent, store, "chat") as second:
        assert dict(second.files) == {"a.bin": b"small"}
        await second.switch(prompt.id)
        assert dict(second.files) == {"a.bin": large, "empty": b""}


async def shared_data_loses_none_of_several_racing_changes(store):
    def count(data):
        data["count"] = data.get("count", 0) + 1
        return data["count"]

    opened = [await Conversation.open(Agent(Mock()), store, id) for id in "wxyz"]
    counts = await asyncio.gather(*(each.shared("One").update(count) for each in opened * 3))
    assert sorted(counts) == list(range(1, 13))
    assert [await opened[0].shared(name).read() for name in ("One", "Two")] == [{"count": 12}, {}]


CHECKS = [
    an_unknown_id_has_no_lines_and_loading_does_not_make_it,
    lines_come_back_in_order,
    any_text_comes_back_unchanged,
    logs_with_similar_ids_stay_apart,
    an_append_at_the_wrong_position_changes_nothing,
    one_of_several_racing_appends_wins,
    the_list_has_the_latest_title_and_the_latest_change_first,
    changes_within_one_tick_of_the_clock_are_listed_in_order,
    a_deleted_log_is_gone_and_its_id_is_free,
    a_conversation_comes_back_as_it_was,
    every_branch_comes_back_with_its_files,
    shared_data_loses_none_of_several_racing_changes,
]
