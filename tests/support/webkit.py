"""Drives WebKitGTK over WebDriver, on a virtual display. Playwright needs a patched build."""

import json
import os
import signal
import socket
import subprocess
import sys
from base64 import b64decode
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.firefox import until
from tests.support.prerequisites import find_webkit

_SHELL = Path(__file__).with_name("webkit_shell.py")
#: The second makes WebKit's rare trap rarer still. The main path runs with neither.
_FRUGAL = {"JSC_useOMGJIT": "false", "JSC_useWasmOSR": "false"}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class WebKit:
    """One browser session. Its pages share one profile."""

    def __init__(self, client, profile, group):
        self._client, self._group = client, group
        until(self._is_listening, "WebKit's driver to start")
        shell = {"binary": sys.executable, "args": ["-P", str(_SHELL), str(profile)]}
        timeouts = {"script": 120_000, "pageLoad": 120_000}
        wanted = {"webkitgtk:browserOptions": shell, "timeouts": timeouts}
        session = self.send("POST", "session", capabilities={"alwaysMatch": wanted})
        client.base_url = client.base_url.join(f"session/{session['sessionId']}")
        self._first_window = self._window = self.send("GET", "window")

    @classmethod
    @contextmanager
    def launch(cls, profile, frugal):
        program = find_webkit()
        if not program:
            pytest.skip("WebKit is not installed: put WebKitWebDriver and xvfb-run on PATH")
        port = _free_port()
        display = ["xvfb-run", "--auto-servernum", "--auth-file", profile / "Xauthority"]
        environment = os.environ | {
            **{f"XDG_{kind}_HOME": str(profile) for kind in ("CACHE", "CONFIG", "DATA")},
            "GDK_BACKEND": "x11",
            "NO_AT_BRIDGE": "1",
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
            **(_FRUGAL if frugal else {}),
        }
        with subprocess.Popen(
            [*display, program, f"--port={port}"],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            try:
                url = f"http://127.0.0.1:{port}"
                with httpx.Client(base_url=url, timeout=130, trust_env=False) as client:
                    yield cls(client, profile, process.pid)
            finally:
                os.killpg(process.pid, signal.SIGTERM)

    def send(self, method, path, **body):
        response = self._client.request(method, path, json=body if method == "POST" else None)
        value = response.json()["value"]
        if response.is_error:
            raise RuntimeError(f"{value['error']}: {value['message']}")
        return value

    def switch_to(self, window):
        if window != self._window:
            self.send("POST", "window", handle=window)
            self._window = window

    @contextmanager
    def page(self):
        self.switch_to(self._first_window)
        window = self.send("POST", "window/new", type="window")["handle"]
        try:
            yield Page(self, window)
        finally:
            self.switch_to(window)
            self.send("DELETE", "window")

    def busy_workers(self):
        """How many of its web workers are using a core, or waiting for one."""
        count = 0
        for path in Path("/proc").glob("[0-9]*/task/*/stat"):
            with suppress(OSError):
                name, _, rest = path.read_text().rpartition(")")
                state, _, group, *_ = rest.split()
                count += "WebCore: Worker" in name and state == "R" and int(group) == self._group
        return count

    def _is_listening(self):
        with suppress(httpx.TransportError):
            return self.send("GET", "status")


class Page:
    """The few methods of Playwright's page that tests for every browser use."""

    def __init__(self, browser, window):
        self._browser, self._window = browser, window

    def goto(self, url):
        self._send("POST", "url", url=url)

    def reload(self):
        self._send("POST", "refresh")

    def go_back(self):
        self._send("POST", "back")

    def screenshot(self, *, path=None):
        image = b64decode(self._send("GET", "screenshot"))
        if path:
            Path(path).write_bytes(image)
        return image

    def evaluate(self, expression, argument=None):
        # As JSON in both directions, so that a value means what it does in the other browsers.
        source = f"""const done = arguments[0];
            (async () => {{
                const it = ({expression.strip().rstrip(";")});
                const value = await (typeof it === "function" ? it({json.dumps(argument)}) : it);
                return JSON.stringify(value) ?? "null";
            }})().then((json) => done({{json}}), (error) => done({{thrown: String(error)}}));"""
        answer = self._send("POST", "execute/async", script=source, args=[])
        if "thrown" in answer:
            raise RuntimeError(answer["thrown"])
        return json.loads(answer["json"])

    def wait_for_function(self, expression):
        until(lambda: self.evaluate(expression), expression)

    def _send(self, method, path, **body):
        self._browser.switch_to(self._window)
        return self._browser.send(method, path, **body)
