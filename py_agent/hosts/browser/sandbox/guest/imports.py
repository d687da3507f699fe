"""Finds what code imports, without running it."""

import ast
from pathlib import Path

from py_agent.hosts.browser.sandbox.guest.folder import ROOT


def with_own_imports(modules: set[str]) -> set[str]:
    """Also what those import that are among the conversation's files."""
    found = sorted(modules)
    for module in found:
        if (own := Path(ROOT, f"{module}.py")).is_file():
            found += sorted(imported_by(own.read_bytes()).difference(found))
    return set(found)


def imported_by(code: str | bytes) -> set[str]:
    names: set[str] = set()
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return names
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names}
