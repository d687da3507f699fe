"""Resolves the types in a tool's signature, one at a time and only when they are needed."""

import ast
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

_PLAIN = (str, int, float, bool, list, dict, tuple, set, NoneType, Any, Union, UnionType)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # Otherwise it evaluates every annotation, and a name that only a type checker sees fails.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return signature_of(function).parameters


def resolve(annotation: Any, module: dict[str, Any], local: Mapping[str, Any]) -> Any:
    """Raises NameError for a type that is not defined, or not yet."""
    if annotation is inspect.Parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"it": annotation})
    return get_type_hints(holder, module, dict(local), include_extras=True)["it"]


def local_types(function: Any) -> dict[str, Any]:
    """The classes of the function that is defining this one, which a string annotation may name."""
    outer, is_local, _ = getattr(function, "__qualname__", "").rpartition(".<locals>.")
    frame = inspect.currentframe() if is_local else None
    while frame and frame.f_code.co_qualname != outer:
        frame = frame.f_back
    names = frame.f_locals if frame else {}
    return {name: it for name, it in names.items() if isinstance(it, type) or get_origin(it)}


def is_plain(hint: Any) -> bool:
    """Whether it is sure to have a JSON form, which is known without loading pydantic."""
    origin = get_origin(hint)
    if origin is Annotated:
        return is_plain(get_args(hint)[0])
    return origin is Literal or ((origin or hint) in _PLAIN and all(map(is_plain, get_args(hint))))


def may_be_defined_later(name: str, function: Any) -> bool:
    """False if the function's module never binds the name, or only for a type checker."""
    try:
        tree = ast.parse("".join(inspect.findsource(function)[0]))
    except (OSError, TypeError, SyntaxError):
        return True
    return not {name, "*"}.isdisjoint(_bound_names(tree))


def _bound_names(node: ast.AST) -> Iterator[str]:
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            children = list(node.orelse)
        case ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
            yield name
        case ast.alias():
            yield node.asname or node.name.partition(".")[0]
    for child in children:
        yield from _bound_names(child)
