"""Says what to do about an import of the author's own code that is not beside the agent file."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

_ONLY_BESIDE = "A site has only the modules in the agent file's own folder"
_IF_PUBLISHED = "If you meant a published package of that name, add it to `dependencies`."


def advice_for_import(agent_file: Path, name: str) -> str:
    folder = agent_file.parent
    # A src/ layout, with the agent file above src/ or beside it; or else inside the package.
    homes = [folder / "src", folder.parent / "src"]
    homes += [each.parent for each in (folder, *folder.parents) if each.name == name]
    for home in homes:
        if any((home / name).glob("*.py")) or (home / f"{name}.py").is_file():
            where = Path(os.path.relpath(home, folder)).as_posix()
            advice = f"It is in {where}/. {_ONLY_BESIDE}, so move {agent_file.name} to {home}."
            return advice if home.name == "src" else f"{advice} {_IF_PUBLISHED}"
    return "Add its package to `dependencies` in the agent file's script block."


def relative_import_warnings(agent_file: Path, tree: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield (
                f"{agent_file.name}:{node.lineno}: the agent file is run as a script, so a "
                "relative import fails. Put the file beside your package, and import that by name."
            )
