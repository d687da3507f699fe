"""The platforms that an agent runs on."""

import sys
from functools import cache

from py_agent.host import Host


@cache
def default_host() -> Host:
    """The browser's host inside a built site's worker, and otherwise the native one."""
    if "py_agent.hosts.browser.startup" in sys.modules:
        from py_agent.hosts.browser.host import BrowserHost

        return BrowserHost()
    from py_agent.hosts.native.host import NativeHost

    return NativeHost()
