"""`py-agent new`: copies a template."""

import shlex
from enum import StrEnum
from pathlib import Path

from py_agent.cli import console
from py_agent.errors import UsageError

TEMPLATES = Path(__file__).parent / "templates"


class Template(StrEnum):
    """Each is a folder of templates/."""

    BASIC = "basic"
    SITE = "site"


def start_agent(folder: Path, template: Template) -> None:
    source = TEMPLATES / template
    files = {
        path.relative_to(source).as_posix().removesuffix(".txt"): path
        for path in source.rglob("*")
        if path.is_file()
    }
    for name in sorted({name.partition("/")[0] for name in files}):
        if (folder / name).exists():
            raise UsageError(f"{folder / name} already exists. Choose another folder.")
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(path.read_bytes())
    file, sample = (shlex.quote(str(folder / name)) for name in ("agent.py", "sample-site"))
    if template == Template.SITE:
        console.say(
            f"Made agent.py, test_agent.py and sample-site in {folder}. Next:\n\n"
            f"  py-agent dev {file} --site {sample}      # try it in a browser\n"
            f"  py-agent build {file} --site {sample}    # add it to the site\n\n"
            "Then give --site the folder that your own site is built into."
        )
    else:
        console.say(
            f"Made agent.py and test_agent.py in {folder}. Next:\n\n"
            f"  py-agent dev {file}      # try it in a browser\n"
            f"  py-agent build {file}    # make a static site in dist/"
        )
