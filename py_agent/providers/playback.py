"""Finds the recorded reply that is true after a history, or says why there is none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from py_agent.messages import UserMessage
from py_agent.model import LoggedHistory
from py_agent.providers.exchanges import ExchangeReader
from py_agent.providers.recording import Exchange, Outcome, Reply, outcomes_within
from py_agent.providers.wording import is_same_answer, is_verbatim, wording

_DEMO = "This demo plays recorded answers"
_CUT_SHORT = ("interrupted", "skipped", "waiting")


@dataclass(frozen=True)
class Unrecorded:
    for_visitor: str
    for_author: str


class Playback:
    """One recording. It keeps no position, so a conversation that was reloaded carries on."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        tasks = [each.task for exchange in exchanges for each in exchange.outcomes() if each.task]
        self._exchanges = [*exchanges, *tasks]
        self._by_id = {each.id: each for each in exchanges if each.id is not None}
        self._by_prompt = defaultdict[tuple[str, ...], list[Exchange]](list)
        for exchange in self._exchanges:
            self._by_prompt[wording(exchange.prompt)].append(exchange)
        self._said = {(r.text, r.calls) for each in self._exchanges for r in each.replies}
        self._agents = {reply.agent for each in self._exchanges for reply in each.replies}

    def with_prompt(self, prompt: str) -> list[Exchange]:
        """Those that also have its punctuation come first."""
        found = self._by_prompt.get(wording(prompt), [])
        return sorted(found, key=lambda each: not is_verbatim(each.prompt, prompt))

    def next_reply(self, history: LoggedHistory) -> Reply | Unrecorded:
        reader = ExchangeReader(history, self._is_steering, {})
        # From the top, so that it knows which call each sub-agent's history is under.
        reader.read()
        *past, live = reader.read(history.under) or [Exchange(prompt="", replies=[])]
        recorded = self._candidates(reader, history.under)
        # After a handoff, the agent that was recorded is not there to speak, nor are its tools.
        agent = live.agent or history.agent
        candidates = [e for e in recorded if agent not in self._agents or e.agent in (None, agent)]
        if recorded and not candidates:
            return Unrecorded(
                f"{_DEMO}, and recorded that with another agent. Try a new conversation.",
                f"{live.prompt!r} was recorded with {recorded[0].agent}, and {agent} is answering.",
            )
        fitting = [each for each in candidates if self._fits(each.replies, live.replies)]
        fitting.sort(key=lambda each: _closeness(each.replies, live.replies), reverse=True)
        for exchange in fitting:
            if len(exchange.replies) > len(live.replies):
                return exchange.replies[len(live.replies)]
        return (
            self._after_other_outcomes(candidates[0], live)
            if candidates
            else self._unknown(past, live)
        )

    def _is_steering(self, live: Exchange, message: UserMessage) -> bool:
        said = [*live.steering, message.written]
        recorded = self.with_prompt(live.prompt)
        return any(
            [*map(wording, e.steering[: len(said)])] == [*map(wording, said)] for e in recorded
        )

    def _candidates(self, reader: ExchangeReader, under: str) -> list[Exchange]:
        """What the latest exchange of a history may be playing, the likeliest first."""
        *past, live = reader.read(under) or [Exchange(prompt="", replies=[])]
        if under in reader.places:
            above, place = reader.places[under]
            *done, caller = reader.read(above)[-1].replies
            tasks = [
                outcome.task
                for each in self._candidates(reader, above)
                if self._fits(each.replies, done)
                for reply in each.replies[len(done) : len(done) + 1]
                if self._is_same(reply, caller)
                for outcome in (reply.outcomes or [])[place : place + 1]
                if outcome.task
            ]
            if tasks:
                return tasks
        found = [
            each
            for each in self.with_prompt(live.prompt)
            if _files(each) == _files(live) and not self._missing(each, past)
        ]
        return sorted(found, key=lambda each: self._likeness(each, past, live), reverse=True)

    def _past(self, exchange: Exchange) -> list[Exchange]:
        """The latest first."""
        past = []
        while exchange.follows is not None:
            exchange = self._by_id[exchange.follows]
            past.append(exchange)
        return past

    def _likeness(
        self, recorded: Exchange, past: list[Exchange], live: Exchange
    ) -> tuple[int, bool, int]:
        before = self._past(recorded)
        pairs = zip(before, reversed(past), strict=False)
        alike = takewhile(lambda pair: wording(pair[0].prompt) == wording(pair[1].prompt), pairs)
        is_exact = is_verbatim(recorded.prompt, live.prompt)
        return sum(each.has_input for each in before), is_exact, len(list(alike))

    def _missing(self, recorded: Exchange, past: list[Exchange]) -> Exchange | None:
        """The first exchange that it was recorded after, and that went otherwise here.

        One in which the visitor gave nothing may be left out, or stopped half-way.
        """
        latest = {wording(each.prompt): each for each in past}
        before = defaultdict[tuple[str, ...], list[Exchange]](list)
        for each in reversed(self._past(recorded)):
            before[wording(each.prompt)].append(each)
        for prompt, tries in before.items():
            live = latest.get(prompt)
            if given := [each for each in tries if each.has_input]:
                if not (live and self._went_alike(given[-1], live)):
                    return given[-1]
            elif live and not any(self._began_alike(each, live) for each in tries):
                return tries[-1]
        return None

    def _went_alike(self, recorded: Exchange, live: Exchange) -> bool:
        shared = min(len(recorded.replies), len(live.replies))
        rest = [*recorded.replies[shared:], *live.replies[shared:]]
        return (
            _files(recorded) == _files(live)
            and self._fits(recorded.replies, live.replies[:shared])
            and not any(reply.outcomes for reply in rest)
        )

    def _began_alike(self, recorded: Exchange, live: Exchange) -> bool:
        if all(reply.outcomes is None for reply in recorded.replies):
            return not any(each.status == "denied" for each in live.outcomes())
        whole = takewhile(lambda reply: not _was_cut_short(reply), live.replies)
        return not live.files and self._fits(recorded.replies, list(whole)[: len(recorded.replies)])

    def _fits(self, recorded: Sequence[Reply], live: Sequence[Reply]) -> bool:
        """Whether the recorded replies begin with the live ones, and had their outcomes."""
        return len(recorded) >= len(live) and all(
            self._is_same(one, other)
            and self._has_same_outcomes(one.outcomes, other.outcomes or [])
            for one, other in zip(recorded, live, strict=False)
        )

    def _is_same(self, recorded: Reply, live: Reply) -> bool:
        # The visitor decides on a call, and a model leads up to it in other words each time.
        if live.calls and recorded.outcomes is not None:
            return recorded.calls == live.calls
        if (live.text, live.calls) in self._said:
            return (recorded.text, recorded.calls) == (live.text, live.calls)
        # A guardrail has reworded it, or another model wrote it.
        return recorded.outcomes is None or recorded.calls == live.calls

    def _has_same_outcomes(self, recorded: list[Outcome] | None, live: list[Outcome]) -> bool:
        if recorded is None:
            return not any(each.status == "denied" for each in outcomes_within(live))
        return len(recorded) == len(live) and all(
            (one.name, one.status) == (other.name, other.status)
            and (one.reason is None or wording(one.reason) == wording(other.reason or ""))
            and is_same_answer(one.answers, other.answers)
            and self._has_same_outcomes(one.calls, other.calls)
            and self._is_same_task(one.task, other.task)
            for one, other in zip(recorded, live, strict=True)
        )

    def _is_same_task(self, recorded: Exchange | None, live: Exchange | None) -> bool:
        if recorded and live:
            is_whole = len(recorded.replies) == len(live.replies)
            return is_whole and self._fits(recorded.replies, live.replies)
        return recorded is live

    def _after_other_outcomes(self, recorded: Exchange, live: Exchange) -> Unrecorded:
        count = len(live.replies)
        for_visitor = f"{_DEMO}, and did not record what comes after this."
        asked = f"Reply {count + 1} to {recorded.prompt!r} was asked for"
        for one, other in zip(recorded.replies, live.replies, strict=False):
            if not self._fits([one], [other]):
                expected = _described(one.outcomes) if one.outcomes is not None else "no denial"
                return Unrecorded(
                    f"{for_visitor}{_hint(outcomes_within(one.outcomes or []))}",
                    f"{asked} after other outcomes (+) than it was recorded after (-):\n"
                    f"- {expected:.2000}\n+ {_described(other.outcomes or []):.2000}",
                )
        why = f"{asked}, and the recording has {len(recorded.replies)}. Record it again."
        return Unrecorded(for_visitor, why)

    def _unknown(self, past: list[Exchange], live: Exchange) -> Unrecorded:
        from difflib import get_close_matches

        recorded = self.with_prompt(live.prompt)
        for each in recorded:
            if _files(each) == _files(live) and (missing := self._missing(each, past)):
                return Unrecorded(
                    f"{_DEMO}, and recorded that only after “{missing.prompt}”."
                    f"{_hint(missing.outcomes())}",
                    f"{live.prompt!r} was recorded after {missing.prompt!r}, which has not had "
                    "the same files, replies and outcomes here.",
                )
        if recorded:
            names = ", ".join(_files(recorded[0])) or "no file"
            return Unrecorded(
                f"{_DEMO}, and has none for that file. Try a suggestion in a new conversation.",
                f"{live.prompt!r} was recorded with other attachments: {names}.",
            )
        for_visitor = f"{_DEMO}, and has none for that. Please try a suggestion."
        starts = {each.prompt[:500]: each.prompt for each in self._exchanges}
        nearest = get_close_matches(live.prompt[:500], starts, 1, 0)
        if not nearest:
            return Unrecorded(for_visitor, "The recording has no prompts.")
        return Unrecorded(
            for_visitor,
            "This prompt (+) is not in the recording. The nearest one (-):\n"
            f"- {starts[nearest[0]]:.2000}\n+ {live.prompt:.2000}",
        )


