"""Packages from a mirror of Pyodide's distribution, in both sandboxes.

Its numpy is PyPI's real wasm wheel under the version in Pyodide's lock, which PyPI does not have.
"""

import json
import os
import threading

import pytest

from py_agent.agent_file import Script
from py_agent.build import distribution
from py_agent.build.runtime import Runtime
from py_agent.build.wheels import for_browser
from tests.support.browser import start
from tests.support.mirror import LIBHALF, LIBWHOLE, Mirror
from tests.support.puppet import agent_file, as_agent, call
from tests.support.wheels import make_wheel

FRAMES = """
import ctypes, importlib, pathlib
import numpy

def total():
    whole = ctypes.CDLL(str(pathlib.Path(__file__).with_name("libwhole.so"))).whole()
    return int(numpy.array([whole, 100]).sum())

def to_excel():
    return importlib.import_module("pyagentsheets").NAME
"""

AGENT = """
def total() -> int:
    import pyagentplots
    return pyagentplots.total()

agents = [
    Agent(puppet, tools=[total], plugins=[Code()]),
    Agent(puppet, name="quick", plugins=[Code(timeout=2)]),
]
"""


@pytest.fixture(scope="module")
def world(module_site, module_servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    (folder / "empty.py").touch()
    [numpy] = for_browser(["numpy"], Script.read(folder / "empty.py"), Runtime.find())
    mirror = Mirror(folder)
    real = {path: data for path, data in numpy.files.items() if ".dist-info/" not in path}
    mirror.wheel("numpy", version="2.4.6", files=real)
    mirror.library("libhalf", {"libhalf.so": LIBHALF})
    own = {"pyagentframes/libwhole.so": LIBWHOLE}
    mirror.wheel("pyagentframes", FRAMES, depends=["numpy", "libhalf"], files=own)
    wheels = module_site.source / "wheels"
    make_wheel(wheels, "pyagentplots", "from pyagentframes import *", requires=["pyagentframes"])
    others = "pyagentsheets", "pyagentslow", "pyagentflaky", "pyagentunused"
    for name in others:
        make_wheel(wheels, name, f"NAME = {name!r}")
    for name in ("pyagentleft", "pyagentright"):
        make_wheel(wheels, name, "", files={f"pyagentshared/{name}.py": ""})
    others += "pyagentleft", "pyagentright"
    module_site.mirror = module_servers(mirror.answer)
    block = f"""
    dependencies = ["pyagentplots"]
    [tool.py-agent]
    code-packages = {json.dumps(["pyagentplots", *others])}
    indexes = ["wheels"]
    pyodide-packages = "{module_site.mirror.url}"
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distribution, "cache_folder", lambda: folder / "cache")
        module_site.build(agent_file(AGENT, block))
    module_site.mirror.requests.clear()
    return module_site


@pytest.fixture(scope="module")
def page(world, module_page):
    start(module_page, world)
    return module_page


def python(page, code):
    return call(page, "run_python", code=code)


def test_a_dependency_runs_with_its_numpy_and_its_shared_library(page, world):
    assert call(page, "total")["content"] == "142"
    assert world.mirror.requests == []


def test_code_finds_a_package_that_a_library_imports_late_the_first_time(page, world):
    code = "import pyagentplots as p\nprint('once')\np.total(), p.to_excel()"

    end = python(page, code)

    assert end["content"] == "once\n(142, 'pyagentsheets')"
    bars = [update for update in end["updates"] if "total" in update]
    assert any("numpy" in bar["message"] and bar["total"] > 1e6 for bar in bars)
    assert not any("pyagentunused" in request.path for request in world.server.requests)
    assert world.mirror.requests == []


def test_packages_that_share_a_namespace_are_both_found(page):
    assert python(page, "import pyagentleft, pyagentshared.pyagentright")["status"] == "ok"


@pytest.fixture
def quick(page):
    yield as_agent(page, "quick")
    as_agent(page, "agent")


def test_a_download_is_not_counted_against_the_calls_time(quick, world):
    world.intercept = lambda exchange: "pyagentslow" in exchange.path and threading.Event().wait(3)

    assert python(quick, "import pyagentslow\npyagentslow.NAME")["content"] == "'pyagentslow'"
    assert "timed out after 2 s" in python(quick, "while True: pass")["content"]


def test_a_failed_download_is_an_error_and_is_tried_again(page, world):
    world.intercept = lambda exchange: (
        "pyagentflaky" in exchange.path and not exchange.reply(b"", status=503)
    )
    assert "pyagentflaky could not be downloaded" in python(page, "import pyagentflaky")["content"]

    world.intercept = lambda exchange: False

    assert python(page, "import pyagentflaky")["status"] == "ok"


@pytest.mark.live
@pytest.mark.timeout(900)
def test_pandas_and_matplotlib_from_pyodides_own_distribution(site, context):
    block = f"""
    [tool.py-agent]
    code-packages = ["pandas", "matplotlib", "openpyxl"]
    pyodide-packages = "{os.environ.get("PYODIDE_PACKAGES", "")}"
    """
    page = context.new_page()
    start(page, site.build(agent_file("agent = Agent(puppet, plugins=[Code(timeout=120)])", block)))
    code = """
import matplotlib.pyplot as plt, pandas as pd
pd.DataFrame({"cups": [3, 4]}).to_excel("/mnt/data/cups.xlsx", index=False)
frame = pd.read_excel("cups.xlsx")
frame.plot.bar()
plt.show()
frame.sum().to_frame("total")
"""

    end = python(page, code)

    assert end["status"] == "ok", end["content"]
    assert [file["path"] for file in end["details"]["files"]] == ["cups.xlsx", "figure-1.png"]
    assert "<td>7</td>" in end["details"]["displays"][0]["text"]
