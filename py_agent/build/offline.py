"""Warns of a layout in which `offline = true` cannot do its work."""

from collections.abc import Iterator
from pathlib import Path

from py_agent.agent_file.earlier_builds import BUILD_MARKER
from py_agent.agent_file.script import Script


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
