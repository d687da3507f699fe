"""Reads a function's signature and docstring into a JSON Schema and a validator."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_type_hints

from pydantic_core import ValidationError

from py_agent import jsonio
from py_agent.errors import ToolError, UsageError
from py_agent.jsonio import JsonObject

if TYPE_CHECKING:
    from pydantic import BaseModel


def describe_problems(error: ValidationError) -> str:
    """A validation error as a short list that a model can act on."""
    return "\n".join(
        f"- {'.'.join(map(str, problem['loc'])) or 'value'}: {problem['msg']}"
        for problem in error.errors(include_url=False)[:20]
    )


def json_schema(kind: Any) -> JsonObject:
    """A type's JSON Schema, without the titles that only cost tokens."""
    from pydantic import TypeAdapter
    from pydantic.json_schema import GenerateJsonSchema

    class Untitled(GenerateJsonSchema):
        def field_title_should_be_set(self, schema: Any) -> bool:
            return False

    schema = TypeAdapter(kind).json_schema(schema_generator=Untitled)
    schema.pop("title", None)
    return schema


def underlying(function: Callable[..., Any]) -> Any:
    """What has a callable's name, docstring and type hints: a `partial` has none of its own."""
    return underlying(function.func) if isinstance(function, partial) else function


class Signature:
    """Everything is worked out on first use: importing an agent file should cost nothing."""

    def __init__(self, function: Callable[..., Any], context_type: type) -> None:
        self._function = underlying(function)
        self._context_type = context_type
        self._name = getattr(self._function, "__name__", "tool")
        # What a `partial` binds is the author's choice, not a default for the model to override.
        bound = function.keywords if isinstance(function, partial) else {}
        declared = inspect.signature(function).parameters
        self._parameters = {name: each for name, each in declared.items() if name not in bound}
        for parameter in self._parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise UsageError(f"{self._name}: a tool cannot take {parameter}. Name each one.")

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
        for name, described in schema["properties"].items():
            if text := self._docs[1].get(name):
                described.setdefault("description", text)
        return schema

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

    def _unusable(self, reason: str) -> UsageError:
        return UsageError(f"The tool {self._name} has a parameter with no JSON form: {reason}")

    @cached_property
    def _docs(self) -> tuple[str, dict[str, str]]:
        text = inspect.getdoc(self._function) or ""
        if "\n" not in text:
            return text, {}
        from docstring_parser import parse

        docs = parse(text)
        described = {p.arg_name: p.description for p in docs.params if p.description}
        return (docs.description or "").strip() if described else text, described

    @cached_property
    def _hints(self) -> dict[str, Any]:
        hinted = inspect.unwrap(self._function)
        if not (inspect.isroutine(hinted) or inspect.isclass(hinted)):
            hinted = hinted.__call__
        try:
            return get_type_hints(hinted, include_extras=True)
        except NameError as error:
            raise self._unusable(f"{error}. Define its type at the top of the module.") from error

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
