"""Finds a browser, or says how to get one."""

import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from py_agent.errors import UsageError

if TYPE_CHECKING:
    from playwright.async_api import Browser, BrowserType

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
#: Playwright knows where these are installed on each system.
_CHANNELS = ("chrome", "msedge")


@asynccontextmanager
async def open_browser() -> AsyncIterator["Browser"]:
    try:
        from playwright.async_api import async_playwright
    except ImportError:
        raise UsageError(
            'in_browser needs Playwright. Install it with: pip install "py-agent[testing]"'
        ) from None
    async with async_playwright() as playwright, await _launch(playwright.chromium) as browser:
        yield browser


async def _launch(chromium: "BrowserType") -> "Browser":
    from playwright.async_api import Error

    choices: list[dict[str, Any]]
    if named := os.environ.get("CHROMIUM"):
        choices = [{"executable_path": shutil.which(named) or named}]
    else:
        choices = [{"executable_path": path} for path in map(shutil.which, _PROGRAMS) if path]
        choices += [{}, *({"channel": channel} for channel in _CHANNELS)]
    failures = []
    for choice in choices:
        try:
            return await chromium.launch(**choice)
        except Error as error:
            failures.append(error.message.partition("\n")[0])
    raise UsageError(
        f"in_browser found no browser that starts ({failures[0]}). Install Chrome or Chromium, or "
        f"run: {sys.executable} -m playwright install chromium\n"
        "To use one in an unusual place, set CHROMIUM to its path."
    )
