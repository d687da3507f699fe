"""Installs the site's `code-packages` for model-written Python, each when it is first imported."""

import asyncio
import importlib
import re
import sys
from collections.abc import Iterable, Sequence, Set
from importlib.machinery import ModuleSpec, PathFinder
from itertools import chain

from pyodide.ffi import can_run_sync, run_sync

from py_agent.errors import ToolError
from py_agent.hosts.browser.javascript import JsBlob
from py_agent.hosts.browser.sandbox.guest.link import Link, installed, unpack
from py_agent.toolkit.jsonio import JsonObject


class Installer:
    """Python's last finder of modules, for as long as the sandbox lives.

    An import cannot await. With JSPI it can still wait for a download. Without, whatever the code
    might come to import is downloaded before it runs, and unpacked only if it does.
    """

    def __init__(self) -> None:
        #: By name, each package's `modules`, what it `requires` and what it `may_import`.
        self._packages: JsonObject = {}
        self._downloaded: dict[str, JsBlob] = {}
        self._link: Link | None = None
        sys.meta_path.append(self)

    async def prepare(self, job: JsonObject, link: Link, imported: Set[str]) -> None:
        """Await this before a call's code runs."""
        self._packages, self._link = job["packages"], link
        importlib.invalidate_caches()
        if not can_run_sync():
            words = {*re.findall(r"\w+", job["code"]), *imported}
            names = self._providing(words | {"tzdata"} if "zoneinfo" in words else words)
            lazy = [self._packages[name]["may_import"] for name in self._with_needs(names)]
            await self._download(chain(names, *lazy))

    async def explain_missing(self, module: str, job: JsonObject) -> str:
        """For an import that failed. Without JSPI, one that nothing foretold may be bundled yet."""
        if names := self._with_needs(self._providing([module.partition(".")[0]])):
            await self._download(names)
            self._unpack(names)
            return f"{module} has now been installed. Run the code again."
        available = ", ".join(["the standard library", *job["importable"]])
        if job["index"]:
            return (
                f"Available: {available}. To install another package first: "
                '`import micropip; await micropip.install("name")`.'
            )
        return f"Available: {available}. Nothing else can be installed, and there is no network."

    def provides(self, module: str) -> bool:
        return bool(self._providing([module]))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        names = self._with_needs(self._providing([name]))
        if not self._downloaded.keys() >= set(names):
            if not can_run_sync():
                return None
            try:
                run_sync(self._download(names))
            except ToolError as error:
                raise ImportError(f"{name} could not be downloaded: {error}", name=name) from None
        self._unpack(names)
        return PathFinder.find_spec(name, path) if names else None

    def _unpack(self, names: Iterable[str]) -> None:
        for name in names:
            # Another task may have unpacked it during the wait.
            if archive := self._downloaded.pop(name, None):
                unpack(_role(name), archive)

    async def _download(self, names: Iterable[str]) -> None:
        async def download(name: str) -> None:
            assert self._link
            self._downloaded[name] = await self._link.download(_role(name))

        await asyncio.gather(
            *(download(n) for n in self._with_needs(names) if n not in self._downloaded)
        )

    def _providing(self, modules: Iterable[str]) -> list[str]:
        wanted = set(modules)
        return [name for name, each in self._packages.items() if wanted & set(each["modules"])]

    def _with_needs(self, names: Iterable[str]) -> list[str]:
        """These and all that they require, apart from what is installed."""
        found = list(dict.fromkeys(names))
        for name in found:
            # Python asks for a namespace only once, so those that share one come together.
            sharing = self._providing(self._packages[name]["modules"])
            needs = dict.fromkeys([*self._packages[name]["requires"], *sharing])
            found += [each for each in needs if each not in found]
        return [name for name in found if _role(name) not in installed]


def _role(name: str) -> str:
    return f"package:{name}"
