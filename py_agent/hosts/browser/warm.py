"""Exercises what agents use, which decides what ships first and what a snapshot holds."""

import gc
import importlib
import pkgutil
from datetime import date
from enum import Enum
from typing import Annotated, Literal

import py_agent
from py_agent.log.entries import TaggedEntry
from py_agent.toolkit.validation import adapter


def warm_up() -> None:
    importlib.invalidate_caches()
    for module in pkgutil.walk_packages(py_agent.__path__, "py_agent."):
        # Importing this one starts the agent worker's event loop.
        if module.name != "py_agent.hosts.browser.worker":
            importlib.import_module(module.name)
    _use_a_tool()
    adapter(TaggedEntry)
    _look_up_a_price()
    gc.collect()


def _look_up_a_price() -> None:
    from py_agent.providers import prices

    prices.price("openai", "")


def _use_a_tool() -> None:
    from pydantic import BaseModel, Field, field_validator

    from py_agent.tool import tool

    class Size(Enum):
        SMALL = "small"

    class Order(BaseModel):
        """Pydantic imports much of itself only when a feature is first used."""

        size: Size
        day: date | None = None
        count: int = Field(default=1, gt=0)

        @field_validator("count")
        @classmethod
        def same(cls, count: int) -> int:
            return count

    @tool
    def place(orders: list[Order], mode: Annotated[Literal["a", "b"], Field()] = "a") -> None:
        """Place orders.

        Args:
            orders: What to order.
        """

    assert place.parameters
    place.signature.validate({"orders": [{"size": "small"}]})
