"""Decides whether a site gets the readers of PDF and Office files."""

import ast
from collections.abc import Iterable


def reads_documents(modules: Iterable[ast.AST], extensions: Iterable[bytes]) -> bool:
    """Whether the code uses `Files`, other than as `Files(documents=False)`."""
    return any(map(_uses_files, modules)) or any(b"Files" in source for source in extensions)


def _uses_files(tree: ast.AST) -> bool:
    nodes = list(ast.walk(tree))
    names = {n.asname or n.name for n in nodes if isinstance(n, ast.alias) and n.name == "Files"}
    names.add("Files")
    turned_off = {n.func for n in nodes if isinstance(n, ast.Call) and _turns_off(n)}
    return any(
        getattr(node, "id", None) in names or getattr(node, "attr", None) == "Files"
        for node in nodes
        if node not in turned_off
    )


def _turns_off(call: ast.Call) -> bool:
    return any(k.arg == "documents" and ast.unparse(k.value) == "False" for k in call.keywords)
