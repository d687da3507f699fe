"""What a built agent gets for `Site`: its Python, the index, and the embedding model."""

import ast
import gzip
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from py_agent.agent_file.script import Script
from py_agent.build.local_models import PART_BYTES
from py_agent.build.model_names import calls_to_py_agent
from py_agent.indexing.site import IndexedSite

#: The agent's folder in a site, unless the author chooses another.
AGENT_FOLDER = "agent"
#: Signs that some code may import `Site` or `SiteAnswers`.
MAY_IMPORT_SITE = rb"\bSite(Answers)?\b|py_agent\.(plugins|providers) import \*"


@dataclass(frozen=True)
class SiteSearch:
    #: Compressed, by role.
    assets: Mapping[str, bytes]
    #: The URL of the site's root, from the agent's folder.
    root: str
    has_embedder: bool


@lru_cache(1)
def site_search(site: IndexedSite, root: str) -> SiteSearch:
    """Cached, as `py-agent dev` builds on every save."""
    parts = dict(site.parts)
    if site.model:
        # For web/src/worker/embedder.ts. In pieces, as a host may limit the size of a file.
        files = {
            "model": site.model.onnx,
            "tokenizer": site.model.tokenizer,
            "vectors": site.vectors,
        }
        for name, data in files.items():
            for number, start in enumerate(range(0, len(data), PART_BYTES)):
                parts[f"{name}-{number}"] = data[start : start + PART_BYTES]
    assets = {f"site:{name}": gzip.compress(data, 6, mtime=0) for name, data in parts.items()}
    return SiteSearch(assets, root, has_embedder=site.model is not None)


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
