"""Tools: what a model may call, what a call is given, and what it returns."""

import inspect
import re
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property, update_wrapper
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
    get_args,
    overload,
)
from urllib.parse import urlencode, urlsplit

from py_agent.errors import SandboxLost, ToolError, UsageError
from py_agent.messages import File, Status
from py_agent.schema.approval import check_approval
from py_agent.schema.parameters import Signature, parameters_of, underlying
from py_agent.schema.titles import check_title
from py_agent.toolkit import charts, jsonio
from py_agent.toolkit.failures import advice_on_threads, log_failure
from py_agent.toolkit.jsonio import JsonObject
from py_agent.toolkit.origins import listed_origin
from py_agent.toolkit.text import web_encoding
from py_agent.workspace import Workspace

if TYPE_CHECKING:
    from typing_extensions import TypeForm

P = ParamSpec("P")
R = TypeVar("R")
_T = TypeVar("_T")
_STATUSES = get_args(Status)
_OPTIONS = "name", "title", "host", "approval", "timeout", "network", "sandbox", "asks", "tools"
_CHARSET = re.compile(r""";\s*charset=["']?([\w.:-]+)""", re.IGNORECASE)

#: True pauses the run, "propose" lets it go on, and a function of the arguments picks either.
Approval = bool | Literal["propose"] | Callable[..., Any]


