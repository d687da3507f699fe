"""What a visitor attaches to a prompt."""

from base64 import b64encode

import pytest

from py_agent import Agent, Conversation, File, FileError, MemoryStore, UsageError, workspace
from py_agent.providers import Mock

PNG = b"\x89PNG" + bytes(range(256))


async def test_attachments_are_saved_and_named_and_images_ride_along_but_are_stored_once(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"x,y")
    store, agent, encoded = MemoryStore(), Agent(Mock(["ok"])), b64encode(PNG).decode()
    conversation = await Conversation.open(agent, store, "c")
    attachments = [tmp_path / "a.csv", ("b.png", PNG), File("c.txt", "text/plain", "aGk=")]
    await conversation.send("Look", attachments=attachments)
    assert dict(conversation.files) == {"a.csv": b"x,y", "b.png": PNG, "c.txt": b"hi"}
    conversation.files["b.png"] = b"changed"
    await conversation.close()
    prompt, names, image = (await Conversation.open(agent, store, "c")).messages[0].parts
    assert (prompt.text, names.text) == ("Look", "[Attached: a.csv, b.png, c.txt]")
    assert image == File("b.png", "image/png", encoded)
    assert "".join(await store.load("c")).count(encoded) == 1


async def test_an_attachment_never_overwrites_another_file():
    conversation = Conversation(Agent(Mock(["ok"])))
    conversation.files["a.txt"] = b"0"
    result = await conversation.send("", attachments=[("a.txt", b"1"), ("a.txt", b"2")])
    assert dict(conversation.files) == {"a.txt": b"0", "a-2.txt": b"1", "a-3.txt": b"2"}
    assert result.messages[0].text == "[Attached: a-2.txt, a-3.txt]"


async def test_attachments_of_one_name_take_the_first_path_that_is_free_or_has_their_bytes():
    conversation = Conversation(Agent(Mock(["ok"])))
    conversation.files.update({"a.txt": b"0", "a-3.txt": b"3"})
    contents = [b"1", b"4", b"3", b"0", b"1"]
    result = await conversation.send("", attachments=[("a.txt", data) for data in contents])
    assert result.messages[0].attachments == ("a-2.txt", "a-4.txt", "a-3.txt", "a.txt", "a-2.txt")


async def test_too_many_attachments_are_refused_before_any_is_read(tmp_path):
    missing = [tmp_path / f"{number}.txt" for number in range(10_001)]
    with pytest.raises(FileError, match="10,000 files, and these would make 10,001"):
        Conversation(Agent(Mock())).send("Look", attachments=missing)


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (("big.bin", bytes(101)), FileError),
        (("../out.txt", b""), FileError),
        (File("a.png", "image/png", "not base64!"), FileError),
        ("a.txt", UsageError),
    ],
)
async def test_a_refused_attachment_changes_nothing(bad, error, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_FILE_BYTES", 100)
    conversation = Conversation(Agent(Mock()))
    with pytest.raises(error):
        conversation.send("Look", attachments=[("fine.txt", b"1"), bad])
    assert not (conversation.files or conversation.messages or conversation.running)


async def test_queued_input_keeps_its_attachments_across_a_reopening():
    store, agent = MemoryStore(), Agent(Mock(["ok"]))
    conversation = await Conversation.open(agent, store, "c")
    await conversation.follow_up("And this", attachments=[("b.png", PNG)])

    reopened = await Conversation.open(agent, store, "c")

    assert [item.text for item in reopened.queued] == ["And this\n\n[Attached: b.png]"]
    assert reopened.files["b.png"] == PNG
    assert (await reopened.resume()).messages[0].parts[-1].media_type == "image/png"
