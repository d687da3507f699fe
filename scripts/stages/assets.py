"""Bundles the scripts, and lays out every asset under its hashed name."""

import json
import shutil

from py_agent.build import target
from py_agent.build.pack import (
    hashed_name,
    own_sources,
    package_archive,
)
from py_agent.build.target import SITE_PACKAGES
from scripts import notices
from scripts.stages.common import OUT, PYODIDE, ROOT, WEB, WORK, compress, files_under, run
from scripts.stages.python import DETECTOR

QUICKJS = WEB / "node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm"
WLLAMA = {
    "wllama": WEB / "node_modules/@wllama/wllama/esm/wasm/wllama.wasm",
    "wllama-compat": WEB / "node_modules/@wllama/wllama-compat/wasm/wllama.wasm",
    "wllama-compat-script": WEB / "node_modules/@wllama/wllama-compat/wasm/wllama.js",
}
ONNX_RUNTIME = WEB / "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"
#: The packages that read documents, by the asset that they are in.
READERS = {"pypdf": ("pypdf",), "openpyxl": ("openpyxl", "et_xmlfile")}


def install_npm() -> None:
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")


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
    for role in ("wasm", "base", "wheels", "own", "interpreter", "deferred", "chardet"):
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
