"""Spans for runs, model calls and tool calls, under OpenTelemetry's GenAI names."""

import json
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from py_agent.errors import ProviderError, UsageError
from py_agent.events import Event
from py_agent.messages import MASK, AssistantMessage, Data, Message, Usage, new_id
from py_agent.model import Request
from py_agent.plugin import Plugin, PluginContext
from py_agent.toolkit import hide_keys

_FIRST_CHUNK = "gen_ai.response.time_to_first_chunk"
_MODEL = "gen_ai.request.model"
# Where OpenTelemetry has a name of its own for a provider.
_PROVIDERS = {
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "moonshot": "moonshot_ai",
    "xai": "x_ai",
}
_OPENING = ("run_start", "turn_start")
_FINISH_REASONS = {"tool_use": "tool_call", "refusal": "content_filter"}
#: Spans are put in order by their starts, and a browser's clock is coarse. In seconds.
_LEAST_GAP = 1e-5


@dataclass
class Span(Data):
    """Times are in seconds since 1970."""

    name: str
    attributes: dict[str, Any]
    parent_id: str | None = None
    id: str = field(default_factory=lambda: new_id("span"))
    start: float = field(default_factory=time.time)
    end: float = 0


class Telemetry(Plugin):
    """Hands each finished span to `callback`, and to `opentelemetry-api` if it is installed.

    With `content`, spans also have prompts, replies, arguments and results.
    """

    def __init__(
        self,
        callback: Callable[[Span], Any] | None = None,
        *,
        tracer_provider: Any = None,
        content: bool = False,
    ) -> None:
        if not (callback is None or callable(callback)):
            raise UsageError(f"callback takes a function, not {callback!r:.60}.")
        if not isinstance(content, bool):
            raise UsageError(f"content takes True or False, not {content!r:.60}.")
        self.content = content
        self._last_time = 0.0
        self._callback = callback
        self._provider = tracer_provider
        # Keyed by a run's id, a call's (run id, call id), or the `ctx` of an agent's model call.
        self._open: dict[object, tuple[Span, Any]] = {}
        self._parents: dict[PluginContext, object] = {}

    def transform(self, ctx: PluginContext, request: Request) -> None:
        model = _model(ctx.model.name)
        self._start(ctx, ctx, self._parents.get(ctx), "chat", model[_MODEL], model)
        if self._may_quote(ctx):
            messages = [_message(each) for each in request.messages if each.role != "note"]
            self._note(ctx, {"gen_ai.input.messages": _json(messages)})
            if request.system:
                system = [{"type": "text", "content": request.system}]
                self._note(ctx, {"gen_ai.system_instructions": _json(system)})

    def on_error(self, ctx: PluginContext, error: ProviderError) -> None:
        self._note(ctx, {"error.type": error.kind})

    def on_event(self, ctx: PluginContext, event: Event) -> Any:
        if event.type == "part_delta":
            return None
        run = event.run_id
        # Not only on `run_start`: an agent that is handed the run never sees that.
        if run and run not in self._open and not event.parent_call_id and event.type in _OPENING:
            self._start(ctx, run, None, "invoke_agent", event.agent, {})
        parent = (run, event.parent_call_id) if event.parent_call_id else run
        match event.type:
            case "turn_start":
                self._parents[ctx] = parent
            case "part_start" if ctx in self._open:
                span = self._open[ctx][0]
                span.attributes.setdefault(_FIRST_CHUNK, self._now() - span.start)
            case "message_end" if event.message.role == "assistant" and ctx in self._open:
                reply = event.message
                reasons = {"gen_ai.response.finish_reasons": [reply.stop]}
                self._note(ctx, _request_usage(reply.usage) | reasons)
                if not event.discarded and self._may_quote(ctx):
                    self._note(ctx, {"gen_ai.output.messages": _json([_reply(reply)])})
                return None if event.discarded else self._end(ctx, {})
            case "retry":
                return self._end(ctx, {"error.type": event.error.kind})
            case "notice" if event.topic == "side_call":
                return self._side_call(ctx, parent, event.data)
            case "turn_end":
                self._parents.pop(ctx, None)
                return self._end(ctx, {})
            case "tool_start":
                # The model chooses this text, so anything but a plain name may be content.
                name = event.name if re.fullmatch(r"[\w-]{1,64}", event.name) else "unknown"
                call = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": event.call_id}
                if self._may_quote(ctx):
                    call["gen_ai.tool.call.arguments"] = _json(event.arguments)
                self._start(ctx, (run, event.call_id), parent, "execute_tool", name, call)
            case "question_asked" if self.content and _has_password_field(event.schema):
                ctx.state["has_password"] = True
            case "tool_end":
                ending = _call_ending(event.status)
                if self._may_quote(ctx):
                    ending["gen_ai.tool.call.result"] = hide_keys(event.content)
                return self._end((run, event.call_id), ending)
            case "run_end":
                failed = {"error.type": event.error.kind} if event.error else {}
                outcome = {"py_agent.outcome": event.outcome}
                return self._end(run, _usage(event.usage) | outcome | failed)
        return None

    async def export(self, spans: Iterable[Span]) -> None:
        """For `in_browser`: hand on spans that were made elsewhere, and have ended."""
        spans, traced = list(spans), dict[str | None, Any]()
        for span in sorted(spans, key=lambda each: each.start):
            traced[span.id] = self._start_traced(span, traced.get(span.parent_id))
        for span in spans:
            if isinstance(returned := self._hand_on(span, traced[span.id]), Awaitable):
                await returned

    def _may_quote(self, ctx: PluginContext) -> bool:
        """Not after a password: a tool or the model may repeat it in any form, and at any time."""
        if not self.content or ctx.state.get("has_password"):
            return False
        # It may have been asked for when this plugin was not there to hear of it.
        if any(map(_has_password, ctx.messages)):
            ctx.state["has_password"] = True
            return False
        return True

    def _side_call(self, ctx: PluginContext, parent: object, facts: dict[str, Any]) -> Any:
        key, model = object(), _model(facts["model"])
        attributes = {
            **model,
            "gen_ai.response.finish_reasons": [facts["stop"]],
            "py_agent.plugin": facts["plugin"],
            _FIRST_CHUNK: facts["first_chunk"],
            "error.type": facts["error"],
        }
        known = {name: value for name, value in attributes.items() if value is not None}
        self._start(ctx, key, parent, "chat", model[_MODEL], known, ago=facts["seconds"])
        return self._end(key, _request_usage(Usage(**facts["usage"])))

    @cached_property
    def _trace(self) -> Any:
        try:
            from opentelemetry import trace
        except ImportError:
            return None
        return trace

    def _start(
        self,
        ctx: PluginContext,
        key: object,
        parent_key: object,
        operation: str,
        subject: str,
        attributes: dict[str, Any],
        ago: float = 0,
    ) -> None:
        parent, traced_parent = self._open.get(parent_key, (None, None))
        common = {
            "gen_ai.operation.name": operation,
            "gen_ai.agent.name": ctx.agent.name,
            "gen_ai.conversation.id": ctx.conversation_id,
        }
        span = Span(f"{operation} {subject}", common | attributes, parent.id if parent else None)
        span.start = max(self._now() - ago, parent.start + _LEAST_GAP / 2 if parent else 0)
        self._open[key] = span, self._start_traced(span, traced_parent)

    def _now(self) -> float:
        self._last_time = max(time.time(), self._last_time + _LEAST_GAP)
        return self._last_time

    def _start_traced(self, span: Span, parent: Any) -> Any:
        if not (trace := self._trace):
            return None
        is_request = span.attributes["gen_ai.operation.name"] == "chat"
        return trace.get_tracer("py_agent", tracer_provider=self._provider).start_span(
            span.name,
            context=trace.set_span_in_context(parent) if parent else None,
            kind=trace.SpanKind.CLIENT if is_request else trace.SpanKind.INTERNAL,
            start_time=int(span.start * 1e9),
        )

    def _note(self, key: object, attributes: dict[str, Any]) -> None:
        if key in self._open:
            self._open[key][0].attributes.update(attributes)

    def _end(self, key: object, attributes: dict[str, Any]) -> Any:
        """Returns what the callback does, so that an async one is awaited."""
        if key not in self._open:
            return None
        self._note(key, attributes)
        span, traced = self._open.pop(key)
        span.end = self._now()
        return self._hand_on(span, traced)

    def _hand_on(self, span: Span, traced: Any) -> Any:
        if traced:
            traced.set_attributes(span.attributes)
            if "error.type" in span.attributes:
                traced.set_status(self._trace.StatusCode.ERROR)
            traced.end(int(span.end * 1e9))
        return self._callback(span) if self._callback else None


