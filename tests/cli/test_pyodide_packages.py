"""Resolving against PyPI and a mirror of Pyodide's own packages at once."""

import json

import pytest

from py_agent import UsageError
from py_agent.agent_file import Script
from py_agent.build import distribution
from py_agent.build.runtime import Runtime
from py_agent.build.wheels import for_browser
from tests.support.mirror import Mirror
from tests.support.wheels import make_wheel


@pytest.fixture
def mirror(tmp_path, servers, monkeypatch, built_runtime):
    monkeypatch.setattr(distribution, "cache_folder", lambda: tmp_path / "cache")
    mirror = Mirror(tmp_path / "mirror")
    mirror.server = servers(mirror.answer)
    (tmp_path / "wheels").mkdir()
    return mirror


@pytest.fixture
def resolve(mirror, tmp_path):
    def resolve(*wanted, source=mirror.server.url):
        setting = f'# pyodide-packages = "{source}"\n' if source else ""
        block = f'# /// script\n# [tool.py-agent]\n# indexes = ["wheels"]\n{setting}# ///\n'
        (tmp_path / "agent.py").write_text(block)
        packages = for_browser(wanted, Script.read(tmp_path / "agent.py"), Runtime.find())
        return {package.name: package for package in packages}

    return resolve


def versions(packages):
    return {name: package.version for name, package in packages.items()}


def downloads(mirror):
    return [
        each.path[1:].partition("-")[0]
        for each in mirror.server.requests
        if "lock" not in each.path
    ]


def refusal(resolve, *wanted, **options):
    with pytest.raises(UsageError) as caught:
        resolve(*wanted, **options)
    message = str(caught.value)
    assert len(message.splitlines()) <= 4 and len(message) < 900, message
    return message


def test_a_pure_package_gets_pandas_and_the_numpy_that_it_was_built_for(mirror, resolve):
    mirror.wheel("numpy", version="2.4.6")
    mirror.wheel("pandas", version="3.0.2", depends=["numpy", "six"])
    mirror.wheel("scipy", version="1.18.0", depends=["numpy"])

    found = versions(resolve("xarray", "numpy"))

    assert (found["numpy"], found["pandas"]) == ("2.4.6", "3.0.2")
    assert {"xarray", "six"} <= found.keys()
    assert sorted(downloads(mirror)) == ["numpy", "pandas"]


def test_what_pypi_has_for_the_browser_comes_from_there(mirror, resolve):
    latest = versions(resolve("six"))["six"]
    mirror.wheel("six", version=latest, tag="py3-none-any")
    mirror.wheel("numpy", version="2.4.6")

    found = resolve("six", "numpy")

    assert "six.py" in found["six"].files and "numpy/version.py" in found["numpy"].files
    assert downloads(mirror) == []
    assert "six/__init__.py" in resolve(f"six=={latest}+pyodide")["six"].files


def test_the_lock_does_not_hold_a_package_from_pypi_at_an_old_version(mirror, resolve, tmp_path):
    for version in ("1.0", "2.0"):
        make_wheel(tmp_path / "wheels", "pyagentmath", "", version=version)
    make_wheel(tmp_path / "wheels", "pyagentsym", "", requires=["pyagentmath"], version="1.0")
    make_wheel(tmp_path / "wheels", "pyagentsym", "", requires=["pyagentmath<2"], version="1.1")
    mirror.wheel("pyagentmath", tag="py3-none-any")
    mirror.wheel("pyagentsym", version="1.1", tag="py3-none-any", depends=["pyagentmath"])

    assert versions(resolve("pyagentsym")) == {"pyagentmath": "1.0", "pyagentsym": "1.1"}
    assert downloads(mirror) == []


def test_a_pure_release_from_long_ago_does_not_stand_in(mirror, resolve):
    mirror.wheel("six", version="5.0")

    assert versions(resolve("six")) == {"six": "5.0"}


