"""OpenAI's Responses format, used without server-side state."""

from dataclasses import dataclass
from typing import Any

from py_agent.messages import AssistantMessage, File, PartKind, Text, ToolMessage
from py_agent.model import Request, ToolSpec
from py_agent.providers import failures
from py_agent.providers.decoder import Decoder, arguments_text, openai_counts
from py_agent.providers.encoder import (
    PDF,
    Content,
    Encoder,
    array,
    data_url,
    declaration,
    portable_id,
    portable_name,
    present,
    strict_output,
    text_of,
)
from py_agent.providers.http_model import HttpModel
from py_agent.providers.options import Options
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject

_DELTAS: dict[str, PartKind] = {
    "response.output_text.delta": "text",
    "response.refusal.delta": "text",
    "response.reasoning_summary_text.delta": "thinking",
    "response.reasoning_text.delta": "thinking",
    "response.reasoning.delta": "thinking",
    "response.function_call_arguments.delta": "tool_call",
}
_ITEMS: dict[str, PartKind] = {
    "message": "text",
    "reasoning": "thinking",
    "function_call": "tool_call",
}
_ENDS = ("response.completed", "response.incomplete", "response.failed", "response.done")
_LEAST_TOKENS = 16


class _Encoder(Encoder):
    def body(self, request: Request, options: Options) -> JsonObject:
        output = strict_output(self.output_schema(request))
        summary = "auto" if options.budget else None
        return {
            "model": self.target.model,
            "stream": True,
            "store": False,
            # A model that cannot reason refuses to be asked for encrypted reasoning.
            "include": ["reasoning.encrypted_content"] if self.profile.efforts else None,
            "max_output_tokens": options.max_tokens and max(options.max_tokens, _LEAST_TOKENS),
            "temperature": options.temperature,
            "reasoning": present(effort=options.effort, summary=summary) or None,
            "text": output and {"format": {"type": "json_schema", **output}},
            "tools": self.tools(request.tools),
            "instructions": request.system or None,
            "input": array([item for _, items in self.turns(request.messages) for item in items]),
        }

    def user(self, content: Content) -> list[JsonObject]:
        return [{"type": "message", "role": "user", "content": list(map(_part, content))}]

    def assistant(self, message: AssistantMessage) -> list[JsonObject]:
        items: list[JsonObject] = []
        has_reasoned = False
        for part in message.parts:
            if part.type == "file":
                continue
            kept = self.kept(part)
            # OpenAI pairs reasoning with what follows by id, and refuses either without the other.
            item_id = kept.get("id") if has_reasoned else None
            if part.type == "thinking" and "item" in kept:
                items.append(kept["item"])
                has_reasoned = True
            elif part.type == "text" and part.text.strip():
                item = present(type="message", role="assistant", phase=kept.get("phase"))
                block = {"type": "output_text", "text": part.text, "annotations": []}
                as_output = {"id": item_id, "status": "completed", "content": [block]}
                items.append(item | (as_output if item_id else {"content": part.text}))
            elif part.type == "tool_call":
                call = {"call_id": portable_id(part.id), "name": portable_name(part.name)}
                arguments = jsonio.dumps(part.arguments)
                items.append(present(type="function_call", id=item_id, **call, arguments=arguments))
        # Reasoning is refused unless what it led to follows it.
        while items and items[-1]["type"] == "reasoning":
            items.pop()
        return items

    def result(self, message: ToolMessage, content: Content) -> list[JsonObject]:
        call_id = portable_id(message.call_id)
        return [{"type": "function_call_output", "call_id": call_id, "output": text_of(content)}]

    def tool(self, spec: ToolSpec) -> JsonObject:
        # Strict is the default here, and would make every optional argument required.
        return {"type": "function", **declaration(spec, "parameters"), "strict": False}


def _part(part: Text | File) -> JsonObject:
    if part.type == "text":
        return {"type": "input_text", "text": part.text}
    if part.media_type == PDF:
        return {"type": "input_file", "filename": part.name, "file_data": data_url(part)}
    return {"type": "input_image", "image_url": data_url(part), "detail": "auto"}


@dataclass(slots=True)
class _Item:
    key: int
    has_text: bool = False
    is_done: bool = False


