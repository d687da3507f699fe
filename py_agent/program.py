"""Reads Python without running it: what it imports, and what its names stand for."""

import ast
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

#: Parses the file at a path such as "a/b.py", if there is one.
Read = Callable[[str], ast.AST | None]

#: Modules may pass a name round in a circle.
_MOST_HOPS = 20
_CONDITIONAL = (ast.FunctionDef, ast.AsyncFunctionDef, ast.If, ast.Try)


class Text(NamedTuple):
    """A string in the author's code."""

    #: Such as "agent.py:3".
    place: str
    value: str


@dataclass(frozen=True)
class Use:
    """One mention of something that has been imported."""

    #: In full, where it is defined.
    name: str
    path: str
    line: int
    #: None unless it is called there.
    call: ast.Call | None
    #: The names in that file that are given a value only once.
    constants: Mapping[str, ast.expr]

    def argument(self, keyword: str, position: int | None = None) -> ast.expr | None:
        if self.call is None:
            return None
        if position is not None and position < len(self.call.args):
            return self.call.args[position]
        return next((each.value for each in self.call.keywords if each.arg == keyword), None)

    def strings(self, keyword: str, position: int | None = None) -> list[Text]:
        """An argument that is a string or a list of them. Empty if it is computed."""
        return self._strings(self.argument(keyword, position), self.constants)

    def _strings(self, node: ast.expr | None, constants: Mapping[str, ast.expr]) -> list[Text]:
        match node:
            case ast.Constant(str(value)):
                return [Text(f"{self.path}:{node.lineno}", value)]
            case ast.List(items) | ast.Tuple(items):
                return [text for item in items for text in self._strings(item, constants)]
            case ast.Name(name) if name in constants:
                others = {other: value for other, value in constants.items() if other != name}
                return self._strings(constants[name], others)
        return []


class Program:
    """An agent's modules by path. `read` finds those that they import."""

    def __init__(self, modules: Mapping[str, ast.AST], read: Read) -> None:
        self.modules = modules
        self._read = read
        self.imports_of = cache(self._imports_of)

    @cached_property
    def uses(self) -> list[Use]:
        found = []
        for path, tree in self.modules.items():
            names, constants = self._bindings(tree, package_of(path)), _constants(tree)
            nodes = list(ast.walk(tree))
            calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
            inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
            for node in nodes:
                if isinstance(node, ast.Name | ast.Attribute) and node not in inner:
                    first, *rest = _dotted(node)
                    if first in names:
                        name = self._resolve(".".join([names[first], *rest]))
                        found.append(Use(name, path, node.lineno, calls.get(node), constants))
        return found

    @cached_property
    def names(self) -> set[str]:
        """All that it uses or imports by name, each where it is defined."""
        named = (imported(tree, package_of(path)) for path, tree in self.modules.items())
        found = {use.name for use in self.uses} | {self._resolve(n) for each in named for n in each}
        # A module that is passed around, as to `getattr`, may give up whatever a string names.
        for module in {use.name for use in self.uses}:
            if module.startswith("py_agent.") and (exported := self.imports_of(module)):
                found |= {exported[text.value] for text in self.texts if text.value in exported}
        return found

    @cached_property
    def texts(self) -> list[Text]:
        """Its strings. Of an f-string, each constant piece is one."""
        return [
            Text(f"{path}:{node.lineno}", node.value)
            for path, tree in self.modules.items()
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]

    def _resolve(self, name: str) -> str:
        """Follows a name through the modules that pass it on."""
        seen: set[str] = set()
        while name not in seen and len(seen) < _MOST_HOPS:
            seen.add(name)
            parts = name.split(".")
            for end in range(1, len(parts)):
                module, following = ".".join(parts[:end]), ".".join(parts[: end + 1])
                target = self.imports_of(module).get(parts[end], following)
                is_submodule = end + 1 < len(parts) and self._tree(following)
                if target != following and not is_submodule:
                    name = ".".join([target, *parts[end + 1 :]])
                    break
        return name

    def _tree(self, module: str) -> tuple[ast.AST, str] | None:
        """With its package. A stub lists what a lazy package exports."""
        stem = module.replace(".", "/")
        for path in (f"{stem}/__init__.pyi", f"{stem}/__init__.py", f"{stem}.py"):
            if tree := self._read(path):
                return tree, package_of(path)
        return None

    def _imports_of(self, module: str, within: tuple[str, ...] = ()) -> dict[str, str]:
        found = None if module in within else self._tree(module)
        return self._bindings(*found, (*within, module)) if found else {}

    def _bindings(
        self, tree: ast.AST, package: str, within: tuple[str, ...] = ()
    ) -> dict[str, str]:
        """What each name that this code imports stands for."""
        names: dict[str, str] = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    names[alias.asname or top] = alias.name if alias.asname else top
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    target = _absolute(node, alias, package)
                    if alias.name == "*":
                        names = self._everything_in(target.removesuffix(".*"), within) | names
                    else:
                        names[alias.asname or alias.name] = target
        return names

    def _everything_in(self, module: str, within: tuple[str, ...]) -> dict[str, str]:
        found = self._tree(module)
        statements = ast.iter_child_nodes(found[0]) if found else ()
        defined = [s.name for s in statements if isinstance(s, ast.ClassDef | ast.FunctionDef)]
        return self._imports_of(module, within) | {name: f"{module}.{name}" for name in defined}


