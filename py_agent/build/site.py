"""Lays out a site from the runtime and an author's contents, as files by path."""

import hashlib
import json
import zlib
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from py_agent.agent_file.earlier_builds import BUILD_MARKER, with_checksum
from py_agent.build.contents import Contents
from py_agent.build.pack import hashed_name, own_sources, pack
from py_agent.build.runtime import Runtime
from py_agent.build.sign_in import client_document
from py_agent.build.target import CODE_ASSETS, DEV_MODULES, EMBEDDER_ASSETS, LOCAL_ASSETS
from py_agent.errors import UsageError

TEMPLATES = Path(__file__).parent / "templates"
_SERVICE_WORKER = "py-agent-offline.js"
_MOST_EMBEDDED_BYTES = 200_000_000
_ENTRY = '<script type="module" src="py-agent.js"></script>'
_DEV_ENTRY = '<script type="module" src="dev.js"></script>'
#: Shown only while py-agent.js has not run, as when the page is opened from disk.
_NO_SCRIPT = (
    "<py-agent-chat><p hidden>The chat has not loaded yet. If you opened this page from disk, "
    "serve its folder over HTTP, or build it with --single-file.</p></py-agent-chat>"
)


def folder_site(contents: Contents, runtime: Runtime, *, dev: bool = False) -> dict[str, bytes]:
    if dev:
        contents = replace(contents, app={**contents.app, **own_sources(DEV_MODULES)})
    assets = _assets(contents, runtime)
    manifest = _manifest(contents, runtime, assets)
    scripts = ["py-agent.js", *runtime.chunks, *_optional_scripts(contents, runtime)]
    pages = {name: runtime.read(name) for name in scripts}
    pages["index.html"] = page(manifest["title"], _ENTRY + (_DEV_ENTRY if dev else ""), _NO_SCRIPT)
    if contents.sign_ins or contents.uses_mcp:
        manifest["callbackPage"] = "sign-in.html"
        pages["sign-in.html"] = (TEMPLATES / "sign-in.html").read_bytes()
    else:
        pages = {name: data for name, data in pages.items() if "/oauth-chunk-" not in name}
    files = pages | dict(assets.values()) | _model_parts(contents)
    files |= client_document(contents.script.settings)
    files["py-agent.d.ts"] = runtime.read("py-agent.d.ts")
    files["NOTICES.txt"] = _notices(contents, runtime).encode()
    if dev:
        files["dev.js"] = runtime.read("dev.js")
        # Every agent file is served from the same address, but has conversations of its own.
        own = hashlib.sha256(bytes(contents.script.path)).hexdigest()[:16]
        manifest |= {"dev": True, "offline": False, "id": f"dev:{own}"}
    manifest["files"] = sorted([*files, _SERVICE_WORKER] if manifest["offline"] else files)
    if manifest["offline"]:
        files[_SERVICE_WORKER] = _service_worker(runtime, manifest, pages)
    files[BUILD_MARKER] = json.dumps(manifest, indent=1).encode()
    return files


def _service_worker(
    runtime: Runtime, manifest: Mapping[str, Any], pages: Mapping[str, bytes]
) -> bytes:
    """Each version of a site has its own, as a browser installs one only if its bytes change."""
    digest = hashlib.sha256(b"".join(pages.values()) + json.dumps(manifest).encode())
    version = {"id": digest.hexdigest()[:16], "pages": [*pages], "manifest": manifest}
    return f"const VERSION = {json.dumps(version)};\n".encode() + runtime.read("offline.js")


