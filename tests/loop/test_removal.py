"""What the visitor removes is gone: from the store, from requests and from exports."""

import asyncio
import json
import random
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from py_agent import (
    Agent,
    Block,
    Conversation,
    MemoryStore,
    StoreError,
    ToolContext,
    tool,
)
from py_agent.plugins import Compaction, Files, ImageFallback
from py_agent.providers import Call, Mock
from tests.support.runs import Gate, plugin, results
from tests.support.stores import FourMethods, dies_after

SECRET = "the combination is 4111"
PHOTO = b"\x89PNG " + SECRET.encode()
NOTES = ("notes.txt", SECRET.encode())

any_store = pytest.mark.parametrize("new_store", [MemoryStore, FourMethods])


def obey(request):
    """Makes the call that a prompt gives as JSON."""
    if request.tool_results or not request.last_user_text.startswith('["'):
        return "Noted."
    return Call(*json.JSONDecoder().raw_decode(request.last_user_text)[0])


def call(name, **arguments):
    return json.dumps([name, arguments])


def has_secret(lines):
    for line in lines:
        blob = json.loads(line.rstrip(",")) if line.startswith('{"type":"blob"') else {}
        if SECRET in line or SECRET.encode() in b64decode(blob.get("data", "")):
            return True
    return False


def is_exported(conversation):
    return has_secret([*conversation.export().splitlines(), conversation.export("markdown")])


async def is_sent(conversation, model):
    await conversation.send("What do you have?")
    sent = json.dumps([message.to_json() for message in model.requests[-1].messages])
    return SECRET in sent or b64encode(PHOTO).decode() in sent


async def opened(store, **options):
    model = Mock(obey)
    return await Conversation.open(Agent(model, **options), store, "c"), model


async def test_a_title_that_nobody_chose_follows_the_branch():
    store = MemoryStore()
    conversation, _ = await opened(store)
    first, _ = (await conversation.send("my card is 4111")).messages

    await conversation.edit(first.id, "hello")

    assert conversation.title == (await store.list())[0].title == "hello"
    assert "4111" not in conversation.export("markdown")
    assert (await opened(store))[0].title == "hello"
    await conversation.switch(first.id)
    assert conversation.title == (await store.list())[0].title == "my card is 4111"
    await conversation.rename("Mine")
    await conversation.edit(first.id, "again")
    assert conversation.title == (await store.list())[0].title == "Mine"


@any_store
async def test_a_deleted_file_leaves_every_branch_with_what_tools_read_of_it(new_store):
    store = new_store()
    conversation, model = await opened(store, plugins=[Files()])
    attachments = [NOTES, ("photo.png", PHOTO), ("kept.txt", b"Stays")]
    first = (await conversation.send("Here", attachments=attachments)).messages[0]
    await conversation.send(call("read_file", path="./notes.txt"))
    await conversation.send(call("edit_file", path="notes.txt", old="the", new="The"))
    await conversation.edit(first.id, call("search_files", query="combination"))
    await conversation.send(call("read_file", path="photo.png"))
    await conversation.send(call("read_file", path="kept.txt"))
    assert await is_sent(conversation, model) and is_exported(conversation)

    await conversation.delete_file("notes.txt")
    await conversation.delete_file("photo.png")

    assert results(conversation.messages)[-1].text == "Stays"
    assert not await is_sent(conversation, model)
    for again in (False, True):
        if again:
            conversation, model = await opened(store, plugins=[Files()])
        for version in conversation.versions(first.id):
            await conversation.switch(version)
            prompt = conversation.messages[0]
            assert prompt.deleted == ("notes.txt", "photo.png") and "deleted" in prompt.text
            assert list(conversation.files) == ["kept.txt"]
            assert not is_exported(conversation) and not await is_sent(conversation, model)
    if new_store is MemoryStore:
        assert not has_secret(await store.load("c")) and len(store._blobs["c"]) == 1


async def test_a_new_file_of_the_same_name_is_not_taken_for_the_deleted_one():
    conversation, model = await opened(MemoryStore())
    first = (await conversation.send("Old", attachments=[NOTES])).messages[0]
    await conversation.delete_file("notes.txt")

    await conversation.send("New", attachments=[("notes.txt", b"Fresh")])

    assert "".join(message.text for message in model.requests[-1].messages).count("Fresh") == 1
    await conversation.edit(first.id, "Edited")
    assert conversation.messages[0].attachments is None and not conversation.files


async def test_other_files_of_that_name_or_with_those_bytes_are_kept():
    conversation, _ = await opened(MemoryStore())
    first = (await conversation.send("One", attachments=[("a.png", b"\x89PNG one")])).messages[0]
    await conversation.edit(first.id, "Two", attachments=[("a.png", PHOTO), ("copy.png", PHOTO)])

    await conversation.delete_file("a.png")

    assert dict(conversation.files) == {"copy.png": PHOTO}
    assert [part.name for part in conversation.messages[0].parts[2:]] == ["copy.png"]
    await conversation.switch(first.id)
    assert dict(conversation.files) == {"a.png": b"\x89PNG one"}
    assert conversation.messages[0] == first


