"""Answers in the Chat Completions format, for a server from `tests.support.server`."""

import json


def delta(exchange, finish=None, **fields):
    chunk = {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}
    exchange.write(f"data: {json.dumps(chunk)}\n\n")


def end(exchange, finish="stop"):
    delta(exchange, finish)
    usage = {"prompt_tokens": 12, "completion_tokens": 5, "total_tokens": 17}
    exchange.write(f"data: {json.dumps({'choices': [], 'usage': usage})}\n\ndata: [DONE]\n\n")


def say(exchange, *pieces):
    for piece in pieces:
        delta(exchange, content=piece)
    end(exchange)


def call(exchange, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    delta(exchange, tool_calls=[{"index": 0, "id": "c1", "type": "function", "function": function}])
    end(exchange, "tool_calls")
