"""What a model that calls tools by the schema reads: its tools, examples and the history.

Reading is most of the wait for a small model, so the wording is short, and a request's text is
the start of the next one's, which the server then need not read again.
"""

import json
from dataclasses import replace
from typing import Any

from py_agent.messages import (
    CONTEXT_LABEL,
    AssistantMessage,
    Message,
    Text,
    ToolMessage,
    UserMessage,
)
from py_agent.model import Request, ToolSpec
from py_agent.providers.encoder import declaration
from py_agent.toolkit.jsonio import JsonObject

#: What a reply has for its tool when it is an answer, before any result and after one. A small
#: model chooses well among names, and badly between calling and answering.
UNAIDED, AIDED = ("small_talk", "encyclopedia"), ("done",)

_RULES = """\
Reply in JSON. To call a tool: {"tool": "its name", "arguments": {...}}
For a greeting or thanks: {"tool": "small_talk", "answer": "..."}
For what any encyclopedia knows: {"tool": "encyclopedia", "answer": "..."}
Once you have a result: {"tool": "done", "answer": "..."}"""
_AFTER_RESULT = "If that is enough, answer."
_LONGEST_TASK = 400


def _turns(replies: dict[str, str]) -> list[Message]:
    return [
        message
        for prompt, reply in replies.items()
        for message in (UserMessage((Text(prompt),)), AssistantMessage((Text(reply),)))
    ]


_HAIRCUT = "What do you charge for a haircut?"
#: Prompts and replies, which a small model follows better than rules. An example of two steps
#: made it call tools more often, and no more correctly.
_EXAMPLES = _turns(
    {
        "Good morning!": '{"tool": "small_talk", "answer": "Good morning! How can I help?"}',
        "How many legs does a spider have?": (
            '{"tool": "encyclopedia", "answer": "A spider has eight legs."}'
        ),
        _HAIRCUT: '{"tool": "price_list", "arguments": {"service": "haircut"}}',
        f"price_list returned: 18\nTask: {_HAIRCUT}\n{_AFTER_RESULT}": (
            '{"tool": "done", "answer": "A haircut costs 18."}'
        ),
    }
)
_AFTER_EXAMPLES = "Those were only examples. Forget them: a new conversation starts now."


def system(request: Request) -> str:
    listing = "\n".join(map(_signature, request.tools))
    return f"You have these tools:\n{listing}\n\n{_RULES}"


def opening(request: Request) -> list[Message]:
    """The examples, and then the instructions, which would be forgotten if they came first."""
    instructions = f"{_AFTER_EXAMPLES}\n\n{request.system}".rstrip()
    return _EXAMPLES + _turns({instructions: '{"tool": "done", "answer": "Ready."}'})


def history(request: Request) -> list[Message]:
    """With calls and results as text.

    A call that failed is left out, and its error stays. A small model would copy the call.
    """
    results = [each for each in request.messages if each.role == "tool"]
    failed = {each.call_id for each in results if each.status == "error"}
    has_tools, has_output = bool(request.tools), request.output_schema is not None
    messages: list[Message] = []
    error: ToolMessage | None = None
    task, is_aided = "", False
    for message in request.messages:
        if message.role == "assistant":
            calls = tuple(c.id for c in message.tool_calls if has_tools and c.id not in failed)
            kind = AIDED[0] if is_aided else UNAIDED[0]
            form = calls, kind if has_tools else None, has_output
            message = message.memo((_reply, *form), _reply, message, *form)
        elif message.role == "tool":
            advice = _advice(message, error, task) if has_tools else ""
            error = message if message.status == "error" else None
            is_aided = True
            message = message.memo((_result, advice), _result, message, advice)
        elif message.role == "user" and message.source == "turn_context":
            message = message.memo(_unlabelled, _unlabelled, message)
        elif message.role == "user" and message.source is None:
            error, task, is_aided = None, message.written, False
        messages.append(message)
    return messages


def _reply(
    message: AssistantMessage, shown_calls: tuple[str, ...], kind: str | None, has_output: bool
) -> Message:
    if message.tool_calls:
        calls = [call for call in message.tool_calls if call.id in shown_calls]
        text = "\n".join(_dumps({"tool": call.name, "arguments": call.arguments}) for call in calls)
    elif kind and message.text.strip():
        answer = message.text if has_output else _dumps(message.text)
        text = f'{{"tool": "{kind}", "answer": {answer}}}'
    else:
        text = message.text
    return replace(message, parts=(Text(text),))


def _advice(result: ToolMessage, error: ToolMessage | None, task: str) -> str:
    """A small model forgets what a call was for. `error` is the result before, if that failed."""
    # A long task gets a line too, or one in the result would be the last word on it.
    reminder = f"\nTask: {task if 0 < len(task) <= _LONGEST_TASK else 'what the user asked above'}"
    if result.status == "error":
        return reminder
    if result.status != "ok":
        return ""  # Such as a denial, which it must not be urged to get round.
    if error and error.name != result.name and result.name in error.text:
        return f"\nUse this to call {error.name} again."
    return f"{reminder}\n{_AFTER_RESULT}"


def _result(message: ToolMessage, advice: str) -> Message:
    if message.status == "error":
        text = f"Note from {message.name}: {message.text}"
    elif message.text == "null":  # A small model takes that for a failure.
        text = f"{message.name} succeeded. It returned nothing."
    else:
        text = f"{message.name} returned: {message.text}"
    files = (part for part in message.parts if part.type == "file")
    return UserMessage((Text(text + advice), *files))


def _unlabelled(message: Message) -> Message:
    """A small model recites the label."""
    return replace(message, parts=(Text(message.text.removeprefix(CONTEXT_LABEL).lstrip()),))


def _signature(spec: ToolSpec) -> str:
    """In about half the tokens of the tool's JSON Schema."""
    tool = declaration(spec, "parameters")
    schema, parameters, notes = tool["parameters"], [], [tool["description"]]
    for name, field in schema.get("properties", {}).items():
        field = dict(field) if isinstance(field, dict) else {}
        if note := field.pop("description", None):
            notes.append(f"{name}: {note}")
        mark = "" if name in schema.get("required", ()) else "?"
        parameters.append(f"{name}{mark}: {_type(field)}")
    if definitions := schema.get("$defs"):
        notes.append(f"$defs: {_dumps(definitions)}")
    return f"{spec.name}({', '.join(parameters)}): {' '.join(' '.join(notes).split())}"


def _type(schema: JsonObject) -> str:
    """Bounds and a default are left to the grammar and the tool."""
    if "enum" in schema or "const" in schema:
        return " | ".join(map(_dumps, schema.get("enum") or [schema.get("const")]))
    if isinstance(schema.get("items"), dict) and "prefixItems" not in schema:
        return f"[{_type(schema['items'])}, ...]"
    if all(isinstance(each, dict) for each in schema.get("anyOf", [None])):
        return " | ".join(map(_type, schema["anyOf"]))
    if schema.get("type") in ("string", "integer", "number", "boolean", "null"):
        return str(schema.get("format") or schema["type"])
    return _dumps(schema)


def _dumps(value: Any) -> str:
    """With the spaces that a model writes itself."""
    return json.dumps(value, ensure_ascii=False)
