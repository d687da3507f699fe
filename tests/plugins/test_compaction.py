"""Long conversations."""

import sys

import pytest

from py_agent import Agent, AssistantMessage, Conversation, Finish, MemoryStore, Usage, UserMessage
from py_agent.plugins import Compaction
from py_agent.providers import Call, Fail, Mock
from tests.support.runs import check_request, finish, of_type, results


def tokens(request):
    return sum(len(message.text) for message in request.messages) / 4


def chat(turns):
    return [
        kind(f"{kind.__name__} {number} " + "word " * 40)
        for number in range(turns)
        for kind in (UserMessage, AssistantMessage)
    ]


def notes(conversation):
    return [message.text for message in conversation.messages if message.role == "note"]


async def read(page: int, size: int = 800) -> str:
    return f"page {page} " + "x" * size


async def test_nothing_changes_below_the_threshold():
    mock, history = Mock(["ok"], context_window=2000), chat(12)
    await Conversation(Agent(mock, plugins=[Compaction()]), history=history).send("go")
    assert list(mock.requests[0].messages[:-1]) == history


async def test_it_summarises_once_down_to_the_target_and_leaves_the_history_whole():
    mock, history = Mock(["The gist."], default="ok", context_window=2000), chat(15)
    agent, store = Agent(mock, plugins=[Compaction()]), MemoryStore()
    conversation = Conversation(agent, history=history)
    result = await finish(conversation.send("go"))
    asked, sent = mock.requests
    assert "UserMessage 0" in asked.messages[0].text and "The gist." in sent.messages[0].text
    assert 400 < tokens(sent) <= 800 and sent.last_user_text == "go"
    assert of_type(result, "notice")[0].data["how"] == "summarised"
    reloaded = await Conversation.restore(agent, store, conversation.export(), id=conversation.id)
    await reloaded.send("more")
    assert [m.text for m in mock.requests[2].messages[:-2]] == [m.text for m in sent.messages]
    assert notes(reloaded) == ["The gist."] and reloaded.messages[:30] == history


async def test_old_results_are_trimmed_first_and_stay_trimmed():
    pages = [Call("read", {"page": page, "size": 2400}) for page in range(7)]
    mock = Mock(pages, default="ok", context_window=4000)
    conversation = Conversation(Agent(mock, tools=[read], plugins=[Compaction()]))
    result = await finish(conversation.send("go"))
    assert [event.data["how"] for event in of_type(result, "notice")] == ["trimmed"]
    sent = results(mock.requests[-1].messages)
    assert "Trimmed" in sent[0].text and len(sent[-1].text) > 2400 and not notes(conversation)
    assert all(len(message.text) > 2400 for message in results(conversation.messages))


@pytest.mark.parametrize("summary", ["The gist.", Fail("quota"), ""])
async def test_a_long_run_stays_in_the_window_and_never_parts_a_call_from_its_result(summary):
    turns = [
        ["Thinking aloud. " * 20, *(Call("read", {"page": n * 3 + k}) for k in range(n % 3 + 1))]
        for n in range(30)
    ]
    mock, writer = Mock(turns, default="ok", context_window=3000), Mock(default=summary)
    conversation = Conversation(Agent(mock, tools=[read], plugins=[Compaction(model=writer)]))
    assert (await finish(conversation.send("the goal"))).text == "ok"
    for request in mock.requests:
        check_request(request)
        assert tokens(request) < 2400 and request.last_user_text == "the goal"
        assert all(message.status == "ok" for message in results(request.messages))
    most = 12 if summary == "The gist." else len(mock.requests)
    assert 1 < len(writer.requests) < most and all(tokens(r) < 2500 for r in writer.requests)
    assert len(notes(conversation)) == (len(writer.requests) if summary == "The gist." else 0)
    assert summary != "The gist." or "The gist." in writer.requests[1].messages[0].text


async def test_an_overflow_compacts_and_tries_again_even_with_no_known_window():
    mock = Mock([Fail("context_overflow"), "The gist.", "ok"])
    conversation = Conversation(Agent(mock, plugins=[Compaction()]), history=chat(10))
    assert (await finish(conversation.send("go"))).text == "ok"
    assert tokens(mock.requests[2]) < 0.45 * tokens(mock.requests[0])


