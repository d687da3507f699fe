"""Writes a site into a folder, replacing and removing only what an earlier build put there."""

import gzip
import json
import os
import re
import zlib
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from py_agent.agent_file import BUILD_MARKER, PAGE_MARKER, Script, is_generated
from py_agent.build.pack import unjoined
from py_agent.errors import UsageError

#: A page with no script of its own works with any later build of its folder.
_LOADS_ENTRY = b'src="py-agent.js"'
_CHECKSUM = re.compile(rb'\n<meta name="py-agent-checksum" content="\w*">')
_SOURCE = re.compile(rb'\n<meta name="py-agent-source" content="(\w+)">')
_COPIES = "index.edited*.html"
_EMBEDDED_APP = re.compile(rb'<script type="text/plain" id="py-agent:app">([^<]*)')


def refuse_another_agents(folder: Path, script: Script) -> None:
    if source := _source_of(folder):
        is_own = source == _source(folder, script)
    else:
        is_own = _entry_of(folder) in (None, script.path.name)
    if not is_own:
        raise UsageError(
            f"{folder} was built from another agent file, or from this one before it was moved "
            "or renamed. Choose another folder with -o, or delete that build to replace it with "
            f"{script.path.name}."
        )


def _entry_of(folder: Path) -> str | None:
    """The agent file's name in a build, which is all that one before 0.3 says of its source."""
    with suppress(OSError, EOFError, ValueError, KeyError, TypeError, zlib.error):
        if (marker := folder / BUILD_MARKER).exists():
            app = (folder / json.loads(marker.read_bytes())["assets"]["app"]["path"]).read_bytes()
        elif found := _EMBEDDED_APP.search((folder / "index.html").read_bytes()):
            app = b64decode(found[1])
        else:
            return None
        return str(json.loads(unjoined(gzip.decompress(app))["/app/.py-agent.json"])["entry"])
    return None


def claimed(files: Mapping[str, bytes], folder: Path, script: Script) -> Mapping[str, bytes]:
    """A site's files, with a note of the agent file for the next build to read."""
    source = _source(folder, script)
    if BUILD_MARKER not in files:
        line = f'\n<meta name="py-agent-source" content="{source}">'.encode()
        page = _CHECKSUM.sub(b"", files["index.html"], 1)
        return {"index.html": with_checksum(page.replace(PAGE_MARKER, PAGE_MARKER + line, 1))}
    manifest = json.loads(files[BUILD_MARKER]) | {"source": source}
    return {**files, BUILD_MARKER: json.dumps(manifest, indent=1).encode()}


def _source(folder: Path, script: Script) -> str:
    """The same in every clone of a project. It is a hash, as a site is public."""
    path = script.path.resolve()
    with suppress(ValueError):  # On Windows, the two may be on different drives.
        path = Path(os.path.relpath(path, folder.resolve()))
    return sha256(os.fsencode(path.as_posix())).hexdigest()[:16]


def write_site(files: Mapping[str, bytes], folder: Path) -> list[str]:
    """Returns any warnings."""
    warnings = []
    try:
        ours, home = built_before(folder), folder / "index.html"
        for name in sorted(files.keys() - ours - {home.name}):
            if (path := folder / name).is_file() and path.read_bytes() != files[name]:
                raise UsageError(f"{path} is your own file, and the site needs its name. Move it.")
        keeps_home = False
        if home.is_file() and not is_generated(home):
            if len(files) == 1:
                raise UsageError(f"{home} is your own page. Choose another folder with -o.")
            warnings.append(f"{home} is your own page, so it is kept. Delete it to get the chat's.")
            keeps_home = True
        elif home.is_file() and not _is_unedited(old := home.read_bytes()):
            keeps_home = len(files) > 1 and _LOADS_ENTRY in old
            changed = f"{home} has been edited, or is from an older py-agent"
            if keeps_home:
                warnings.append(f"{changed}, so it is kept. Delete it to get a new one.")
            else:
                warnings.append(f"{changed}. It is now {_set_aside(home).name}.")
        if keeps_home:
            ours.discard(home.name)
            files = {name: data for name, data in files.items() if name != home.name}
        # Entry points last, so that a server never hands out a page whose assets are missing.
        for name in sorted(files, key=lambda name: "/" not in name):
            _write(folder / name, files[name])
        for name in ours - files.keys():
            (folder / name).unlink(missing_ok=True)
        if (folder / "assets").is_dir() and not any((folder / "assets").iterdir()):
            (folder / "assets").rmdir()
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return warnings


def _write(path: Path, data: bytes) -> None:
    """A file that is right already keeps its date, so that a deploy can pass over it."""
    if path.is_symlink() or not path.is_file() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(data)


def _set_aside(page: Path) -> Path:
    names = (_COPIES.replace("*", f"-{number}" if number > 1 else "") for number in count(1))
    return page.rename(next(path for path in map(page.with_name, names) if not path.exists()))


def built_before(folder: Path) -> set[str]:
    """What an earlier build left. Raises if the folder holds someone else's files instead."""
    if not folder.exists():
        return set()
    if not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give -o a folder.")
    try:
        listed = json.loads((folder / BUILD_MARKER).read_bytes())["files"]
        inside = folder.resolve()
        return {BUILD_MARKER, *(n for n in listed if (inside / n).resolve().is_relative_to(inside))}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        present = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
        present -= {path.name for path in folder.glob(_COPIES)}
    if present == {"index.html"} and is_generated(folder / "index.html"):
        return present
    if present:
        raise UsageError(
            f"{folder} has files that py-agent did not build, such as {min(present)}. "
            "Choose a new or empty folder with -o."
        )
    return set()


def with_checksum(page: bytes) -> bytes:
    digest = sha256(page.replace(b"\r\n", b"\n")).hexdigest()[:16]
    line = f'\n<meta name="py-agent-checksum" content="{digest}">'
    return page.replace(PAGE_MARKER, PAGE_MARKER + line.encode(), 1)


def _source_of(folder: Path) -> str | None:
    """Which agent file a folder was built from. Builds before 0.3 do not say."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / BUILD_MARKER).read_bytes())["source"])
    with suppress(OSError), (folder / "index.html").open("rb") as page:
        if found := _SOURCE.search(page.read(1000)):
            return found[1].decode()
    return None


def _is_unedited(page: bytes) -> bool:
    page = page.replace(b"\r\n", b"\n")  # Git may have changed the line ends.
    return page == with_checksum(_CHECKSUM.sub(b"", page, 1))


def offline_warnings(script: Script, output: Path, *, single_file: bool) -> Iterator[str]:
    if not script.settings.offline:
        return
    if single_file:
        yield (
            "offline = true does nothing with --single-file. The file opens from disk with no "
            "network, but not from a host. For that, build without --single-file."
        )
    elif page := next(_pages_around(output.resolve()), None):
        yield (
            f"offline = true covers only the pages in {output}, so {page} will not work offline. "
            "Build into a new folder, and then copy your pages into it, your index.html too."
        )


def _pages_around(output: Path) -> Iterator[Path]:
    """The pages of a site that the output is a folder of, looking no higher than it must."""
    inside = [folder for folder in output.parents[1:] if folder.is_relative_to(Path.cwd())]
    for folder in (output.parent, *inside):
        if (folder / BUILD_MARKER).exists():
            continue  # Another agent's own site.
        for page in sorted(filter(Path.is_file, folder.glob("*.html"))):
            # A home page may load the script through another, as a documentation theme does.
            if page.name == "index.html" or b"py-agent" in page.read_bytes():
                yield page
