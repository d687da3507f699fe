"""Spots a tool call that arrived as text, because the server could not read it as a call."""

import re

from py_agent.messages import AssistantMessage
from py_agent.model import MalformedReply, Request

# How the chat templates of Qwen, Llama, Mistral, DeepSeek, Kimi, Gemma and gpt-oss open a call.
_OPENING = (
    r"(?:<tool_call>|<function=|<invoke name=|\[TOOL_CALLS\]|<\|python_tag\|>|\bto=(?=functions\.)"
    r"|<[|｜]tool[_▁]call\w*[_▁]?\w*[|｜]?>|<start_function_call>)"
)
_NAME_FIELD = r"""["']name["']\s*:\s*["']([\w-]+)"""
# The name comes at once, or in the JSON that does.
_TAGGED = (
    rf"""{_OPENING}\s*["']?(?:function\W+(?:tool\S*?>)|functions\.|call:)?([\w-]+)""",
    rf"(?s){_OPENING}\s*[\[{{].*?{_NAME_FIELD}",
)
# A reply that is nothing but a call, as JSON or as Python. With properties, it defines a tool.
_HAS_ARGUMENTS = r"""(?=.*?["'](?:arguments|parameters)["']\s*:)(?!.*?"properties"\s*:)"""
_BARE = (rf"(?s)\[?\s*\{{{_HAS_ARGUMENTS}.*?{_NAME_FIELD}", r"\[([\w-]+)\(")
_CODE = r"(?s)```.*?```|`[^`\n]*`"
_FENCE = r"(?s)```\w*\n(.*?)\s*```"
# Searching from each of many tags would take time, and the first few tell.
_MOST_SEARCHED = 20_000
_MOST_QUOTED = 2000


def check_for_text_call(reply: AssistantMessage, request: Request) -> None:
    """Raises `MalformedReply` if the reply's only calls to the offered tools are in its text."""
    if reply.stop != "stop" or not request.tools:
        return
    text = reply.text.strip()
    if whole := re.fullmatch(_FENCE, text):
        text = whole[1]
    names = _tagged_names(text)
    # An answer in JSON may well have a field called "name".
    if request.output_schema is None and text.startswith(("{", "[")) and text.endswith(("}", "]")):
        names += [found[1] for pattern in _BARE if (found := re.match(pattern, text))]
    if name := next((spec.name for spec in request.tools if spec.name in names), None):
        raise MalformedReply(
            "protocol",
            f"{reply.model} wrote a call to {name} as text, so it did not run. Use a model that "
            "can call tools, and check that its server's chat template supports them.",
            f"You wrote this as text, so nothing ran:\n{text[:_MOST_QUOTED]}\n"
            f"Call {name} through the tool interface instead, with valid JSON arguments.",
        )


def _tagged_names(text: str) -> list[str]:
    """A call inside code is only being talked about."""
    if not re.search(_OPENING, text):
        return []
    prose = re.sub(_CODE, "", text)
    first = re.search(_OPENING, prose)
    searched = prose[first.start() :][:_MOST_SEARCHED] if first else ""
    return [name for pattern in _TAGGED for name in re.findall(pattern, searched)]
