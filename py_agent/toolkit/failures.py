"""Logs an exception from an author's code, with no secret in it, and advises on one."""

import logging
import re
import sys

from py_agent.toolkit import secrets

_IN_BROWSER = sys.platform == "emscripten"


def log_failure(subject: str, error: BaseException) -> None:
    import traceback

    text = secrets.scrub("".join(traceback.format_exception(error)).rstrip())
    logging.getLogger("py_agent").error("%s raised:\n%s", subject, text)


def advice_on_threads(error: BaseException) -> str | None:
    """For a tool that works under CPython, and has failed in a browser for want of threads."""
    if not _IN_BROWSER or not isinstance(error, RuntimeError):
        return None
    if "start new thread" in str(error):
        return "A browser's Python has no threads. Make a plain call, or use asyncio.gather."
    if re.search("running event loop|already running|stack switch|JSPI", str(error)):
        return (
            "In a browser a sync tool has no thread of its own, so it cannot wait for an event "
            "loop. Make it `async def`, and use `await`."
        )
    return None
