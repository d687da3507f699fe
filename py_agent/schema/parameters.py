"""Reads a function's signature and docstring into a JSON Schema and a validator."""

import ast
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from types import NoneType, SimpleNamespace, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic_core import ValidationError

from py_agent.errors import ToolError, UsageError
from py_agent.schema.docstrings import annotated_text, field_descriptions, split_docstring
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject

if TYPE_CHECKING:
    from pydantic import BaseModel
_PLAIN = (str, int, float, bool, list, dict, tuple, set, NoneType, Any, Union, UnionType)


def describe_problems(error: ValidationError) -> str:
    """A validation error as a short list that a model can act on."""
    return "\n".join(
        f"- {'.'.join(map(str, problem['loc'])) or 'value'}: {problem['msg']}"
        for problem in error.errors(include_url=False)[:20]
    )


def json_schema(kind: Any) -> JsonObject:
    """A type's JSON Schema, with its fields' docstrings, and no titles, which only cost tokens."""
    from pydantic import TypeAdapter
    from pydantic.json_schema import GenerateJsonSchema

    class Described(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

        def model_schema(self, schema: Any) -> JsonObject:
            return _with_field_descriptions(super().model_schema(schema), schema["cls"])

        def dataclass_schema(self, schema: Any) -> JsonObject:
            return _with_field_descriptions(super().dataclass_schema(schema), schema["cls"])

        def typed_dict_schema(self, schema: Any) -> JsonObject:
            return _with_field_descriptions(super().typed_dict_schema(schema), schema.get("cls"))

    schema = TypeAdapter(kind).json_schema(schema_generator=Described)
    schema.pop("title", None)
    return schema


def _with_field_descriptions(schema: JsonObject, kind: type | None) -> JsonObject:
    # The model that holds a tool's parameters is made here, and `Signature` describes those.
    if kind is not None and kind.__module__ != __name__:
        fields = getattr(kind, "__pydantic_fields__", {})
        for name, text in field_descriptions(kind).items():
            alias = getattr(fields.get(name), "validation_alias", None)
            _describe(schema, alias if isinstance(alias, str) else name, text)
    return schema


def _describe(schema: JsonObject, name: str, text: str) -> None:
    field = schema.get("properties", {}).get(name)
    if field is not None and text not in field.get("description", ""):
        field["description"] = f"{field.get('description', '')} {text}".strip()


def underlying(function: Callable[..., Any]) -> Any:
    """What has a callable's name, docstring and type hints: a `partial` has none of its own."""
    return underlying(function.func) if isinstance(function, partial) else function


class Signature:
    """A function's parameters. One that cannot work is refused at once; the rest waits for use."""

    def __init__(self, function: Callable[..., Any], context_type: type) -> None:
        self._function = underlying(function)
        self._context_type = context_type
        self._name = getattr(self._function, "__name__", "tool")
        try:
            declared = parameters_of(function)
        except ValueError:
            raise UsageError(f"{self._name} has no signature. Wrap it in a function.") from None
        # What a `partial` binds is the author's choice, not a default for the model to override.
        bound = function.keywords if isinstance(function, partial) else {}
        self._parameters = {n: each for n, each in declared.items() if n not in bound}
        for parameter in self._parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise UsageError(f"{self._name}: a tool cannot take {parameter}. Name each one.")
        self._local_types = _local_types(self._annotated)
        self._check_types()

    @property
    def takes_self(self) -> bool:
        return next(iter(self._parameters), "") == "self" and self._is_in_class

    @property
    def names(self) -> list[str]:
        """Those of the arguments that a model gives, known even before every type is defined."""
        names = list(self._parameters)[self.takes_self :]
        return [name for name in names if not self._is_context(name)]

    @property
    def takes_context(self) -> bool:
        return len(self._slots) < len(self._parameters)

    @property
    def description(self) -> str:
        return self._docs[0]

    @cached_property
    def schema(self) -> JsonObject:
        from pydantic import PydanticUserError

        try:
            schema = json_schema(self._model)
        except PydanticUserError as error:
            raise self._unusable(error.message) from error
        for name in self._slots.values():
            _describe(schema, name, annotated_text(self._hints[name]))
            _describe(schema, name, self._docs[1].get(name, ""))
        return schema

    @cached_property
    def returns(self) -> JsonObject:
        """The schema of the result, or an empty one if the annotation gives none."""
        try:
            return json_schema(self._resolved(_signature_of(self._annotated).return_annotation))
        except Exception:
            return {}

    def validate(self, arguments: JsonObject) -> dict[str, Any]:
        try:
            values = self._model.model_validate_json(jsonio.dumps(arguments))
        except ValidationError as error:
            raise ToolError(f"Invalid arguments:\n{describe_problems(error)}") from None
        return {name: getattr(values, slot) for slot, name in self._slots.items()}

    def bind(self, values: dict[str, Any], ctx: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
        named = {name: values.get(name, ctx) for name in self._parameters}
        by_position = [p.name for p in self._parameters.values() if p.kind is p.POSITIONAL_ONLY]
        return [named.pop(name) for name in by_position], named

    def _is_context(self, name: str) -> bool:
        try:
            hint = self._resolved(self._parameters[name].annotation)
        except NameError:
            return False
        return self._context_type in (hint, *get_args(hint))

    def _unusable(self, reason: str) -> UsageError:
        return UsageError(f"The tool {self._name} has a parameter with no JSON form: {reason}")

    def _check_types(self) -> None:
        try:
            self._hints = self._resolved_hints()
        except NameError as error:
            if _may_be_defined_later(error.name or "", self._annotated):
                return
            raise self._undefined(error) from None
        # Plain types need no check, so that most agent files are imported without pydantic.
        needs_check = any(not _is_plain(self._hints[name]) for name in self._slots.values())
        if needs_check and self._model.__pydantic_complete__:
            _ = self.schema

    def _undefined(self, error: NameError) -> UsageError:
        return self._unusable(
            f"{error}. Define or import its type at the top of the module, not under TYPE_CHECKING."
        )

    def _resolved_hints(self) -> dict[str, Any]:
        return {name: self._resolved(each.annotation) for name, each in self._parameters.items()}

    def _resolved(self, annotation: Any) -> Any:
        """Raises NameError for a type that is not defined, or not yet."""
        if annotation is inspect.Parameter.empty:
            return Any
        home = sys.modules.get(getattr(self._annotated, "__module__", None) or "")
        module = getattr(self._annotated, "__globals__", vars(home) if home else {})
        local = self._local_types
        if self._context_type.__name__ not in module:
            local = local | {self._context_type.__name__: self._context_type}
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return get_type_hints(holder, module, dict(local), include_extras=True)["it"]

    @property
    def _is_in_class(self) -> bool:
        return "." in getattr(self._annotated, "__qualname__", "").rpartition("<locals>.")[2]

    @cached_property
    def _annotated(self) -> Any:
        """The function or class in whose source the parameters are written."""
        inner = inspect.unwrap(self._function)
        return inner if inspect.isroutine(inner) or inspect.isclass(inner) else inner.__call__

    @cached_property
    def _docs(self) -> tuple[str, dict[str, str]]:
        return split_docstring(self._function, parameters_of(self._function))

    @cached_property
    def _hints(self) -> dict[str, Any]:
        try:
            return self._resolved_hints()
        except NameError as error:
            raise self._undefined(error) from error

    @cached_property
    def _slots(self) -> dict[str, str]:
        # Fields get neutral names, since a parameter may be called `schema`, `copy` or `_x`.
        return {
            f"p{position}": name
            for position, name in enumerate(self._parameters)
            if self._context_type not in (hint := self._hints.get(name), *get_args(hint))
        }

    @cached_property
    def _model(self) -> "type[BaseModel]":
        from pydantic import ConfigDict, Field, PydanticUserError, create_model

        fields: dict[str, Any] = {}
        for slot, name in self._slots.items():
            default = self._parameters[name].default
            hint = Annotated[self._hints.get(name, Any), Field(alias=name)]  # type: ignore[valid-type]
            fields[slot] = (hint, ... if default is inspect.Parameter.empty else default)
        try:
            return create_model(self._name, __config__=ConfigDict(extra="forbid"), **fields)
        except PydanticUserError as error:
            raise self._unusable(error.message.split(". Set ")[0]) from error


def _signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # Otherwise it evaluates every annotation, and a name that only a type checker sees fails.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return _signature_of(function).parameters


def _local_types(function: Any) -> dict[str, Any]:
    """The classes of the function that is defining this one, which a string annotation may name."""
    outer, is_local, _ = getattr(function, "__qualname__", "").rpartition(".<locals>.")
    frame = inspect.currentframe() if is_local else None
    while frame and frame.f_code.co_qualname != outer:
        frame = frame.f_back
    names = frame.f_locals if frame else {}
    return {name: it for name, it in names.items() if isinstance(it, type) or get_origin(it)}


def _is_plain(hint: Any) -> bool:
    """Whether it is sure to have a JSON form, which is known without loading pydantic."""
    origin = get_origin(hint)
    if origin is Annotated:
        return _is_plain(get_args(hint)[0])
    return origin is Literal or ((origin or hint) in _PLAIN and all(map(_is_plain, get_args(hint))))


def _may_be_defined_later(name: str, function: Any) -> bool:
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
