"""The prebuilt runtime that the package carries, made by `scripts/build_runtime.py`."""

import gzip
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from py_agent.build.pack import unjoined
from py_agent.errors import UsageError

_FOLDER = Path(__file__).parents[1] / "runtime"


@dataclass(frozen=True)
class Runtime:
    release: str
    #: Paths by role.
    assets: Mapping[str, str]
    #: The scripts that py-agent.js imports when it needs them.
    chunks: Sequence[str]
    #: For each service of the host that few sites need: assets by role, `script` and `notices`.
    services: Mapping[str, Mapping[str, str]]
    #: Pyodide's version.
    pyodide: str
    #: The versions of the Python packages in it.
    packages: Mapping[str, str]

    @classmethod
    def find(cls) -> "Runtime":
        try:
            index = json.loads((_FOLDER / "runtime.json").read_bytes())
        except FileNotFoundError:
            raise UsageError("This checkout has no runtime yet. Run ./build.sh in it.") from None
        return cls(**{field.name: index[field.name] for field in fields(cls)})

    def read(self, path: str) -> bytes:
        return (_FOLDER / path).read_bytes()

    def bytecode(self) -> dict[str, bytes]:
        """The modules of py_agent that only some sites have."""
        return unjoined(gzip.decompress(self.read("optional.bin")))

    def requirements(self, package: str) -> Path | None:
        """A zip of what a built-in feature's requirements.txt pins, so that it needs no network."""
        path = _FOLDER / f"{package}.zip"
        return path if path.is_file() else None
