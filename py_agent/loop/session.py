"""What all the runs of one conversation share."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from py_agent.agent import Agent
from py_agent.errors import StoreError, UsageError
from py_agent.events import Event
from py_agent.host import Host, ToolSandbox
from py_agent.log.journal import Journal
from py_agent.log.state import Thread
from py_agent.loop.control import Control, Ended, log_failure
from py_agent.model import Model, Traits

Listener = Callable[[Event], Any]


class Session:
    def __init__(
        self,
        journal: Journal,
        agents: dict[str, Agent],
        host: Host,
        context: Any,
        resolve: Callable[[str], Model],
    ) -> None:
        self.journal = journal
        self.state = journal.state
        self.agents = agents
        self.default = next(iter(agents.values()))
        self.host = host
        self.context = context
        self.sandbox: ToolSandbox | None = None
        self.listeners: tuple[Listener, ...] = ()
        #: The visitor's choice, in place of each agent's first model.
        self.chosen_model: Model | str | None = None
        #: For an agent, the place among its models of a fallback that worked, and until when.
        self.preferred: dict[str, tuple[int, float]] = {}
        self.prompt: dict[str, str] = {}
        self.plugin_names = _name_plugins(agents)
        self.plugin_locals: dict[str, dict[str, Any]] = {n: {} for n in self.plugin_names.values()}
        #: What is still going: tools and listeners, plugins' `on_event`s, and runs.
        self.tasks: set[asyncio.Future[Any]] = set()
        self.observing: set[asyncio.Future[Any]] = set()
        self.runs: set[asyncio.Future[Any]] = set()
        self.announce: Callable[[], None] | None = None
        self._resolve = resolve
        self._models: dict[str, Model] = {}
        self.rest()
        journal.on_failure = self._store_failed

    def rest(self) -> None:
        """Between runs, events have no run id and nothing stops a plugin."""
        self.run = Control("", self.default.limits, None)

    def begin(self) -> None:
        """Emit `run_start`: when the run's task starts, or before an event that beats it to it."""
        announce, self.announce = self.announce, None
        if announce:
            announce()

    def agent_of(self, thread: Thread) -> Agent:
        # A stored conversation may name an agent that a later deployment dropped.
        return self.agents.get(thread.agent, self.default)

    def choices(self, agent: Agent) -> tuple[Model | str, ...]:
        return self.chosen_model or agent.model, *agent.fallbacks

    def model(self, choice: Model | str) -> Model:
        if not isinstance(choice, str):
            return choice
        if choice not in self._models:
            self._models[choice] = self._resolve(choice)
        return self._models[choice]

    def require_price(self, choice: Model | str) -> None:
        traits = Traits.of(self.model(choice))
        if traits.price is None:
            raise UsageError(
                f"Limits(cost=) needs the price of {traits.name}, which is unknown. "
                "Give the model price=(input, output), in USD for a million tokens."
            )

    def tell(
        self, listeners: tuple[Listener, ...], event: Event, tasks: set[asyncio.Future[Any]]
    ) -> None:
        for listener in listeners:
            try:
                returned = listener(event)
            except (Exception, asyncio.CancelledError) as error:
                log_failure("A listener", error)
            else:
                if returned is not None and isinstance(returned, Awaitable):
                    task = asyncio.ensure_future(returned)
                    task.add_done_callback(_report)
                    hold(tasks, task)

    def _store_failed(self, error: StoreError) -> None:
        if self.run.id:
            # This outranks an abort: the app must hear that something was not kept.
            self.run.stopped = None
            self.run.stop(Ended("execution_error", str(error)))


def hold(tasks: set[asyncio.Future[Any]], task: asyncio.Future[Any]) -> None:
    """The event loop keeps only weak references to tasks."""
    tasks.add(task)
    task.add_done_callback(tasks.discard)


def _report(task: asyncio.Future[Any]) -> None:
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        log_failure("A listener", error)


def _name_plugins(agents: dict[str, Agent]) -> dict[int, str]:
    """A name for each instance, by its `id()`, that is the same after a reload."""
    names: dict[int, str] = {}
    counts = {"instructions": 1, "output": 1}
    for agent in agents.values():
        for plugin in agent.plugins:
            if id(plugin) not in names:
                name = plugin.name or type(plugin).__name__
                counts[name] = counts.get(name, 0) + 1
                names[id(plugin)] = name if counts[name] == 1 else f"{name}#{counts[name]}"
    return names
