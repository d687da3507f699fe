"""Runs in Pyodide under Node, so that bytecode and imports are those of the browser's Python."""

import importlib
import json
import py_compile
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

WORK = Path("/checkout/build/runtime")


def compile_archive(name: str) -> None:
    sys.path.insert(0, str(WORK / "compiler"))
    command = importlib.import_module("pyodide_build.cli.py_compile").main
    command([str(WORK / name), "--silent", "--compression-level", "0"], standalone_mode=False)


def compile_without_docstrings(name: str) -> None:
    """As `python -OO` would. The command has no option for it."""
    py_compile.compile = partial(py_compile.compile, optimize=2)
    compile_archive(name)


def trace(folder: str) -> None:
    """Record every module that py_agent may import in a browser, even inside a function."""
    sys.path[:0] = [str(WORK / "wheels"), str(WORK / folder)]
    importlib.import_module("py_agent.hosts.browser.warm").warm_up()
    for name in (WORK / "imports.txt").read_text().split():
        if name.partition(".")[0] in sys.stdlib_module_names:
            with suppress(ImportError):
                importlib.import_module(name)
    for encoding in ("utf-8-sig", "utf-16", "cp437", "ascii"):
        importlib.import_module(f"encodings.{encoding.replace('-', '_')}")
    specs = [getattr(module, "__spec__", None) for module in sys.modules.copy().values()]
    found = {
        "imported": sorted({spec.name for spec in specs if spec}),
        "frozen": importlib.import_module("_imp")._frozen_module_names(),  # noqa: SLF001
    }
    (WORK / "modules.json").write_text(json.dumps(found))
