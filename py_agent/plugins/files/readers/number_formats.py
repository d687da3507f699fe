"""Writes a cell's value with what its format means, such as a currency, and never rounds it."""

import re
from collections.abc import Callable
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any

Format = Callable[[float], str]

#: The formats that a file names by number alone, where they mean something. Those from 27 on are
#: the dates and times of East Asian and Thai editions. 5 to 8 are in the reader's own currency.
BUILT_IN = {
    **dict.fromkeys([9, 10, 67, 68], "0%"),
    **dict.fromkeys([*range(14, 23), *range(27, 37), 45, 47, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([*range(71, 79), 80, 81], "yyyy-mm-dd"),
    **dict.fromkeys([46, 79], "[h]:mm:ss"),
}

_TOKEN = re.compile(r'"[^"]*"?|\[[^]]*]?|[\\_*].|(?i:general|e[-+]0+)|.', re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+\.?\d*)]")
_SIGNS = ("-", "+", "(", ")")
_DIGITS = ("0", "#", "?")
#: With the letters that German, French, Finnish and Russian editions have for a day or a year.
_DATE_LETTERS = "ymdhsegbtjapvдмг"


def value_text(value: Any) -> str:
    """With no format."""
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds(), 3), 60)
        hours, minutes = divmod(int(minutes), 60)
        clock = f"{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if value.days < 0 else clock
    # An error, such as #DIV/0!, is an object.
    return str(getattr(value, "value", value))


def number_text(number: float) -> str:
    """0.1 + 0.2 is 0.3, as in Excel, but a number that needs over 15 digits keeps them all."""
    if -1e15 < number < 1e15 and (whole := int(number)) == number:
        return str(whole)
    exact = repr(number)
    if len(exact) < 15:
        return exact
    text = f"{number:.15g}"
    return text if len(text) < 15 and "e+" not in text else exact.removesuffix(".0")


def parse_format(code: str, *, is_1904: bool = False) -> Format | None:
    """For a format code of Excel's. None if it changes only how a number looks."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    formats = [_section(tokens, is_1904) for tokens in sections[:3] if "@" not in tokens]
    if not any(formats):
        return None
    if len(formats) == 1:
        return formats[0]
    conditions = [_CONDITION.search("".join(tokens)) for tokens in sections[: len(formats)]]
    return partial(_by_section, [each or number_text for each in formats], conditions)


def _by_section(
    formats: list[Format], conditions: list[re.Match[str] | None], number: float
) -> str:
    if not any(conditions):
        index = 1 if number < 0 else 2 if number == 0 and len(formats) > 2 else 0
        return formats[index](number)
    for format, condition in zip(formats, conditions, strict=True):
        limit = float(condition[2]) if condition else number
        relation = "<" if number < limit else ">" if number > limit else "="
        if not condition or relation in condition[1]:
            return format(number)
    return number_text(number)


def _section(tokens: list[str], is_1904: bool) -> Format | None:
    if any(re.fullmatch(r"(?i)\[(h+|m+|s+)]", token) for token in tokens):
        return lambda days: value_text(timedelta(days) if abs(days) < 1e8 else days)
    # Seconds may have decimals: `ss.00`.
    clock = re.sub(r"(?i)s\.0+", "s", "".join(token for token in tokens if len(token) == 1))
    if not re.search("[0#?]", clock) and set(clock.lower()) & set(_DATE_LETTERS):
        return partial(date_text, is_1904=is_1904)
    places = [at for at, each in enumerate(tokens) if each in _DIGITS or each.lower() == "general"]
    if not places:
        words = _literal(tokens).strip()
        # A dash stands for zero in accounts.
        has_words = any(map(str.isalnum, words)) and "-" not in words
        return (lambda number: f"{words} ({number_text(number)})") if has_words else None
    first, last = places[0], places[-1] + 1
    inside, after = tokens[first:last], tokens[last:]
    whole = inside[: inside.index(".")] if "." in inside else inside
    before_text, after_text = _literal(tokens[:first]), _literal(after)
    has_marks = bool(_literal(whole).strip(" ,\xa0'"))
    is_code = has_marks or whole.count("0") > 1 or (whole[:1] == ["0"] and last - first > 1)
    if after[:1] == [","] and has_marks:
        return None
    if is_code and {"/", ".", ","}.isdisjoint(inside) and "e" not in "".join(inside).lower():
        return partial(_as_code, before_text, inside, after_text)
    # A negative number keeps its minus sign, so it needs no brackets.
    prefix = _literal([each for each in tokens[:first] if each.strip('\\"') not in _SIGNS]).lstrip()
    suffix = _literal([each for each in after if each.strip('\\"') not in _SIGNS]).rstrip()
    if after[:1] == [","]:
        scale = 1000 ** len(re.findall(",*", "".join(after))[0])
        return lambda n: f"{number_text(n)} (shown as {prefix}{number_text(n / scale)}{suffix})"
    if not (prefix.strip() or suffix.strip()):
        return None
    decimals = 0 if "%" in tokens else inside[len(whole) :].count("0")
    return partial(with_unit, prefix, suffix, 100 ** tokens.count("%"), decimals)


def _literal(tokens: list[str]) -> str:
    """The text that these show as it is."""
    shown = []
    for token in tokens:
        if token[0] == '"':
            shown.append(token.strip('"'))
        elif token[0] == "\\":
            shown.append(token[1:])
        elif token.startswith("[$"):
            shown.append(token[2:-1].partition("-")[0])
        elif len(token) == 1 and token not in (*_DIGITS, ",", "."):
            shown.append(token)
    return "".join(shown)


def with_unit(prefix: str, suffix: str, scale: int, decimals: int, number: float) -> str:
    text = number_text(abs(number) * scale)
    if decimals and "e" not in text:
        whole, _, fraction = text.partition(".")
        text = f"{whole}.{fraction.ljust(decimals, '0')}"
    return f"{'-' if number < 0 else ''}{prefix}{text}{suffix}"


def _as_code(prefix: str, tokens: list[str], suffix: str, number: float) -> str:
    """A postal code or a phone number. Its digits fill the places from the right."""
    if not float(number).is_integer():
        return with_unit(prefix, suffix, 1, 0, number)
    digits, shown = list(str(abs(int(number)))), []
    for token in reversed(tokens):
        if token not in _DIGITS:
            shown.append(_literal([token]))
        elif digits or token == "0":
            shown.append(digits.pop() if digits else "0")
    sign = "-" if number < 0 and "-" not in prefix else ""
    return "".join([sign, prefix, *digits, *reversed(shown), suffix])


def date_text(days: float, *, is_1904: bool) -> str:
    # Excel counts a 29 February 1900.
    epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30 if days >= 60 else 31)
    if not 0 <= days < 2_900_000:
        return number_text(days)
    moment = epoch + timedelta(milliseconds=round(days * 86_400_000))
    return value_text(moment.time() if days < 1 else moment)
