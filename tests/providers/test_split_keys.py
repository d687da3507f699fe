"""A provider's key stays hidden however the reply is cut into deltas."""

import json

import pytest

from py_agent import Agent, Conversation
from py_agent.providers import OpenAIChat
from tests.providers.wire import Playback, chat, chat_call, sse
from tests.support.runs import finish, of_type

KEY = "zq-4fJ8s0Qz7Lk2Xw9Rt6Yb3Nv1z"
EVENTS = {
    "text": lambda piece: chat(content=piece),
    "thinking": lambda piece: chat(reasoning=piece),
    "tool_call": lambda piece: chat_call(piece, index=0),
}


async def streamed(kind, pieces):
    """The deltas of that kind which listeners got, and the reply. No two pieces come together."""
    start = [chat_call("", "note", index=0, id="c1")] if kind == "tool_call" else []
    events = [*start, *map(EVENTS[kind], pieces), chat("length")]
    conversation = Conversation(
        Agent(OpenAIChat("m", api_key=KEY)), host=Playback(*map(sse, events))
    )
    result = await finish(conversation.send("Hi"))
    reply = conversation.messages[1]
    deltas = [each for each in of_type(result, "part_delta") if each.message_id == reply.id]
    return [each.text for each in deltas if each.kind == kind], reply


@pytest.mark.parametrize("kind", EVENTS)
@pytest.mark.parametrize("size", [1, 2, 7, 20, 40])
async def test_a_key_in_pieces_reaches_no_listener(kind, size):
    text = json.dumps({"said": f"zq-{KEY}{KEY} is a fizz"})
    deltas, _ = await streamed(kind, [text[at : at + size] for at in range(0, len(text), size)])
    assert "".join(deltas) == '{"said": "zq-[redacted][redacted] is a fizz"}'


async def test_only_what_may_start_a_key_waits_and_none_of_it_is_lost():
    deltas, reply = await streamed("text", ["One ", "quiz", "zes, one quiz"])
    assert deltas == ["One ", "qui", "zzes, one qui", "z"] and reply.text == "".join(deltas)


async def test_a_reply_that_is_cut_off_inside_a_key_does_not_give_most_of_it():
    deltas, reply = await streamed("text", ["It is ", KEY[:10], KEY[10:-2]])
    assert "".join(deltas) == reply.text == "It is [redacted]"


async def interrupted(pieces):
    """What listeners and the reply have of a text with reasoning after each piece."""
    events = [each for piece in pieces for each in (chat(content=piece), chat(reasoning="Hm."))]
    host = Playback(*map(sse, [*events, chat("stop")]))
    result = await finish(Conversation(Agent(OpenAIChat("m", api_key=KEY)), host=host).send("Hi"))
    heard = "".join(each.text for each in of_type(result, "part_delta") if each.kind == "text")
    return heard, [part.text for part in result.messages[-1].parts if part.type == "text"]


@pytest.mark.parametrize("size", [1, 3, 14, 20])
async def test_reasoning_between_the_pieces_of_a_key_does_not_let_it_through(size):
    heard, parts = await interrupted([KEY[at : at + size] for at in range(0, len(KEY), size)])
    assert heard == "".join(parts) and heard.replace("[redacted]", "") in KEY[:16]


async def test_what_only_began_like_a_key_stays_in_its_own_part():
    pieces = ["A quiz", "q-", "z", "zes."]
    assert await interrupted(pieces) == ("".join(pieces), pieces)
