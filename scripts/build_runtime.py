"""Builds py_agent/runtime/: Pyodide, bytecode and scripts, which every site is made from.

Each stage is skipped while its inputs are unchanged.
"""

import ast
import hashlib
import json
import lzma
import re
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

import deflate
from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from py_agent.cli.build import target  # noqa: E402
from py_agent.cli.build.imports import imported  # noqa: E402
from py_agent.cli.build.pack import (  # noqa: E402
    hashed_name,
    joined,
    module_archive,
    own_sources,
    package_archive,
    zipped,
)
from py_agent.cli.build.target import SITE_PACKAGES, STDLIB, UV_FLAGS  # noqa: E402
from scripts import notices  # noqa: E402

WEB = ROOT / "web"
WORK = ROOT / "build" / "runtime"
OUT = ROOT / "py_agent" / "runtime"
PYODIDE = WEB / "node_modules" / "pyodide"
QUICKJS = WEB / "node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm"
WLLAMA = {
    "wllama": WEB / "node_modules/@wllama/wllama/esm/wasm/wllama.wasm",
    "wllama-compat": WEB / "node_modules/@wllama/wllama-compat/wasm/wllama.wasm",
    "wllama-compat-script": WEB / "node_modules/@wllama/wllama-compat/wasm/wllama.js",
}
ONNX_RUNTIME = WEB / "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"
NOT_FOR_BROWSERS = (
    *("__main__.py", "cli/", "testing/", "indexing/", "runtime/"),
    *("agent_file/cache.py", "hosts/native/http.py", "hosts/native/site.py"),
)
IN_SOME_SITES = (
    *target.LOCAL_MODULES,
    *target.DOCUMENT_MODULES,
    *target.HTTP_CLIENT_MODULES,
    *target.SITE_MODULES,
    *target.MCP_MODULES,
    *target.DEV_MODULES,
)
#: Only the sandbox for model-written code has these, as the asset `interpreter`.
INTERPRETER = (
    r"/guest/(code|imports|installer|output|own_files|package_index|tool_functions|notebook/.*)"
    r"\.pyc$"
)
#: The packages that read documents, by the asset that they are in.
READERS = {"pypdf": ("pypdf",), "openpyxl": ("openpyxl", "et_xmlfile")}
#: Plugins for mypy and Hypothesis, and the source of what the wasm has under another name.
NEVER_IMPORTED = (
    *("pydantic.mypy", "pydantic.v1.mypy", "pydantic.v1._hypothesis_plugin"),
    *("importlib._bootstrap", "importlib._bootstrap_external"),
)
#: Imported only for a running sandbox, by when `deferred` has been downloaded.
NEVER_AT_START = ("html",)
#: The encoding detector is an asset of its own, which few visitors need.
DETECTOR = "chardet"
DETECTOR_UNUSED = (
    "__main__.py",
    "cli.py",
    "equivalences.py",
    "evaluation.py",
    "training_metadata.yaml",
)