def single_file_site(contents: Contents, runtime: Runtime) -> dict[str, bytes]:
    parts = _model_parts(contents)
    if (size := sum(map(len, parts.values()))) > _MOST_EMBEDDED_BYTES:
        raise UsageError(
            f"The model has {size / 1e6:,.0f} MB, and a single file can hold "
            f"{_MOST_EMBEDDED_BYTES / 1e6:.0f} MB: a browser keeps the whole page in memory, at "
            "several times the model's size. Build without --single-file, or give Local a URL."
        )
    assets = _assets(contents, runtime)
    manifest = _manifest(contents, runtime, assets)
    manifest["offline"] = False
    blocks = {"manifest": json.dumps(manifest).replace("<", "\\u003c")}
    blocks |= {role: b64encode(data).decode() for role, (_, data) in assets.items()}
    parts |= {path: runtime.read(path) for path in _optional_scripts(contents, runtime)}
    blocks |= {path: b64encode(data).decode() for path, data in parts.items()}
    blocks["notices"] = _notices(contents, runtime).replace("<", "(").replace(">", ")")
    code = runtime.read("inline.js").decode().replace("<!--", "\\x3c!--")
    scripts = [
        f'<script type="text/plain" id="py-agent:{role}">{text}</script>'
        for role, text in blocks.items()
    ]
    scripts.append(f'<script type="module">{code}</script>')
    return {"index.html": page(manifest["title"], "\n".join(scripts))}


def page(title: str, scripts: str, body: str = "<py-agent-chat></py-agent-chat>") -> bytes:
    template = Template((TEMPLATES / "index.html").read_text("utf-8"))
    return with_checksum(
        template.substitute(title=escape(title), body=body, scripts=scripts).encode()
    )


def _assets(contents: Contents, runtime: Runtime) -> dict[str, tuple[str, bytes]]:
    """Each role's path and bytes."""
    left_out = () if contents.runs_code else CODE_ASSETS
    paths = {role: path for role, path in runtime.assets.items() if role not in left_out}
    if contents.local:
        paths |= {role: runtime.local[role] for role in LOCAL_ASSETS}
    if contents.reads_documents:
        paths |= {role: path for role, path in runtime.documents.items() if role != "notices"}
    if contents.has_embedder:
        paths |= {role: runtime.embedder[role] for role in EMBEDDER_ASSETS}
    assets = {role: (path, runtime.read(path)) for role, path in paths.items()}
    for role, data in {"app": pack(contents.app), **contents.assets}.items():
        assets[role] = hashed_name(role.replace(":", "-"), data), data
    return assets


def _optional_scripts(contents: Contents, runtime: Runtime) -> list[str]:
    local = [runtime.local["script"]] if contents.local else []
    return [*local, runtime.mcp["script"]] if contents.uses_mcp else local


def _model_parts(contents: Contents) -> dict[str, bytes]:
    files = contents.local.files.values() if contents.local else ()
    return {path: data for parts in files for path, data in parts}


def _local_manifest(contents: Contents, runtime: Runtime) -> dict[str, Any] | None:
    if not contents.local:
        return None
    models = {
        name: [_describe(path, data) for path, data in parts]
        for name, parts in contents.local.files.items()
    }
    return {"script": runtime.local["script"], "models": models}


def _manifest(
    contents: Contents, runtime: Runtime, assets: Mapping[str, tuple[str, bytes]]
) -> dict[str, Any]:
    """`Manifest` in web/src/protocol.ts."""
    settings = contents.script.settings
    return {
        "release": runtime.release,
        "id": settings.id,
        "title": settings.title or "Assistant",
        "description": settings.description,
        "greeting": settings.greeting,
        "suggestions": settings.suggestions or contents.recorded_prompts,
        "hasRecording": bool(contents.recorded_prompts),
        "models": settings.models,
        "signIns": contents.sign_ins,
        "offline": settings.offline,
        "dev": False,
        "local": _local_manifest(contents, runtime),
        "assets": {role: _describe(path, data) for role, (path, data) in assets.items()},
        **({"mcpScript": runtime.mcp["script"]} if contents.uses_mcp else {}),
    }


def _describe(path: str, data: bytes) -> dict[str, Any]:
    """`Asset` in web/src/protocol.ts."""
    return {"path": path, "size": len(data), "adler32": zlib.adler32(data)}


def _notices(contents: Contents, runtime: Runtime) -> str:
    own = ["NOTICES.txt", runtime.local["notices"]] if contents.local else ["NOTICES.txt"]
    if contents.reads_documents:
        own.append(runtime.documents["notices"])
    if contents.has_embedder:
        own.append(runtime.embedder["notices"])
    texts = [*(runtime.read(name).decode() for name in own), *contents.licences]
    return ("\n\n" + "=" * 78 + "\n").join(texts)
