"""Spots a tool call that arrived as text, because the server could not read it as a call."""

import re
from contextlib import suppress

from py_agent import jsonio
from py_agent.messages import AssistantMessage
from py_agent.model import MalformedReply, Request

# How the chat templates of Qwen, Llama, Mistral, DeepSeek, Kimi, Gemma and others open a call.
_OPENING = (
    r"<tool_call>|<function=|<function_calls?>|<invoke |\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|<[|｜]tool[_▁]call|<start_function_call>"
)
_CODE = r"(?s)```.*?```|`[^`\n]*`"
_FENCE = r"(?s)```\w*\n(.*)```"
_MOST_QUOTED = 2000


def check_for_text_call(reply: AssistantMessage, request: Request) -> None:
    """Raises `MalformedReply` if the reply's only calls to the offered tools are in its text."""
    if reply.stop != "stop" or not request.tools:
        return
    text = reply.text.strip()
    if whole := re.fullmatch(_FENCE, text):
        text = whole[1]
    # An answer in JSON may well have a field called "name".
    called = _tagged_call(text) or (_json_call(text) if request.output_schema is None else "")
    offered = {spec.name for spec in request.tools}
    if name := next((word for word in re.findall(r"[\w-]+", called) if word in offered), None):
        raise MalformedReply(
            "protocol",
            f"{reply.model} wrote a call to {name} as text, so it did not run. Use a model that "
            "can call tools, and check that its server's chat template supports them.",
            f"You wrote this as text, so nothing ran:\n{text[:_MOST_QUOTED]}\n"
            f"Call {name} through the tool interface instead, with valid JSON arguments.",
        )


def _tagged_call(text: str) -> str:
    """All that follows a call's opening tag. One inside code is only being talked about."""
    if not re.search(_OPENING, text):
        return ""
    prose = re.sub(_CODE, "", text)
    opening = re.search(_OPENING, prose)
    return prose[opening.end() :] if opening else ""


def _json_call(text: str) -> str:
    """The name in a reply that is nothing but a call's JSON."""
    if text.startswith(("{", "[")):
        with suppress(ValueError):
            value = jsonio.loads(text)
            match value[0] if isinstance(value, list) and value else value:
                case {"name": str(name), "arguments": _} | {"name": str(name), "parameters": _}:
                    return name
    return ""
