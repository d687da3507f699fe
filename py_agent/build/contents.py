"""Decides what of an author's goes into a site, reading the agent file without running it."""

import ast
import io
import json
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from py_agent.agent_file.script import Script, read_source
from py_agent.build import imports, on_demand, wheels
from py_agent.build.documents import reads_documents
from py_agent.build.http_clients import has_http_client, http_warnings
from py_agent.build.key_check import refuse_keys, refuse_passwords
from py_agent.build.local_models import LocalModels, find_local_models, local_sources
from py_agent.build.missing import file_warnings, import_warnings
from py_agent.build.model_names import check_providers
from py_agent.build.pack import own_sources, pack
from py_agent.build.runtime import Runtime
from py_agent.build.shared_globals import global_warnings
from py_agent.build.sign_in import client_name, sign_ins
from py_agent.build.site_search import MAY_IMPORT_SITE, SiteSearch, site_warnings
from py_agent.build.target import HTTP_CLIENT_MODULES, MCP_MODULES, SITE_MODULES, STDLIB
from py_agent.errors import UsageError
from py_agent.indexing.files import index_files
from py_agent.providers.recording import recorded_prompts
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.text import decode_unicode

#: Signs that a tool may need the encoding detector. `Path.read_text` is given no path.
_READS_TEXT = rb"read_text(?!\(\s*(\)|encoding=))|decode_file"
_SEARCHES_FILES = rb"\bFiles\b"
_USES_MCP = rb"\bMCP\b|py_agent\.plugins import \*"
_RUNS_CODE = rb"\bCode\b|code_sandbox"


@dataclass(frozen=True)
class Contents:
    script: Script
    #: The author's own files, all of which the site makes public.
    published: Sequence[str]
    #: What the asset `app` holds, by path.
    app: Mapping[str, bytes]
    #: The others, compressed, by role.
    assets: Mapping[str, bytes]
    recorded_prompts: Sequence[str]
    licences: Sequence[str]
    warnings: Sequence[str]
    local: LocalModels | None
    sign_ins: Mapping[str, JsonObject]
    reads_documents: bool
    runs_code: bool
    has_embedder: bool
    uses_mcp: bool


def gather(path: Path, runtime: Runtime, search: SiteSearch | None = None) -> Contents:
    script = Script.read(path)
    refuse_passwords(script)
    folder, included = script.path.parent, script.included()
    modules = _own_modules(script, included)
    local = find_local_models(folder, modules, script.settings.models)
    models = local.files if local else {}
    included = {name: file for name, file in included.items() if name not in models}
    own = {name: (folder / name).read_bytes() for name in modules}
    own |= {name: file.read_bytes() for name, file in included.items()}
    files = {name: file.read_bytes() for name, file in script.files().items()}
    for name, data in (own | files).items():
        refuse_keys(name, data)

    dependencies = wheels.for_browser(script.dependencies, script, runtime)
    extensions = list(_extensions(dependencies))
    # A package that builds on py-agent may register a provider of its own.
    if not extensions:
        check_providers(modules, script.settings.models)
    for_code = wheels.for_browser(script.settings.code_packages, script, runtime)
    app = {f"/app/{name}": data for name, data in own.items()}
    has_readers = reads_documents(modules.values(), extensions)
    has_files_index = bool(files) and _mentions(_SEARCHES_FILES, own, extensions)
    may_search_site = _mentions(MAY_IMPORT_SITE, own, extensions)
    uses_mcp = _mentions(_USES_MCP, own, extensions)
    # For `py_agent/hosts/browser/app.py`.
    notes = {
        "entry": script.path.name,
        "packages": on_demand.table(for_code),
        "reads_text": _mentions(_READS_TEXT, own, extensions),
        "reads_documents": has_readers,
        "has_http_client": has_http_client(dependencies),
        "has_files_index": has_files_index,
        "site": {"root": search.root, "has_embedder": search.has_embedder} if search else None,
    }
    if uses_mcp:
        ids = script.settings.client_ids
        notes["mcp"] = {"client_name": client_name(script.settings), "client_ids": ids}
        app |= own_sources(MCP_MODULES)
    app["/app/.py-agent.json"] = json.dumps(notes).encode()
    app |= {path: data for each in dependencies for path, data in each.installed().items()}
    if notes["has_http_client"]:
        app |= own_sources(HTTP_CLIENT_MODULES)
    if may_search_site:
        app |= own_sources(SITE_MODULES)
    imported = [*modules.values(), *_entry_points(dependencies)]
    app |= _library_modules(runtime, imported) | local_sources(imported, is_used=bool(local))

    assets = on_demand.assets(for_code)
    if files:
        assets["files"] = pack(files)
    if has_files_index:
        assets["files-index"] = index_files((*files.items(),), reads_documents=has_readers)
    if search and may_search_site:
        assets |= search.assets
    recorded = [p for name in included for p in recorded_prompts(decode_unicode(own[name]))]
    return Contents(
        script,
        sorted({*own, *files, *models}),
        app,
        assets,
        recorded,
        [each.licence() for each in (*dependencies, *for_code)],
        [
            *import_warnings(script.path, modules, dependencies, runtime),
            *file_warnings(folder, modules, [*own, *files, *models]),
            *http_warnings(modules),
            *global_warnings(modules),
            *site_warnings(
                script, modules.values(), has_pages=bool(search), may_search=may_search_site
            ),
            *(local.warnings if local else ()),
        ],
        local,
        sign_ins(script.settings, [*own.values(), *extensions]),
        has_readers,
        _mentions(_RUNS_CODE, own, extensions),
        bool(search and may_search_site and search.has_embedder),
        uses_mcp,
    )