def _model(name: str) -> dict[str, str]:
    provider, colon, model = name.partition(":")
    if not colon:
        return {_MODEL: name}
    return {_MODEL: model, "gen_ai.provider.name": _PROVIDERS.get(provider, provider)}


def _usage(usage: Usage) -> dict[str, Any]:
    counts: dict[str, Any] = {
        "gen_ai.usage.input_tokens": usage.input,
        "gen_ai.usage.output_tokens": usage.output,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
    }
    return counts if usage.cost is None else counts | {"py_agent.cost": usage.cost}


def _request_usage(usage: Usage) -> dict[str, Any]:
    """pydantic-evals and Logfire add up `operation.cost`, so a run's span must not have it too."""
    return _usage(usage) | ({} if usage.cost is None else {"operation.cost": usage.cost})


def _call_ending(status: str) -> dict[str, str]:
    ending = {"py_agent.status": status}
    if status == "awaiting_user_approval":
        # The call gets another span when it goes on. With this mark, pydantic-evals counts one.
        ending["pydantic_ai.tool.deferral.name"] = "ApprovalRequired"
    elif status != "ok":
        ending["error.type"] = "tool_error" if status == "error" else status
    return ending


def _has_password_field(schema: Any) -> bool:
    return isinstance(schema, dict) and (
        schema.get("format") == "password" or any(map(_has_password_field, schema.values()))
    )


