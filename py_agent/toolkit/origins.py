"""Reads the origin of a URL strictly, so that Python and the browser cannot disagree on it."""

import re

from py_agent.errors import UsageError

_URL = re.compile(
    r"(https?)://([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(?:[/?#][^\x00-\x1f\\]*)?",
    re.IGNORECASE | re.ASCII,
)
_LOOPBACK = r"https?://((.+\.)?localhost|127(\.\d+){3}|\[::1\])(:\d+)?"
_DEFAULT_PORTS = {"http": 80, "https": 443}


def origin_of(url: str) -> str | None:
    """None unless it is a plain http(s) URL: no user name, backslash or non-ASCII host."""
    match = _URL.fullmatch(url)
    if not match:
        return None
    scheme, host, port = match[1].lower(), match[2].lower(), match[3]
    is_default = port is None or int(port) == _DEFAULT_PORTS[scheme]
    return f"{scheme}://{host}" if is_default else f"{scheme}://{host}:{int(port)}"


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(_LOOPBACK, origin_of(url) or ""))


def is_secure(url: str) -> bool:
    """Whether it is on HTTPS or loopback."""
    return (origin_of(url) or "").startswith("https:") or is_loopback(url)


def listed_origin(entry: str) -> str:
    """An entry of `network=`."""
    origin = origin_of(entry)
    if origin is None or re.search(r"[/?#]", entry.rstrip("/").partition("://")[2]):
        raise UsageError(
            f'network= takes origins such as "https://api.example.com", with no path or '
            f"wildcard, not {entry!r}."
        )
    return origin