def _own_modules(script: Script, included: Iterable[str]) -> dict[str, ast.AST]:
    read = partial(_parse_own, script.path.parent)
    found = {}
    for name in (script.path.name, *(name for name in included if name.endswith(".py"))):
        tree = found[name] = read(name) or ast.Module([], [])
        package = ".".join(name.split("/")[:-1])
        found |= imports.reachable(imports.imported(tree, package), read)
    return found


def _parse_own(folder: Path, name: str) -> ast.AST | None:
    if not (folder / name).is_file():
        return None
    source = read_source(folder / name)
    try:
        # Compiling finds more than parsing does, such as an `await` outside a function.
        compile(source, name, "exec", dont_inherit=True)
        return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, text = getattr(error, "lineno", None) or 1, getattr(error, "text", None) or ""
        reason = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
        refuse_keys(name, source.encode())
        raise UsageError(f"{name}:{line}: syntax error: {reason}\n{text}".rstrip()) from None


def _parse_library(source: bytes) -> ast.AST:
    """Newer syntax than this Python's only means that its imports arrive on demand."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError):
            return ast.Module([], [])


def _entry_points(packages: Iterable[wheels.Package]) -> list[ast.AST]:
    files = {path: data for package in packages for path, data in package.files.items()}
    found = imports.reachable(
        [module for package in packages for module in package.modules],
        lambda path: _parse_library(files[path]) if path in files else None,
        skip=(ast.FunctionDef,),
    )
    return list(found.values())


def _library_modules(runtime: Runtime, trees: Iterable[ast.AST]) -> dict[str, bytes]:
    """The deferred modules that these import, so that starting need not wait for all of them."""
    prefix = f"{STDLIB[1:]}/"
    zipped = lzma.decompress(runtime.read(runtime.assets["deferred"]))
    with zipfile.ZipFile(io.BytesIO(zipped)) as archive:
        deferred = set(archive.namelist())
        found = imports.reachable(
            [name for tree in trees for name in imports.imported(tree)],
            lambda p: _parse_library(archive.read(prefix + p)) if prefix + p in deferred else None,
            skip=(ast.FunctionDef,),
        )
        return {f"/{prefix}{path}": archive.read(prefix + path) for path in found}


def _mentions(pattern: bytes, own: Mapping[str, bytes], extensions: Iterable[bytes]) -> bool:
    """Whether it is in the author's source, or that of a package which builds on py-agent."""
    sources = [data for name, data in own.items() if name.endswith(".py")]
    return any(re.search(pattern, source) for source in (*sources, *extensions))


def _extensions(dependencies: Iterable[wheels.Package]) -> Iterator[bytes]:
    """The files of the packages that build on py-agent."""
    for package in dependencies:
        if any(b"py_agent" in data for data in package.files.values()):
            yield from package.files.values()
