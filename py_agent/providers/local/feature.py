"""Ships the engine of `Local`, and the model files that the author's code names."""

from collections.abc import Sequence
from pathlib import Path

from py_agent.errors import UsageError
from py_agent.feature import Build
from py_agent.providers.local.source import Source
from py_agent.providers.lookup import class_name

#: The most that wllama can read from one file.
_MOST_FILE_BYTES = 2**31 - 1
_PREFIX = "local:"


def build(build: Build) -> None:
    """Raises `UsageError` for a model that no visitor could load."""
    build.services.add("local-model")
    folder, calls = build.script.path.parent, [use for use in build.uses("Local") if use.call]
    named: list[tuple[str, str]] = [text for use in calls for text in use.strings("model", 0)]
    picker = [("models", entry) for entry in build.script.settings.models]
    # A dependency's strings may be presets, which the author neither uses nor can mend.
    own = [
        text for text in build.program.texts if (folder / text.place.rpartition(":")[0]).is_file()
    ]
    for place, text in (*picker, *own):
        if class_name(text) == "Local" and text != f"{_PREFIX}*":
            named.append((place, text.removeprefix(_PREFIX)))
        # The code may reach `Local` with one of these by a way that cannot be followed.
        elif text.lower().endswith(".gguf") and _is_inside(folder, text):
            named.append((place, text))
    for place, model in named:
        build.models.update(_paths_to_ship(folder, place, model))
    if calls and not build.models and not any(use.strings("model", 0) for use in calls):
        build.warnings.append(
            f"{calls[0].path}:{calls[0].line}: the site has no model for Local, as its name is "
            "computed. To ship a file, write its path as one string."
        )


def _is_inside(folder: Path, text: str) -> bool:
    is_plain = len(text) < 255 and text.isprintable() and not Path(text).is_absolute()
    return is_plain and ".." not in Path(text).parts and (folder / text).is_file()


def _paths_to_ship(folder: Path, place: str, model: str) -> Sequence[str]:
    """Empty for a model that visitors download from another host."""
    try:
        source = Source.parse(model)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None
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
