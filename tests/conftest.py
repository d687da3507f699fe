"""Fixtures for real servers and real browsers. Imports are late: this also loads in Pyodide."""

import sys
from contextlib import ExitStack

import pytest


@pytest.fixture
def servers():
    """Starts loopback servers that last until the test ends."""
    from tests.support.server import serve

    with ExitStack() as stack:
        yield lambda handler, **options: stack.enter_context(serve(handler, **options))


@pytest.fixture(scope="session")
def built_runtime():
    import subprocess

    from tests.support.browser import ROOT

    subprocess.run([sys.executable, ROOT / "scripts/build_runtime.py"], check=True)


@pytest.fixture
def site(built_runtime, servers, tmp_path):
    from tests.support.browser import Site

    return Site(tmp_path, servers)


# For one module at a time: while Playwright is open, async tests cannot run.
@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    from tests.support.browser import launch_options

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options())


@pytest.fixture
def context(chromium):
    with chromium.new_context() as context:
        context.set_default_timeout(60_000)
        context.on("console", lambda message: print(f"console.{message.type}: {message.text}"))
        context.on("weberror", lambda failure: print(f"page error: {failure.error}"))
        yield context


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from tests.support.firefox import Firefox

    with Firefox.launch(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def any_page(request):
    """A page in each browser, with `goto`, `reload`, `evaluate` and `wait_for_function`."""
    if request.param == "chromium":
        yield request.getfixturevalue("page")
    else:
        with request.getfixturevalue("firefox").page() as page:
            yield page
