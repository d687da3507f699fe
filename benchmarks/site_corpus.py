"""Makes the sites for `site_search.py`: Django's documentation, and one of ten times its size."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from zlib import crc32

from benchmarks.prepare import WORK

_DJANGO = "django-5.2.7"
_SPHINX_OPTIONS = (
    "exclude_patterns=releases,internals,_theme,requirements.txt",
    # Without those that need the network, or ImageMagick.
    "extensions=djangodocs,sphinx.ext.extlinks,sphinx.ext.autosectionlabel",
)


def django_docs() -> Path:
    """Built by Sphinx, with its own theme, without the release notes and contributors' guide."""
    built = WORK / "django-docs"
    if built.exists():
        return built
    pip = [sys.executable, "-m", "pip", "--quiet"]
    wanted = _DJANGO.replace("-", "==")
    download = ["download", "--no-deps", "--no-binary", "django", "--dest", str(WORK), wanted]
    subprocess.run([*pip, *download], check=True)
    needs = WORK / "django-needs"
    subprocess.run([*pip, "install", "--target", needs, "asgiref", "sqlparse"], check=True)
    with tarfile.open(WORK / f"{_DJANGO}.tar.gz") as archive:
        archive.extractall(WORK, filter="data")
    sphinx = [sys.executable, "-m", "sphinx", *(f"-D{each}" for each in _SPHINX_OPTIONS)]
    folders = WORK / _DJANGO / "docs", WORK / "django-partial"
    environment = {**os.environ, "PYTHONPATH": str(needs)}
    subprocess.run([*sphinx, *folders], env=environment, capture_output=True, check=True)
    return folders[1].rename(built)


def copy_site(source: Path, target: Path, copies: int) -> Path:
    """Each further copy respells a tenth of the longer words, so that the vocabulary grows too."""
    shutil.rmtree(target, ignore_errors=True)
    for number in range(copies):
        for page in source.rglob("*.html"):
            path = target / (f"copy{number}" if number else "") / page.relative_to(source)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(_respelt(page.read_text("utf-8"), number), "utf-8")
    return target


def _respelt(html: str, copy: int) -> str:
    def respell(match: re.Match[str]) -> str:
        is_chosen = match[1] and crc32(match[1].encode()) % 10 == copy
        return match[0][::-1] if is_chosen else match[0]

    if not copy:
        return html
    # Tags and entities are matched only to be passed over. No two pages may be alike.
    html = re.sub(r"<[^>]*>|&\w+;|([a-z]{6,})", respell, html)
    return html.replace("</h1>", f" {copy}</h1>")
