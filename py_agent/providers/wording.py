"""Says whether two prompts, or two answers, have the same words and numbers."""

import re
import unicodedata
from typing import Any

#: Sentence punctuation, in several scripts, and quotes.
_MARKS = ".,;:!?…¿¡—。、،؛؟।'\"«»‹›「」『』"
_PLAIN_FORMS = (
    {full: full - 0xFEE0 for full in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(map(ord, "\u2018\u2019\u201a"), ord("'"))
    | dict.fromkeys(map(ord, "“”„"), ord('"'))
)
#: Kana and ideographs, which have no spaces between their words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W\d{_UNSPACED}]"
_TOKEN = re.compile(
    rf"""(?<![\w.!])[.!](?=\w)\w* | != | \d+(?:[{_MARKS}]+\d+)*['"]?
    | {_LETTER}+(?:'{_LETTER}+)* | \S""",
    re.VERBOSE,
)
_HYPHEN = re.compile(rf"(?<={_LETTER}{_LETTER})-(?={_LETTER})")


def wording(text: str) -> tuple[str, ...]:
    """Its words, numbers and symbols, without case, spacing, quotes or sentence punctuation.

    A mark stays where it is part of a number or a word, as in 4.2, .5, 6', we're and !=.
    """
    plain = unicodedata.normalize("NFC", text.casefold()).translate(_PLAIN_FORMS)
    tokens = _TOKEN.findall(_HYPHEN.sub(" ", plain))
    return tuple(each for each in tokens if len(each) > 1 or each not in _MARKS) or tuple(tokens)


def is_same_answer(one: Any, other: Any) -> bool:
    """For JSON values."""
    if isinstance(one, str) and isinstance(other, str):
        return wording(one) == wording(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same_answer(one[k], other[k]) for k in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same_answer, one, other))
    return bool(one == other)
