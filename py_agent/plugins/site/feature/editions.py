"""Finds the pages that are editions of one another: its versions, or those for other countries."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..index import primary_language
from .html_file import HtmlFile
from .paths import file_at

_NUMBERED = re.compile(r"(?:v|version-)\d+(\.(\d+|x))*|\d+(\.(\d+|x))+")
_CURRENT, _UNRELEASED = ("stable", "latest", "current"), ("next", "dev", "nightly", "main")


def with_editions(files: Sequence[HtmlFile]) -> list[HtmlFile]:
    """Each names its `canonical` edition, and comes after it."""
    pages = {file.name: file for file in files if not file.left_out}
    declared = {name: _declared(file, pages) for name, file in pages.items()}
    named = {each.name for name, each in declared.items() if each.name != name}
    ordered = sorted(files, key=lambda file: (file.name not in named, _age(file)))
    leads: dict[object, str] = {}
    for file in ordered:
        if file.name in pages:
            leads.setdefault(_subject(declared[file.name]), declared[file.name].name)
    return [
        replace(file, canonical=leads[_subject(declared[file.name])])
        if file.name in pages
        else file
        for file in ordered
    ]


def _declared(file: HtmlFile, pages: dict[str, HtmlFile]) -> HtmlFile:
    """The page that its canonical link names, or itself."""
    other = pages.get(file_at(file.canonical, file.name, pages) or "", file)
    is_translation = primary_language(other.language) != primary_language(file.language)
    # Many themes give every page the address of the home page, or of its folder's.
    is_above = file.name.startswith(other.name.removesuffix("index.html"))
    return file if is_translation or (is_above and other.title != file.title) else other


def _subject(file: HtmlFile) -> object:
    """The same for pages that differ only in the folder of a version or a country."""
    *folders, name = file.name.lower().split("/")
    path = [each for each in folders if not _is_version(each) and each != file.language]
    return (*path, name), file.title, primary_language(file.language)


def _is_version(folder: str) -> bool:
    return folder in _CURRENT + _UNRELEASED or bool(_NUMBERED.fullmatch(folder))


def _age(file: HtmlFile) -> list[tuple[int, ...]]:
    """Least for the current version, and then for the highest number."""
    return [*_ages(file.name.lower().split("/")[:-1])]


def _ages(folders: Sequence[str]) -> Iterator[tuple[int, ...]]:
    for folder in filter(_is_version, folders):
        if folder in _CURRENT:
            yield 0, _CURRENT.index(folder)
        elif folder in _UNRELEASED:
            yield (2,)
        else:
            yield 1, *(-int(number) for number in re.findall(r"\d+", folder)), 1
