"""A host that plays bytes and notes requests, and small replies in each format."""

import asyncio
import json
from contextlib import asynccontextmanager

from py_agent.errors import NetworkError, ProviderError
from py_agent.host import HttpResponse
from py_agent.hosts.native.host import NativeHost
from py_agent.loop.reply.builder import ReplyBuilder
from py_agent.messages import UserMessage
from py_agent.model import Request
from py_agent.providers import Anthropic, Gemini, Ollama, OpenAIChat, OpenAIResponses

FORMATS = {
    "openai-chat": OpenAIChat,
    "openai-responses": OpenAIResponses,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "ollama": Ollama,
}


class Playback(NativeHost):
    """Never opens a connection. A piece that is an exception is raised, and a number is a pause."""

    def __init__(self, *pieces, status=200, headers=None, origin=None):
        super().__init__()
        self.pieces, self.status, self.headers = pieces, status, headers or {}
        self.origin = origin
        self.requests = []
        #: What was asked about the model, to which it has no answer.
        self.questions = []

    @asynccontextmanager
    async def http(self, request):
        if request.url.endswith(("/props", "/api/version", "/api/show")):
            self.questions.append(request)
            raise NetworkError("No answer.", cause="unreachable")
        self.requests.append(request)
        self._prepare()
        yield HttpResponse(self.status, self.headers, self._body())

    def _prepare(self):
        pass

    async def _body(self):
        for piece in self.pieces:
            if isinstance(piece, Exception):
                raise piece
            if isinstance(piece, float):
                await asyncio.sleep(piece)
            else:
                yield piece


class Script(Playback):
    """Gives one answer a request: a stream's bytes, a 400's body, or a (status, body)."""

    def __init__(self, *answers):
        super().__init__()
        self._answers = iter(answers)

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    def _prepare(self):
        answer = next(self._answers)
        self.status, body = answer if isinstance(answer, tuple) else (400, answer)
        if isinstance(answer, bytes):
            self.status = 200
        self.pieces = [body if isinstance(body, bytes) else json.dumps(body).encode()]


def model_for(format, name="m", **options):
    return FORMATS[format](name, **{"api_key": "test"} | options)


async def attempt(model, host, messages=None, **fields):
    """The reply as far as it got, and the provider's error or None."""
    builder = ReplyBuilder()
    try:
        request = Request(messages=messages or [UserMessage("Hi")], host=host, **fields)
        async for chunk in model.stream(request):
            builder.add(chunk)
    except ProviderError as error:
        return builder.finish("error"), error
    return builder.finish(), None


async def reply_to(model, host, messages=None, **fields):
    reply, error = await attempt(model, host, messages, **fields)
    if error:
        raise error
    return reply


async def sent(model, messages=None, **fields):
    """The body of the request that the model makes."""
    host = Playback()
    await attempt(model, host, messages, **fields)
    return json.loads(host.requests[0].body)


def thinking_of(reply):
    return "".join(part.text for part in reply.parts if part.type == "thinking")


def calls_of(reply):
    return [(call.name, call.arguments) for call in reply.tool_calls if call.unparsed is None]


def split(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def sse(*events):
    texts = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(f"data: {text}\n\n" for text in texts).encode()


def chat(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def chat_call(arguments, name=None, **fields):
    return chat(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


def _block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def _item(index, item, kind, *deltas):
    start = {key: value for key, value in item.items() if key in ("type", "call_id", "name")}
    return [
        {"type": "response.output_item.added", "output_index": index, "item": start},
        *({"type": f"response.{kind}.delta", "output_index": index, "delta": d} for d in deltas),
        {"type": "response.output_item.done", "output_index": index, "item": item},
    ]


def gemini(*parts, **candidate):
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}]}


# Each format's way to think "Hmm.", say "Héllo 🌍" and make the same two calls.
TEXT = "Héllo 🌍"
CALLS = [("add", {"a": 1}), ("now", {})]
SECRETS = {
    "openai-chat": ["Q0hBVFNJRw==", "Hmm."],
    "openai-responses": ["RU5DUllQVEVE", "rs_1", "msg_1", "fc_1", "commentary"],
    "anthropic": ["U0lHTkVE", "UkVEQUNURUQ="],
    "gemini": ["R0VNU0lH"],
    "ollama": ["Hmm."],
}

