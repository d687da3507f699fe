"""Pyodide's own packages: what its lock lists, and their files, checked and cached."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import urljoin, urlsplit

import httpx
from packaging.utils import canonicalize_name
from pydantic import BaseModel, Field, ValidationError

from py_agent.agent_file import Script
from py_agent.build.runtime import Runtime
from py_agent.errors import UsageError
from py_agent.feature import cache_folder

LOCK_FILE = "pyodide-lock.json"
_CDN = "https://cdn.jsdelivr.net/pyodide/v{version}/full/"


class Entry(BaseModel):
    """One package in a lock."""

    name: str
    version: str
    file_name: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    depends: list[str] = []
    install_dir: str = "site"

    @property
    def is_wheel(self) -> bool:
        return self.file_name.endswith(".whl")

    @property
    def is_compiled(self) -> bool:
        return not self.file_name.endswith("-any.whl")

    @property
    def is_shared_library(self) -> bool:
        return self.install_dir == "dynlib"


class _Info(BaseModel):
    abi_version: str = ""


class _Lock(BaseModel):
    info: _Info = _Info()
    packages: dict[str, Entry]


class Distribution:
    """The pinned Pyodide's packages on its CDN, or those of the mirror in `pyodide-packages`."""

    def __init__(self, script: Script, runtime: Runtime) -> None:
        self._mirror = script.settings.pyodide_packages
        self._source: str | Path
        if self._mirror and "://" not in self._mirror:
            self._source = script.path.parent / self._mirror
            if not self._source.is_dir():
                raise UsageError(f"pyodide-packages: {self._source} is neither a URL nor a folder.")
        else:
            self._source = (self._mirror or _CDN.format(version=runtime.pyodide)).rstrip("/") + "/"
        pinned = _Lock.model_validate_json(runtime.read(LOCK_FILE))
        lock = (self._mirrors_lock(pinned) if self._mirror else None) or pinned
        self.entries: Mapping[str, Entry] = {
            canonicalize_name(name): entry for name, entry in lock.packages.items()
        }

    def needs(self, name: str) -> list[str]:
        return [canonicalize_name(each) for each in self.entries[name].depends]

    def all_needs(self, names: Iterable[str]) -> list[str]:
        """What these need, and what those need in turn."""
        found = list(names)
        count = len(found)
        for name in found:
            found += [
                each for each in self.needs(name) if each in self.entries and each not in found
            ]
        return found[count:]

    def file(self, name: str) -> Path:
        """Downloads it, unless the cache has a copy with the lock's hash."""
        entry = self.entries[name]
        file_name = PurePosixPath(urlsplit(entry.file_name).path).name
        cached = cache_folder() / "pyodide" / entry.sha256 / file_name
        if cached.is_file() and _sha256(cached.read_bytes()) == entry.sha256:
            return cached
        subject = f"{entry.name} {entry.version}, one of Pyodide's own packages,"
        data = self._read(entry.file_name, subject)
        if data is None:
            raise UsageError(f"{subject} is not at {self._place(entry.file_name)}.\n{self._cure}")
        if _sha256(data) != entry.sha256:
            raise UsageError(
                f"{subject} does not have the SHA-256 in its lock: {self._place(entry.file_name)} "
                f"is damaged, or is from another Pyodide.\n{self._cure}"
            )
        cached.parent.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(f".{os.getpid()}")
        partial.write_bytes(data)
        return partial.replace(cached)

    @property
    def _cure(self) -> str:
        if self._mirror:
            return "Check the mirror that `pyodide-packages` names in [tool.py-agent]."
        return "Try again, or set `pyodide-packages` in [tool.py-agent] to a mirror or a folder."

    def _mirrors_lock(self, pinned: _Lock) -> _Lock | None:
        data, place = self._read(LOCK_FILE, LOCK_FILE), self._place(LOCK_FILE)
        if data is None:
            return None
        try:
            lock = _Lock.model_validate_json(data.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "the file"
            raise UsageError(f"{place} is not a lock: {where}: {problem['msg']}.") from None
        if lock.info.abi_version not in ("", pinned.info.abi_version):
            raise UsageError(
                f"{place} is for Pyodide's ABI {lock.info.abi_version}, and py-agent's Pyodide "
                f"has {pinned.info.abi_version}.\n{self._cure}"
            )
        return lock

    def _place(self, file_name: str) -> str | Path:
        if isinstance(self._source, Path) and "://" not in file_name:
            return self._source / file_name
        return urljoin(str(self._source), file_name)

    def _read(self, file_name: str, subject: str) -> bytes | None:
        """None if there is no such file."""
        place = self._place(file_name)
        if isinstance(place, Path):
            return place.read_bytes() if place.is_file() else None
        try:
            response = httpx.get(place, follow_redirects=True, timeout=30)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            reason = str(error).rstrip(".") or type(error).__name__
        else:
            if response.is_success:
                return response.content
            if response.status_code == 404:
                return None
            reason = f"the server answered {response.status_code}"
        raise UsageError(f"{subject} cannot be downloaded from {place}: {reason}.\n{self._cure}")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
