"""Resolves requirements for the browser against PyPI and Pyodide's distribution at once.

uv does the resolving. It sees each of Pyodide's wheels as a stub that holds only metadata, so
nothing is downloaded before it is chosen. A stub's version ends in "+pyodide".
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from uv import find_uv_bin

from py_agent.agent_file import Script
from py_agent.build.distribution import Distribution
from py_agent.build.target import UV_FLAGS
from py_agent.errors import UsageError

_MARK = "+pyodide"

#: By package, the requirement that names its exact version.
Pins = dict[str, str]
_LONGEST_QUOTE = 500
_NAME = r"([a-z0-9][a-z0-9-]*)"
_NO_WHEEL = rf"{_NAME}(?:[<>=!~]\S*)? ha(?:s|ve) no (?:usable )?wheels|wheels? [a-z ]*for `{_NAME}`"
_OTHER_WAYS = (
    "Use a pure-Python package in its place, or build a wheel with `pyodide build` and list its "
    "folder under `indexes` in [tool.py-agent]."
)


def is_from_pyodide(pin: str) -> bool:
    return pin.endswith(_MARK)


class Resolver:
    """One resolution. `bundled` has the versions of the packages that every site has."""

    def __init__(
        self, script: Script, distribution: Distribution, bundled: Mapping[str, str]
    ) -> None:
        self._script = script
        self._distribution = distribution
        self._bundled: dict[str, str] = {
            canonicalize_name(name): version for name, version in bundled.items()
        }
        #: Of the wheels in Pyodide's distribution, apart from those.
        self._versions = dict(self._wheel_versions())
        #: What each stub that is on offer requires.
        self._stubs = {name: self._requires_in_lock(name) for name in self._versions}

    def resolve(self, requirements: Sequence[Requirement]) -> Pins:
        """Raises `UsageError`, which names the package at fault."""
        compared: set[str] = set()
        downloaded: set[str] = set()
        pins = self._compile_or_explain(requirements)
        while True:
            chosen = [name for name, pin in pins.items() if is_from_pyodide(pin)]
            if name := next((each for each in chosen if each not in compared), None):
                compared.add(name)
                pins = self._prefer_an_index(name, requirements, pins)
            elif unread := [each for each in chosen if each not in downloaded]:
                downloaded.update(unread)
                for name in unread:
                    self._stubs[name] += self._requires_in_wheel(name)
                pins = self._compile_or_explain(requirements)
            else:
                return {name: pin for name, pin in pins.items() if name not in self._bundled}

    def _prefer_an_index(self, name: str, requirements: Sequence[Requirement], pins: Pins) -> Pins:
        """Take it from an index in place of Pyodide, if that changes only what it needs."""
        free = [name, *self._distribution.all_needs([name])]
        limits = [pin for each, pin in pins.items() if each not in free and "==" in pin]
        if not self._is_authors(name):
            limits.append(f"{name}>={self._oldest_from_pypi(name)}")
        stub = self._stubs.pop(name)
        try:
            return self._compile(requirements, limits)
        except UvError:
            self._stubs[name] = stub
            return pins

    def _oldest_from_pypi(self, name: str) -> str:
        """A package that is compiled now may have had a pure wheel long ago, which will not do."""
        version = self._versions[name]
        if not self._distribution.entries[name].is_compiled:
            return version.public
        return f"{version.major}.{0 if version.major else version.minor}.dev0"

    def _is_authors(self, name: str) -> bool:
        """Whether one of the agent file's own `indexes` has it."""
        if not self._script.settings.indexes:
            return False
        with tempfile.TemporaryDirectory() as empty:
            (wanted := Path(empty, "wanted.in")).write_text(name)
            arguments = [str(wanted), "--no-deps", "--default-index", Path(empty).as_uri()]
            try:
                return bool(pip(self._script, "compile", arguments, for_browser=True))
            except UvError:
                return False

    def _compile_or_explain(self, requirements: Sequence[Requirement]) -> Pins:
        try:
            return self._compile(requirements)
        except UvError as error:
            reason = str(error).replace(_MARK, "")
            raise UsageError(self._explain(reason, requirements)) from None

    def _compile(self, requirements: Sequence[Requirement], limits: Iterable[str] = ()) -> Pins:
        constraints = [*limits, *(f"{name}=={version}" for name, version in self._bundled.items())]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, requires in self._stubs.items():
                _write_stub(folder, name, f"{self._versions[name].public}{_MARK}", requires)
            (folder / "wanted.in").write_text("\n".join(map(str, requirements)), "utf-8")
            (folder / "limits.txt").write_text("\n".join(constraints), "utf-8")
            arguments = [str(folder / "wanted.in"), "--no-header", "--no-annotate"]
            arguments += ["--constraints", (folder / "limits.txt").as_uri(), "-f", folder.as_uri()]
            lines = pip(self._script, "compile", arguments, for_browser=True).splitlines()
        return {canonicalize_name(Requirement(line).name): line for line in lines if line}

    def _explain(self, reason: str, requirements: Sequence[Requirement]) -> str:
        text = " ".join(reason.split())
        words = set(re.findall(_NAME, text))
        asked = {canonicalize_name(each.name): each for each in requirements}
        subject = " or ".join(each.name for name, each in asked.items() if name in words)
        heading = f"{subject or 'A dependency'} cannot be bundled for the browser."
        if "No solution found" not in text:
            return f"{heading}\n{_shortened(text)}"
        for name in filter(words.__contains__, asked):
            requirement = asked[name]
            if (version := self._bundled.get(name)) and version not in requirement.specifier:
                return f"{heading}\nEvery site has {name} {version}. Allow that version."
            if name in self._versions and self._versions[name] not in requirement.specifier:
                return (
                    f"{heading}\n{requirement} cannot be met. Pyodide has {name} "
                    f"{self._versions[name]}, which its other packages are built against: allow "
                    "that version."
                )
        if unknown := re.search(rf"{_NAME} was not found in the", text):
            return (
                f"{heading}\nThere is no package called {unknown[1]}. Check the name, or list an "
                "index that has it under `indexes` in [tool.py-agent]."
            )
        without_wheels = [a or b for a, b in re.findall(_NO_WHEEL, text, re.IGNORECASE)]
        missing = [name for name in dict.fromkeys(without_wheels) if name not in self._versions]
        # Old releases of what was asked for often lack wheels too, but are not the cause.
        if missing := [name for name in missing if name not in asked] or missing:
            return (
                f"{heading}\nNeither PyPI nor Pyodide has a pure-Python or wasm32 wheel of "
                f"{', '.join(missing[:5])}.\n{_OTHER_WAYS}"
            )
        fixed = [f"{name} {version}" for name, version in self._versions.items() if name in words]
        lines = [heading, _shortened(text.partition("cause: ")[2].partition(" hint: ")[0] or text)]
        if fixed:
            lines.append(f"Pyodide has {', '.join(fixed[:5])}, and its packages need each other's.")
        return "\n".join([*lines, "Change or remove a version in the agent file's script block."])

    def _wheel_versions(self) -> Iterator[tuple[str, Version]]:
        for name, entry in self._distribution.entries.items():
            if entry.is_wheel and name not in self._bundled:
                try:
                    yield name, Version(entry.version)
                except InvalidVersion:
                    continue  # No requirement could select it.

    def _requires_in_lock(self, name: str) -> list[str]:
        """Compiled packages were built against each other, so they get exactly that version."""
        entries, requires = self._distribution.entries, []
        for other in self._distribution.needs(name):
            if other in self._versions and entries[other].is_compiled and entries[name].is_compiled:
                requires.append(f"{other}=={self._versions[other].public}{_MARK}")
            elif other not in entries or entries[other].is_wheel:
                requires.append(other)
        return requires

    def _requires_in_wheel(self, name: str) -> list[str]:
        """What the lock lacks: extras, and the versions that will do of pure-Python packages.

        A wheel's other requirements are those that Pyodide's own loader ignores too.
        """
        [wheel] = metadata.distributions(path=[str(self._distribution.file(name))])
        entries, requires = self._distribution.entries, []
        for line in wheel.requires or ():
            requirement = Requirement(line)
            entry = entries.get(canonicalize_name(requirement.name))
            if "extra" in str(requirement.marker) or (entry and not entry.is_compiled):
                requires.append(line)
        return requires