async def test_the_same_file_attached_again_on_another_branch_goes_too():
    conversation, _ = await opened(MemoryStore())
    first = (await conversation.send("One")).messages[0]
    await conversation.send("Here", attachments=[NOTES])
    await conversation.edit(first.id, "Two")
    await conversation.send("Here again", attachments=[NOTES])

    await conversation.delete_file("notes.txt")

    assert not is_exported(conversation)


async def test_a_file_that_a_call_wrote_leaves_its_arguments_and_is_marked_in_its_result():
    model = Mock([Call("write_file", {"path": "out.txt", "content": SECRET}), "Wrote it."])
    conversation = Conversation(Agent(model, plugins=[Files()]))
    await conversation.send("Write")

    await conversation.delete_file("out.txt")

    [result] = results(conversation.messages)
    assert result.text == "Wrote out.txt." and result.details["files"][0]["deleted"]
    assert not is_exported(conversation)


async def test_what_a_call_wrote_in_several_steps_goes():
    write = Call("write_file", {"path": "out.txt", "content": f"{SECRET}, or so"})
    edit = Call("edit_file", {"path": "out.txt", "old": SECRET, "new": "unknown"})
    conversation = Conversation(Agent(Mock([write, edit, "Done."]), plugins=[Files()]))
    await conversation.send("Write")

    await conversation.delete_file("out.txt")

    assert not is_exported(conversation)


@pytest.mark.parametrize("approval", [False, "propose"])
async def test_a_result_goes_if_its_call_read_the_file_without_naming_it(approval):
    @tool(approval=approval)
    def skim(ctx: ToolContext) -> list[str]:
        return [data.decode() for data in ctx.files.values()]

    conversation, model = await opened(MemoryStore(), tools=[skim])
    await conversation.send(call("skim"), attachments=[NOTES])
    for pending in conversation.pending:
        await conversation.decide(pending.call_id, approve=True)
        await conversation.resume()

    await conversation.delete_file("notes.txt")

    assert not is_exported(conversation) and not await is_sent(conversation, model)


async def test_a_call_that_is_running_cannot_bring_the_text_back():
    gate = Gate()

    async def slow(ctx: ToolContext) -> str:
        text = ctx.files.read_text("notes.txt")
        await gate.wait()
        return text

    conversation, _ = await opened(MemoryStore(), tools=[slow], plugins=[Files()])
    run = conversation.send(call("slow"), attachments=[NOTES])
    await gate.reached.wait()

    await conversation.delete_file("notes.txt")
    gate.open()

    assert "erased" in results((await run).messages)[0].text and not is_exported(conversation)
    await conversation.send(
        call("read_file", path="notes.txt"), attachments=[("notes.txt", b"New")]
    )
    assert results(conversation.messages)[-1].text == "New"


async def test_a_file_goes_under_the_name_that_it_had_before():
    def rename(ctx: ToolContext) -> None:
        ctx.files["b.png"] = ctx.files.pop("photo.png")

    conversation, model = await opened(MemoryStore(), tools=[rename])
    await conversation.send(call("rename"), attachments=[("photo.png", PHOTO)])

    await conversation.delete_file("b.png")

    assert not is_exported(conversation) and not await is_sent(conversation, model)


async def test_results_that_have_nothing_of_the_file_stay():
    def look_up(query: str) -> str:
        return "Found."

    conversation, _ = await opened(MemoryStore(), tools=[look_up], plugins=[Files()])
    await conversation.send(call("look_up", query="notes.txt"))
    await conversation.send(call("list_files"), attachments=[NOTES, ("other.txt", b"Other")])
    await conversation.send(call("read_file", path="other.txt"))
    before = results(conversation.messages)

    await conversation.delete_file("notes.txt")

    assert results(conversation.messages) == before


async def test_a_file_that_a_tool_deletes_is_still_there_for_earlier_prompts():
    def tidy(ctx: ToolContext) -> None:
        del ctx.files["notes.txt"]

    conversation, _ = await opened(MemoryStore(), tools=[tool(sandbox=False)(tidy)])
    await conversation.send("Here", attachments=[NOTES])
    prompt = (await conversation.send(call("tidy"))).messages[0]

    await conversation.edit(prompt.id, "Leave it")

    assert list(conversation.files) == ["notes.txt"]


@pytest.mark.parametrize("fallback", [ImageFallback, type("Describer", (ImageFallback,), {})])
async def test_a_description_and_a_summary_of_the_file_go_too(fallback):
    reader = Mock(lambda request: SECRET if SECRET in str(request.messages) else "A summary.")
    model = Mock(obey, vision=False, context_window=2000)
    plugins = [fallback(model=Mock([SECRET])), Compaction(model=reader)]
    conversation = Conversation(Agent(model, plugins=plugins))
    await conversation.send("Look", attachments=[("photo.png", PHOTO)])
    while not reader.requests:
        await conversation.send("Go on. " * 100)
    assert any(SECRET in each.text for each in conversation.messages if each.role == "note")

    await conversation.delete_file("photo.png")

    assert not is_exported(conversation) and not await is_sent(conversation, model)


