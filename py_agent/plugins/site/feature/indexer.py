"""Indexes a built site, by words and, if the agent file asks for it, by meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from py_agent.errors import UsageError
from py_agent.feature import Script

from .html_file import HtmlFile
from .pages import Track, html_names, read_site
from .parts import Searchable, write_parts

if TYPE_CHECKING:
    from .embeddings import EmbeddingModel


@dataclass(frozen=True, eq=False)
class IndexedSite:
    folder: Path
    #: Those that are left out too.
    files: Sequence[HtmlFile]
    parts: Mapping[str, bytes]
    model: "EmbeddingModel | None"
    #: Each passage's, one after another.
    vectors: bytes


#: The last one made, by what it was made from. `py-agent dev` and a test suite ask again and again.
_latest: dict[object, IndexedSite] = {}


def index_site(
    folder: Path, script: Script | None, track: Track = lambda items, label: items
) -> IndexedSite:
    names = html_names(folder)
    embeddings = (script.settings.embeddings, script.path.parent) if script else ("", Path())
    statuses = [(folder / name).lstat() for name in names]
    key = (
        folder.absolute(),
        embeddings[0] and embeddings,
        *names,
        *((s.st_mtime_ns, s.st_size) for s in statuses),
    )
    if site := _latest.get(key):
        return site
    model = _model(*embeddings) if embeddings[0] else None
    files = read_site(folder, names, track)
    parts, passages = write_parts(file for file in files if not file.left_out)
    vectors = model.embed_all([*map(_text_to_embed, passages)], track) if model else []
    _latest.clear()
    site = _latest[key] = IndexedSite(folder, files, parts, model, b"".join(vectors))
    return site


def _model(name: str, beside: Path) -> "EmbeddingModel":
    try:
        from .embeddings import EmbeddingModel
    except ImportError as error:
        raise UsageError(
            f'The embeddings setting needs an extra: pip install "py-agent[embeddings]" ({error})'
        ) from None
    return EmbeddingModel(name, beside)


def _text_to_embed(passage: Searchable) -> str:
    """Empty for a heading alone, which would make a poor hit."""
    place = " > ".join(filter(None, [passage.title, passage.headings]))
    return f"{place}\n{passage.text}" if passage.text else ""
