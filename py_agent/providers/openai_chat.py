"""OpenAI's Chat Completions format, and the dialects of the servers that copy it."""

import re
from dataclasses import dataclass, field
from typing import Any

from py_agent import jsonio
from py_agent.errors import ProviderError
from py_agent.jsonio import JsonObject
from py_agent.messages import AssistantMessage, File, Stop, Text, ToolCall, ToolMessage
from py_agent.model import Request, ToolSpec
from py_agent.providers import failures, openai_usage, schemas
from py_agent.providers.decoder import Decoder, arguments_text
from py_agent.providers.encoder import (
    FILLER,
    IMAGES,
    PDF,
    UNSIGNED,
    Content,
    Encoder,
    Target,
    array,
    data_url,
    declaration,
    dump,
    portable_id,
    portable_name,
    text_of,
)
from py_agent.providers.http_model import HttpModel
from py_agent.providers.options import Options

_STOPS: dict[str, Stop] = {
    "length": "length",
    "model_length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "content_filter": "refusal",
}
_DETAIL_TEXTS = {"reasoning.text": "text", "reasoning.summary": "summary"}
_WITH_USAGE = {"include_usage": True}
_WITHOUT_PDF = ("groq", "deepseek", "xai", "ollama", "lmstudio")


class _Encoder(Encoder):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        provider, model = target.provider, target.model.lower()
        # Behind a gateway the provider is "openai", and only the model's name tells the dialect.
        family = re.split(r"[^a-z]", model.rpartition("/")[2])[0] if provider == "openai" else ""
        self._is_deepseek = "deepseek" in (provider, family)
        self._is_gemini = "gemini" in (provider, family)
        self._is_mistral = provider == "mistral" or "stral" in model or "xtral" in model
        self._is_openai = provider == "openai" and bool(re.match(r"gpt-([5-9]|\d\d)|o\d", model))

    def body(self, request: Request, options: Options) -> JsonObject:
        messages = [dump({"role": "system", "content": request.system})] if request.system else []
        previous = ""
        for role, items in self.turns(request.messages):
            if self._is_mistral and previous == "tool" and role != "assistant":
                messages.append(dump({"role": "assistant", "content": FILLER}))
            messages += items
            previous = role
        return {
            "model": self.target.model,
            "messages": array(messages),
            "tools": self.tools(request.tools),
            "stream": True,
            # Mistral reports usage unasked, and refuses fields that it doesn't know.
            "stream_options": None if self.target.provider == "mistral" else _WITH_USAGE,
            "max_completion_tokens" if self._is_openai else "max_tokens": options.max_tokens,
            "temperature": options.temperature,
            **self._thinking(options),
        }

    def user(self, content: Content) -> list[JsonObject]:
        if all(part.type == "text" for part in content):
            return [{"role": "user", "content": text_of(content)}]
        return [{"role": "user", "content": list(map(self._part, content))}]

    def assistant(self, message: AssistantMessage) -> list[JsonObject]:
        calls = list(map(self._call, message.tool_calls))
        if not (calls or message.text.strip()):
            return []
        item: JsonObject = {"role": "assistant", "content": message.text or None}
        if calls:
            item["tool_calls"] = calls
            if self._is_deepseek:
                item["reasoning_content"] = ""
            if self._is_gemini:
                calls[0].setdefault("extra_content", {"google": {"thought_signature": UNSIGNED}})
        for part in message.parts:
            if part.type == "thinking" and (kept := self.kept(part)):
                if "details" in kept:
                    item["reasoning_details"] = kept["details"]
                else:
                    item["reasoning_content"] = item.get("reasoning_content", "") + part.text
        return [item]

    def result(self, message: ToolMessage, content: Content) -> list[JsonObject]:
        call_id = self._id(message.call_id)
        return [{"role": "tool", "tool_call_id": call_id, "content": text_of(content)}]

    def tool(self, spec: ToolSpec) -> JsonObject:
        steps = [schemas.const_as_enum] if self._is_gemini else []
        return {"type": "function", "function": declaration(spec, "parameters", *steps)}

    def takes(self, media_type: str) -> bool:
        takes_pdf = self.target.provider not in _WITHOUT_PDF
        return media_type in IMAGES or (media_type == PDF and takes_pdf)

    def _thinking(self, options: Options) -> JsonObject:
        if options.effort is None:
            return {}
        if self.target.provider == "openrouter":
            by_tokens = {"max_tokens": options.budget}
            return {"reasoning": by_tokens if options.has_budget else {"effort": options.effort}}
        if self._is_deepseek:
            return {"thinking": {"type": "enabled" if options.budget else "disabled"}}
        return {"reasoning_effort": options.effort}

    def _part(self, part: Text | File) -> JsonObject:
        if part.type == "text":
            return {"type": "text", "text": part.text}
        if part.media_type != PDF or self.target.provider == "gemini":
            return {"type": "image_url", "image_url": {"url": data_url(part)}}
        if self.target.provider == "mistral":
            return {"type": "document_url", "document_url": data_url(part)}
        return {"type": "file", "file": {"filename": part.name, "file_data": data_url(part)}}

    def _call(self, call: ToolCall) -> JsonObject:
        function = {"name": portable_name(call.name), "arguments": jsonio.dumps(call.arguments)}
        item = {"id": self._id(call.id), "type": "function", "function": function}
        extra = self.kept(call).get("extra_content")
        return item | {"extra_content": extra} if extra else item

    def _id(self, call_id: str) -> str:
        return portable_id(call_id, "[a-zA-Z0-9]{9}") if self._is_mistral else portable_id(call_id)