def _write_stub(folder: Path, name: str, version: str, requires: Sequence[str]) -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += (f"Requires-Dist: {each}" for each in requires)
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")


def _shortened(text: str) -> str:
    half = _LONGEST_QUOTE // 2
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:half]} [...] {text[-half:]}"


class UvError(Exception):
    """Its text is uv's explanation."""


def pip(script: Script, verb: str, arguments: Sequence[str], *, for_browser: bool) -> str:
    """Runs `uv pip` with an agent file's indexes, and returns what it prints. Raises `UvError`."""
    command = [find_uv_bin(), "pip", verb, "--quiet", "--color=never", "--python", sys.executable]
    if for_browser:
        command += UV_FLAGS
    with tempfile.TemporaryDirectory() as scratch:
        for number, index in enumerate(script.settings.indexes):
            if "://" not in index:
                folder = script.path.parent / index
                index = _as_index(folder, Path(scratch, str(number)), for_browser)
            command.append(f"--index={index}")
        command += arguments
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise UvError(done.stderr.strip())
    return done.stdout


def _as_index(folder: Path, index: Path, for_browser: bool) -> str:
    """Not --find-links, with which a stranger's package of the same name on PyPI could win."""
    if not folder.is_dir():
        raise UsageError(f"indexes: {folder} is neither a URL nor a folder of wheels.")
    index.mkdir()
    for wheel in folder.glob("*.whl"):
        if for_browser or "wasm32" not in wheel.name:
            project = index / canonicalize_name(wheel.name.partition("-")[0])
            project.mkdir(exist_ok=True)
            with (project / "index.html").open("a") as page:
                page.write(f'<a href="{wheel.resolve().as_uri()}"></a>')
    return index.as_uri()