async def test_a_summariser_that_raises_anything_leaves_trimming():
    mock = Mock([Fail("context_overflow"), "ok"])
    agent = Agent(mock, plugins=[Compaction(model=Mock(lambda request: 1 / 0))])
    assert (await Conversation(agent, history=chat(10)).send("go")).text == "ok"
    assert "left out" in mock.requests[1].messages[0].text


async def test_an_overflow_with_nothing_to_compact_ends_the_run():
    mock = Mock(default=Fail("context_overflow"))
    result = await finish(Conversation(Agent(mock, plugins=[Compaction()])).send("huge"))
    assert (result.outcome, len(mock.requests)) == ("context_overflow", 1)


async def test_one_result_larger_than_the_window_is_cut():
    mock = Mock([Call("read", {"page": 1, "size": 40_000})], default="ok", context_window=2000)
    await Conversation(Agent(mock, tools=[read], plugins=[Compaction()])).send("go")
    assert tokens(mock.requests[-1]) < 1600 and "page 1" in mock.requests[-1].tool_results[0].text


async def test_the_providers_own_count_outranks_the_estimate():
    history = [*chat(4), UserMessage("dense"), AssistantMessage("ok", usage=Usage(input=1900))]
    mock = Mock(["The gist.", "ok"], context_window=2000)
    conversation = Conversation(Agent(mock, plugins=[Compaction()]), history=history)
    await conversation.send("go")
    assert notes(conversation) == ["The gist."]


@pytest.mark.parametrize(("rules", "is_whole"), [(500, True), (1500, False)])
async def test_the_prompt_in_hand_outlasts_every_summary(rules, is_whole):
    prompt = "First. " + "A rule. " * rules + "What is the answer?"
    turns = [["Thinking aloud. " * 100, Call("read", {"page": n})] for n in range(20)]
    mock, writer = Mock(turns, default="ok", context_window=6000), Mock(default="The gist.")
    conversation = Conversation(Agent(mock, tools=[read], plugins=[Compaction(model=writer)]))
    await conversation.send(prompt)
    sent = mock.requests[-1].last_user_text
    assert len(notes(conversation)) > 1 and all(tokens(r) < 4800 for r in mock.requests)
    assert sent.startswith("First.") and sent.endswith("answer?") and (sent == prompt) == is_whole


def holding(most):
    """A model that refuses more than this many bytes, and has not said so."""

    def reply(request):
        if sum(len(message.text.encode()) for message in request.messages) > most:
            return Fail("context_overflow")
        return "ok" if request.tool_results else Call("dump")

    return Mock(reply)