def _files(exchange: Exchange) -> dict[str, str]:
    return {file.name: file.sha256 for file in exchange.files}


def _was_cut_short(reply: Reply) -> bool:
    return any(each.status in _CUT_SHORT for each in outcomes_within(reply.outcomes or []))


def _closeness(recorded: Sequence[Reply], live: Sequence[Reply]) -> tuple[int, int]:
    """Best is a reply to the visitor's own reason, and then one after the very same words."""
    pairs = list(zip(recorded, live, strict=False))
    outcomes = (each for one, _ in pairs for each in outcomes_within(one.outcomes or []))
    return sum(bool(each.reason) for each in outcomes), sum(a.text == b.text for a, b in pairs)


def _described(outcomes: list[Outcome]) -> str:
    described = []
    for each in outcomes_within(outcomes):
        given = [*each.answers, each.reason] if each.reason else each.answers
        described.append(" ".join([each.name, each.status, *map(repr, given)]))
    return ", ".join(described) or "no calls"


def _hint(outcomes: Iterable[Outcome]) -> str:
    """What was done in the recording, as a visitor could not guess a form's answers."""
    given = []
    for each in outcomes:
        if each.approved or each.status == "denied":
            decision = "an approval" if each.approved else "a denial"
            given.append(f"{decision} with “{each.reason}”" if each.reason else decision)
        given += ("a refusal" if a is None else f"the answer “{_shown(a)}”" for a in each.answers)
    return f" The recording has {', then '.join(given):.1000}." if given else ""


def _shown(answer: object) -> str:
    if isinstance(answer, dict):
        return "; ".join(f"{name}: {_shown(value)}" for name, value in answer.items())
    return ", ".join(map(_shown, answer)) if isinstance(answer, list) else str(answer)
