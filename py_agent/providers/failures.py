"""Works out the kind of a provider's error from its status and body."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from py_agent.errors import ErrorKind, ProviderError
from py_agent.model import MalformedReply
from py_agent.toolkit import jsonio, secrets

_LONGEST_MESSAGE = 600
_LONGEST_SEARCH = 8000
_MARKUP = r"(?is)<(style|script)\b.*?(?:</\1>|\Z)|<[^<>]*>"
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)(ms|h|m|s)"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

# Providers disagree on statuses (a bad key may be a 400, an overflow a 500), so these words are
# looked for first, in this order, in the error's message and codes.
_TELLING: tuple[tuple[ErrorKind, str], ...] = (
    ("rate_limit", r"per.?min|\btpm\b|retry in \d"),
    (
        "quota",
        r"insufficient.(quota|balance|credit|funds)|credit balance|billing.(error|hard|not)"
        r"|exceeded your current quota|(spending|usage) limit|(out of|more|any) credits",
    ),
    (
        "context_overflow",
        r"context.(length|window).exceeded|exceed.{0,40}context.(length|window|size|limit)"
        r"|max(imum)? (context|prompt) (length|size)|(prompt|input|messages?) (is |are )?too long"
        r"|input token count.{0,30}exceeds|too.many.(prompt|input).tokens|request_too_large"
        r"|reduce the length of the (messages|prompt)|(than|overflows?) the.{0,20} context"
        r"|context length of only|exceeded model token limit|maximum allowed input length",
    ),
    (
        "auth",
        r"(invalid|incorrect|missing).(x-)?api.?key|api.key.(not valid|invalid|expired)"
        r"|authentication.error|unauthenticated|permission.(error|denied)",
    ),
    (
        "not_found",
        r"model.not.(found|exist)|(invalid|unknown).model\b|not_found_error|not a valid model"
        r"|model \S+ (does not exist|not found)|model_decommissioned",
    ),
    ("rate_limit", r"rate.?limit|too.many.requests|resource.exhausted"),
    ("overloaded", r"overloaded|over capacity"),
)
_BY_STATUS: dict[int, ErrorKind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "not_found",
    408: "timeout",
    413: "context_overflow",
    429: "rate_limit",
    498: "overloaded",
    503: "overloaded",
    504: "timeout",
    529: "overloaded",
}


class Refusal(ProviderError):
    """The provider's policy declined the prompt. It comes as an error, but is a reply."""


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> ProviderError:
    try:
        data = jsonio.loads(body)
    except ValueError:
        data = re.sub(_MARKUP, " ", body.decode("utf-8", "replace"))
    error = from_body(data, status)
    error.retry_after = _header_delay(headers) or error.retry_after
    return error


def own_words(body: bytes) -> str:
    """What a server wrote for a person to read. Empty for a web page, or JSON with no message."""
    try:
        data = jsonio.loads(body)
    except ValueError:
        data = body.decode("utf-8", "replace")
    error = data
    # Beside a message, an `error` that is not an object is only a flag or the status's name.
    if isinstance(data, dict) and (isinstance(data.get("error"), dict) or "message" not in data):
        error = data.get("error") or data
    text: str = secrets.scrub(_message(error) if isinstance(error, dict | str) else "").strip()
    return "" if re.match(r"<[a-zA-Z!?]|\{", text) else text[:_LONGEST_SEARCH]


def asks_for_key(words: str) -> bool:
    """A gateway that refuses a visitor uses the same statuses as a server that wants their key."""
    return bool(
        re.search(r"(?i)(\b|api_?)key(\b|_)|token\b|auth(\b|entic|ori[sz])|credential", words)
    )


def from_body(data: Any, status: int | None = None) -> ProviderError:
    """`status` is None for an error inside a stream, which may name one itself."""
    data = secrets.scrub(data[0] if isinstance(data, list) and data else data)
    error = data.get("error") or data if isinstance(data, dict) else data
    fields = error if isinstance(error, dict) else {}
    codes = [fields.get(name) for name in ("status_code", "code", "type", "status")]
    status = status or next((int(str(c)) for c in codes if re.fullmatch(r"[45]\d\d", str(c))), None)
    message = " ".join(_message(error)[:_LONGEST_SEARCH].split())
    details = str(fields.get("details", ""))[:_LONGEST_SEARCH]
    kind = _kind(status, f"{message} {' '.join(str(code)[:80] for code in codes)}".lower(), details)
    said = message[:_LONGEST_MESSAGE] or "(no explanation)"
    if fields.get("code") == "bio_policy":
        return Refusal("invalid_request", said)
    if fields.get("code") == "tool_use_failed":
        written = str(fields.get("failed_generation") or "")[:_LONGEST_SEARCH]
        feedback = f"Your tool call was refused: {said}\nCall again, correctly."
        return MalformedReply(kind, said, f"{feedback} You wrote:\n{written}")
    failure = ProviderError(kind, said, retry_after=_stated_delay(message + details))
    # One request over the whole of a minute's allowance is called a rate limit too.
    failure.too_large |= status == 413 or (kind == "rate_limit" and "Request too large" in said)
    return failure


def _kind(status: int | None, words: str, details: str) -> ErrorKind:
    if status in (401, 402):
        return _BY_STATUS[status]
    # Gemini words every limit alike; only the quota's id says whether waiting will help.
    if "PerDay" in details:
        return "quota"
    if "PerMinute" in details:
        return "rate_limit"
    for kind, pattern in _TELLING:
        if re.search(pattern, words):
            return kind
    if status is None:
        return "invalid_request" if "invalid" in words else "server"
    return _BY_STATUS.get(status, "server" if status >= 500 else "invalid_request")


def _message(error: Any) -> str:
    if not isinstance(error, dict):
        return error if isinstance(error, str) else jsonio.dumps(error)
    message = error.get("message") or error.get("detail")
    text = _message(message) if message else jsonio.dumps(error)
    # OpenRouter keeps what the model's own provider said here.
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        return f"{text}: {_message(metadata['raw'])}"
    return text


def _stated_delay(text: str) -> float | None:
    """As in "1m2.5s". A page often cannot read the header, which CORS hides by default."""
    found = re.search(rf"(?:retry in |try again in |retryDelay\W+)((?:{_AMOUNT})+)", text)
    if not found:
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_AMOUNT, found[1]))


def _header_delay(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    if "retry-after" in headers:
        from email.utils import parsedate_to_datetime

        with suppress(ValueError, OverflowError):
            return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
