"""Drives an installed Firefox over WebDriver BiDi. Playwright needs a patched build of its own."""

import json
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import pytest
from websockets.sync.client import connect

from tests.support.prerequisites import find_firefox

_QUIET = {
    "app.normandy.enabled": False,
    "browser.newtab.preload": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
}
_FRUGAL = {
    "dom.ipc.processPrelaunch.enabled": False,
    "javascript.options.wasm_optimizingjit": False,
    "toolkit.cosmeticAnimations.enabled": False,
}


def until(condition, what, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(pause)
    return value


class Firefox:
    def __init__(self, socket):
        self._socket, self._ids = socket, count(1)

    @classmethod
    @contextmanager
    def launch(cls, profile, frugal):
        program = find_firefox()
        if not program:
            pytest.skip("Firefox is not installed: put it on PATH, or set FIREFOX")
        wanted = _QUIET | (_FRUGAL if frugal else {})
        prefs = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in wanted.items())
        (profile / "user.js").write_text("".join(prefs))
        flags = ["--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([program, *flags], **quiet) as process:
            try:
                note = profile / "WebDriverBiDiServer.json"
                text = until(lambda: note.exists() and note.read_text(), "Firefox to start")
                url = f"ws://127.0.0.1:{json.loads(text)['ws_port']}/session"
                with connect(url, max_size=None, proxy=None) as socket:
                    browser = cls(socket)
                    browser.send("session.new", capabilities={})
                    yield browser
            finally:
                process.kill()

    def send(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(120))).get("id") != id:
            pass
        assert answer["type"] == "success", answer
        return answer["result"]

    @contextmanager
    def page(self):
        context = self.send("browsingContext.create", type="tab")["context"]
        try:
            yield Page(self, context)
        finally:
            self.send("browsingContext.close", context=context)


class Page:
    """The few methods of Playwright's page that tests for both browsers use."""

    def __init__(self, browser, context):
        self._browser, self._context = browser, context

    def goto(self, url):
        self._browser.send(
            "browsingContext.navigate", context=self._context, url=url, wait="complete"
        )

    def reload(self):
        self._browser.send("browsingContext.reload", context=self._context, wait="complete")

    def go_back(self):
        self._browser.send("browsingContext.traverseHistory", context=self._context, delta=-1)

    def evaluate(self, expression, argument=None):
        source = f"""(async (it) => JSON.stringify(
            await (typeof it === "function" ? it({json.dumps(argument)}) : it)) ?? "null"
        )(({expression.strip().rstrip(";")}))"""
        answer = self._browser.send(
            "script.evaluate",
            expression=source,
            target={"context": self._context},
            awaitPromise=True,
        )
        if answer["type"] != "success":
            raise RuntimeError(answer["exceptionDetails"]["text"])
        return json.loads(answer["result"]["value"])

    def wait_for_function(self, expression):
        until(lambda: self.evaluate(expression), expression)
