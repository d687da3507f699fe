"""Fixtures for real servers and real browsers. Imports are late, so a unit test starts soon."""

import os
from contextlib import ExitStack

import pytest

from tests.support import prerequisites
from tests.support.cores import usable_cores


@pytest.fixture(scope="module", autouse=True)
def no_earlier_keys():
    """A remembered key changes how replies stream, and modules run in any order."""
    from py_agent.toolkit import secrets

    secrets._known.clear()


def _servers():
    """Starts loopback servers that last as long as the fixture."""
    from tests.support.server import serve

    with ExitStack() as stack:
        yield lambda handler, **options: stack.enter_context(serve(handler, **options))


servers = pytest.fixture(_servers, name="servers")
module_servers = pytest.fixture(_servers, name="module_servers", scope="module")


@pytest.fixture(scope="session")
def built_runtime():
    """Asks for py_agent/runtime/ and web/node_modules/, which `pytest_runtestloop` makes."""


@pytest.fixture(scope="session")
def installed_chromium():
    """Asks for Chromium, for a test that launches it by itself."""


@pytest.fixture(scope="session")
def snapshots(built_runtime, tmp_path_factory):
    from tests.support.snapshot import Snapshots

    return Snapshots(tmp_path_factory.mktemp("snapshots"))


@pytest.fixture(scope="module")
def frugal():
    """Whether to take shortcuts that no visitor has. A module overrides this to go without."""
    from tests.support.browser import FRUGAL

    return FRUGAL


def _is_marked(node, name):
    """A test opts out of its module's mark by giving it `False`."""
    marker = node.get_closest_marker(name)
    return marker is not None and marker.args != (False,)


def _site(request, frugal, folder, serve):
    from tests.support.browser import Site

    is_return = frugal and not _is_marked(request.node, "first_visit")
    return Site(folder, serve, request.getfixturevalue("snapshots") if is_return else None)


@pytest.fixture
def site(request, frugal, built_runtime, servers, tmp_path):
    return _site(request, frugal, tmp_path, servers)


@pytest.fixture(scope="module")
def module_site(request, frugal, built_runtime, module_servers, tmp_path_factory):
    return _site(request, frugal, tmp_path_factory.mktemp("site"), module_servers)


# For one module at a time: while Playwright is open, async tests cannot run.
@pytest.fixture(scope="module")
def chromium(request, frugal, installed_chromium):
    from playwright.sync_api import expect, sync_playwright

    from tests.support.browser import FRUGAL_FLAGS, launch_options

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**launch_options(*(FRUGAL_FLAGS if frugal else ())))
        if frugal:
            request.getfixturevalue("snapshots").prepare("chromium", browser.new_page)
        yield browser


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


@pytest.fixture(scope="session")
def shared_firefox(snapshots, tmp_path_factory):
    """Firefox takes seconds to launch. Each site is an origin of its own, so tests stay apart."""
    from tests.support.firefox import Firefox

    with Firefox.launch(tmp_path_factory.mktemp("firefox"), frugal=True) as browser:
        snapshots.prepare("firefox", browser.page)
        yield browser


@pytest.fixture(scope="module")
def firefox(request, frugal, tmp_path_factory):
    from tests.support.firefox import Firefox

    if frugal:
        yield request.getfixturevalue("shared_firefox")
    else:
        with Firefox.launch(tmp_path_factory.mktemp("firefox"), frugal=False) as browser:
            yield browser


@pytest.fixture(scope="module")
def webkit(request, frugal, tmp_path_factory):
    from tests.support.webkit import WebKit

    with WebKit.launch(tmp_path_factory.mktemp("webkit"), frugal) as browser:
        if frugal:
            request.getfixturevalue("snapshots").prepare("webkit", browser.page)
        yield browser


@pytest.fixture
def any_page(request):
    """A page in each browser, with `goto`, `reload`, `evaluate` and `wait_for_function`."""
    if request.param == "chromium":
        yield request.getfixturevalue("page")
    else:
        with request.getfixturevalue(request.param).page() as page:
            yield page


@pytest.fixture(scope="module")
def module_page(request):
    """Like `any_page`, but shared by a module's tests, so that Python starts only once."""
    browser = request.getfixturevalue(request.param)
    with browser.new_page() if request.param == "chromium" else browser.page() as page:
        yield page


@pytest.fixture
def chromium_with(chromium):
    """Launches another Chromium, with more flags."""
    from tests.support.browser import launch_options

    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(
            chromium.browser_type.launch(**launch_options(*flags))
        )


_PAGES = {"any_page": "function", "module_page": "module"}
_ENGINES = list(prerequisites.PACKAGES)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out tests that need a browser")
    parser.addoption("--install-browsers", action="store_true", help="those that the tests need")


def pytest_xdist_auto_num_workers():
    return int(os.environ.get("PYTEST_XDIST_AUTO_NUM_WORKERS") or usable_cores())


def pytest_generate_tests(metafunc):
    for name, scope in _PAGES.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, _ENGINES, indirect=True, scope=scope)


def _parameters(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def _engines(item):
    """The browsers that a test uses: as a fixture, or as a parameter that names that fixture."""
    named = [value for value in _parameters(item).values() if isinstance(value, str)]
    used = {name.removeprefix("installed_") for name in item.fixturenames}
    return used.union(named).intersection(_ENGINES)


def _is_routine(item):
    if all(_parameters(item).get(name, "chromium") == "chromium" for name in _PAGES):
        return not item.get_closest_marker("exhaustive")
    return _is_marked(item, "all_engines")


def pytest_collection_modifyitems(config, items):
    """Each start of Python in a browser takes seconds, so only EXHAUSTIVE=1 runs every case."""

    def is_wanted(item):
        if config.option.quick and _engines(item):
            return False
        return os.environ.get("EXHAUSTIVE") or _is_routine(item)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    # Short files go last, so that the workers of a parallel run finish together.
    slow = {item.path for item in items if _engines(item)}
    items.sort(key=lambda item: item.path not in slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    """Sets up what the chosen tests use. In a fixture, that would count against a timeout."""
    items = [] if session.config.option.collectonly else session.items
    engines = set().union(*map(_engines, items))
    if engines and session.config.option.install_browsers:
        prerequisites.install_browsers(sorted(engines))
    if engines or any("built_runtime" in item.fixturenames for item in items):
        prerequisites.build_runtime()
    return (yield)
