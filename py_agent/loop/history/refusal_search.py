"""Searches for what made a provider refuse a request, by sending it again with less."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from py_agent.errors import ProviderError
from py_agent.messages import Message
from py_agent.model import MalformedReply

#: A message's id, and the name of one of its files. With no name, the whole message.
Key = tuple[str, str]

_ABOUT_IMAGES = r"(?i)image|vision|multimodal"
_ABOUT_FILES = rf"{_ABOUT_IMAGES}|pdf|document|media|\bfile"
_ABOUT_NUMBER = r"(?i)too many|(up to|at most|maximum of) \d+ images"
# Each costs a request, which the provider may refuse again.
_MOST_TRIED_ALONE = 5


def may_be_content(error: ProviderError) -> bool:
    """Whether something in the messages may be what the provider objects to."""
    if isinstance(error, MalformedReply):
        return False
    # Local servers and routers call a model with no vision their own fault, or not found.
    if error.kind in ("server", "not_found"):
        return bool(re.search(_ABOUT_IMAGES, error.message))
    return error.kind == "invalid_request" or error.too_large


def sets_to_leave_out(
    error: ProviderError, history: Sequence[Message], files: Mapping[Key, int]
) -> list[set[Key]]:
    """The sets to go without, in the order to try them. `files` has the size of each one sent."""
    unanswered = list(takewhile(_is_no_answer, reversed(history)))
    recent = {message.id for message in unanswered}
    new = sorted((key for key in files if key[0] in recent), key=files.__getitem__, reverse=True)
    old = set(files) - set(new)
    # The visitor has given up on all but the latest.
    prompts = [(m.id, "") for m in unanswered if m.role == "user" and m.source is None][1:]

    names_a_cause = error.too_large or bool(re.search(_ABOUT_FILES, error.message))
    sets = [*({key} for key in new[:_MOST_TRIED_ALONE] if names_a_cause), set(new)]
    if error.too_large or re.search(_ABOUT_NUMBER, error.message):
        sets = [old, *(old | each for each in sets)]
    sets += [set(prompts), set(files), {*files, *prompts}]
    sets = [each for place, each in enumerate(sets) if each and each not in sets[:place]]
    # A vague refusal may be a passing one, so nothing is blamed until it has come twice.
    return sets if names_a_cause or not sets else [set(), *sets]


def _is_no_answer(message: Message) -> bool:
    return message.role != "assistant" or message.stop == "error"
