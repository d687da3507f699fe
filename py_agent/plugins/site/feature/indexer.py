"""Indexes a built site, by words and, if the agent file asks for it, by meaning."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from py_agent.errors import UsageError
from py_agent.feature import BUILD_MARKER, Script

from .editions import with_editions
from .html_file import HtmlFile, read_html
from .parts import Searchable, write_parts
from .styles import Styles

if TYPE_CHECKING:
    from .embeddings import EmbeddingModel


#: Given some items and a label, shows progress through the items as they are taken.
Track = Callable[[Sequence[str], str], Iterable[str]]
_MOST_NAMED = 3
_READ = re.compile(r"(?i)\.(html?|css)$")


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
    names = _file_names(folder)
    embeddings = (script.settings.embeddings, script.path.parent) if script else ("", Path())
    statuses = [(folder / name).lstat() for name in names if _READ.search(name)]
    key = (
        folder.absolute(),
        embeddings[0] and embeddings,
        *names,
        *((s.st_mtime_ns, s.st_size) for s in statuses),
    )
    if site := _latest.get(key):
        return site
    model = _model(*embeddings) if embeddings[0] else None
    files = _read_site(folder, names, track)
    parts, passages = write_parts([file for file in files if not file.left_out], names)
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


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise UsageError(
            f"There is no folder {folder}. Build your site first, and name its output."
        )


def _file_names(folder: Path) -> list[str]:
    """Those nearest the root first, so that of two pages that are alike, that one is kept."""
    check_folder(folder)
    return sorted(_walk(folder), key=lambda name: (name.count("/"), name))


def _read_site(folder: Path, names: Sequence[str], track: Track) -> list[HtmlFile]:
    """Leaves out what only repeats other pages. Raises `UsageError` if none is left to index."""
    styles = Styles(folder, names)
    pages = [name for name in names if name.lower().endswith((".html", ".htm"))]
    files = [read_html(folder / name, name, styles) for name in track(pages, "Reading pages")]
    files = list(_without_duplicates(_without_teasers(_without_site_name(with_editions(files)))))
    if all(file.left_out for file in files):
        why = f"Every page is left out: {reasons(files)}." if files else "It has no HTML files."
        raise UsageError(
            f"{folder} has nothing to index. {why} Name the built site, not its source."
        )
    return sorted(files, key=lambda file: file.name)


def reasons(files: Iterable[HtmlFile]) -> str:
    """Such as "2 noindex (a.html, b.html), 1 redirect (c.html)"."""
    names: dict[str, list[str]] = {}
    for file in files:
        if file.left_out:
            names.setdefault(file.left_out, []).append(file.name)
    return ", ".join(f"{len(each):,} {why} ({_some(each)})" for why, each in sorted(names.items()))


def _some(names: Sequence[str]) -> str:
    return ", ".join([*names[:_MOST_NAMED], "..."] if names[_MOST_NAMED:] else names)


def _without_site_name(files: list[HtmlFile]) -> list[HtmlFile]:
    """An `<h1>` is the site's name if most pages have it, or it ends the titles of several."""
    counts = Counter(file.title for file in files if not file.left_out)
    shared = {title for title, count in counts.items() if count > max(2, counts.total() / 2)}
    endings = Counter(f.title for f in files if f.window_title.endswith(f" {f.title}"))
    shared.update(title for title, count in endings.items() if count > 1)
    return [
        replace(file, title=file.window_title or file.title) if file.title in shared else file
        for file in files
    ]


def _without_teasers(files: list[HtmlFile]) -> Iterator[HtmlFile]:
    """A blog's lists repeat the start of each post, and would take its place among the hits."""
    homes: dict[str, set[str]] = {}
    for file in files:
        own = [each.heading for each in file.sections if not each.is_linked]
        for heading in (file.title, *own):
            homes.setdefault(heading, set()).add(file.name)
    for file in files:
        kept = tuple(
            each
            for each in file.sections
            if not (each.is_linked and homes.get(each.heading, set()) - {file.name})
        )
        is_emptied = bool(file.sections) and not any(each.text for each in kept)
        yield replace(
            file, sections=kept, left_out="list of pages" if is_emptied else file.left_out
        )


def _without_duplicates(files: Iterable[HtmlFile]) -> Iterator[HtmlFile]:
    seen = set()
    for file in files:
        content = file.title, file.language, file.sections
        is_copy = not file.left_out and content in seen
        seen.add(content)
        yield replace(file, left_out="duplicate") if is_copy else file


def _walk(folder: Path) -> Iterator[str]:
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if _is_of_site(Path(place, name))]
        for name in files:
            if not name.startswith("."):
                yield Path(place, name).relative_to(folder).as_posix()


def _is_of_site(folder: Path) -> bool:
    is_hidden = folder.name.startswith(".") or folder.name == "node_modules"
    return not (is_hidden or (folder / BUILD_MARKER).exists())
