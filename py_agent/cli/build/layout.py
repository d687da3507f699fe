"""Says what to do about an import of the author's own code that is not beside the agent file."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

_ONLY_BESIDE = "A site has only the modules in the agent file's own folder"


def advice_for_import(agent_file: Path, name: str) -> str:
    folder = agent_file.parent
    # In the order of likelihood: a src/ layout, the agent file inside the package, or beside src/.
    for home in (folder / "src", *folder.parents[:3], folder.parent / "src"):
        is_package = (home / name).is_dir() and any((home / name).glob("*.py"))
        if is_package or (home / f"{name}.py").is_file():
            where = Path(os.path.relpath(home, folder)).as_posix()
            return f"It is in {where}/. {_ONLY_BESIDE}, so move {agent_file.name} to {home}."
    return "Add its package to `dependencies` in the agent file's script block."


def relative_import_warnings(agent_file: Path, tree: ast.AST) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            yield (
                f"{agent_file.name}:{node.lineno}: the agent file is run as a script, so a "
                "relative import fails. Put the file beside your package, and import that by name."
            )
