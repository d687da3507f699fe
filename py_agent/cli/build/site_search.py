"""What a built agent gets for `Site`: its Python, the index, and the embedding model."""

import ast
import gzip
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from py_agent.agent_file.script import Script
from py_agent.cli.build.local_models import PART_BYTES
from py_agent.cli.build.model_names import calls_to_py_agent
from py_agent.data.jsonio import JsonObject
from py_agent.indexing.site import IndexedSite

#: The agent's folder in a site, unless the author chooses another.
AGENT_FOLDER = "agent"
#: Signs that some code may import `Site` or `SiteAnswers`.
MAY_IMPORT_SITE = rb"\bSite(Answers)?\b|py_agent\.(plugins|providers) import \*"


@dataclass(frozen=True)
class SiteSearch:
    #: Compressed, by role.
    assets: Mapping[str, bytes]
    #: For `hosts/browser/site.py`.
    notes: JsonObject

    @property
    def has_embedder(self) -> bool:
        return self.notes["embedder"] is not None


@lru_cache(1)
def site_search(site: IndexedSite, root: str) -> SiteSearch:
    """`root` leads from the agent's folder to the site's. Cached, as `dev` builds on every save."""
    parts, embedder = {f"site:{name}": data for name, data in site.parts.items()}, None
    if site.model:
        # `Files` in web/src/embedder/main.ts. A host may limit the size of one file.
        tokenizer = json.dumps(json.loads(site.model.tokenizer), ensure_ascii=False).encode()
        files = {"model": site.model.onnx, "tokenizer": tokenizer, "vectors": site.vectors}
        embedder = {}
        for name, data in files.items():
            pieces = {
                f"site:{name}-{start // PART_BYTES}": data[start : start + PART_BYTES]
                for start in range(0, len(data), PART_BYTES)
            }
            parts |= pieces
            embedder[name] = [*pieces]
    assets = {role: gzip.compress(data, 6, mtime=0) for role, data in parts.items()}
    return SiteSearch(assets, {"root": root, "embedder": embedder})


def site_warnings(
    script: Script, modules: Iterable[ast.AST], *, has_pages: bool, may_search: bool
) -> Iterator[str]:
    calls = {name for tree in modules for name, _ in calls_to_py_agent(tree)}
    if "Site" in calls and not has_pages:
        yield "Site() will have no pages to search. Give it your built site, with --site DIR."
    elif script.settings.embeddings and not has_pages:
        yield "embeddings does nothing without Site() and --site DIR."
    if "SiteAnswers" in calls and "Site" not in calls:
        yield "SiteAnswers() needs Site() in the agent's plugins."
    elif has_pages and not may_search:
        yield "The agent cannot search the site. Add Site() to its plugins."
