"""Anthropic's Messages format."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from py_agent.host import Host
from py_agent.jsonio import JsonObject
from py_agent.messages import AssistantMessage, File, Message, Stop, Text, ToolMessage
from py_agent.model import Request, ToolSpec
from py_agent.providers import failures
from py_agent.providers.decoder import Decoder, arguments_text
from py_agent.providers.encoder import (
    FILLER,
    PDF,
    Content,
    Encoder,
    array,
    declaration,
    dump,
    portable_id,
    portable_name,
)
from py_agent.providers.http_model import HttpModel
from py_agent.providers.options import Options

_STOPS: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
# The format has no default for `max_tokens`. Thinking comes on top of this.
_ANSWER_TOKENS = 8192
_SMALLEST_BUDGET = 1024
# From 4.6 on, a model sets its own budget from an effort.
_ADAPTIVE = r"claude-[a-z]+-(4[-.][6-9]|[5-9])"


class _Encoder(Encoder):
    files_in_results = True

    def body(self, request: Request, options: Options) -> JsonObject:
        system = request.system.strip() and dump(_block(Text(request.system)))
        tools = self.tools(request.tools)
        fields: JsonObject = {
            "model": self.target.model,
            "max_tokens": options.max_tokens or _ANSWER_TOKENS + options.budget,
            "system": array([_cached(system)]) if system else None,
            "messages": self._messages(request.messages),
            "tools": _cached(tools[:-1]) + b"]" if tools else None,
            "stream": True,
            "temperature": options.temperature,
        }
        if not tools and (used := {m.name: None for m in request.messages if m.role == "tool"}):
            # A history with calls is refused unless there are tools, so name them and forbid them.
            names = dict.fromkeys(map(portable_name, used))
            fields["tools"] = [{"name": name, "input_schema": {"type": "object"}} for name in names]
            fields["tool_choice"] = {"type": "none"}
        return fields | self._thinking(request.messages, options, fields["max_tokens"])

    def user(self, content: Content) -> list[JsonObject]:
        return list(map(_block, content))

    def assistant(self, message: AssistantMessage) -> list[JsonObject]:
        blocks: list[JsonObject] = []
        for part in message.parts:
            if part.type == "text" and part.text.strip():
                blocks.append(_block(part))
            elif part.type == "tool_call":
                call = {"id": portable_id(part.id), "name": portable_name(part.name)}
                blocks.append({"type": "tool_use", **call, "input": part.arguments})
            elif part.type == "thinking" and "redacted" in (kept := self.kept(part)):
                blocks.append({"type": "redacted_thinking", "data": kept["redacted"]})
            elif part.type == "thinking" and "signature" in kept:
                signature = kept["signature"]
                blocks.append({"type": "thinking", "thinking": part.text, "signature": signature})
        while blocks and blocks[-1]["type"].endswith("thinking"):
            blocks.pop()
        return blocks

    def result(self, message: ToolMessage, content: Content) -> list[JsonObject]:
        block = {
            "type": "tool_result",
            "tool_use_id": portable_id(message.call_id),
            "content": self.user(content),
        }
        has_failed = message.status not in ("ok", "awaiting_user_approval")
        return [block | {"is_error": True} if has_failed else block]

    def tool(self, spec: ToolSpec) -> JsonObject:
        return declaration(spec, "input_schema")

    def _messages(self, messages: Sequence[Message]) -> bytes:
        # Context for this request alone will not be there next time, so the mark goes before it.
        end = len(messages)
        while end and getattr(messages[end - 1], "source", None) == "turn_start":
            end -= 1
        turns = self.turns(messages[:end])
        if turns and turns[-1][0] != "assistant":
            turns[-1][1][-1] = _cached(turns[-1][1][-1])
        turns += self.turns(messages[end:])
        if not turns or turns[0][0] == "assistant":
            turns.insert(0, ("user", [dump(_block(Text(FILLER)))]))
        return array(
            [
                b'{"role":"%b","content":%b}'
                % (role, array([item for _, items in group for item in items]))
                for role, group in groupby(
                    turns, lambda turn: b"assistant" if turn[0] == "assistant" else b"user"
                )
            ]
        )

    def _thinking(self, messages: Sequence[Message], options: Options, most: int) -> JsonObject:
        if not options.budget:
            return {"thinking": {"type": "disabled"}} if options.effort else {}
        if re.search(_ADAPTIVE, self.target.model):
            effort = "low" if options.effort == "minimal" else options.effort
            return {
                "thinking": {"type": "adaptive", "display": "summarized"},
                "output_config": None if options.thinking is True else {"effort": effort},
                "temperature": None,
            }
        budget = max(_SMALLEST_BUDGET, options.budget if options.budget < most else most // 2)
        if budget >= most or self._began_unsigned(messages):
            return {}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}, "temperature": None}

    def _began_unsigned(self, messages: Sequence[Message]) -> bool:
        """Thinking cannot be turned on amid a chain of calls that began without it."""
        is_amid_calls = False
        for message in reversed(messages):
            if message.role == "assistant":
                if not message.tool_calls:
                    break
                if any(part.type == "thinking" and self.kept(part) for part in message.parts):
                    return False
                is_amid_calls = True
        return is_amid_calls


def _block(part: Text | File) -> JsonObject:
    if part.type == "text":
        return {"type": "text", "text": part.text}
    source = {"type": "base64", "media_type": part.media_type, "data": part.data}
    return {"type": "document" if part.media_type == PDF else "image", "source": source}


def _cached(blocks: bytes) -> bytes:
    """Mark the prompt for caching, up to and including the last of these objects."""
    return blocks[:-1] + b',"cache_control":{"type":"ephemeral"}}'


class _Decoder(Decoder):
    format = "anthropic"

    def __init__(self, scope: str) -> None:
        super().__init__(scope)
        self._usage: JsonObject = {}
        self._signatures: dict[int, str] = {}
        #: For an index, the key of its latest block: some gateways give every block the same one.
        self._keys: dict[Any, int] = {}
        self._count = 0
        #: The client's calls, each with the input it started with until a delta replaces that.
        self._inputs: dict[int, Any] = {}

    def read(self, event: JsonObject) -> None:
        name = event.get("type")
        if name == "content_block_delta":
            delta, key = event["delta"], self._keys.get(event.get("index", 0), 0)
            if text := delta.get("text"):
                self.add("text", text)
            elif text := delta.get("thinking"):
                self.add("thinking", text, key)
            elif (text := delta.get("partial_json")) and key in self._inputs:
                self._inputs[key] = None
                self.add("tool_call", text, key)
            elif text := delta.get("signature"):
                self._sign(key, text)
        elif name == "content_block_start":
            self._keys[event.get("index", 0)] = self._open(event["content_block"])
        elif name == "content_block_stop":
            self._close(self._keys.get(event.get("index", 0), 0))
        elif name == "message_start":
            self._read_message(event["message"])
        elif name == "message_delta":
            self._read_message({**(event.get("delta") or {}), "usage": event.get("usage")})
        elif name in ("message", "message_stop") or (name is None and event.get("stop_reason")):
            self._read_message(event)
            self.done = True
        elif name == "error" or event.get("error"):
            raise failures.from_body(event)

    def conclude(self) -> None:
        for key in list(self._inputs):
            self._close(key)

    def _read_message(self, message: JsonObject) -> None:
        for block in message.get("content") or ():
            self._close(self._open(block))
        if reason := message.get("stop_reason"):
            self.stop = _STOPS.get(reason, "stop")
        if usage := message.get("usage"):
            # A later count revises the earlier one, but some servers pad it with zeros.
            is_revised = bool(usage.get("input_tokens"))
            self._usage |= {k: v for k, v in usage.items() if v or (is_revised and v == 0)}
            read = self._usage.get("cache_read_input_tokens", 0)
            write = self._usage.get("cache_creation_input_tokens", 0)
            sent = self._usage.get("input_tokens", 0) + read + write
            self.count(sent, self._usage.get("output_tokens"), read, write, usage.get("cost"))

    def _open(self, block: JsonObject) -> int:
        key = self._count = self._count + 1
        name = block.get("type")
        if name == "text":
            self.add("text", block.get("text") or "")
        elif name == "thinking":
            self.add("thinking", block.get("thinking") or "", key)
            if block.get("signature"):
                self._sign(key, block["signature"])
        elif name == "redacted_thinking":
            self.keep("thinking", key, redacted=block["data"])
        elif name == "tool_use":
            self._inputs[key] = block.get("input")
            self.call(key, block.get("id"), block.get("name"))
        return key

    def _close(self, key: int) -> None:
        if given := self._inputs.pop(key, None):
            self.add("tool_call", arguments_text(given), key)

    def _sign(self, key: int, piece: str) -> None:
        self._signatures[key] = self._signatures.get(key, "") + piece
        self.keep("thinking", key, signature=self._signatures[key])


class Anthropic(HttpModel):
    """A model behind `/v1/messages`. `base_url` has no version."""

    _maker = "anthropic"
    _reply_path = "/v1/messages"
    _list_path = "/v1/models?limit=1000"
    _key_header = "x-api-key"
    _encoder_class = _Encoder
    _decoder_class = _Decoder

    def _headers(self, host: Host) -> dict[str, str]:
        # Ollama needs neither header, and its preflight allows neither.
        if self._target.provider == "ollama":
            return {}
        browser = {"anthropic-dangerous-direct-browser-access": "true"} if host.origin else {}
        return {"anthropic-version": "2023-06-01", **browser}
