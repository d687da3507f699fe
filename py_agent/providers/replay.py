"""A model that plays a recording at its own pace, while the tools really run."""

import asyncio
import inspect
import os
import re
from collections.abc import AsyncIterator, Sequence
from itertools import takewhile
from pathlib import Path
from time import monotonic

from py_agent.errors import ProviderError, UsageError
from py_agent.messages import Message, Usage
from py_agent.model import Chunk, Delta, Finish, Request
from py_agent.providers import recording
from py_agent.providers.recording import Exchange, RecordedText, Reply

_DEFAULT = "This demo plays recorded answers, and has none for that. Please try a suggestion."
# A wait shorter than a frame shows nothing, so such waits are saved up.
_SHORTEST_WAIT = 0.015


class Replay:
    """Answers the prompts in a file that `py-agent run --record` made.

    Any other prompt gets `default`, or with `strict` an error that shows the difference.
    `speed` multiplies the pace; `math.inf` never waits.
    """

    name = "replay"
    retries = 0
    #: A reply depends on the prompt alone, so the chat offers no attach button.
    takes_files = False

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        default: str = _DEFAULT,
        strict: bool = False,
        speed: float = 1,
    ) -> None:
        if not speed > 0:
            raise UsageError(f"speed is a number above 0, not {speed!r}.")
        frame = inspect.currentframe()
        caller = frame.f_back.f_globals if frame and frame.f_back else {}
        beside = Path(caller.get("__file__") or ".").parent / path
        try:
            content = (beside if beside.is_file() else Path(path)).read_bytes()
        except OSError as error:
            raise UsageError(
                f"The recording {path} cannot be read ({error.strerror}). Make it with "
                "`py-agent run --record`, and list it under `include` in the agent file."
            ) from None
        self._exchanges = recording.loads(content, str(path))
        self._default, self._strict, self._speed = default, strict, speed

    async def stream(self, request: Request) -> AsyncIterator[Chunk]:
        reply = self._reply(request.messages)
        due = monotonic()
        for key, piece in enumerate(reply.parts):
            words = re.findall(r"\s*\S{1,12}|\s+", piece.text) or [""]
            due += piece.wait / self._speed
            for index, word in enumerate(words):
                if index or len(words) == 1:
                    due += piece.seconds / self._speed / max(1, len(words) - 1)
                if (wait := due - monotonic()) > _SHORTEST_WAIT:
                    await asyncio.sleep(wait)
                yield Delta(piece.type, word, key, name=getattr(piece, "name", ""))
        yield Usage(reply.usage.input, reply.usage.output)
        yield Finish(reply.stop)

    def _reply(self, messages: Sequence[Message]) -> Reply:
        """The history says which reply is next, so a reloaded conversation carries on."""
        asked = [i for i, m in enumerate(messages) if m.role == "user" and m.source is None]
        prompts = [_plain(messages[i].text) for i in asked]
        exchange, steered = self._exchange(prompts)
        if exchange is None:
            return self._unrecorded(self._difference(messages[asked[-1]].text if asked else ""))
        played = sum(
            message.role == "assistant" and message.stop not in ("error", "aborted")
            for message in messages[asked[-1 - steered] :]
        )
        if played < len(exchange.replies):
            return exchange.replies[played]
        return self._unrecorded(
            f"Reply {played + 1} to {exchange.prompt!r} was asked for, and the recording has "
            f"{len(exchange.replies)}. Record it again."
        )

    def _exchange(self, prompts: list[str]) -> tuple[Exchange | None, int]:
        """The exchange that the last prompts belong to, and how many of them are its steering."""
        found: tuple[Exchange | None, int] = None, 0
        best = 0
        earlier: list[str] = []
        for exchange in self._exchanges:
            own = [_plain(text) for text in (exchange.prompt, *exchange.steering)]
            before = earlier if exchange.sub_agent is None else []
            for steered in range(len(own)):
                # Of two exchanges with one prompt, take the one whose past is most like ours.
                pairs = zip(reversed(prompts), reversed(before + own[: steered + 1]), strict=False)
                alike = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
                if alike > max(best, steered):
                    best, found = alike, (exchange, steered)
            before += own
        return found

    def _unrecorded(self, why: str) -> Reply:
        if self._strict:
            raise ProviderError("invalid_request", why)
        return Reply([RecordedText("text", self._default)])

    def _difference(self, prompt: str) -> str:
        from difflib import get_close_matches

        recorded = [exchange.prompt for exchange in self._exchanges]
        starts = {text[:500]: text for text in recorded}
        nearest = get_close_matches(prompt[:500], starts, 1, 0)
        if not nearest:
            return "The recording has no prompts."
        return (
            "This prompt (+) is not in the recording. The nearest one (-):\n"
            f"- {starts[nearest[0]]:.2000}\n+ {prompt:.2000}"
        )


def _plain(prompt: str) -> str:
    return " ".join(prompt.split()).casefold()
