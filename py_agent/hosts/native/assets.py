"""Makes a feature's assets under CPython, where there has been no build."""

import ast
import asyncio
import importlib
import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from py_agent.agent_file import Script, Settings
from py_agent.errors import ToolError
from py_agent.feature import Build, features_among
from py_agent.host import no_feature
from py_agent.program import Program, imported, parse, reachable


class UnbuiltAssets:
    """Runs the feature's `build` function on first use, and holds the result."""

    def __init__(self, module: str, sources: Sequence[str], site: Path | None) -> None:
        self._module = module
        self._sources = [Path(source) for source in sources]
        self._site = site
        self._build: Build | None = None

    async def read(self, name: str, *, is_optional: bool = False) -> bytes:
        assets = (await self._built()).assets
        if name not in assets:
            raise ToolError(f"{self._module} has no asset called {name}.")
        return assets[name]

    async def nearest(self, query: str, count: int) -> list[tuple[int, float]]:
        if not (found := (await self._built()).vectors):
            return []
        model, vectors = found
        return model.nearest(query, vectors, count)

    async def _built(self) -> Build:
        self._build = self._build or await asyncio.to_thread(self._run_step)
        return self._build

    def _run_step(self) -> Build:
        files = [path for path in self._sources if path.is_file()]
        script = Script.first_with_block(files)
        script = script or Script([*files, Path("agent.py")][0].absolute(), Settings(), ())
        read_own = cache(partial(_parse, script.path.parent))
        read = cache(lambda path: self._parse_package(path) or read_own(path))
        packages = features_among([f"{self._module.replace('.', '/')}/__init__.py"], read)
        if not packages:
            raise no_feature(self._module)
        modules = {path.name: parse(path.read_bytes()) for path in files}
        names = [name for tree in modules.values() for name in imported(tree)]
        program = Program(modules | reachable(names, read_own), read)
        build = Build(packages[0], script, program, self._site, is_for_browser=False)
        importlib.import_module(f"{packages[0]}.feature").build(build)
        return build

    def _parse_package(self, path: str) -> ast.AST | None:
        """Looks only in the feature's own package and in py_agent."""
        top, _, rest = path.partition("/")
        if top in ("py_agent", self._module.partition(".")[0]):
            for folder in getattr(sys.modules.get(top), "__path__", ()):
                if tree := _parse(Path(folder), rest):
                    return tree
        return None


def _parse(folder: Path, path: str) -> ast.AST | None:
    return parse((folder / path).read_bytes()) if (folder / path).is_file() else None
