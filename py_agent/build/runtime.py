"""The prebuilt runtime that the package carries, made by `scripts/build_runtime.py`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from py_agent.errors import UsageError

_FOLDER = Path(__file__).parents[1] / "runtime"


@dataclass(frozen=True)
class Runtime:
    release: str
    #: Paths by role.
    assets: Mapping[str, str]
    #: The scripts that py-agent.js imports when it needs them.
    chunks: Sequence[str]
    #: For a site that uses `Local`: its engine's assets by role, its `script` and its `notices`.
    local: Mapping[str, str]
    #: For a site that reads documents: the readers' assets by role, and their `notices`.
    documents: Mapping[str, str]
    #: For a site that searches by meaning, likewise.
    embedder: Mapping[str, str]
    #: For a site that uses `MCP`: the `script` that signs in.
    mcp: Mapping[str, str]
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
