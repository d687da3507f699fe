"""The package works outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.browser import API_PAGE, ROOT, ask, start

pytestmark = pytest.mark.first_visit


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True)


def from_wheel(folder):
    uv("build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", folder, ROOT)
    return next(folder.glob("*.whl"))


def from_git(folder):
    """A repository of the working tree's files, so that uncommitted changes are tested too."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    "source", [from_wheel, pytest.param(from_git, marks=pytest.mark.exhaustive)]
)
def test_an_installed_package_builds_a_working_site_without_node(source, site, tmp_path, page):
    venv = tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, source(tmp_path / "package"))
    only_the_venv = os.environ | {"PATH": str(venv / "bin")}

    for arguments in (["new", "trip"], ["build", "trip/agent.py", "-o", site.folder]):
        subprocess.run(["py-agent", *arguments], cwd=tmp_path, env=only_the_venv, check=True)

    (site.folder / "api.html").write_text(API_PAGE)
    start(page, site)
    assert ask(page, "42 km?")["text"] == "That is **26.1 miles**."
