"""Follows import statements without running anything."""

import ast
from collections.abc import Callable, Iterable, Iterator

_CONDITIONAL = (ast.FunctionDef, ast.AsyncFunctionDef, ast.If, ast.Try)


def imported(tree: ast.AST, package: str = "", *, skip: tuple[type, ...] = ()) -> Iterator[str]:
    """Every name that may be a module which this code imports, with its parent packages."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, [above, node.module]))
            names = [f"{base}.{alias.name}".lstrip(".") for alias in node.names]
        else:
            names = [name] if (name := _named_import(node)) else []
            if not isinstance(node, skip):
                yield from imported(node, package, skip=skip)
        for name in names:
            parts = name.split(".")
            yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def always_imported(tree: ast.AST) -> set[str]:
    """The top-level names without which importing this code fails."""
    names = imported(tree, "<own>", skip=_CONDITIONAL)
    return {name.partition(".")[0] for name in names} - {"<own>"}


def reachable(
    names: Iterable[str], read: Callable[[str], ast.AST | None], *, skip: tuple[type, ...] = ()
) -> dict[str, ast.AST]:
    """The files that importing these names leads to. `read` parses a relative path, if it can."""
    waiting, seen, found = list(names), set(), {}
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        stem = name.replace(".", "/")
        for path, package in (
            (f"{stem}/__init__.py", name),
            (f"{stem}.py", name.rpartition(".")[0]),
        ):
            if (tree := read(path)) is not None:
                found[path] = tree
                waiting += imported(tree, package, skip=skip)
                break
    return found


def _named_import(node: ast.AST) -> str | None:
    """The module in `import_module("name")`."""
    match node:
        case ast.Call(
            func=ast.Name(id=function) | ast.Attribute(attr=function),
            args=[ast.Constant(value=str(name)), *_],
        ) if function in ("import_module", "__import__"):
            return name if all(part.isidentifier() for part in name.split(".")) else None
    return None