def _has_password(message: Message) -> bool:
    result = message.proposal if message.role == "user" else message
    return MASK in repr(getattr(result, "asked", None))


def _json(value: Any) -> str:
    return json.dumps(hide_keys(value), ensure_ascii=False)


def _reply(reply: AssistantMessage) -> dict[str, Any]:
    return _message(reply) | {"finish_reason": _FINISH_REASONS.get(reply.stop, reply.stop)}


def _message(message: Message) -> dict[str, Any]:
    parts = list(_parts(message))
    if message.role == "tool":
        result = {"type": "tool_call_response", "id": message.call_id, "response": message.text}
        parts = [result, *(part for part in parts if part["type"] == "file")]
    return {"role": message.role, "parts": parts}


def _parts(message: Message) -> Iterator[dict[str, Any]]:
    """Without a file's bytes, or what only a provider reads."""
    for part in message.parts:
        match part.type:
            case "text":
                yield {"type": "text", "content": part.text}
            case "thinking":
                yield {"type": "reasoning", "content": part.text}
            case "search":
                yield {"type": "web_search", "content": part.text}
            case "tool_call":
                given = part.arguments if part.unparsed is None else part.unparsed
                yield {"type": "tool_call", "id": part.id, "name": part.name, "arguments": given}
            case "file":
                modality = "image" if part.media_type.startswith("image/") else "document"
                about = {"modality": modality, "mime_type": part.media_type}
                yield {"type": "file", "file_id": part.name, **about}
