"""Builds py_agent/runtime/: Pyodide, bytecode and scripts, which every site is made from.

Each stage is skipped while its inputs are unchanged.
"""

import hashlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.stages.assets import assemble, bundle, compress_engines, install_npm
from scripts.stages.common import OUT, PYODIDE, ROOT, WEB, WORK, files_under
from scripts.stages.python import (
    browser_sources,
    compile_libraries,
    compile_own,
    feature_requirements,
    install_wheels,
    library_imports,
    pack_libraries,
)


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    npm, pins = [WEB / "package-lock.json"], sorted((ROOT / "requirements").glob("*.txt"))
    pins += feature_requirements().values()
    recipe = [
        *files_under(ROOT / "scripts/stages").values(),
        ROOT / "scripts/inside_pyodide.py",
        *npm,
        *pins,
    ]
    recipe += [
        WEB / "scripts/pyodide.mjs",
        *(ROOT / "py_agent" / n for n in ("build/pack.py", "program.py")),
    ]
    own = [*browser_sources().values(), *recipe]
    needs = [WORK / "imports.txt", ROOT / "py_agent/hosts/browser/warm.py", *recipe]
    web = [*files_under(WEB / "src").values(), *files_under(WEB / "scripts").values(), *own]
    with one_at_a_time():
        (WORK / "imports.txt").write_text("\n".join(library_imports()))
        stage("Installing Pyodide and the web libraries", npm, install_npm, PYODIDE)
        stage("Fetching wheels for the browser", recipe, install_wheels, WORK / "compiler")
        stage("Compiling libraries to bytecode", recipe, compile_libraries, WORK / "wasm.bin")
        stage("Compiling py_agent to bytecode", own, compile_own, WORK / "own.bin")
        stage("Packing the libraries that it imports", needs, pack_libraries, WORK / "base.bin")
        stage("Compressing the models' engines", npm, compress_engines, WORK / "wllama.bin")
        stage("Bundling the scripts", web, bundle, WORK / "web")
        stage("Assembling the runtime", [*web, ROOT / "NOTICES.md"], assemble, OUT / "runtime.json")


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Parallel test workers all ask for the runtime."""
    with (WORK / "lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def stage(title: str, inputs: Iterable[Path], work: Callable[[], None], output: Path) -> None:
    digest = hashlib.sha256()
    for path in inputs:
        digest.update(path.name.encode() + path.read_bytes())
    stamp = WORK / f"{work.__name__}.stamp"
    if output.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest():
        return
    print(f"{title}...", end=" ", flush=True)
    started = time.monotonic()
    stamp.unlink(missing_ok=True)
    work()
    stamp.write_text(digest.hexdigest())
    print(f"{time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