_SIGNED = {"extra_content": {"google": {"thought_signature": "Q0hBVFNJRw=="}}}
_CHAT_CALLS = [
    {"id": "functions.add:0", "function": {"name": "add", "arguments": '{"a": 1}'}, **_SIGNED},
    {"id": "c" * 90, "function": {"name": "now", "arguments": ""}},
]
_CHAT_USAGE = {
    "prompt_tokens": 10,
    "completion_tokens": 5,
    "prompt_tokens_details": {"cached_tokens": 4},
}
_ITEMS = [
    {
        "type": "reasoning",
        "id": "rs_1",
        "summary": [{"type": "summary_text", "text": "Hmm."}],
        "encrypted_content": "RU5DUllQVEVE",
    },
    {
        "type": "message",
        "id": "msg_1",
        "phase": "commentary",
        "content": [{"type": "output_text", "text": TEXT}],
    },
    {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call|1",
        "name": "add",
        "arguments": '{"a": 1}',
    },
    {"type": "function_call", "call_id": "call|2", "name": "now", "arguments": "{}"},
]
_RESPONSE = {
    "object": "response",
    "status": "completed",
    "output": _ITEMS,
    "usage": {"input_tokens": 10, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 4}},
}
_BLOCKS = [
    {"type": "thinking", "thinking": "Hmm.", "signature": "U0lHTkVE"},
    {"type": "redacted_thinking", "data": "UkVEQUNURUQ="},
    {"type": "text", "text": TEXT},
    {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 1}},
    {"type": "tool_use", "id": "toolu_2", "name": "now", "input": {}},
]
_PROMPT = {"input_tokens": 4, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 2}
_PARTS = [
    {"text": "Hmm.", "thought": True},
    {"text": "Héllo"},
    {"text": " 🌍"},
    {"functionCall": {"name": "add", "args": {"a": 1}}, "thoughtSignature": "R0VNU0lH"},
    {"functionCall": {"name": "now"}},
]
_METADATA = {
    "usageMetadata": {
        "promptTokenCount": 10,
        "candidatesTokenCount": 3,
        "thoughtsTokenCount": 2,
        "cachedContentTokenCount": 4,
    }
}
_OLLAMA_CALLS = [{"function": {"name": name, "arguments": given}} for name, given in CALLS]
_DONE = {"done": True, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5}

EVENTS = {
    "openai-chat": [
        chat(role="assistant", reasoning_content="Hm"),
        chat(reasoning_content="m."),
        chat(content="Héllo"),
        chat(content=" 🌍"),
        chat_call('{"a"', "add", index=0, id="functions.add:0", **_SIGNED),
        chat_call("", "now", index=1, id="c" * 90),
        chat_call(": 1}", index=0),
        chat("tool_calls") | {"usage": _CHAT_USAGE},
    ],
    "openai-responses": [
        *_item(0, _ITEMS[0], "reasoning_summary_text", "Hm", "m."),
        *_item(1, _ITEMS[1], "output_text", "Héllo", " 🌍"),
        *_item(2, _ITEMS[2], "function_call_arguments", '{"a"', ": 1}"),
        *_item(3, _ITEMS[3], "function_call_arguments"),
        {"type": "response.completed", "response": _RESPONSE},
    ],
    "anthropic": [
        {"type": "message_start", "message": {"content": [], "usage": _PROMPT}},
        *_block(0, {"type": "thinking"}, {"thinking": "Hmm."}, {"signature": "U0lHTkVE"}),
        *_block(1, _BLOCKS[1]),
        *_block(2, {"type": "text", "text": ""}, {"text": "Héllo"}, {"text": " 🌍"}),
        *_block(3, _BLOCKS[3] | {"input": {}}, {"partial_json": '{"a"'}, {"partial_json": ": 1}"}),
        *_block(4, _BLOCKS[4], {"partial_json": ""}),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 5},
        },
    ],
    "gemini": [*map(gemini, _PARTS), gemini(finishReason="STOP") | _METADATA],
    "ollama": [
        {"message": {"thinking": "Hmm."}},
        {"message": {"content": "Héllo"}},
        {"message": {"content": " 🌍"}},
        {"message": {"tool_calls": _OLLAMA_CALLS}},
        _DONE,
    ],
}
_MESSAGE = {"content": TEXT, "reasoning_content": "Hmm.", "tool_calls": _CHAT_CALLS}
WHOLE = {
    "openai-chat": {"choices": [{"message": _MESSAGE}], "usage": _CHAT_USAGE},
    "openai-responses": _RESPONSE,
    "anthropic": {"type": "message", "content": _BLOCKS, "usage": _PROMPT | {"output_tokens": 5}},
    "gemini": gemini(*_PARTS, finishReason="STOP") | _METADATA,
    "ollama": {"message": {"thinking": "Hmm.", "content": TEXT, "tool_calls": _OLLAMA_CALLS}}
    | _DONE,
}


def framed(format, events):
    if format == "ollama":
        return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in events).encode()
    return sse(*events)


STREAMS = {format: framed(format, events) for format, events in EVENTS.items()}


def saying(format, text):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    parts = {"type": "text", "text": text}, {"text": text}
    return _whole(format, {"content": text}, message, *parts)


def calling(format, name, arguments):
    call = {"name": name, "arguments": arguments}
    block = {"type": "tool_use", "name": name, "input": arguments}
    part = {"functionCall": {"name": name, "args": arguments}}
    return _whole(
        format, {"tool_calls": [{"function": call}]}, {"type": "function_call", **call}, block, part
    )


def _whole(format, message, item, block, part):
    bodies = {
        "openai-chat": {"choices": [{"message": message}]},
        "openai-responses": {"object": "response", "output": [item]},
        "anthropic": {"type": "message", "content": [block]},
        "gemini": gemini(part, finishReason="STOP"),
        "ollama": {"message": message, "done": True},
    }
    return json.dumps(bodies[format]).encode()
