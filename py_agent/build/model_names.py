"""Finds a mistyped provider in an author's code, which would otherwise fail only for a visitor."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from py_agent.errors import UsageError
from py_agent.providers import registry
from py_agent.providers.local.source import Source

_TAKE_MODELS = ("Agent", "Compaction", "ImageFallback")


def check_providers(modules: Mapping[str, ast.AST], picker: Sequence[str]) -> None:
    """Raises `UsageError` for a provider that is neither built in nor registered by this code."""
    used = [("models", name) for name in picker]
    registered: set[str] = set()
    for path, tree in modules.items():
        constants = constants_in(tree)
        for function, call in calls_to_py_agent(tree):
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            first = call.args[0] if call.args else None
            if function == "Provider":
                names = [str(n.value) for n in strings(first or given.get("name"), constants)]
                if not names:
                    return  # Its name is computed, so any name may turn out to be right.
                registered.update(names)
            models = [given.get("provider")]
            if function in _TAKE_MODELS:
                models = [given.get("model"), given.get("fallbacks")]
                models.append(first if function == "Agent" else None)
            for node in (each for model in models for each in strings(model, constants)):
                used.append((f"{path}:{node.lineno}", str(node.value)))
    for place, spec in used:
        provider, _, name = spec.partition(":")
        if provider in registered or spec == "local:*":
            continue
        if provider == "local" and name:
            local_source(place, name)
        else:
            try:
                registry.named(provider)
            except UsageError as error:
                raise UsageError(f'{place}: {error} A model is "provider:name".') from None


def local_source(place: str, model: str) -> Source:
    try:
        return Source.parse(model)
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def calls_to_py_agent(tree: ast.AST) -> Iterator[tuple[str, ast.Call]]:
    """Each call of something from py_agent, with the name that py_agent has for it."""
    imported = {"py_agent": "py_agent"}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("py_agent"):
            imported |= {alias.asname or alias.name: alias.name for alias in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            start, *rest = ast.unparse(node.func).split(".")
            name = rest[-1] if rest else imported.get(start, start)
            if start in imported or name == "Provider" or (name == "Local" and "*" in imported):
                yield name, node


def constants_in(tree: ast.AST) -> dict[str, ast.expr]:
    """The names that are given a value once, and no more."""
    bound = [n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)]
    bound += [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
    found = {}
    for node in ast.walk(tree):
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if bound.count(name) == 1:
                found[name] = value
    return found


def strings(node: ast.expr | None, constants: Mapping[str, ast.expr]) -> list[ast.Constant]:
    match node:
        case ast.Constant(value=str()):
            return [node]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [each for item in items for each in strings(item, constants)]
        case ast.Name(id=name) if name in constants:
            others = {other: value for other, value in constants.items() if other != name}
            return strings(constants[name], others)
    return []
