"""Says whether two prompts, or two answers, have the same words and numbers."""

import re
import unicodedata
from typing import Any

#: Sentence punctuation, in several scripts, and quotes.
_MARKS = ".,;:!?…¿¡—。、،؛؟।'\"`«»‹›「」『』"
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
_DASH = re.compile(rf"(?<={_LETTER}{_LETTER})([-\u2013]| [-\u2013] )(?={_LETTER})")
_QUOTED = re.compile(r"""(?<!\w)(['"])(.{1,500}?)\1(?!\w)""")
#: In a sum, brackets change the meaning.
_SUM = re.compile(r"[+*/^=\u00d7÷]|[\d)] ?- ?[\d(]")


def wording(text: str) -> tuple[str, ...]:
    """Its words, numbers and symbols, without case, spacing, quotes or sentence punctuation.

    A mark stays where it is part of a number or a word, as in 4.2, .5, 6', we're and !=.
    """
    plain = unicodedata.normalize("NFC", text.casefold()).translate(_PLAIN_FORMS)
    plain = _QUOTED.sub(r" \2 ", _DASH.sub(" ", plain))
    tokens = _TOKEN.findall(plain if _SUM.search(plain) else re.sub(r"[()]", " ", plain))
    return tuple(each for each in tokens if len(each) > 1 or each not in _MARKS) or tuple(tokens)


def is_verbatim(one: str, other: str) -> bool:
    """Apart from case and spacing."""
    return one.casefold().split() == other.casefold().split()


def is_same_answer(one: Any, other: Any) -> bool:
    """For JSON values. An answer may be a path or a code, so its punctuation counts."""
    if isinstance(one, str) and isinstance(other, str):
        return is_verbatim(one, other)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same_answer(one[k], other[k]) for k in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same_answer, one, other))
    return bool(one == other)
