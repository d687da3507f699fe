"""The folders that the stages use, and their tools."""

import shutil
import subprocess
import sys
from pathlib import Path

import deflate

ROOT = Path(__file__).resolve().parents[2]
WEB = ROOT / "web"
WORK = ROOT / "build" / "runtime"
OUT = ROOT / "py_agent" / "runtime"
PYODIDE = WEB / "node_modules" / "pyodide"


def run(program: str, *arguments: str | Path) -> None:
    found = shutil.which(program)
    if not found:
        sys.exit(f"\nBuilding the runtime needs {program}. Install Node 20 or later and try again.")
    done = subprocess.run([found, *arguments], cwd=WEB, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"\n{program} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")


def files_under(folder: Path) -> dict[str, Path]:
    paths = sorted(p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(folder).as_posix(): path for path in paths}


def compress(data: bytes) -> bytes:
    """As gzip. libdeflate's is about 4% smaller than zlib's best."""
    return bytes(deflate.gzip_compress(data, 12))
