"""Runs the loop's and the plugins' own tests inside Pyodide, on the agent worker's event loop."""

import re
import zipfile
from importlib import metadata

from py_agent import plugins
from tests.support.browser import ROOT, start

AGENT = """
# /// script
# dependencies = ["pytest=={pytest}"]
# [tool.py-agent]
# include = ["suite.zip"]
# ship = {plugins}
# ///
import asyncio, contextlib, inspect, io, os, zipfile
import pytest
import js
import py_agent.host
from pyodide.ffi import create_once_callable, run_sync
from py_agent import Agent, tool
from py_agent.providers import Call, Mock


class OnTheRunningLoop:
    # pytest is synchronous, so it is suspended (by JSPI) while each test runs as a task.
    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        test = pyfuncitem.obj
        if inspect.iscoroutinefunction(test):
            given = {{n: pyfuncitem.funcargs[n] for n in inspect.signature(test).parameters}}
            run_sync(asyncio.ensure_future(asyncio.wait_for(test(**given), 20)))
            return True


@tool(sandbox=False, timeout=170)
async def run_pytest():
    zipfile.ZipFile("/app/suite.zip").extractall("/suite")
    os.chdir("/suite")
    # A real sandbox would look for the tests' tools in this file.
    py_agent.host.default_host_name = "py_agent:NativeHost"
    done = asyncio.get_running_loop().create_future()

    def main():
        try:
            with contextlib.redirect_stdout(io.StringIO()) as report:
                flags = "-q --import-mode=importlib -o pythonpath=. --capture=sys --assert=plain"
                flags += " -p no:faulthandler -p no:cacheprovider --tb=short --maxfail=8"
                pytest.main(flags.split(), [OnTheRunningLoop()])
            done.set_result(report.getvalue())
        except BaseException as error:
            done.set_result(repr(error))

    js.setTimeout(create_once_callable(main, _may_syncify=True), 0)
    return await done


agent = Agent(Mock([Call("run_pytest"), "Done"]), tools=[run_pytest])
"""

# The state machine starts an event loop of its own for each example. The others need matplotlib or
# Altair.
LEFT_OUT = {"test_rules.py", "test_documents.py", "test_notebook.py", "test_charts.py"}


def test_the_loops_tests_pass_in_pyodide(site, chromium_with, tmp_path):
    # This runs Python for long enough to repay optimising it.
    page = chromium_with().new_page()
    patterns = (
        "tests/loop/*.*",
        "tests/plugins/*.*",
        "tests/support/*.py",
    )
    paths = [path for each in patterns for path in ROOT.glob(each) if path.name not in LEFT_OUT]
    with zipfile.ZipFile(tmp_path / "suite.zip", "w", zipfile.ZIP_DEFLATED) as suite:
        for path in paths:
            suite.write(path, path.relative_to(ROOT))
    source = AGENT.format(pytest=metadata.version("pytest"), plugins=plugins.__all__)
    start(page, site.build(source, {"suite.zip": (tmp_path / "suite.zip").read_bytes()}))

    result = page.evaluate("conversation.send('Go').result")

    report = result["messages"][-2]["parts"][0]["text"]
    print(report)
    summary = report.strip().splitlines()[-1]
    assert not re.search("failed|error", summary)
    assert int(re.match(r"(\d+) passed", summary)[1]) > 200
