"""A hook that would never be called is refused where its class is defined."""

import pytest

from py_agent import Agent, Block, Conversation, Plugin, UsageError, tool
from py_agent.plugins import Redaction
from py_agent.providers import Mock


@pytest.mark.parametrize(
    ("name", "hook"),
    [
        ("before_inputs", "before_input"),
        ("beforeInput", "before_input"),
        ("befor_inputs", "before_input"),
        ("after_replies", "after_reply"),
        ("before_tool_call", "before_tool"),
        ("on_tool_progress", "tool_progress"),
        ("after_tools", "after_tool"),
        ("instruction", "instructions"),
        ("trasnform", "transform"),
        ("on_events", "on_event"),
    ],
)
@pytest.mark.parametrize("where", ["class", "mixin", "subclass"])
def test_a_near_miss_of_a_hooks_name_is_an_error(name, hook, where):
    methods = {name: lambda self, ctx, value=None: None}
    bases = {"class": (Plugin,), "mixin": (type("Mixin", (), methods), Plugin)}
    with pytest.raises(UsageError, match=rf"\.{name} is not a hook.*mean {hook}\?"):
        type("Guard", bases.get(where, (Redaction,)), {} if where == "mixin" else methods)


@pytest.mark.parametrize("name", ["before_inputs", "before_input_message"])
def test_a_misspelt_check_is_found_whatever_its_parameters_are_called(name):
    with pytest.raises(UsageError, match="mean before_input"):
        type("Guard", (Plugin,), {name: lambda self, _, message: Block("No.")})


def test_a_mixins_hook_that_plugin_would_hide_is_an_error():
    class Mixin:
        def before_input(self, ctx, message):
            return Block("No.")

    with pytest.raises(UsageError, match="List Mixin before Plugin"):

        class Guard(Plugin, Mixin):
            pass


async def test_helpers_and_attributes_may_have_any_name():
    class Connection:
        def close(self): ...

    class Guard(Plugin, Connection):
        before_inputs = ("password",)
        transforms = ()

        @property
        def closed(self): ...
        def clone(self): ...
        def instruction(self, number): ...
        def transformed(self, text): ...
        def turn_count(self, ctx): ...
        def check_input(self, ctx, message): ...
        def _before_tool(self, ctx, call): ...

        def before_input(self, ctx, message):
            return next(self.before_input_word(ctx, word) for word in message.text.split())

        def before_input_word(self, ctx, word):
            return Block("No.") if word in self.before_inputs else None

        @tool
        def after_tools(self) -> None: ...

    conversation = Conversation(Agent(Mock(), plugins=[Guard()]))
    assert (await conversation.send("password")).outcome == "blocked"
