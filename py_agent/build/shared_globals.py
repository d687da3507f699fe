"""Finds globals that a sandboxed tool shares with other code under CPython, but not in a page."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_MUTATORS = {
    *("append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "appendleft", "popleft"),
}


@dataclass
class _Uses:
    """The globals that some functions use, with those that they call, and the line of a change."""

    read: set[str] = field(default_factory=set)
    changed: dict[str, int] = field(default_factory=dict)


def global_warnings(modules: Mapping[str, ast.AST]) -> Iterator[str]:
    """Each module is looked at alone, so this misses what two of them share."""
    for path, tree in modules.items():
        functions = {
            node.name: node
            for node in ast.iter_child_nodes(tree)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        sandboxed, in_worker = _sides(tree, functions)
        tools, others = _uses(sandboxed, functions), _uses(in_worker, functions)
        variables = _assigned_at_top(tree)
        for changer, reader in ((tools, others), (others, tools)):
            for name in sorted(changer.changed.keys() & reader.read & variables):
                variables.remove(name)
                yield (
                    f"{path}:{changer.changed[name]}: `{name}` is changed here, and used both by "
                    "a sandboxed tool and by code outside the sandbox. In a browser each has its "
                    "own copy. Use ctx.context or ctx.files, or give the tool sandbox=False."
                )


def _sides(
    tree: ast.AST, functions: Mapping[str, _Function]
) -> tuple[list[_Function], list[_Function]]:
    """The functions that run in the tool sandbox, and those that run in the agent worker."""
    sandboxed: list[_Function] = []
    in_worker: list[_Function] = []
    for function in functions.values():
        for decorator in getattr(function, "decorator_list", ()):
            if _last_name(getattr(decorator, "func", decorator)) == "tool":
                options = map(ast.unparse, getattr(decorator, "keywords", ()))
                (in_worker if "sandbox=False" in options else sandboxed).append(function)
    for node in ast.walk(tree):
        match node:
            case ast.keyword("tools", ast.List(items) | ast.Tuple(items)):
                listed = [functions[name] for name in map(_last_name, items) if name in functions]
                sandboxed += [each for each in listed if each not in in_worker]
            case ast.keyword("instructions" | "approval", ast.Lambda() as function):
                in_worker.append(function)
            case ast.keyword("instructions" | "approval", ast.Name(name)) if name in functions:
                in_worker.append(functions[name])
            case ast.ClassDef() if "Plugin" in map(_last_name, node.bases):
                methods = [each for each in node.body if isinstance(each, _Function)]
                in_worker += [each for each in methods if getattr(each, "name", "") != "__init__"]
    return sandboxed, in_worker


def _uses(start: Iterable[_Function], functions: Mapping[str, _Function]) -> _Uses:
    uses, reached = _Uses(), list(start)
    for function in reached:
        nodes = list(ast.walk(function))
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        local -= declared
        for node in nodes:
            if isinstance(node, ast.Name) and node.id not in local:
                uses.read.add(node.id)
            if isinstance(node, ast.Call):
                called = functions.get(ast.unparse(node.func))
                reached += [called] if called and called not in reached else []
            if isinstance(node, ast.expr) and (name := _changed_by(node)) and name not in local:
                uses.changed.setdefault(name, node.lineno)
    return uses


def _changed_by(node: ast.expr) -> str | None:
    """The name at the root of what is assigned to, deleted or mutated."""
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _MUTATORS:
        node = node.func
    elif not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return None
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _assigned_at_top(tree: ast.AST) -> set[str]:
    targets: list[ast.expr] = []
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Assign):
            targets += node.targets
        elif isinstance(node, ast.AnnAssign):
            targets.append(node.target)
        elif isinstance(node, ast.ClassDef):
            targets.append(ast.Name(node.name))
    return {name.id for each in targets for name in ast.walk(each) if isinstance(name, ast.Name)}


def _last_name(node: ast.AST) -> str:
    return ast.unparse(node).rpartition(".")[2]