@pytest.mark.parametrize("letter", ["x", "語"])
async def test_each_overflow_of_one_turn_makes_the_request_smaller(letter):
    async def dump() -> str:
        return letter * (45_000 // len(letter.encode()))

    compaction = Compaction(model=Mock(default="The gist."))
    agent = Agent(holding(4000), tools=[dump], plugins=[compaction])
    assert (await Conversation(agent).send("go")).text == "ok"


async def test_a_request_that_cannot_be_made_smaller_is_not_sent_again_and_again():
    mock = holding(4000)
    agent = Agent(mock, plugins=[Compaction(model=Mock(default="The gist."))])
    result = await finish(Conversation(agent, history=chat(1)).send("x" * 9000))
    assert (result.outcome, len(mock.requests)) == ("context_overflow", 3)


@pytest.mark.parametrize(
    ("replies", "kept"),
    [
        ([["The visitor wa", Finish("length")]], []),
        ([Fail("overloaded", retry_after=0), "The gist."], ["The gist."]),
    ],
)
async def test_a_summary_is_retried_and_is_used_only_if_whole(replies, kept):
    mock = Mock(["ok"], context_window=2000)
    agent = Agent(mock, plugins=[Compaction(model=Mock(replies))])
    conversation = Conversation(agent, history=chat(15))
    await conversation.send("go")
    assert notes(conversation) == kept and "visitor wa" not in mock.requests[0].messages[0].text


async def test_a_turn_takes_no_more_steps_for_all_that_has_been_summarised():
    async def steps(turns):
        agent = Agent(Mock(default="ok", context_window=2000), plugins=[Compaction()])
        conversation = Conversation(agent, history=chat(turns))
        await conversation.send("Summarise.")
        taken = []
        sys.setprofile(lambda _, event, __: taken.append(event))
        try:
            await conversation.send("Go on.")
        finally:
            sys.setprofile(None)
        assert len(notes(conversation)) == 1
        return len(taken)

    assert await steps(2000) < 1.2 * await steps(20)


@pytest.mark.parametrize("place", [0, 500, 1000])
@pytest.mark.parametrize("most", [10**6, 3000])
async def test_the_summariser_reads_every_word_of_a_long_paste(place, most):
    def summarise(request):
        text = request.messages[0].text
        if len(text) > most:
            return Fail("context_overflow")
        return "Wants metres." if "metres" in text else "Nothing much."

    paste = ["A line of the report. "] * 1000
    paste.insert(place, "Give lengths in metres. ")
    mock, writer = Mock(["ok"], context_window=4000), Mock(summarise)
    history = [UserMessage("".join(paste)), AssistantMessage("Read."), *chat(1)]
    await Conversation(Agent(mock, plugins=[Compaction(model=writer)]), history=history).send("go")
    assert "Wants metres." in mock.requests[0].messages[0].text
    assert all(tokens(request) <= 3200 for request in writer.requests)


async def test_a_result_that_is_trimmed_for_the_summariser_says_so_and_keeps_its_end():
    async def dump() -> str:
        return "x" * 20_000 + " Total: 81"

    mock = Mock([Call("dump"), "Read."], default="word " * 400, context_window=4000)
    writer = Mock(default="The gist.")
    conversation = Conversation(Agent(mock, tools=[dump], plugins=[Compaction(model=writer)]))
    while not writer.requests:
        await conversation.send("go")
    transcript = writer.requests[0].messages[0].text
    assert "Trimmed" in transcript and "Total: 81" in transcript


@pytest.mark.parametrize("window", [2000, None])
async def test_a_failed_summary_is_reported_and_tried_again_at_each_turn(window):
    mock = Mock([] if window else [Fail("context_overflow")], default="ok", context_window=window)
    writer = Mock([Fail("quota"), Fail("quota")], default="The gist.")
    agent = Agent(mock, plugins=[Compaction(model=writer)])
    conversation = Conversation(agent, history=chat(15))

    [notice] = of_type(await finish(conversation.send("go")), "notice")
    gap, *kept = mock.requests[-1].messages
    assert "could not be summarised" in gap.text
    assert (notice.data["how"], notice.data["missing"]) == ("dropped", 31 - len(kept))

    assert not of_type(await finish(conversation.send("more")), "notice")
    assert len(writer.requests) == 2

    saved = conversation.export()
    reloaded = await Conversation.restore(agent, MemoryStore(), saved, id=conversation.id)
    [notice] = of_type(await finish(reloaded.send("again")), "notice")
    assert notice.data["how"] == "summarised"
    assert "UserMessage 0" in writer.requests[2].messages[0].text
    asked = len(writer.requests)
    await reloaded.send("last")
    for request in mock.requests[-2:]:
        assert "The gist." in request.messages[0].text
        assert [each.text for each in request.messages[1:3]] == [each.text for each in kept[:2]]
    assert len(writer.requests) == asked


async def test_only_the_first_attempt_at_a_summary_is_retried():
    writer = Mock(default=Fail("overloaded", retry_after=0))
    agent = Agent(Mock(default="ok", context_window=2000), plugins=[Compaction(model=writer)])
    conversation = Conversation(agent, history=chat(15))
    for _ in range(3):
        await conversation.send("go")
    assert len(writer.requests) == 3 + 1 + 1


async def test_a_summary_goes_on_from_the_part_that_failed():
    writer = Mock(["The start.", ["The mid", Finish("length")]], default="The gist.")
    agent = Agent(Mock(default="ok", context_window=2000), plugins=[Compaction(model=writer)])
    conversation = Conversation(agent, history=chat(30))
    for _ in range(2):
        await conversation.send("go")
    _, failed, again, *_ = (request.messages[0].text for request in writer.requests)
    assert again == failed and "The start." in again and notes(conversation) == ["The gist."]
