"""Indexes the site that `--site` names, and says how that went."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from py_agent.agent_file import Script
from py_agent.build.contents import Contents, gather
from py_agent.build.runtime import Runtime
from py_agent.cli import console
from py_agent.plugins.site.feature.indexer import IndexedSite, index_site
from py_agent.plugins.site.feature.pages import reasons

#: The agent's folder in a site, unless the author chooses another.
AGENT_FOLDER = "agent"
_T = TypeVar("_T")

#: Where there is no terminal, progress is a line after each so many items.
_ITEMS_A_LINE = 500


def index_with_progress(folder: Path, script: Script) -> IndexedSite:
    return index_site(folder, script, _track)


def gather_and_warn(file: Path, runtime: Runtime, site: Path | None, root: str) -> Contents:
    contents = gather(file, runtime, site, root)
    for warning in contents.warnings:
        console.warn(warning)
    if site and not any(role.endswith(":words-0") for role in contents.assets):
        console.warn("The agent cannot search the site. Add Site() to its plugins.")
    return contents


def summary(site: IndexedSite) -> str:
    left_out = sum(bool(file.left_out) for file in site.files)
    taken = len(site.files) - left_out
    how = "by words and meaning" if site.model else "by words"
    rest = f"Left out {left_out:,}: {reasons(site.files)}." if left_out else "Left out none."
    return f"Indexed {pages(taken)} {how}. {rest}"


def pages(count: int) -> str:
    return "1 page" if count == 1 else f"{count:,} pages"


def _track(items: Sequence[_T], label: str) -> Iterable[_T]:
    terminal = Console(stderr=True)
    if terminal.is_terminal and items:
        yield from track(items, label, console=terminal, transient=True)
        return
    for count, item in enumerate(items, 1):
        yield item
        if count % _ITEMS_A_LINE == 0 or count == len(items):
            console.aside(f"{label}: {count:,} of {len(items):,}")