def main() -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    npm, pins = [WEB / "package-lock.json"], sorted((ROOT / "requirements").glob("*.txt"))
    recipe = [Path(__file__), ROOT / "scripts/inside_pyodide.py", *npm, *pins]
    recipe += [WEB / "scripts/pyodide.mjs", ROOT / "py_agent/cli/build/pack.py"]
    own = [*browser_sources().values(), *recipe]
    needs = [WORK / "imports.txt", ROOT / "py_agent/hosts/browser/warm.py", *recipe]
    web = [*files_under(WEB / "src").values(), *files_under(WEB / "scripts").values(), *own]
    with one_at_a_time():
        (WORK / "imports.txt").write_text("\n".join(library_imports()))
        stage("Installing Pyodide and the web libraries", npm, install_npm, PYODIDE)
        stage("Fetching wheels for the browser", pins, install_wheels, WORK / "readers")
        stage("Compiling libraries to bytecode", recipe, compile_libraries, WORK / "wasm.bin")
        stage("Compiling py_agent to bytecode", own, compile_own, WORK / "own.bin")
        stage("Packing the libraries that it imports", needs, pack_libraries, WORK / "base.bin")
        stage("Compressing the models' engines", npm, compress_engines, WORK / "wllama.bin")
        stage("Bundling the scripts", web, bundle, WORK / "web")
        rest = [ROOT / "NOTICES.md", *files_under(ROOT / "py_agent/documents").values()]
        stage("Assembling the runtime", [*web, *rest], assemble, OUT / "runtime.json")


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Parallel test workers all ask for the runtime."""
    with (WORK / "lock").open("w") as lock:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def stage(title: str, inputs: Iterable[Path], work: Callable[[], None], output: Path) -> None:
    digest = hashlib.sha256()
    for path in inputs:
        digest.update(path.name.encode() + path.read_bytes())
    stamp = WORK / f"{work.__name__}.stamp"
    if output.exists() and stamp.exists() and stamp.read_text() == digest.hexdigest():
        return
    print(f"{title}...", end=" ", flush=True)
    started = time.monotonic()
    stamp.unlink(missing_ok=True)
    work()
    stamp.write_text(digest.hexdigest())
    print(f"{time.monotonic() - started:.0f} s", flush=True)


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


def browser_sources() -> dict[str, Path]:
    return {
        f"py_agent/{name}": path
        for name, path in files_under(ROOT / "py_agent").items()
        if name.endswith((".py", ".pyi")) and not name.startswith(NOT_FOR_BROWSERS)
        if not any(fnmatch(name, pattern) for pattern in IN_SOME_SITES)
    }


def unzipped(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}


def compress(data: bytes) -> bytes:
    """As gzip. libdeflate's is about 4% smaller than zlib's best."""
    return bytes(deflate.gzip_compress(data, 12))


def compress_runtime(data: bytes) -> bytes:
    """As xz, for `web/src/boot/xz.ts`, whose decoder holds a buffer of the dictionary's size."""
    options = {"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "dict_size": 2**21}
    # The manifest has a checksum.
    return lzma.compress(data, check=lzma.CHECK_NONE, filters=[options | {"pb": 0}])


def install_npm() -> None:
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")


def install_wheels() -> None:
    for name, folder in (("browser", "wheels"), ("compiler", "compiler"), ("documents", "readers")):
        shutil.rmtree(WORK / folder, ignore_errors=True)
        run(
            find_uv_bin(),
            *("pip", "install", "--python", sys.executable, "--target", WORK / folder, *UV_FLAGS),
            *("--no-deps", "--require-hashes"),
            *("--requirements", ROOT / "requirements" / f"{name}.txt"),
        )


def library_sources() -> dict[str, bytes]:
    """The standard library and the wheels, by their paths in the browser, with no leading slash."""
    files = {f"{STDLIB[1:]}/{n}": d for n, d in unzipped(PYODIDE / "python_stdlib.zip").items()}
    for name, path in files_under(WORK / "wheels").items():
        if name.startswith(DETECTOR):
            continue
        if not name.endswith((".pyi", ".lock", "py.typed", ".json", "/RECORD")):
            files[f"{SITE_PACKAGES[1:]}/{name}"] = path.read_bytes()
    return files


def detector_sources() -> dict[str, bytes]:
    return {
        f"{SITE_PACKAGES[1:]}/{DETECTOR}/{name}": path.read_bytes()
        for name, path in files_under(WORK / "wheels" / DETECTOR).items()
        if path.name not in DETECTOR_UNUSED
    }


def compile_libraries() -> None:
    (WORK / "wasm.bin").write_bytes(compress_runtime((PYODIDE / "pyodide.asm.wasm").read_bytes()))
    stdlib = library_sources()
    wheels = {path: stdlib.pop(path) for path in list(stdlib) if f"{SITE_PACKAGES[1:]}/" in path}
    (WORK / "stdlib.zip").write_bytes(zipped(stdlib))
    (WORK / "wheels.zip").write_bytes(zipped(wheels))
    # Code may ask for `help()` on the standard library, and py_agent's tools need their docstrings.
    run("node", "scripts/pyodide.mjs", "compile_archive", "stdlib.zip")
    run("node", "scripts/pyodide.mjs", "compile_without_docstrings", "wheels.zip")


def compile_own() -> None:
    from py_agent.providers.price_table import table
    from py_agent.providers.prices import SOURCES

    sources = {f"{SITE_PACKAGES[1:]}/{n}": p.read_bytes() for n, p in browser_sources().items()}
    (WORK / "own.zip").write_bytes(zipped(sources))
    run("node", "scripts/pyodide.mjs", "compile_archive", "own.zip")
    files = {f"/{path}": data for path, data in unzipped(WORK / "own.zip").items()}
    files[f"{SITE_PACKAGES}/py_agent/providers/prices.json"] = table(SOURCES).encode()
    # `trace` imports from this folder, as the stubs cannot be opened inside a zip.
    shutil.rmtree(WORK / "own", ignore_errors=True)
    for path, data in files.items():
        copy = WORK / "own" / path.removeprefix(f"{SITE_PACKAGES}/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data)
    interpreter = {path: files.pop(path) for path in list(files) if re.search(INTERPRETER, path)}
    (WORK / "interpreter.bin").write_bytes(compress(joined(interpreter)))
    (WORK / "own.bin").write_bytes(compress_runtime(joined(files)))


def library_imports() -> list[str]:
    """What py_agent may import from other packages in a browser, even inside a function."""
    sources = [path for name, path in browser_sources().items() if "/native/" not in name]
    names = {name for path in sources for name in imported(ast.parse(path.read_bytes()))}
    left_out = ("py_agent", *NEVER_AT_START)
    return sorted(name for name in names if name.partition(".")[0] not in left_out)


def pack_libraries() -> None:
    """What py_agent imports goes into `base` as bytecode; all else into `deferred` as source."""
    run("node", "scripts/pyodide.mjs", "trace", "own")
    compiled, base = unzipped(WORK / "stdlib.zip") | unzipped(WORK / "wheels.zip"), {}
    traced = json.loads((WORK / "modules.json").read_text())
    deferred = {}
    for path, data in library_sources().items():
        if module_name(path) in (*traced["frozen"], *NEVER_IMPORTED):
            continue  # A frozen module is inside the wasm.
        if path.endswith(".py") and module_name(path) in traced["imported"]:
            base[path + "c"] = compiled[path + "c"]
        elif path.endswith(".so"):
            base[path] = data
        elif path.endswith(".dist-info/METADATA"):
            base[path] = data.partition(b"\n\n")[0] + b"\n"
        elif ".dist-info/" not in path:
            deferred[path] = data
    modules = sorted(module_name(path) for path in deferred if path.endswith(".py"))
    base["lib/deferred.txt"] = "\n".join(modules).encode()
    (WORK / "deferred.bin").write_bytes(module_archive(deferred))
    (WORK / "chardet.bin").write_bytes(module_archive(detector_sources()))
    rooted = {f"/{path}": data for path, data in base.items()}
    (WORK / "base.bin").write_bytes(compress_runtime(joined(rooted)))


def module_name(path: str) -> str:
    inside = f"/{path}".removeprefix(f"{SITE_PACKAGES}/").removeprefix(f"{STDLIB}/")
    return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def compress_engines() -> None:
    for role, path in {**WLLAMA, "onnxruntime": ONNX_RUNTIME}.items():
        (WORK / f"{role}.bin").write_bytes(compress(path.read_bytes()))


def bundle() -> None:
    shutil.rmtree(WORK / "web", ignore_errors=True)
    run("node", "scripts/bundle.mjs", WORK / "web")


def script_file(name: str) -> tuple[str, bytes]:
    """The name and bytes of a script that only some sites have."""
    script = (WORK / "web" / f"{name}.js").read_bytes()
    return hashed_name(name, script).removesuffix(".bin") + ".js", script


def local_files() -> dict[str, tuple[str, bytes]]:
    """What only a site that uses `Local` has: each file's name and bytes."""
    engine = {role: (WORK / f"{role}.bin").read_bytes() for role in WLLAMA}
    files = {role: (hashed_name(role, data), data) for role, data in engine.items()}
    files["script"] = script_file("local")
    files["notices"] = "NOTICES-local.txt", notices.of_engine(ROOT).encode()
    return files


def embedder_files() -> dict[str, tuple[str, bytes]]:
    """What only a site that searches by meaning has: each file's name and bytes."""
    assets = {
        "embedder": compress((WORK / "web" / "embedder.js").read_bytes()),
        "onnxruntime": (WORK / "onnxruntime.bin").read_bytes(),
    }
    files = {role: (hashed_name(role, data), data) for role, data in assets.items()}
    files["notices"] = "NOTICES-embedder.txt", notices.of_embedder(ROOT).encode()
    return files


def document_files() -> dict[str, tuple[str, bytes]]:
    """What only a site that reads documents has: each file's name and bytes."""
    installed = files_under(WORK / "readers")
    sources = {"documents": own_sources(target.DOCUMENT_MODULES)}
    for name, packages in READERS.items():
        sources[name] = {
            f"{SITE_PACKAGES}/{path}": file.read_bytes()
            for path, file in installed.items()
            if path.partition("/")[0] in packages
        }
    files = {}
    for name, each in sources.items():
        archive = package_archive(each)
        files[f"reader:{name}"] = hashed_name(f"reader-{name}", archive), archive
    files["notices"] = "NOTICES-documents.txt", notices.of_wheels(WORK / "readers").encode()
    return files


def assemble() -> None:
    web = WORK / "web"
    assets = {
        "worker": compress((web / "worker.js").read_bytes()),
        "sandbox": compress((web / "sandbox.js").read_bytes()),
        "quickjs": compress(QUICKJS.read_bytes()),
    }
    for role in ("wasm", "base", "own", "interpreter", "deferred", "chardet"):
        assets[role] = (WORK / f"{role}.bin").read_bytes()
    names = {role: hashed_name(role, data) for role, data in assets.items()}
    files = {names[role]: data for role, data in assets.items()}
    files |= {name: path.read_bytes() for name, path in files_under(web / "page").items()}
    files["NOTICES.txt"] = notices.collect(ROOT, WORK / "wheels").encode()
    wheels = [path.stem.rsplit("-", 1) for path in (WORK / "wheels").glob("*.dist-info")]
    index = json.loads((web / "build.json").read_text())
    # An author who depends on the detector gets a copy that can be imported from the start.
    packages = {name: version for name, version in sorted(wheels) if name != DETECTOR}
    optional = {
        "local": local_files(),
        "documents": document_files(),
        "embedder": embedder_files(),
        "mcp": {"script": script_file("mcp")},
    }
    for feature, its_files in optional.items():
        files |= dict(its_files.values())
        index[feature] = {role: name for role, (name, _) in its_files.items()}
    files["pyodide-lock.json"] = (PYODIDE / "pyodide-lock.json").read_bytes()
    index["pyodide"] = json.loads((PYODIDE / "package.json").read_text())["version"]
    index |= {"assets": names, "packages": packages}
    files["runtime.json"] = json.dumps(index, indent=1).encode()

    for name, data in files.items():
        (OUT / name).parent.mkdir(parents=True, exist_ok=True)
        (WORK / "partial").write_bytes(data)
        (WORK / "partial").replace(OUT / name)
    for name, path in files_under(OUT).items():
        if name not in files:
            path.unlink()


if __name__ == "__main__":
    main()
