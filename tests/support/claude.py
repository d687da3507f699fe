"""A loopback server that holds requests to Claude Sonnet 5.5's rules, and plays a script."""

import hashlib
import io
import json
from base64 import b64decode

from PIL import Image

BETA = "thinking-binding-controls-2026-08-01"
HEADERS = (
    "content-type, x-api-key, anthropic-version, anthropic-beta, "
    "anthropic-dangerous-direct-browser-access"
)


class Refused(Exception):
    pass


class Claude:
    """`script(body)` gives a reply: text, or a (name, arguments) call. A list is played in order.

    Each reply thinks first, and the block's signature is a hash of all that came before it.
    """

    def __init__(self, script):
        replies = None if callable(script) else iter(script)
        self._script = script if callable(script) else lambda _: next(replies)
        self.refusals, self.bodies = [], []
        #: For each request that was answered: how many thinking blocks it had, and how many held.
        self.blocks = []

    def __call__(self, exchange):
        body = exchange.json()
        try:
            if len(exchange.body) > 32_000_000:
                raise Refused("Request exceeds the maximum size")
            _check_options(body, exchange.headers.get("anthropic-beta", "").split(","))
            _check_images(body)
            self.blocks.append(_check_thinking(body))
        except Refused as refusal:
            self.refusals.append(str(refusal))
            error = {"type": "invalid_request_error", "message": str(refusal)}
            exchange.reply({"type": "error", "error": error}, status=400)
            return
        self.bodies.append(body)
        for event in _events(self._script(body), _signature(body, len(body["messages"]))):
            exchange.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n")


def blocks_in(body, kind):
    outer = [block for message in body["messages"] for block in message["content"]]
    inner = [each for block in outer if block["type"] == "tool_result" for each in block["content"]]
    return [block for block in outer + inner if block["type"] == kind]


def images_in(body):
    return [
        Image.open(io.BytesIO(b64decode(b["source"]["data"]))) for b in blocks_in(body, "image")
    ]


def _check_options(body, betas):
    thinking = body.get("thinking", {"type": "adaptive"})
    if "temperature" in body:
        raise Refused("`temperature` is deprecated for this model.")
    if thinking["type"] not in ("adaptive", "between_tools"):
        raise Refused(f"thinking.type.{thinking['type']} is not supported for this model.")
    if "block_binding" in thinking and (BETA not in betas or thinking["type"] != "adaptive"):
        raise Refused("thinking.block_binding: Extra inputs are not permitted")
    if not 0 < body["max_tokens"] <= 128_000:
        raise Refused("max_tokens: too large")
    if body["messages"][-1]["role"] != "user":
        raise Refused("The conversation must end with a user message.")
    if json.dumps(body).count('"cache_control"') > 4:
        raise Refused("A maximum of 4 blocks with cache_control may be provided.")


def _check_images(body):
    if any(len(block["source"]["data"]) > 5 * 2**20 for block in blocks_in(body, "image")):
        raise Refused("image exceeds 5 MB maximum")
    try:
        images = images_in(body)
    except OSError:
        raise Refused("Could not process image") from None
    if any(max(image.size) > (2000 if len(images) > 20 else 8000) for image in images):
        raise Refused("At least one of the image dimensions exceed max allowed size")


def _check_thinking(body):
    held = [
        block["signature"] == _signature(body, place)
        for place, message in enumerate(body["messages"])
        for block in message["content"]
        if block["type"] == "thinking"
    ]
    binding = body.get("thinking", {}).get("block_binding", {})
    if not all(held) and binding.get("prefix_mismatch_behavior") != "drop_block":
        raise Refused("Invalid `signature`. The block is bound to a different conversation.")
    return len(held), sum(held)


def _signature(body, place):
    prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:place]])
    unmarked = prefix.replace(', "cache_control": {"type": "ephemeral"}', "")
    return hashlib.sha256(unmarked.encode()).hexdigest()


def _events(reply, signature):
    if isinstance(reply, str):
        answer, stop = ({"type": "text", "text": ""}, {"text": reply}), "end_turn"
    else:
        call = {"type": "tool_use", "id": f"toolu_{signature[:12]}", "name": reply[0], "input": {}}
        answer, stop = (call, {"partial_json": json.dumps(reply[1])}), "tool_use"
    thought = {"type": "thinking"}, {"thinking": "Let me see."}, {"signature": signature}
    yield {"type": "message_start", "message": {"usage": {"input_tokens": 10}}}
    for index, (block, *deltas) in enumerate([thought, answer]):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}
