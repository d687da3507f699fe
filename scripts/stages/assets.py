"""Bundles the scripts, and lays out every asset under its hashed name."""

import json
import shutil
from zipfile import ZIP_DEFLATED

from py_agent.build.pack import hashed_name, zipped
from py_agent.toolkit.text import DETECTOR
from scripts import notices
from scripts.stages.common import OUT, PYODIDE, ROOT, WEB, WORK, compress, files_under, run
from scripts.stages.python import feature_requirements

QUICKJS = WEB / "node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm"
WLLAMA = {
    "wllama": WEB / "node_modules/@wllama/wllama/esm/wasm/wllama.wasm",
    "wllama-compat": WEB / "node_modules/@wllama/wllama-compat/wasm/wllama.wasm",
    "wllama-compat-script": WEB / "node_modules/@wllama/wllama-compat/wasm/wllama.js",
}
#: What the script of a service is called in a site.
SCRIPTS = {"charts": "charts", "local-model": "local", "sign-in": "sign-in"}
ONNX_RUNTIME = WEB / "node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded.wasm"


def install_npm() -> None:
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")


def compress_engines() -> None:
    for role, path in {**WLLAMA, "onnxruntime": ONNX_RUNTIME}.items():
        (WORK / f"{role}.bin").write_bytes(compress(path.read_bytes()))


def bundle() -> None:
    shutil.rmtree(WORK / "web", ignore_errors=True)
    run("node", "scripts/bundle.mjs", WORK / "web")


def services() -> dict[str, dict[str, bytes]]:
    """The files of each service of the host that few sites need. See `Runtime.services`."""
    web = WORK / "web"
    return {
        "code": {
            "interpreter": (WORK / "interpreter.bin").read_bytes(),
            "quickjs": compress(QUICKJS.read_bytes()),
        },
        "local-model": {
            **{role: (WORK / f"{role}.bin").read_bytes() for role in WLLAMA},
            "script": (web / "local.js").read_bytes(),
            "notices": notices.of_engine(ROOT).encode(),
        },
        "embedder": {
            "embedder": compress((web / "embedder.js").read_bytes()),
            "onnxruntime": (WORK / "onnxruntime.bin").read_bytes(),
            "notices": notices.of_embedder(ROOT).encode(),
        },
        "charts": {
            "script": (web / "charts.js").read_bytes(),
            "notices": notices.of_charts(ROOT).encode(),
        },
        "playground": {"notices": notices.of_playground(ROOT).encode()},
        "sign-in": {"script": (web / "sign-in.js").read_bytes()},
    }


def assemble() -> None:
    web = WORK / "web"
    assets = {
        "worker": compress((web / "worker.js").read_bytes()),
        "sandbox": compress((web / "sandbox.js").read_bytes()),
    }
    for role in ("wasm", "base", "wheels", "own", "deferred", "providers", DETECTOR):
        assets[role] = (WORK / f"{role}.bin").read_bytes()
    names = {role: hashed_name(role, data) for role, data in assets.items()}
    files = {names[role]: data for role, data in assets.items()}
    files |= {name: path.read_bytes() for name, path in files_under(web / "page").items()}
    files["NOTICES.txt"] = notices.collect(ROOT, WORK / "wheels").encode()
    wheels = [path.stem.rsplit("-", 1) for path in (WORK / "wheels").glob("*.dist-info")]
    index = json.loads((web / "build.json").read_text())
    # An author who depends on the detector gets a copy that can be imported from the start.
    packages = {name: version for name, version in sorted(wheels) if name != DETECTOR}
    index["services"] = {}
    for service, its_files in services().items():
        paths = index["services"][service] = {}
        for role, data in its_files.items():
            paths[role] = hashed_name(role, data)
            if role == "script":
                paths[role] = hashed_name(SCRIPTS[service], data).removesuffix(".bin") + ".js"
            files[paths[role]] = data
    files["optional.bin"] = (WORK / "optional.bin").read_bytes()
    for package in feature_requirements():
        installed = {name: path.read_bytes() for name, path in files_under(WORK / package).items()}
        files[f"{package}.zip"] = zipped(installed, ZIP_DEFLATED)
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
