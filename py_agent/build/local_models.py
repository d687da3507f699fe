"""Finds whether an author's code uses `Local`, and the model files that ship with it."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from py_agent.build.model_names import calls_to_py_agent, constants_in, local_source, strings
from py_agent.build.pack import hashed_name, own_sources
from py_agent.build.target import LOCAL_MODULES
from py_agent.errors import UsageError

#: Under the 20 MB of jsDelivr and the 25 MiB of Cloudflare Pages.
PART_BYTES = 16 * 2**20
#: The most that wllama can read from one file.
_MOST_FILE_BYTES = 2**31 - 1
_PREFIX = "local:"

#: One GGUF file in parts: each one's path in the site, and its bytes.
Parts = Sequence[tuple[str, bytes]]


@dataclass(frozen=True)
class LocalModels:
    """What a site that uses `Local` has, besides the engine."""

    #: By their paths from the agent file.
    files: Mapping[str, Parts]
    warnings: Sequence[str]


def find_local_models(
    folder: Path, modules: Mapping[str, ast.AST], picker: Sequence[str]
) -> LocalModels | None:
    """None if nothing uses `Local`. Raises `UsageError` for a model that no visitor could load."""
    texts = [("models", entry) for entry in picker]
    named, is_used = [], False
    for path, tree in modules.items():
        texts += [(f"{path}:{line}", text) for line, text in _texts(tree)]
        is_used |= _imports_local(tree)
        named += [(f"{path}:{n.lineno}", str(n.value)) for n in _arguments(tree, "Local", "model")]
    # An author's own provider may be called "local", and then those names are its models.
    own = [n.value for tree in modules.values() for n in _arguments(tree, "Provider", "name")]
    if "local" not in own:
        is_used |= f"{_PREFIX}*" in picker
        named += [(at, text.removeprefix(_PREFIX)) for at, text in texts if _names_a_model(text)]
    if not (is_used or named):
        return None

    paths = [path for place, model in named for path in _paths_to_ship(folder, place, model)]
    # The code may reach `Local` with one of these by a way that cannot be followed.
    for place, text in texts:
        if text.lower().endswith(".gguf") and _is_inside(folder, text):
            paths += _paths_to_ship(folder, place, text)
    warnings = [] if paths else list(_unreadable_models(modules))
    return LocalModels({path: _parts(folder / path) for path in paths}, warnings)


def local_sources(modules: Iterable[ast.AST], is_used: bool) -> dict[str, bytes]:
    """`Local`'s own Python, by its paths in the browser, if these modules could import it."""
    if not (is_used or any(_imports_local(tree, star=True) for tree in modules)):
        return {}
    return own_sources(LOCAL_MODULES)


def _texts(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """Each string that the code has whole, with its line."""
    nodes = list(ast.walk(tree))
    pieces = {piece for n in nodes if isinstance(n, ast.JoinedStr) for piece in n.values}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in pieces:
            yield node.lineno, node.value


def _names_a_model(text: str) -> bool:
    is_a_file = text.lower().endswith(".gguf") or text.startswith(f"{_PREFIX}http")
    return text.startswith(_PREFIX) and is_a_file


def _is_inside(folder: Path, text: str) -> bool:
    is_plain = len(text) < 255 and text.isprintable() and not Path(text).is_absolute()
    return is_plain and ".." not in Path(text).parts and (folder / text).is_file()


def _imports_local(tree: ast.AST, *, star: bool = False) -> bool:
    """With `star`, `import *` counts even if the name is never used."""
    names = {"Local", "*"} if star else {"Local"}
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    found = {a.name for node in imports if node.module == "py_agent.providers" for a in node.names}
    return bool(names & found) or any(name == "Local" for name, _ in calls_to_py_agent(tree))


def _arguments(tree: ast.AST, function: str, keyword: str) -> Iterator[ast.Constant]:
    """The strings that are given to one of py_agent's classes as its first argument."""
    constants = constants_in(tree)
    for name, call in calls_to_py_agent(tree):
        if name == function:
            given = [*call.args[:1], *(k.value for k in call.keywords if k.arg == keyword)]
            yield from (each for node in given for each in strings(node, constants))


def _unreadable_models(modules: Mapping[str, ast.AST]) -> Iterator[str]:
    for path, tree in modules.items():
        calls = [call for name, call in calls_to_py_agent(tree) if name == "Local"]
        if calls and not any(_arguments(tree, "Local", "model")):
            yield (
                f"{path}:{calls[0].lineno}: the site has no model for Local, as its name is "
                "computed. To ship a file, write its path as one string."
            )


def _paths_to_ship(folder: Path, place: str, model: str) -> Sequence[str]:
    """Empty for a model that visitors download from another host."""
    source = local_source(place, model)
    # A path with a mistake in it must not be taken for a name on Hugging Face.
    if source.urls and not (source.paths and (folder / source.paths[0].split("/")[0]).is_dir()):
        return ()
    for path in source.paths:
        if problem := _problem_with(folder / path):
            raise UsageError(f"{place}: {path} {problem}")
    return source.paths


def _problem_with(file: Path) -> str | None:
    if not file.is_file():
        return f"is not in {file.parent}. A model on Hugging Face is owner/repo/file.gguf."
    with file.open("rb") as opened:
        start = opened.read(24)
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the model. Run `git lfs pull`."
    if not start.startswith(b"GGUF"):
        return f"is not a GGUF file: it begins {start!r}."
    if file.stat().st_size > _MOST_FILE_BYTES:
        return "is over 2 GB, the most for one file. Split it with llama-gguf-split."
    return None


def _parts(file: Path) -> Parts:
    status = file.stat()
    return _split(file, status.st_mtime_ns, status.st_size)


@lru_cache(8)
def _split(file: Path, modified: int, size: int) -> Parts:
    """Cached for as long as the file is unchanged, as `py-agent dev` builds on every save."""
    with file.open("rb") as opened:
        parts = iter(partial(opened.read, PART_BYTES), b"")
        return [(hashed_name("model", part), part) for part in parts]
