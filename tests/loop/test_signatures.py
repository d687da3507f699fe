"""The model reads what the author wrote, and every shape of function works or is refused."""

import functools
import socket
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import pytest
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from py_agent import Agent, Conversation, Tool, UsageError, tool
from py_agent.providers import Call, Mock

if TYPE_CHECKING:
    from decimal import Decimal

    from py_agent import ToolContext


async def used(function, **arguments):
    """The tool as the model saw it, and the result of calling it."""
    made = function if isinstance(function, Tool) else tool(name="f", timeout=10)(function)
    mock = Mock([Call(made.name, arguments), "ok"])
    await Conversation(Agent(mock, tools=[made])).send("go")
    return mock.requests[0].tools[0], mock.requests[1].tool_results[0]


def described(schema):
    return {name: each.get("description") for name, each in schema["properties"].items()}


@pytest.mark.parametrize(
    ("docstring", "description"),
    [
        (
            "Find.\n\nArgs:\n    city (str): Where,\n        exactly.\n    days: How long.\n\n"
            "Never guess.\n\nReturns:\n    city: Its name.\n\nNote:\n    Slow.",
            "Find.\n\nNever guess.\n\nReturns:\n    city: Its name.\n\nNote:\n    Slow.",
        ),
        ("Find.\n\nArgs:\n    city: Where,\n        exactly.\n    days: How long.", "Find."),
        (
            "Find.\n\nArgs:\n    city: Where,\n        exactly.\n    days: How long.\nNever guess.",
            "Find.\n\nNever guess.",
        ),
        (
            "Find.\n\nParameters\n----------\ncity : str\n    Where,\n    exactly.\ndays\n"
            "    How long.\n\nReturns\n-------\nstr\n    Its name.",
            "Find.\n\nReturns\n-------\nstr\n    Its name.",
        ),
        (
            "Find.\n\n:param str city: Where,\n    exactly.\n:param days: How long.\n"
            ":type days: int\n:returns: Its name.",
            "Find.\n\n:returns: Its name.",
        ),
    ],
)
async def test_a_description_is_the_whole_docstring_but_for_its_parameters(docstring, description):
    async def find(city: str = "", days: int = 1):
        pass

    find.__doc__ = docstring
    spec, _ = await used(find)
    assert spec.description == description
    assert described(spec.parameters) == {"city": "Where,\nexactly.", "days": "How long."}


class Base(BaseModel):
    city: str
    """Where it is."""


class Place(Base):
    """A place.

    Attributes:
        size: In square km.
    """

    size: int
    post_code: str = Field(alias="postCode")
    """Digits only."""
    rank: Annotated[int, "From 1."]


@dataclass
class Point:
    x: float
    """East."""


class Row(TypedDict):
    id: int
    """Unique."""


async def test_annotations_and_fields_docstrings_reach_the_schema():
    async def f(
        a: Annotated[str, "The a."], b: Annotated[Place, "The b."] | None, c: Point, d: Row
    ):
        pass

    schema = (await used(f))[0].parameters
    assert described(schema) == {"a": "The a.", "b": "The b.", "c": None, "d": None}
    assert {name: described(each) for name, each in schema["$defs"].items()} == {
        "Place": {
            "city": "Where it is.",
            "size": "In square km.",
            "postCode": "Digits only.",
            "rank": "From 1.",
        },
        "Point": {"x": "East."},
        "Row": {"id": "Unique."},
    }


async def test_an_outputs_docstrings_reach_the_prompt():
    mock = Mock(['{"city": "Oslo"}'])
    await Conversation(Agent(mock, output=Base)).send("go")
    assert "Where it is." in mock.requests[0].system


async def async_generator(n: int):
    yield n
    yield n + 1


def generator(n: int):
    yield from (n, n + 1)


async def hidden_return_type(n: int, ctx: "ToolContext") -> "list[Decimal]":
    return [n, n + 1 + len(ctx.files)]


async def later_type(n: "Later"):
    return [n, n + 1]


later_type = tool(later_type)
Later = int


@functools.wraps(async_generator)
def wrapped(*args, **kwargs):
    return async_generator(*args, **kwargs)


class Counter:
    async def __call__(self, n: int):
        return [n, n + 1]

    @classmethod
    def of_class(cls, n: int = Field(0, gt=0), /):
        return [n, n + 1]

    @tool
    @staticmethod
    def static(n: int):
        return [n, n + 1]

    def method(self, n: int):
        return [n, n + 1]


def with_local_type():
    Local = Annotated[int, "Any."]

    def f(n: "Local"):
        return [n, n + 1]

    return tool(f)


@pytest.mark.parametrize(
    "function",
    [
        async_generator,
        generator,
        hidden_return_type,
        later_type,
        wrapped,
        functools.cache(Counter().method),
        Counter(),
        Counter.of_class,
        Counter.static,
        with_local_type(),
    ],
)
async def test_a_shape_of_function_works(function):
    spec, result = await used(function, n=1)
    assert (list(spec.parameters["properties"]), result.text) == (["n"], "[1,2]")


def hidden_parameter_type(amount: "Decimal"):
    pass


def no_json_form(connection: socket.socket):
    pass


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: tool(hidden_parameter_type), "'Decimal' is not defined.*TYPE_CHECKING"),
        (lambda: tool(no_json_form), "no_json_form has a parameter with no JSON form"),
        (lambda: tool(classmethod(generator)), "classmethod"),
        (lambda: tool(dict), "Wrap it in a function"),
        (lambda: Agent(Mock(), tools=[Counter.method]), "a method with no instance"),
    ],
)
def test_a_shape_that_cannot_work_is_refused_where_it_is_defined(define, message):
    with pytest.raises(UsageError, match=message):
        define()


class Abandon(BaseException):
    pass


@pytest.mark.parametrize("error", [Abandon, KeyboardInterrupt, GeneratorExit])
async def test_any_exception_is_an_error_result_at_once(error):
    def plain():
        raise error("No.")

    async def waiting():
        raise error("No.")

    for function in (plain, waiting):
        assert (await used(function))[1].text == f"{error.__name__}: No."
