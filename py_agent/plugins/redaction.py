"""Hides secrets in what tools return and report, and in attached text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from py_agent.errors import UsageError
from py_agent.messages import Message, Text, ToolCall
from py_agent.model import Request
from py_agent.plugin import Plugin, PluginContext
from py_agent.tool import ToolResult
from py_agent.toolkit import KEY_SHAPES, Steps, parse_json, sliced

_HIDDEN = "[redacted]"

# The words before "token" in the name of a cursor, which the model has to send back.
_CURSOR_ENDINGS = (
    *("continuation", "pagination", "idempotency", "cursor", "server change"),
    *("[_.-]next", "(?-i:Next)", "next sync", "next forward", "next backward"),
    *("next page", "prev page", "previous page", "start page", "first page", "last page"),
    *("current page", "result page", "results page", r"(?<!\bfb)(?<!facebook)\.page"),
)
# These must be the whole of it: `github_sync_token` and `fb_page_token` are credentials.
_CURSOR_NAMES = (
    *("page", "paging", "next", "prev", "previous", "after", "since", "scroll", "max"),
    *("continue", "resume", "resumption", "change", "sync", "delta", "skip", "%24delta", "%24skip"),
)
_WHOLE_NAME = r"(?:(?<![\w.-])|(?<=--))"
_NOT_A_CURSOR = "".join(
    f"(?<!{words} token)".replace(" ", gap)
    for words in (*_CURSOR_ENDINGS, *(_WHOLE_NAME + name for name in _CURSOR_NAMES))
    for gap in ("", "[_-]")
)
# Each ends a secret's name, so `max_tokens` and `token_count` do not match.
_NAMES = (
    "pass(?:word|wd|phrase)",
    "secrets?",
    "credentials?",
    "authorization",
    "cookies?",
    "(?:api|access|secret|private|signing|encryption)[_ -]?keys?",
    # In capitals it is an environment variable, and seldom a cursor.
    f"token(?:(?<=(?-i:TOKEN))(?<!next_page_token)|{_NOT_A_CURSOR})",
)
_LONGEST_NAME = 64
# A site may publish the last two on purpose, so the build does not look for them.
_SHAPES = (
    *KEY_SHAPES,
    r"(?<![\w-])eyJ[\w-]{6,}\.[\w-]{3,}\.[\w-]*",
    r"(?<=\b(?i:bearer) )(?![a-z]{1,19}\b(?![-.~+/=]\w))[\w.~+/=-]{6,}",
)
_URL_PASSWORD = r"(://[^\s/:@]{0,200}:)[^\s/@]{1,200}(?=@)"
# A header's value runs to the end of its line: the first cookie is seldom the one that matters.
_HEADER = r"""(?i)(\b(?:cookie|authorization):[ \t]*+)[^\r\n"'\\]+"""
# Where a name and its value are two fields, as in a HAR file or a container's environment.
_NAME_FIELDS = ("name", "key")
_VALUE = (
    r"""(\\"(?:[^"\\\n]++|\\[^"\n])*+\\"|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'"""
    r"|(?:(?:bearer|basic|token) )?[^\s,;&]+)"
)
_JSON_START = re.compile(r"\s*+[{\[]")
#: How many characters are searched between two chances to pause.
_STRETCH = 4096


class _Rule:
    """Hides what a pattern matches, or what follows its first group if that is a label."""

    def __init__(self, pattern: str, *, is_labelled: bool = False) -> None:
        self._pattern = re.compile(pattern)
        self._hidden = (lambda found: found[1] + _HIDDEN) if is_labelled else lambda _: _HIDDEN

    def hide(self, text: str) -> Steps[str]:
        """As `sub` would. A match begins in the stretch being searched, and may end anywhere."""
        if len(text) <= _STRETCH or not self._up_to_match:
            yield
            return self._pattern.sub(self._hidden, text)
        pieces, copied, at = [], 0, 0
        while at <= len(text):
            yield
            if not (before := self._up_to_match.match(text, at)):
                at += _STRETCH
                continue
            found = self._pattern.match(text, before.end())
            if not (found and found[0]):
                # `sub` has rules of its own for what follows an empty match.
                return self._pattern.sub(self._hidden, text)
            pieces += [text[copied : found.start()], self._hidden(found)]
            copied = at = found.end()
        return "".join([*pieces, text[copied:]])

    @cached_property
    def _up_to_match(self) -> re.Pattern[str] | None:
        """None for the rare pattern that cannot stand inside another."""
        source, flags = self._pattern.pattern, self._pattern.flags
        # Flags for the whole pattern may stand only at its start, and it may end in a comment.
        source = re.sub(r"\A(\s*\(\?[aiLmsux]+\))+", "", source) + "\n" * bool(flags & re.VERBOSE)
        with suppress(re.error):
            return re.compile(f"(?s:.{{0,{_STRETCH}}}?)(?={source})", flags)
        return None


class Redaction(Plugin):
    """`keys` are more secret names and `patterns` more secret shapes."""

    redacts = True

    def __init__(self, *, keys: Sequence[str] = (), patterns: Sequence[str] = ()) -> None:
        if isinstance(keys, str) or isinstance(patterns, str):
            raise UsageError("Redaction takes a list for keys and for patterns.")
        names = "|".join((*_NAMES, *map(re.escape, keys)))
        self._longest_name = max([_LONGEST_NAME, *map(len, keys)])
        self._name = re.compile(rf"(?:{names})\Z", re.IGNORECASE)
        pair = rf"""(?i)((?:{names})(?:\\?["'])?[ \t]{{0,8}}[:=][ \t]{{0,8}}){_VALUE}"""
        try:
            self._rules = [
                _Rule("|".join(_SHAPES)),
                *map(_Rule, patterns),
                _Rule(_URL_PASSWORD, is_labelled=True),
                _Rule(_HEADER, is_labelled=True),
                _Rule(pair, is_labelled=True),
            ]
        except re.error as error:
            raise UsageError(f"Redaction: {error.pattern!r} is not a pattern: {error}.") from None

    @sliced
    def transform(self, ctx: PluginContext, request: Request) -> Steps[Request]:
        messages = list(request.messages)
        for place, message in enumerate(messages):
            if message.role == "user" and message.source == "attachments":
                messages[place] = yield from self._clean_message(message)
        return replace(request, messages=messages)

    @sliced
    def tool_progress(self, ctx: PluginContext, call: ToolCall, update: Any) -> Steps[Any]:
        return self._clean(update)

    @sliced
    def after_tool(
        self, ctx: PluginContext, call: ToolCall, result: ToolResult
    ) -> Steps[ToolResult]:
        content = yield from self._clean(result.content)
        details = yield from self._clean(result.details)
        return replace(result, content=content, details=details)

    def _clean_message(self, message: Message) -> Steps[Message]:
        known: list[Message] = message.memo(self, list)
        if not known:
            parts = list(message.parts)
            for place, part in enumerate(parts):
                if part.type == "text":
                    parts[place] = Text((yield from self._clean_text(part.text)))
            known.append(replace(message, parts=tuple(parts)))
        return known[0]

    def _clean(self, value: Any) -> Steps[Any]:
        if isinstance(value, dict):
            return (yield from self._clean_fields(value))
        if isinstance(value, list):
            items = []
            for item in value:
                items.append((yield from self._clean(item)))
                yield
            return items
        if not isinstance(value, str):
            return value
        if _JSON_START.match(value):
            with suppress(ValueError):
                yield
                parsed = parse_json(value)
                yield
                cleaned = yield from self._clean(parsed)
                if cleaned == parsed:
                    return value
                yield
                return to_json(cleaned, inf_nan_mode="null").decode()
        return (yield from self._clean_text(value))

    def _clean_fields(self, fields: dict[str, Any]) -> Steps[dict[str, Any]]:
        label = next((v for k, v in fields.items() if k.lower() in _NAME_FIELDS), None)
        cleaned = {}
        for name, item in fields.items():
            is_secret = self._is_secret(label if name.lower() == "value" else name, item)
            name = yield from self._clean_text(name)
            cleaned[name] = _HIDDEN if is_secret else (yield from self._clean(item))
        return cleaned

    def _is_secret(self, name: Any, value: Any) -> bool:
        if not isinstance(name, str) or isinstance(value, bool | None):
            return False
        return bool(self._name.search(name := name.strip(), len(name) - self._longest_name))

    def _clean_text(self, text: str) -> Steps[str]:
        for rule in self._rules:
            text = yield from rule.hide(text)
        return text