async def test_a_file_is_deleted_while_a_sub_agent_works():
    gate = Gate(sandbox=False)
    helper = Agent(Mock([Call("wait"), "Helped."]), name="helper", tools=[gate.tool])
    conversation, model = await opened(MemoryStore(), sub_agents=[helper])
    run = conversation.send(call("delegate_to_helper", task="Go"), attachments=[("p.png", PHOTO)])
    await gate.reached.wait()

    await conversation.delete_file("p.png")
    gate.open()

    assert results((await run).messages)[0].text == "Helped."
    assert not model.requests[-1].messages[0].parts[2:]


async def test_a_failed_deletion_changes_nothing(monkeypatch):
    store = MemoryStore()
    conversation, _ = await opened(store)
    await conversation.send("Here", attachments=[("photo.png", PHOTO)])
    before = await store.load("c"), conversation.messages
    dies_after(0, monkeypatch, store)

    with pytest.raises(StoreError):
        await conversation.delete_file("photo.png")

    assert (await store.load("c"), conversation.messages) == before and conversation.files


async def take_back(conversation):
    await conversation.follow_up(SECRET, attachments=[NOTES])
    await conversation.withdraw(conversation.queued[0].id)


async def block(conversation):
    await conversation.steer(f"Forbidden: {SECRET}", attachments=[NOTES])
    await conversation.resume()


async def retract(conversation):
    await conversation.rate(conversation.messages[-1].id, "down", comment=SECRET)
    await conversation.rate(conversation.messages[-1].id, None)


async def rename(conversation):
    await conversation.rename(SECRET)
    await conversation.rename("Plain")


@any_store
@pytest.mark.parametrize("remove", [take_back, block, retract, rename])
async def test_what_is_withdrawn_blocked_or_replaced_is_gone(new_store, remove):
    guard = plugin(before_input=lambda ctx, m: Block("No.") if "Forbidden" in m.text else None)
    store = new_store()
    conversation, _ = await opened(store, plugins=[guard])
    await conversation.send("Hello")

    await remove(conversation)

    reopened, _ = await opened(store)
    assert not is_exported(conversation) and not is_exported(reopened)
    assert (reopened.messages, reopened.title) == (conversation.messages, conversation.title)
    assert new_store is FourMethods or not has_secret(await store.load("c"))


async def test_a_second_writer_cannot_bring_back_what_was_removed():
    store = MemoryStore()
    conversation, _ = await opened(store)
    await conversation.rename(SECRET)
    stale, _ = await opened(store)

    await conversation.rename("Plain")

    with pytest.raises(StoreError, match="changed elsewhere"):
        await stale.follow_up("Hello")


@pytest.mark.parametrize("verb", ["edit", "regenerate"])
async def test_a_new_branch_leaves_a_later_queued_prompts_file_behind(verb):
    conversation, _ = await opened(MemoryStore())
    await conversation.follow_up("First", attachments=[("first.txt", b"1")])
    await conversation.follow_up("Second", attachments=[("second.txt", b"2")])
    first = (await conversation.resume()).messages[0]

    await (
        conversation.edit(first.id, "Edited")
        if verb == "edit"
        else conversation.regenerate(first.id)
    )

    assert list(conversation.files) == ["first.txt"]


@pytest.mark.parametrize("seed", range(30))
async def test_any_mix_of_branches_and_deletions_reopens_and_exports_as_it_stands(seed):
    pick, stores = random.Random(seed), [MemoryStore(), FourMethods()]
    conversation, _ = await opened(store := stores[seed % 2], plugins=[Files()])
    await conversation.send("Begin")
    for _ in range(25):
        name = pick.choice(["a.png", "b.png"])
        files = [(name, b"\x89PNG" + pick.choice([b"1", b"2", b"3"]))]
        prompt = pick.choice([each for each in conversation.messages if each.role == "user"]).id
        match pick.randrange(6):
            case 0:
                await conversation.send(call("read_file", path=name), attachments=files)
            case 1:
                await conversation.edit(prompt, "Edited", attachments=pick.choice([None, files]))
            case 2:
                await conversation.regenerate(prompt)
            case 3:
                await conversation.switch(pick.choice(conversation.versions(prompt)))
            case 4 if name in conversation.files:
                data = conversation.files[name]
                await conversation.delete_file(name)
                parts = [p for m in conversation.messages for p in m.parts if p.type == "file"]
                assert (name, data) not in [(p.name, b64decode(p.data)) for p in parts]
                assert name not in conversation.files
    agent = Agent(Mock())
    copies = await asyncio.gather(
        Conversation.open(agent, store, "c"),
        Conversation.restore(agent, MemoryStore(), conversation.export()),
    )
    for copy in copies:
        assert (copy.messages, dict(copy.files)) == (
            conversation.messages,
            dict(conversation.files),
        )
        assert copy.export() == conversation.export()


async def test_the_frozen_log_with_a_deletion_still_reads():
    store = FourMethods()
    store.logs["c"] = Path(__file__).with_name("log-v2-erased.jsonl").read_text().splitlines()

    conversation, _ = await opened(store)

    assert conversation.messages[0].deleted == ("photo.png", "notes.txt")
    assert not conversation.files and not is_exported(conversation)