def test_shared_libraries_come_along(mirror, resolve):
    mirror.library("libinner", {"libinner.so": b"inner"})
    mirror.library("libouter", {"libouter.so": b"outer"}, depends=["libinner"])
    mirror.wheel("pyagentgeo", depends=["libouter"])

    found = resolve("pyagentgeo")

    assert found["libinner"].installed() == {"/usr/lib/libinner.so": b"inner"}
    assert "libouter" in found["pyagentgeo"].requires and found["libouter"].modules == []


def test_extras_count_and_what_pyodide_leaves_out_does_not(mirror, resolve, tmp_path):
    make_wheel(tmp_path / "wheels", "pyagentxl", "")
    requires = ["pyagentcuda", 'pyagentxl; extra == "excel"']
    mirror.wheel("pyagentframes", requires=requires)

    assert list(resolve("pyagentframes")) == ["pyagentframes"]
    found = resolve("pyagentframes[excel]")
    assert list(found) == ["pyagentframes", "pyagentxl"]
    assert "pyagentxl" not in found["pyagentframes"].requires


def test_a_file_is_downloaded_once_and_a_damaged_copy_again(mirror, resolve, tmp_path):
    mirror.wheel("pyagentframes")
    resolve("pyagentframes")
    resolve("pyagentframes")
    assert downloads(mirror) == ["pyagentframes"]

    next((tmp_path / "cache").rglob("*.whl")).write_bytes(b"damaged")

    assert versions(resolve("pyagentframes")) == {"pyagentframes": "1.0"}
    assert len(downloads(mirror)) == 2


def test_a_folder_is_a_mirror_too(mirror, resolve):
    mirror.wheel("pyagentframes")

    assert list(resolve("pyagentframes", source="mirror")) == ["pyagentframes"]
    assert "neither a URL nor a folder" in refusal(resolve, "six", source="nowhere")


def test_a_file_that_is_not_the_locks_is_refused(mirror, resolve, tmp_path):
    path = mirror.wheel("pyagentframes")
    path.write_bytes(path.read_bytes() + b"\0")

    assert "pyagentframes 1.0" in (message := refusal(resolve, "pyagentframes"))
    assert "SHA-256" in message and not list((tmp_path / "cache").rglob("*.whl"))


def test_a_mirror_with_no_lock_is_held_to_the_pinned_one(mirror, resolve):
    pinned = json.loads(Runtime.find().read("pyodide-lock.json"))["packages"]["polars"]

    message = refusal(resolve, "polars")

    assert f"polars {pinned['version']}" in message and "`pyodide-packages`" in message
    assert mirror.server.requests[-1].path == f"/{pinned['file_name']}"


def test_without_a_mirror_it_asks_the_pinned_versions_cdn(mirror, resolve, monkeypatch):
    monkeypatch.setattr(distribution, "_CDN", mirror.server.url + "/v{version}/full/")

    message = refusal(resolve, "seaborn", source=None)

    assert mirror.server.requests[0].path.startswith(f"/v{Runtime.find().pyodide}/full/")
    assert "set `pyodide-packages`" in message


@pytest.mark.parametrize(
    ("lock", "says"),
    [
        ("<html>", "is not a lock"),
        ('{"info": {"abi_version": "2024_0"}, "packages": {}}', "2024_0"),
    ],
)
def test_a_wrong_lock_is_named(mirror, resolve, lock, says):
    (mirror.folder / "pyodide-lock.json").write_text(lock)

    assert says in refusal(resolve, "six")


@pytest.mark.parametrize(
    ("wanted", "says"),
    [
        (["polars"], "wheel of polars"),
        (["python-docx"], "wheel of lxml"),
        (["pandas==2.1.0"], "Pyodide has pandas 3.0.2"),
        (["pandas", "numpy>=2.5"], "Pyodide has numpy 2.4.6"),
        (["pydantic<2"], "Every site has pydantic 2."),
        (["pyagent-no-such-package"], "no package called pyagent-no-such-package"),
        (["six==99"], "no version of six==99"),
    ],
)
def test_a_failure_is_a_few_lines_with_the_package_and_the_cure(mirror, resolve, wanted, says):
    mirror.wheel("numpy", version="2.4.6")
    mirror.wheel("pandas", version="3.0.2", depends=["numpy"])

    assert says in refusal(resolve, *wanted)
