"""An agent's definition, and the team that it belongs to."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack, overload

from py_agent.errors import UsageError
from py_agent.limits import Limits
from py_agent.plugin import Answer, Plugin, PluginContext
from py_agent.tool import Tool, as_tool

if TYPE_CHECKING:
    import typing_extensions
    from typing_extensions import TypeForm

    from py_agent.model import Model

    #: The type of an agent's `output`.
    Output = typing_extensions.TypeVar("Output", default=Any, covariant=True)
else:
    Output = TypeVar("Output", covariant=True)

#: Those of every agent that was given none.
UNSET_LIMITS = Limits()

_NewOutput = TypeVar("_NewOutput")


class _Arguments(TypedDict, total=False):
    """An agent's, apart from `output`, which decides its type."""

    model: "Model | str"
    name: str
    description: str
    instructions: str | Callable[[PluginContext], Answer[str]]
    tools: Sequence[Callable[..., Any]]
    plugins: Sequence[Plugin]
    handoffs: "Sequence[Agent | str]"
    sub_agents: "Sequence[Agent | str]"
    fallbacks: "Sequence[Model | str]"
    limits: Limits | None
    tool_mode: Literal["parallel", "sequential"]
    send_attachments: bool


class Agent(Generic[Output]):
    """A model, what it is told and what it may use. Immutable: a `Conversation` has the state."""

    model: "Model | str"
    name: str
    description: str
    instructions: str | Callable[[PluginContext], Answer[str]]
    tools: tuple[Tool[..., Any], ...]
    plugins: tuple[Plugin, ...]
    handoffs: "tuple[Agent | str, ...]"
    sub_agents: "tuple[Agent | str, ...]"
    fallbacks: "tuple[Model | str, ...]"
    output: Any
    limits: Limits
    tool_mode: Literal["parallel", "sequential"]
    send_attachments: bool
    #: The modules that were being run when it was made. One may be the agent file.
    source_files: tuple[str, ...]

    def __init__(
        self,
        model: "Model | str",
        *,
        name: str = "agent",
        description: str = "",
        instructions: str | Callable[[PluginContext], Answer[str]] = "",
        tools: Sequence[Callable[..., Any]] = (),
        plugins: Sequence[Plugin] = (),
        handoffs: "Sequence[Agent | str]" = (),
        sub_agents: "Sequence[Agent | str]" = (),
        fallbacks: "Sequence[Model | str]" = (),
        output: "TypeForm[Output] | None" = None,
        limits: Limits | None = None,
        tool_mode: Literal["parallel", "sequential"] = "parallel",
        send_attachments: bool = True,
    ) -> None:
        if not _one("name", name, str, "a string").strip():
            raise UsageError("An agent's name cannot be empty.")
        if tool_mode not in ("parallel", "sequential"):
            raise UsageError(f'tool_mode must be "parallel" or "sequential", not {tool_mode!r}.')
        if isinstance(output, str | dict | list):
            raise UsageError(f"output takes a type, such as a pydantic model, not {output!r:.60}.")
        if inspect.isfunction(instructions):
            try:
                inspect.signature(instructions, follow_wrapped=False).bind(None)
            except TypeError:
                raise UsageError("A function for instructions takes one argument, ctx.") from None
        functions = _many("tools", tools, Callable, "functions")
        vars(self).update(
            model=check_model(model),
            name=name,
            description=_one("description", description, str, "a string"),
            instructions=_one(
                "instructions", instructions, (str, Callable), "a string or a function"
            ),
            tools=tuple(map(as_tool, functions)),
            plugins=_many("plugins", plugins, Plugin, "Plugin instances, such as Tasks()"),
            handoffs=_many("handoffs", handoffs, Agent | str, "agents or their names"),
            sub_agents=_many("sub_agents", sub_agents, Agent | str, "agents or their names"),
            fallbacks=tuple(map(check_model, _many("fallbacks", fallbacks, object, "models"))),
            output=output,
            limits=UNSET_LIMITS if limits is None else _one("limits", limits, Limits, "a Limits"),
            tool_mode=tool_mode,
            send_attachments=_one("send_attachments", send_attachments, bool, "True or False"),
            source_files=_modules_running(),
        )
        if not all(isinstance(each, Tool) for each in self.own_tools):
            raise UsageError("A plugin's inner_tools must be tools. Put @tool on each function.")
        # A function may be listed both here and for code. A name must still mean one function.
        by_name(self.tools, name)
        by_name(
            {(each.name, _identity(each.function)): each for each in self.own_tools}.values(),
            name,
        )

    @property
    def own_tools(self) -> list[Tool[..., Any]]:
        """Its own, and those that its plugins hold for code to call."""
        return [*self.tools, *(tool for plugin in self.plugins for tool in plugin.inner_tools)]

    @overload
    def replace(self, **changes: Unpack[_Arguments]) -> Self: ...
    @overload
    def replace(self, *, output: None, **changes: Unpack[_Arguments]) -> "Agent": ...
    @overload
    def replace(
        self, *, output: "TypeForm[_NewOutput]", **changes: Unpack[_Arguments]
    ) -> "Agent[_NewOutput]": ...
    def replace(self, **changes: Any) -> Any:
        """A copy with these arguments changed. A subclass's own `__init__` is not called."""
        cls, own = type(self), vars(self)
        copy = object.__new__(cls)
        for name in own:
            if not isinstance(getattr(cls, name, None), cached_property):
                vars(copy)[name] = own[name]
        arguments = {name: getattr(self, name) for name in (*_Arguments.__annotations__, "output")}
        Agent.__init__(copy, **arguments | changes)
        # The agent file is where the original was made, or else where the copy is.
        vars(copy)["source_files"] = tuple(dict.fromkeys(self.source_files + copy.source_files))
        return copy

    def __replace__(self, **changes: Any) -> Self:
        copy: Self = self.replace(**changes)
        return copy

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"An Agent is immutable. Make a copy with agent.replace({name}=...).")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def roster(agents: Agent | Sequence[Agent]) -> dict[str, Agent]:
    """Every agent that can be reached, by name, the default first."""
    found: dict[str, Agent] = {}
    queue = list(
        _many("agents", [agents] if isinstance(agents, Agent) else agents, Agent, "agents")
    )
    if not queue:
        raise UsageError("The list of agents is empty. Give at least one.")
    names: list[str] = []
    for agent in queue:
        if agent.name not in found:
            found[agent.name] = agent
            for target in (*agent.handoffs, *agent.sub_agents):
                if isinstance(target, str):
                    names.append(target)
                else:
                    queue.append(target)
        elif found[agent.name] is not agent:
            raise UsageError(f"Two agents are named {agent.name!r}. Give each its own name=.")
    for name in names:
        find_agent(found, name)
    return found