def parse(source: bytes) -> ast.AST:
    """Empty for syntax that is newer than this Python's, whose imports then arrive on demand."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError):
            return ast.Module([], [])


def package_of(path: str) -> str:
    return ".".join(path.split("/")[:-1])


def with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


def imported(tree: ast.AST, package: str = "", *, skip: tuple[type, ...] = ()) -> Iterator[str]:
    """Every name that may be a module which this code imports, with its parent packages."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [_absolute(node, alias, package) for alias in node.names]
        else:
            names = [name] if (name := _named_import(node, package)) else []
            if not isinstance(node, skip):
                yield from imported(node, package, skip=skip)
        for name in names:
            yield from with_parents(name)


def always_imported(tree: ast.AST) -> set[str]:
    """The top-level names without which importing this code fails."""
    names = imported(tree, "<own>", skip=_CONDITIONAL)
    return {name.partition(".")[0] for name in names} - {"<own>"}


def reachable(
    names: Iterable[str], read: Read, *, skip: tuple[type, ...] = ()
) -> dict[str, ast.AST]:
    """The files that importing these names leads to."""
    waiting, seen, found = list(names), set(), {}
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        stem = name.replace(".", "/")
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if (tree := read(path)) is not None:
                found[path] = tree
                waiting += imported(tree, package_of(path), skip=skip)
                break
    return found


def _named_import(node: ast.AST, package: str) -> str | None:
    """The module in `import_module("name")`. A relative name is taken to be in this package."""
    match node:
        case ast.Call(
            func=ast.Name(id=function) | ast.Attribute(attr=function),
            args=[ast.Constant(value=str(name)), *_],
        ) if function in ("import_module", "__import__"):
            name = package + name if name.startswith(".") else name
            return name if all(part.isidentifier() for part in name.split(".")) else None
    return None


def _absolute(node: ast.ImportFrom, alias: ast.alias, package: str) -> str:
    above = package.rsplit(".", node.level - 1)[0] if node.level else ""
    return ".".join(filter(None, [above, node.module, alias.name]))


def _dotted(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return [*_dotted(node.value), node.attr]
    return [node.id if isinstance(node, ast.Name) else ""]


def _constants(tree: ast.AST) -> dict[str, ast.expr]:
    nodes = list(ast.walk(tree))
    bound = Counter(n.arg for n in nodes if isinstance(n, ast.arg))
    bound.update(n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
    found = {}
    for node in nodes:
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if bound[name] == 1:
                found[name] = value
    return found
