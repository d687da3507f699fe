"""The first Python to run in the worker or a sandbox, after a plain start or a restored one."""

import importlib
import importlib.util
import io
import lzma
import os
import random
import sys
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from py_agent.errors import ToolError
from py_agent.hosts.browser.javascript import bridge
from py_agent.toolkit import text

# Not written in the call that imports it, where the build would find it and ship it at the start.
_A_DEFERRED_CODEC = "encodings.cp1250"


def begin(offered: Any) -> None:
    vars(bridge).update({name: getattr(offered, name) for name in offered.object_keys()})
    # A snapshot remembers its generator's state and what was in each folder.
    random.seed()
    importlib.invalidate_caches()
    # A sandbox's working directory holds what a model wrote, which a tool must never import.
    sys.path[:] = filter(None, sys.path)
    # Pyodide's matplotlib would otherwise pick a backend that needs a page.
    os.environ["MPLBACKEND"] = "agg"
    sys.meta_path.append(_Deferred())
    text.install_detector = partial(install_detector, _blocking_asset)


def _blocking_asset(role: str) -> bytes:
    return bridge.blocking_asset(role).to_bytes()


def install_detector(download: Callable[[str], bytes]) -> None:
    """Unpack the detector of encodings, unless it is here already. A failure may be tried again."""
    try:
        # Brings all the deferred codecs. Python would remember a failed lookup of one for good.
        importlib.import_module(_A_DEFERRED_CODEC)
        if importlib.util.find_spec(text.DETECTOR) is None:
            _open_archive(download(text.DETECTOR)).extractall("/")
            importlib.invalidate_caches()
    except Exception as error:
        raise ToolError(
            "A file is not UTF-8, and the detector of text encodings could not be downloaded. "
            f"Try again, or save the file as UTF-8. ({error})"
        ) from None


def _open_archive(data: bytes) -> ZipFile:
    return ZipFile(io.BytesIO(lzma.decompress(data)))


class _Deferred:
    """Finds the modules that did not ship with the start, unpacking them on first use."""

    def __init__(self) -> None:
        self._archive = cache(lambda role: _open_archive(_blocking_asset(role)))

    @cached_property
    def _roles(self) -> dict[str, str]:
        """By module, the asset that has it."""
        listings = {role: Path(f"/lib/{role}.txt") for role in ("deferred", "providers")}
        return {name: role for role, path in listings.items() for name in path.read_text().split()}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name not in self._roles:
            if name.rpartition(".")[0] in ("py_agent.plugins", "py_agent.providers"):
                from py_agent.hosts.browser.app import is_isolated

                advice = "Import it by name in the agent file, or add its class to `ship`."
                if is_isolated():
                    advice = "To use it, download agent.py and build it locally."
                raise ModuleNotFoundError(
                    f"This site was built without {name}. {advice}", name=name
                )
            return None
        try:
            archive = self._archive(self._roles[name])
        except Exception as error:
            raise ImportError(f"{name} could not be downloaded: {error}", name=name) from None
        package = name.partition(".")[0]
        for member in archive.namelist():
            inside = member.split("/", 2)[2].removeprefix("site-packages/")
            is_wanted = inside.partition("/")[0].removesuffix(".py") == package
            if is_wanted and not os.path.exists(f"/{member}c"):
                archive.extract(member, "/")
        importlib.invalidate_caches()
        return PathFinder.find_spec(name, path)