@dataclass(frozen=True)
class ToolResult:
    """`content` and `files` (images, PDFs) go to the model; `details` go only to the UI.

    Of a chart in `details["displays"]`, the model gets a line that describes it.
    """

    #: Any JSON-able value or pydantic model. It is held as the text that the model reads.
    content: Any
    details: Any = None
    files: Sequence[File] = field(default=(), kw_only=True)
    status: Status = field(default="ok", kw_only=True)
    #: Whether `content` was made from a value that is not text. `replace` forgets it.
    is_json: bool = field(default=False, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        try:
            content = jsonio.round_trip(self.content)
            details = charts.with_stored_charts(self.details)
            details = None if details is None else jsonio.round_trip(details)
        except ValueError as error:
            raise ToolError(f"The tool's result cannot be turned into JSON: {error}") from None
        text = content if isinstance(content, str) else jsonio.dumps(content)
        object.__setattr__(self, "content", text)
        object.__setattr__(self, "is_json", not isinstance(content, str))
        object.__setattr__(self, "details", details)
        object.__setattr__(self, "files", tuple(self.files))
        if self.status not in _STATUSES or not all(map(_is_file, self.files)):
            raise ToolError(
                "The result is malformed: its status must be a known one, and each of its files a "
                "File(name, media_type, data) of three strings, the data in base64."
            )


def error_result(name: str, error: BaseException) -> ToolResult:
    """What the model reads when the tool of that name raises. A bug in it is also logged."""
    if not isinstance(error, ToolError):
        log_failure(f"The tool {name}", error)
    text = "\n".join(filter(None, [describe_failure(error), advice_on_threads(error)]))
    return ToolResult(text, status="interrupted" if isinstance(error, SandboxLost) else "error")


def _is_file(file: object) -> bool:
    if not isinstance(file, File):
        return False
    return all(isinstance(each, str) for each in (file.name, file.media_type, file.data))


@dataclass(frozen=True, slots=True)
class Response:
    """What `ctx.fetch` returns."""

    status: int
    headers: Mapping[str, str]
    content: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        """In the charset that the content-type declares, or else UTF-8, with "\\n" line ends."""
        declared = _CHARSET.search(self.headers.get("content-type", ""))
        try:
            text = self.content.decode(web_encoding(declared[1] if declared else "utf8"), "replace")
        except (LookupError, UnicodeError):  # The server named no text encoding.
            text = self.content.decode("utf-8", "replace")
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def json(self) -> Any:
        return jsonio.loads(self.text)


class Fetch(Protocol):
    async def __call__(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, /
    ) -> Response: ...


#: For HTTP clients that are not handed a `ctx`.
running_tools_fetch: ContextVar[Fetch] = ContextVar("fetch")


@dataclass(frozen=True)
class CallServices:
    """What answers the requests of one call's `ctx`: the loop, or a sandbox's link to it."""

    progress: Callable[[Any], None]
    fetch: Fetch
    #: Given a question and its schema, gives the JSON that the visitor answers.
    ask: Callable[..., Awaitable[Any]] | None = None
    #: The running tool's `tools`, and what calls one.
    tools: "Sequence[Tool[..., Any]]" = ()
    call_tool: Callable[[str, JsonObject], Awaitable[Any]] | None = None


@dataclass(eq=False)
class ToolContext:
    """Handed to a tool's parameter of this type, which the model never sees."""

    files: Workspace
    context: Any
    services: CallServices = field(repr=False)

    def progress(self, update: Any) -> Awaitable[None]:
        """Report any JSON-able value at once. Awaiting the result is allowed, not needed."""
        self.services.progress(jsonio.round_trip(update))
        return _Done()

    @overload
    def ask(self, question: str) -> Coroutine[Any, Any, str]: ...
    @overload
    def ask(self, question: str, type: "TypeForm[_T]") -> Coroutine[Any, Any, _T]: ...
    def ask(self, question: str, type: Any = str) -> Coroutine[Any, Any, Any]:
        """Await the visitor's answer, with the clock stopped. Raises `Declined`."""
        from py_agent.schema.forms import Unanswered, ask_for

        return Unanswered(ask_for(type, question, self.ask_json))

    async def ask_json(self, question: str, schema: JsonObject, **about: str) -> Any:
        """Like `ask`, for a JSON Schema. A plugin's tool may give the `name` of who is asking,
        and a `url` for the visitor to open first.
        """
        if self.services.ask is None:
            raise UsageError("ctx.ask works only in a tool that a conversation has called.")
        return await self.services.ask(question, schema, **about)

    async def call_tool(self, name: str, arguments: JsonObject) -> Any:
        """Call one of this tool's `tools`, with its checks and approval, and return its value.

        Raises `ToolError` for any other outcome.
        """
        if self.services.call_tool is None:
            raise UsageError("ctx.call_tool needs a tool that was made with running(tools=).")
        return await self.services.call_tool(name, jsonio.round_trip(arguments))

    async def fetch(
        self,
        url: str,
        *,
        method: str = "GET",
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        body: bytes | str | None = None,
        json: Any = None,
    ) -> Response:
        """Make a request, with no cookies, to an origin in the tool's `network=`."""
        if params:
            url = _with_query(str(url), params)
        headers = {name.lower(): value for name, value in (headers or {}).items()}
        if json is not None:
            body = jsonio.dumps(json)
            headers.setdefault("content-type", "application/json")
        data = body.encode() if isinstance(body, str) else body
        return await self.services.fetch(method.upper(), url, headers, data)


def _with_query(url: str, params: Mapping[str, Any]) -> str:
    """After any query that it has. A list repeats its name, and None is left out."""
    pairs = [
        (name, str(item).lower() if isinstance(item, bool) else item)
        for name, value in params.items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item is not None
    ]
    parts = urlsplit(url)
    return parts._replace(query="&".join(filter(None, [parts.query, urlencode(pairs)]))).geturl()


class _Done:
    def __await__(self) -> Any:
        return iter(())


class Parameters(Protocol):
    """A tool's arguments: described to the model, checked, and handed to its function."""

    @property
    def description(self) -> str: ...

    @property
    def schema(self) -> JsonObject: ...

    def validate(self, arguments: JsonObject) -> dict[str, Any]:
        """The arguments as Python values. Raises `ToolError`, listing what is wrong."""

    def bind(self, values: dict[str, Any], ctx: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """What to call the function with."""


@dataclass(frozen=True)
class _Schema:
    description: str
    schema: JsonObject
    problems: Callable[[JsonObject, Any], list[str]]

    def validate(self, arguments: JsonObject) -> dict[str, Any]:
        if problems := self.problems(self.schema, arguments):
            raise ToolError("Invalid arguments:\n" + "\n".join(f"- {p}" for p in problems[:20]))
        return arguments

    def bind(self, values: dict[str, Any], ctx: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
        return (values, ctx), {}


class Tool(Generic[P, R]):
    """A function that a model may call. Make one with `@tool` or `Tool.from_schema`."""

    _as_method: Signature | None = None
    #: What the page calls a page tool, which a provider may not take as a name.
    page_name: str | None = None

    def __init__(
        self,
        function: Callable[P, R],
        parameters: Parameters,
        *,
        name: str,
        title: str | None = None,
        host: str | None = None,
        approval: Approval = False,
        timeout: float | None = None,
        network: str | Sequence[str] = (),
        sandbox: bool = True,
        asks: bool = False,
        tools: Sequence[Callable[..., Any]] = (),
    ) -> None:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
            raise UsageError(
                f"{name!r} cannot name a tool: providers take up to 64 ASCII letters, digits, "
                '"_" and "-", starting with a letter. Pass name="...".'
            )
        if not (callable(approval) or approval in (True, False, "propose")):
            raise UsageError(f'{name}: approval must be True, False, "propose" or a function.')
        if callable(approval) and isinstance(parameters, Signature):
            check_approval(approval, name, parameters.names)
        if title is not None and isinstance(parameters, Signature):
            check_title(title, name, parameters.names)
        elif title is not None:
            check_title(title, name, parameters.schema.get("properties") or ())
        if timeout is not None and not timeout > 0:
            raise UsageError(f"{name}: timeout must be a positive number of seconds.")
        if asks and (approval or (isinstance(parameters, Signature) and parameters.takes_context)):
            raise UsageError(f"{name}: a tool that asks takes no approval and no ToolContext.")
        if tools and sandbox:
            raise UsageError(f"{name}: a tool that calls tools needs sandbox=False.")
        update_wrapper(self, function, updated=())
        self.function = function
        self.signature = parameters
        self.name = name
        #: What a visitor reads in place of the name. Its fields are the call's arguments.
        self.title = title
        #: That of the server whose tool it is, which a visitor sees beside the title.
        self.host = host
        self.approval = approval
        self.timeout = timeout
        self.network = tuple(map(listed_origin, [network] if isinstance(network, str) else network))
        self.sandbox = sandbox and not asks
        #: Whether its function gives a question and a JSON Schema, whose answer is the result.
        self.asks = asks
        #: Those that it may call, through `ctx.call_tool` or from the code that it runs.
        self.tools = tuple(map(as_tool, tools))

    @cached_property
    def description(self) -> str:
        """What the model is told that it does."""
        return self.signature.description

    @cached_property
    def parameters(self) -> JsonObject:
        """The JSON Schema of its arguments."""
        return self.signature.schema

    @staticmethod
    def from_schema(
        name: str,
        description: str,
        schema: JsonObject,
        execute: Callable[[JsonObject, ToolContext], Any],
        *,
        problems: Callable[[JsonObject, Any], list[str]],
        title: str | None = None,
        host: str | None = None,
        approval: Approval = False,
        timeout: float | None = None,
    ) -> "Tool[..., Any]":
        """A plugin's tool described by a JSON Schema. `problems` is the host's checker."""
        parameters = _Schema(description, schema, problems)
        return Tool(
            execute,
            parameters,
            name=name,
            title=title,
            host=host,
            approval=approval,
            timeout=timeout,
            sandbox=False,
        )

    def running(self, function: Callable[..., Any], **options: Any) -> "Tool[..., Any]":
        """This tool on another function, such as one bound to a conversation."""
        options = {**self._options(), "sandbox": False, **options}
        return Tool(function, self.signature, **options)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]":
        """`@tool` on a method gives each instance a tool that is bound to it."""
        if instance is None or "self" not in parameters_of(self.function):
            return self
        method = MethodType(self.function, instance)
        # Shared, so that a plugin which offers it each turn has its schema made once.
        self._as_method = self._as_method or Signature(method, ToolContext)
        return Tool(method, self._as_method, **self._options())

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<tool {self.name}>"

    def check_bound(self) -> None:
        """Raise if it is a method with no instance, whose `self` the model would have to give."""
        if isinstance(self.signature, Signature) and self.signature.takes_self:
            raise UsageError(
                f"The tool {self.name} is a method with no instance. Take it from one, as in "
                f"tools=[Shop().{self.name}]."
            )

    def stub(self) -> str:
        """The tool as a Python function, for a model that is to call it from code."""
        from py_agent.schema.stubs import stub

        parameters = self.signature
        returns = parameters.returns if isinstance(parameters, Signature) else {}
        return stub(self.name, self.description, self.parameters, returns)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OPTIONS}

    def start(self, arguments: JsonObject, ctx: ToolContext) -> Any:
        """Validate and call, here and now. An async tool's result is still to be awaited."""
        args, kwargs = self.signature.bind(self.signature.validate(arguments), ctx)
        running_tools_fetch.set(ctx.services.fetch)
        value = self.function(*args, **kwargs)
        return list(value) if inspect.isgenerator(value) else value

    async def run(self, arguments: JsonObject, ctx: ToolContext) -> ToolResult:
        return await result_of(self.start(arguments, ctx))


def as_tool(function: Callable[..., Any]) -> Tool[..., Any]:
    """Wherever a tool is expected, a plain function will do."""
    return function if isinstance(function, Tool) else tool(function)


async def result_of(value: Any) -> ToolResult:
    """The result for what a tool's function returned. What a generator yields makes a list."""
    while inspect.isawaitable(value):
        value = await value
    if inspect.isasyncgen(value):
        value = [item async for item in value]
    if isinstance(value, File):
        return ToolResult(value.name, files=[value])
    if charts.is_altair(value) and (chart := charts.display_of(value)):
        return ToolResult(charts.describe(chart), {"displays": [chart]})
    return value if isinstance(value, ToolResult) else ToolResult(value)


def describe_failure(error: BaseException) -> str:
    """What the model reads when a tool raises."""
    if isinstance(error, ToolError):
        return str(error)
    if isinstance(error, BaseExceptionGroup):
        return "\n".join(map(describe_failure, error.exceptions[:10]))
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__


if TYPE_CHECKING:

    class _Decorator(Protocol):
        def __call__(self, function: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(
    *,
    name: str | None = None,
    title: str | None = None,
    approval: Approval = False,
    timeout: float | None = None,
    network: str | Sequence[str] = (),
    sandbox: bool = True,
    asks: bool = False,
) -> "_Decorator": ...
def tool(function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
    """Make a typed function, sync or async, into a tool. It can still be called as before."""

    def decorate(function: Callable[P, R]) -> Tool[P, R]:
        if isinstance(function, classmethod | property):
            kind = type(function).__name__
            raise UsageError(f"@tool cannot go on a {kind}. Use a function or a plain method.")
        if not callable(function):
            raise UsageError('@tool takes its options by keyword, as in @tool(name="...").')
        own_name = name or getattr(underlying(function), "__name__", "")
        return Tool(function, Signature(function, ToolContext), name=own_name, **options)

    return decorate if function is None else decorate(function)
