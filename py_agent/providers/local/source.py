"""Reads the three ways to name a GGUF file: a path, a URL, or its place on Hugging Face."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from py_agent.errors import FileError, UsageError
from py_agent.toolkit.files import clean_path

_HUB = "https://huggingface.co/"
_REPOSITORY = r"[\w-]+/[\w.-]+/"
_SHARD = r"-\d{5}-of-(\d{5})(?=\.gguf$)"
_FORMS = 'a .gguf file beside the agent file, its URL, or "owner/repo/file.gguf" on Hugging Face'


@dataclass(frozen=True, slots=True)
class Source:
    """Where a model may be. `owner/repo/file.gguf` has both a path and a URL: the path wins."""

    #: The file's name, with no folder, shard number or suffix.
    name: str
    #: Relative to the agent file. A split model has one for each shard.
    paths: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()

    @classmethod
    def parse(cls, model: object) -> "Source":
        if isinstance(model, str) and model.startswith(("http://", "https://")):
            # The address bar has the page about a file, and not the file.
            url = urlsplit(re.sub(rf"^({_HUB}[^/]+/[^/]+)/blob/", r"\1/resolve/", model))
            urls = tuple(url._replace(path=path).geturl() for path in _shards(url.path))
            return cls(_name(unquote(url.path)) or url.netloc, urls=urls)
        if not (isinstance(model, str) and model.lower().endswith(".gguf")):
            raise UsageError(f"Local takes {_FORMS}, as a string. It was given {model!r:.100}.")
        try:
            paths = _shards(clean_path(model))
        except FileError:
            raise UsageError(
                f"{model!r} is outside the agent file's folder. Local takes {_FORMS}."
            ) from None
        is_on_hub = re.match(_REPOSITORY, model)
        return cls(_name(paths[0]), paths, tuple(map(_hub_url, paths)) if is_on_hub else ())


def _shards(path: str) -> tuple[str, ...]:
    """All the files of a model that llama-gguf-split has split, given any one of them."""
    found = re.search(_SHARD, path)
    if not (found and int(found[1])):
        return (path,)
    numbers = range(1, int(found[1]) + 1)
    return tuple(re.sub(_SHARD, f"-{number:05}-of-{found[1]}", path) for number in numbers)


def _name(path: str) -> str:
    return re.sub(rf"(?i)({_SHARD})?\.gguf$", "", path.rpartition("/")[2])


def _hub_url(path: str) -> str:
    owner, repository, file = quote(path).split("/", 2)
    return f"{_HUB}{owner}/{repository}/resolve/main/{file}"