@dataclass(slots=True)
class _Call:
    key: int
    id: Any
    name: Any
    pieces: list[str] = field(default_factory=list)
    #: Whether its name came again since its last piece, as it would for a new call.
    is_renamed: bool = False

    def is_whole(self) -> bool:
        if not (self.pieces and self.pieces[-1].rstrip().endswith("}")):
            return False
        try:
            jsonio.loads("".join(self.pieces))
        except ValueError:
            return False
        return True


class _Decoder(Decoder):
    format = "openai-chat"

    def __init__(self, scope: str) -> None:
        super().__init__(scope)
        self._calls: dict[Any, _Call] = {}
        self._slot: Any = None
        self._count = 0
        self._details: list[tuple[JsonObject, list[str]]] = []
        self._has_refused = False

    def read(self, event: JsonObject) -> None:
        choices = event.get("choices")
        if choices and not (choice := choices[0]).get("index"):
            delta = choice.get("delta")
            if not delta:
                if delta := choice.get("message"):
                    self._read_whole(delta)
            elif len(delta) == 1 and type(text := delta.get("content")) is str:
                self.add("text", text)
            else:
                self._read_delta(delta)
            if choice.get("finish_reason"):
                self._finish(choice, event)
        if usage := event.get("usage") or ((groq := event.get("x_groq")) and groq.get("usage")):
            self.count(*openai_usage.counts(usage, "prompt_tokens", "completion_tokens"))
        if event.get("error") or (not choices and event.get("object") == "error"):
            raise failures.from_body(event)

    def conclude(self) -> None:
        if self._details and self.stop != "length":
            details = [
                detail | {_DETAIL_TEXTS[detail["type"]]: "".join(pieces)} if pieces else detail
                for detail, pieces in self._details
            ]
            self.keep("thinking", 0, details=details)
        if self._has_refused and self.stop != "length":
            self.stop = "refusal"

    def _read_whole(self, message: JsonObject) -> None:
        calls = [call | {"index": i} for i, call in enumerate(message.get("tool_calls") or ())]
        # Some servers repeat the whole message in the last chunk of a stream.
        if not self.has_parts:
            self._read_delta(message | {"tool_calls": calls})
            self.stop = self.stop or "stop"
        elif not self._calls:
            self._read_delta({"tool_calls": calls})

    def _read_delta(self, delta: JsonObject) -> None:
        if thought := delta.get("reasoning_content"):
            self.think_aloud(thought)
        elif thought := delta.get("reasoning"):
            self.add("thinking", thought)
        if details := delta.get("reasoning_details"):
            for detail in details:
                self._read_detail(detail, is_shown=bool(thought))
        if content := delta.get("content"):
            if type(content) is list:
                self._read_blocks(content)
            else:
                self.add("text", content)
        if refusal := delta.get("refusal"):
            self._has_refused = True
            self.add("text", refusal)
        if calls := delta.get("tool_calls"):
            for call in calls:
                self._read_call(call)
        elif function := delta.get("function_call"):
            self._read_call({"function": function})

    def _read_blocks(self, blocks: list[JsonObject]) -> None:
        for block in blocks:
            if block.get("type") == "text":
                self.add("text", block["text"])
            elif block.get("type") == "thinking":
                inner = block["thinking"]
                texts = [inner] if isinstance(inner, str) else [p.get("text", "") for p in inner]
                self.add("thinking", "".join(texts))

    def _read_detail(self, detail: JsonObject, *, is_shown: bool) -> None:
        """OpenRouter streams each signed block of reasoning in pieces, and wants it back whole."""
        name = _DETAIL_TEXTS.get(detail.get("type", ""))
        last = self._details[-1][0] if self._details else {}
        if name and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            last.update({key: value for key, value in detail.items() if value})
        else:
            self._details.append((detail, []))
        if name and (text := detail.get(name)):
            self._details[-1][1].append(text)
            if not is_shown:
                self.add("thinking", text)

    def _read_call(self, item: JsonObject) -> None:
        function = item.get("function") or {}
        call_id, name, index = item.get("id"), function.get("name"), item.get("index")
        text = arguments_text(function.get("arguments"))
        # With no index, an id tells calls apart; but some servers give every piece a new one.
        is_piece = text and not name and call_id not in self._calls
        own = call_id if call_id and not (is_piece and self._calls) else self._slot
        slot = self._slot = own if index is None else index
        call = self._calls.get(slot)
        if name and call and call.id and not (call_id or call.pieces) and name != call.name:
            # With no id of its own, this is the name, or more of it.
            call.name = (call.name or "") + name
            self.call(call.key, call.id, call.name)
        elif call is None or (name and call.name and _differs(call, call_id, name)):
            call = self._start(slot, call_id, name)
        elif name and not call.name:
            call.name = name
            self.call(call.key, call.id, name)
        elif (name or call.is_renamed) and text.startswith("{") and call.is_whole():
            # Under one index, the same arguments again are an echo, and any others a new call.
            if index is not None and call_id and text == "".join(call.pieces):
                return
            call = self._start(slot, call.id, call.name)
        call.is_renamed = not text and bool(name or call.is_renamed)
        if text:
            call.pieces.append(text)
            self.add("tool_call", text, call.key)
        if extra := item.get("extra_content"):
            self.keep("tool_call", call.key, extra_content=extra)

    def _start(self, slot: Any, call_id: Any, name: Any) -> _Call:
        self._count += 1
        call = self._calls[slot] = _Call(self._count, call_id, name)
        self.call(call.key, call_id, name)
        return call

    def _finish(self, choice: JsonObject, event: JsonObject) -> None:
        reason = str(choice["finish_reason"]).lower()
        if choice.get("error"):
            raise failures.from_body(choice)
        if reason in ("null", "none"):  # Some servers write the absence of a reason as a word.
            return
        if reason in ("error", "insufficient_system_resource") and not event.get("error"):
            raise ProviderError("server", f"The model stopped with the reason {reason!r}.")
        # OpenRouter can say "tool_calls" for a call that the token limit cut off.
        native = str(choice.get("native_finish_reason")).lower()
        self.stop = _STOPS.get(reason) or _STOPS.get(native) or self.stop or "stop"


def _differs(call: _Call, call_id: Any, name: Any) -> bool:
    return bool(name != call.name or (call_id and call.id and call_id != call.id))


class OpenAIChat(HttpModel):
    """A model behind `/chat/completions`. `base_url` includes the version, as in `/v1`."""

    _maker = "openai"
    _reply_path = "/chat/completions"
    _encoder_class = _Encoder
    _decoder_class = _Decoder
