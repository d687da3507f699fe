"""Keeps a long-lived Python in step with the files, as if each call were a script of its own."""

import builtins
import io
import linecache
import os
import sys
from collections.abc import Callable, Set
from contextlib import suppress
from functools import wraps
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    SOURCE_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
)
from pathlib import Path
from typing import Any
from weakref import WeakSet

from py_agent.hosts.browser.sandbox.guest.folder import ROOT
from py_agent.workspace import look_alike


class OpenFiles:
    """Code often leaves a file open, counting on an exit that never comes to save it."""

    def __init__(self) -> None:
        self._files: WeakSet[Any] = WeakSet()
        usual = io.open

        @wraps(usual)
        def noting(*args: Any, **options: Any) -> Any:
            try:
                file = usual(*args, **options)
            except FileNotFoundError:
                if not args or not (alike := _look_alike(args[0])):
                    raise
                file = usual(alike, *args[1:], **options)
            self._files.add(file)
            return file

        # Like the real one, it must not become a method when a class keeps it.
        builtins.open = io.open = staticmethod(noting)

    def flush(self) -> None:
        for file in list(self._files):
            with suppress(OSError, ValueError):
                file.flush()


class OwnModules:
    """The modules imported from the conversation's files, which may have been edited since."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[str, bytes | None]] = {}

    def note(self) -> None:
        for name, module in list(sys.modules.items()):
            # Not getattr, which a lazy module may answer by importing more.
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and path.startswith(ROOT) and name not in self._sources:
                self._sources[name] = path, _read(path)

    def forget_if_edited(self, imported: Set[str]) -> None:
        """All or none, since they import each other; and only for code that imports one again."""
        is_wanted = any(name.partition(".")[0] in imported for name in self._sources)
        if is_wanted and any(_read(path) != source for path, source in self._sources.values()):
            tops = {name.partition(".")[0] for name in self._sources} - {"__main__"}
            for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
                del sys.modules[name]
            for path, _ in self._sources.values():
                linecache.cache.pop(path, None)
            self._sources.clear()


def allow_own_imports(is_bundled: Callable[[str], bool]) -> None:
    """Lets code import the conversation's files, none of which may hide a library.

    Last on `sys.path` is not enough, as many libraries are unpacked only when nothing else has
    their name.
    """
    libraries = {*sys.stdlib_module_names, *Path("/lib/deferred.txt").read_text().split()}

    class OwnFinder(FileFinder):
        def find_spec(self, name: str, target: Any = None) -> ModuleSpec | None:
            # What is inside a package hides nothing.
            if "." in name:
                return super().find_spec(name, target)
            if name in libraries or is_bundled(name):
                return None
            spec = super().find_spec(name, target)
            # A folder of data must not pass for a package that a library can do without.
            is_data = spec and not spec.loader and not any(Path(self.path, name).rglob("*.py"))
            return None if is_data else spec

    def finder_for(entry: str) -> FileFinder:
        # Code often puts ".", /mnt/data or a project's folder on the path. A zip has its own hook.
        folder = Path(os.path.realpath(entry))
        if not (folder.is_relative_to(ROOT) and folder.is_dir()):
            raise ImportError
        loaders = (ExtensionFileLoader, EXTENSION_SUFFIXES), (SourceFileLoader, SOURCE_SUFFIXES)
        return OwnFinder(str(folder), *loaders)

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.pop(ROOT, None)
    sys.path.append(ROOT)


def _look_alike(path: object) -> Path | None:
    """The file whose name a model would copy as this one's."""
    wanted = Path(path) if isinstance(path, str | Path) else None
    if not (wanted and wanted.parent.is_dir() and wanted.resolve().is_relative_to(ROOT)):
        return None
    name = look_alike(wanted.name, [each.name for each in wanted.parent.iterdir()])
    return wanted.with_name(name) if name else None


def _read(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None
