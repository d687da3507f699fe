"""Lays out every contender under build/benchmarks."""

import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from py_agent.build.contents import gather
from py_agent.build.output import write_site
from py_agent.build.runtime import Runtime
from py_agent.build.site import folder_site, single_file_site
from py_agent.build.target import UV_FLAGS
from py_agent.cli.build import playground_features
from tests.support.gguf_models import smollm2

HERE = Path(__file__).parent
ROOT = HERE.parent
WORK = ROOT / "build" / "benchmarks"
WWW = WORK / "www"

_OPENAI = ["openai==3.77.0", "httpx2-jsfetch==1.0"]
_INSTALLS = {
    "pydantic_ai": [["pydantic-ai-slim==2.85.0", *_OPENAI]],
    # Its declared dependencies include some with no wheel for the browser, which it does not need.
    "openai_agents": [
        ["--no-deps", "openai-agents==0.30.0"],
        [*_OPENAI, "griffelib<3", "certifi", "requests"],
    ],
}


def page() -> None:
    shutil.copytree(HERE / "contenders", WWW / "contenders", dirs_exist_ok=True)
    shutil.copy(HERE / "page.js", WWW)
    head = '<!doctype html><link rel="icon" href="data:,">'
    (WWW / "index.html").write_text(f'{head}<script type="module" src="page.js"></script>')


def alternatives() -> None:
    shutil.copytree(ROOT / "web/node_modules/pyodide", WWW / "pyodide", dirs_exist_ok=True)
    subprocess.run(["npm", "ci", "--ignore-scripts", "--silent"], cwd=HERE, check=True)
    bundle = [str(ROOT / "web/node_modules/.bin/esbuild"), "contenders/ai.js", "contenders/pi.js"]
    bundle += ["--bundle", "--minify", "--splitting", "--format=esm", "--log-level=error"]
    bundle += [f"--outdir={WWW / 'contenders'}"]
    subprocess.run(bundle, cwd=HERE, check=True)
    for library, installs in _INSTALLS.items():
        if not (WORK / library).exists():
            pip = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable]
            for wanted in installs:
                subprocess.run([*pip, "--target", WORK / library, *UV_FLAGS, *wanted], check=True)
        shutil.copy(HERE / "contenders" / f"with_{library}.py", WORK / library)
        shutil.make_archive(str(WWW / library), "zip", WORK / library)


def ours(model_url: str) -> None:
    source, runtime = WORK / "source", Runtime.find()
    _write_pages(source / "pages")
    with_pages = '# /// script\n# [tool.py-agent]\n# files = ["pages"]\n# ///\n'
    for folder, name, block in (
        ("ours", "agent.py", ""),
        ("no-tool", "no_tool.py", ""),
        ("code", "with_code.py", ""),
        ("probes", "probes.py", ""),
        ("search", "probes.py", with_pages),
    ):
        text = (HERE / "contenders" / name).read_text().replace("MODEL_URL", model_url)
        (source / name).write_text(block + text)
        write_site(folder_site(gather(source / name, runtime), runtime), WWW / folder)


def single_file_size() -> int:
    """Of the agent that `ours` has laid out."""
    runtime = Runtime.find()
    return len(single_file_site(gather(WORK / "source/agent.py", runtime), runtime)["index.html"])


def playground() -> None:
    """The agent that `ours` has laid out, as `--playground` builds it."""
    runtime = Runtime.find()
    contents = gather(WORK / "source/agent.py", runtime, ship=playground_features())
    write_site(folder_site(contents, runtime, as_playground=True), WWW / "playground")


def agent(name: str) -> None:
    """contenders/NAME_agent.py, as the site NAME."""
    source, runtime = WORK / "source", Runtime.find()
    source.mkdir(exist_ok=True)
    file = Path(shutil.copy(HERE / "contenders" / f"{name}_agent.py", source))
    write_site(folder_site(gather(file, runtime), runtime), WWW / name)


def local_model() -> None:
    """SmolLM2, in a site that uses `Local`, and beside wllama as it is published."""
    source = WORK / "source"
    if not (source / "smollm2.gguf").exists():
        smollm2(source / "partial.gguf").rename(source / "smollm2.gguf")
    shutil.copy(source / "smollm2.gguf", WWW)
    shutil.copytree(
        ROOT / "web/node_modules/@wllama/wllama/esm", WWW / "wllama", dirs_exist_ok=True
    )
    agent("local")


def _write_pages(folder: Path) -> None:
    """1,000 pages of about 4 KB, drawn from this project's manual. One alone has the answer."""
    folder.mkdir(parents=True, exist_ok=True)
    manual = "\n\n".join(path.read_text() for path in sorted((ROOT / "docs").glob("*.md")))
    paragraphs = [p for p in re.split(r"\n\n+", manual) if 100 < len(p) < 600 and "```" not in p]
    draw = random.Random(1)
    for number in range(1000):
        sections = [f"## Part {n}\n\n" + "\n\n".join(draw.sample(paragraphs, 4)) for n in range(4)]
        if number == 617:
            sections.append("## Quokkas\n\nTo feed a quokka, a tool needs approval.")
        (folder / f"{number}.md").write_text(f"# Page {number}\n\n" + "\n\n".join(sections))