def find_agent(team: dict[str, Agent], wanted: Agent | str) -> Agent:
    name = wanted.name if isinstance(wanted, Agent) else wanted
    if name not in team:
        raise UsageError(f"There is no agent named {name!r}. The agents are: {', '.join(team)}.")
    return team[name]


def team_tool_name(verb: str, agent: str) -> str:
    """The name of the tool that reaches an agent. `verb` is "transfer_to" or "delegate_to"."""
    slug = re.sub(r"[^A-Za-z0-9_-]", lambda c: "_" if c[0].isascii() else f"{ord(c[0]):x}", agent)
    return f"{verb}_{slug}"[:64]


def plugin_name(plugin: Plugin) -> str:
    return plugin.name or type(plugin).__name__


def name_plugins(team: dict[str, Agent]) -> dict[int, str]:
    """A name for each instance, by its `id()`, that is the same after a reload."""
    names: dict[int, str] = {}
    counts = {"instructions": 1, "output": 1}
    for agent in team.values():
        for plugin in agent.plugins:
            if id(plugin) not in names:
                name = plugin_name(plugin)
                counts[name] = counts.get(name, 0) + 1
                names[id(plugin)] = name if counts[name] == 1 else f"{name}#{counts[name]}"
    return names


def by_name(tools: Iterable[Tool[..., Any]], agent: str) -> dict[str, Tool[..., Any]]:
    found: dict[str, Tool[..., Any]] = {}
    for each in tools:
        if each.name in found:
            raise UsageError(f"The agent {agent!r} has two tools named {each.name!r}. Rename one.")
        each.check_bound()
        found[each.name] = each
    return found


def check_model(model: Any) -> "Model | str":
    if isinstance(model, str):
        provider, _, name = model.partition(":")
        if provider and name:
            return model
    elif callable(getattr(model, "stream", None)) and not isinstance(model, type):
        checked: Model = model
        return checked
    raise UsageError(
        f'A model is a Model or "provider:name", as in "anthropic:claude-sonnet-5-5", '
        f"not {model!r:.60}."
    )


def _identity(function: Callable[..., Any]) -> tuple[int, int]:
    """Each look at a method makes a new object, and not every callable can be hashed."""
    return id(getattr(function, "__func__", function)), id(getattr(function, "__self__", None))


def _one(argument: str, value: Any, kind: Any, wanted: str) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"{argument} takes {wanted}, not {value!r:.60}.")
    return value


def _many(argument: str, values: Any, kind: Any, wanted: str) -> tuple[Any, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise UsageError(f"{argument} takes a list of {wanted}, not {values!r:.60}.")
    return tuple(_one(argument, value, kind, wanted) for value in values)


def _modules_running() -> tuple[str, ...]:
    """The files whose top level is being run, innermost first. One may be the agent file."""
    files = []
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__file__"):
            files.append(str(frame.f_globals["__file__"]))
        frame = frame.f_back
    return tuple(files)
