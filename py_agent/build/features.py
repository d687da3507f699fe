"""Finds the features that an agent uses, of any package, and runs their build steps."""

import ast
import importlib
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from py_agent.build.runtime import Runtime
from py_agent.build.target import SITE_PACKAGES
from py_agent.errors import UsageError
from py_agent.feature import Build, features_among
from py_agent.program import Program, imported, parse, reachable, with_parents

# The runtime's own build imports this module, and has none of what fetching packages needs.
if TYPE_CHECKING:
    from py_agent.build.wheels import Package

_LIBRARY = Path(__file__).parents[2]
#: `ship` takes what these export by its name alone.
EXPORTERS = ("py_agent.plugins", "py_agent.providers")


@cache
def read_library(path: str) -> ast.AST | None:
    """One of py_agent's own files."""
    is_ours = path.startswith("py_agent/") and (_LIBRARY / path).is_file()
    return parse((_LIBRARY / path).read_bytes()) if is_ours else None


def exports() -> dict[str, str]:
    """Where each plugin and provider is defined, by its public name in full."""
    library = Program({}, read_library)
    return {
        f"{module}.{name}": target
        for module in EXPORTERS
        for name, target in library.imports_of(module).items()
    }


class Sources:
    """The Python that one build can draw on: the author's, the dependencies' and py_agent's."""

    def __init__(
        self,
        folder: Path,
        read_own: Callable[[str], ast.AST | None],
        dependencies: Sequence["Package"],
        runtime: Runtime,
    ) -> None:
        self._folder = folder
        self._read_own = read_own
        self._bytecode = runtime.bytecode()
        self._installed = {path: data for each in dependencies for path, data in each.files.items()}
        self._extensions = {path for each in _extensions(dependencies) for path in each.files}
        self.read = cache(self._read)

    def reached_from(self, names: Iterable[str]) -> dict[str, ast.AST]:
        """The modules that these import, apart from those that every site has."""

        def read(path: str) -> ast.AST | None:
            is_core = path.startswith("py_agent/") and f"{path}c" not in self._bytecode
            return None if is_core else self.read(path)

        return reachable([each for name in names for each in with_parents(name)], read)

    def files(self, paths: Iterable[str]) -> dict[str, bytes]:
        """By their paths in the browser. py_agent's own are bytecode."""
        files = {}
        for path in paths:
            if f"{path}c" in self._bytecode:
                files[f"{path}c"] = self._bytecode[f"{path}c"]
            elif path in self._installed:
                files[path] = self._installed[path]
            else:
                files[path] = (self._folder / path).read_bytes()
        return {f"{SITE_PACKAGES}/{path}": data for path, data in files.items()}

    def shipped_by_name(self, name: str) -> str:
        """The module for an entry of `ship`."""
        known = {public.rpartition(".")[2]: target for public, target in exports().items()}
        if name in known:
            return known[name]
        stem = name.replace(".", "/")
        if self.read(f"{stem}.py") or self.read(f"{stem}/__init__.py"):
            return name
        names = [*known, "charts", "playground"]
        hint = "".join(f'Did you mean "{close}"? ' for close in get_close_matches(name, names, 1))
        raise UsageError(
            f'ship: there is no feature "{name}". {hint}Give a provider, the class of a built-in '
            "plugin or model, or a module that builds on py-agent, from beside the agent file or "
            "from `dependencies`."
        )

    def run_steps(self, paths: Iterable[str], new_build: Callable[[str], Build]) -> list[Build]:
        builds = [new_build(package) for package in features_among(paths, self.read)]
        for build in builds:
            with self._importable(build.package.partition(".")[0]):
                try:
                    importlib.import_module(f"{build.package}.feature").build(build)
                except UsageError:
                    raise
                except Exception as error:
                    reason = f"{type(error).__name__}: {error}"
                    raise UsageError(f"{build.package}.feature failed. {reason}") from error
        return builds

    def _read(self, path: str) -> ast.AST | None:
        if path in self._extensions:
            return parse(self._installed[path])
        return read_library(path) or self._read_own(path)

    @contextmanager
    def _importable(self, top: str) -> Iterator[None]:
        """Imports a package afresh, as the site will have it, and leaves no trace of that."""
        if top == "py_agent":
            yield
            return
        with tempfile.TemporaryDirectory() as installed:
            for path, data in self._installed.items():
                file = Path(installed, "own" if path.startswith(f"{top}/") else "others", path)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
            before, search = _forget(top), sys.path[:]
            # Its dependencies come last, as a wheel for the browser may not run here.
            sys.path[:] = [f"{installed}/own", str(self._folder), *search, f"{installed}/others"]
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.path[:] = search
                _forget(top)
                for name, module in list(sys.modules.items()):
                    if str(getattr(module, "__dict__", {}).get("__file__")).startswith(installed):
                        del sys.modules[name]
                sys.modules.update(before)


def _forget(top: str) -> Mapping[str, Any]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] == top]
    return {name: sys.modules.pop(name) for name in names}


def _extensions(packages: Sequence["Package"]) -> list["Package"]:
    """Those that build on py-agent, or on one that does. No other can lead to a feature."""
    found: list[Package] = []
    modules = ["py_agent"]
    for module in modules:
        for package in packages:
            if package not in found and _imports(package, module):
                found.append(package)
                modules += package.modules
    return found


def _imports(package: "Package", module: str) -> bool:
    sources = (data for path, data in package.files.items() if path.endswith(".py"))
    return any(module.encode() in each and module in imported(parse(each)) for each in sources)