class _Decoder(Decoder):
    format = "openai-responses"

    def __init__(self, scope: str) -> None:
        super().__init__(scope)
        # Some servers change an item's id from event to event, so items go by their position.
        self._items: dict[tuple[PartKind, Any], _Item] = {}
        self._has_refused = False

    def read(self, event: JsonObject) -> None:
        name = event.get("type", "")
        if kind := _DELTAS.get(name):
            if text := event.get("delta"):
                item = self._item(kind, event.get("output_index"))
                item.has_text = True
                self.add(kind, text, item.key)
                self._has_refused |= name == "response.refusal.delta"
        elif name in ("response.output_item.added", "response.output_item.done"):
            self._read_item(event["item"], event.get("output_index"), name.endswith("done"))
        elif name == "response.function_call_arguments.done":
            item = self._item("tool_call", event.get("output_index"))
            self._fill("tool_call", item, arguments_text(event.get("arguments")))
        elif name in _ENDS:
            self._read_response(event.get("response") or {}, name.partition(".")[2])
        elif event.get("object") == "response" or "output" in event:
            self._read_response(event, event.get("status"))
        elif name == "error" or event.get("error"):
            raise failures.from_body(event)

    def _item(self, kind: PartKind, index: Any, *, is_new: bool = False) -> _Item:
        item = self._items.get((kind, index))
        if item is None or is_new:
            item = self._items[kind, index] = _Item(self.new_key())
        return item

    def _read_item(self, data: JsonObject, index: Any, is_done: bool) -> None:
        kind = _ITEMS.get(data.get("type", ""))
        if kind is None:
            return
        # Ollama gives several calls one position.
        item = self._item(kind, index, is_new=self._item(kind, index).is_done)
        item.is_done = is_done
        if kind == "tool_call":
            self.call(item.key, data.get("call_id") or data.get("id"), data.get("name"))
        if not is_done:
            return
        if kind == "tool_call":
            self._fill(kind, item, arguments_text(data.get("arguments")))
            self.keep(kind, item.key, id=data.get("id"))
            return
        blocks = [*(data.get("summary") or ()), *(data.get("content") or ())]
        self._has_refused |= any(block.get("refusal") for block in blocks)
        self._fill(kind, item, "".join(b.get("text") or b.get("refusal") or "" for b in blocks))
        if kind == "text" and item.has_text:
            self.keep(kind, item.key, id=data.get("id"), phase=data.get("phase"))
        # Nothing is stored on the server, so reasoning can only go back with its content.
        elif kind == "thinking" and (data.get("encrypted_content") or data.get("content")):
            kept = {name: data.get(name) or None for name in ("id", "encrypted_content", "content")}
            summary = data.get("summary") or []
            self.keep(kind, item.key, item=present(type="reasoning", summary=summary, **kept))

    def _fill(self, kind: PartKind, item: _Item, text: str) -> None:
        """Use an item's final text if none was streamed."""
        if text and not item.has_text:
            item.has_text = True
            self.add(kind, text, item.key)

    def _read_response(self, response: JsonObject, status: Any) -> None:
        streamed = {kind for kind, _ in self._items}
        for index, data in enumerate(response.get("output") or ()):
            kind = _ITEMS.get(data.get("type", ""))
            item = self._items.get((kind, index)) if kind else None
            if kind not in streamed or (item and not item.is_done):
                self._read_item(data, index, is_done=True)
        if usage := response.get("usage"):
            self.count(*openai_counts(usage, "input_tokens", "output_tokens"))
        status = response.get("status") or status
        if response.get("error") or status in ("failed", "cancelled"):
            raise failures.from_body(response.get("error") or f"The response was {status}.")
        if status == "incomplete":
            reason = (response.get("incomplete_details") or {}).get("reason")
            self.stop = "refusal" if reason == "content_filter" else "length"
        else:
            self.stop = "refusal" if self._has_refused else "stop"
        self.done = True


class OpenAIResponses(HttpModel):
    """A model behind `/responses`. `base_url` includes the version, as in `/v1`."""

    _maker = "openai"
    _reply_path = "/responses"
    _encoder_class = _Encoder
    _decoder_class = _Decoder
