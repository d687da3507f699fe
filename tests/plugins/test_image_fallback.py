"""Images for a model that cannot see."""

import pytest

from py_agent import Agent, Conversation, Finish, MemoryStore, UsageError
from py_agent.plugins import ImageFallback
from py_agent.providers import Fail, Mock
from tests.support.runs import finish

IMAGE = [("sign.png", b"\x89PNG one")]


def images(messages):
    return [part.name for message in messages for part in message.parts if part.type == "file"]


async def show(model, fallback, **options):
    conversation = Conversation(Agent(model, plugins=[fallback], **options))
    return await finish(conversation.send("Look", attachments=IMAGE))


async def test_a_placeholder_changes_only_the_request_and_only_for_a_model_without_vision():
    seeing, blind = Mock([Fail("quota")]), Mock(["ok"], vision=False)
    result = await show(seeing, ImageFallback(), fallbacks=[blind])
    assert images(seeing.requests[0].messages) == images(result.messages) == ["sign.png"]
    assert not images(blind.requests[0].messages)
    assert "sign.png was left out" in blind.requests[0].last_user_text


async def test_an_error_says_what_to_do():
    blind = Mock(vision=False)
    assert "cannot see images" in (await show(blind, ImageFallback("error"))).error.message
    assert not blind.requests


async def test_each_image_is_described_once_even_across_a_reload():
    eyes, blind = Mock(["It says STOP.", "A cat."]), Mock(default="ok", vision=False)
    agent, store = Agent(blind, plugins=[ImageFallback(model=eyes)]), MemoryStore()
    for attachments in (IMAGE, IMAGE, [("cat.png", b"\x89PNG two")]):
        await (await Conversation.open(agent, store, "c")).send("Look", attachments=attachments)
    assert [images(request.messages) for request in eyes.requests] == [["sign.png"], ["cat.png"]]
    assert "Transcribe" in eyes.requests[0].messages[0].text
    sent = "".join(message.text for message in blind.requests[-1].messages)
    assert (sent.count("It says STOP."), sent.count("A cat.")) == (2, 1)


async def test_a_failed_description_becomes_a_placeholder():
    blind = Mock(["ok"], vision=False)
    await show(blind, ImageFallback(model=Mock([Fail("server")])))
    assert "left out" in blind.requests[0].last_user_text


def test_describing_needs_a_model():
    with pytest.raises(UsageError, match="model="):
        ImageFallback("describe")


async def test_a_description_is_retried_and_is_used_only_if_whole():
    eyes = Mock([Fail("server", retry_after=0), ["A dose of 1", Finish("length")], "A dose of 15."])
    mock = Mock(default="ok", vision=False)
    conversation = Conversation(Agent(mock, plugins=[ImageFallback(model=eyes)]))
    await conversation.send("Look", attachments=[("a.png", b"\x89PNG")])
    await conversation.send("Again")
    first, second = (request.messages[0].text for request in mock.requests)
    assert "dose" not in first and "A dose of 15." in second
