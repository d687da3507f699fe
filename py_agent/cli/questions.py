"""Puts a tool's question to whoever is at the terminal, one field at a time."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from py_agent.cli import console
from py_agent.conversation import Conversation
from py_agent.errors import Declined, UsageError
from py_agent.events import Event
from py_agent.schema.forms import describe, problems_with
from py_agent.toolkit import jsonio
from py_agent.toolkit.jsonio import JsonObject
from py_agent.waiting import Question

_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


@contextmanager
def answering_tools(conversation: Conversation) -> Iterator[None]:
    """Answers each `ctx.ask` in turn. One that is open when input ends is declined."""
    asking: dict[str, asyncio.Task[None]] = {}
    terminal = asyncio.Lock()

    async def put(question: Question) -> None:
        async with terminal:
            try:
                await put_question(conversation, question)
            except EOFError:
                console.warn(f"{question.name} got no answer, as input has ended.")
                await conversation.decline(question.question_id)

    def listen(event: Event) -> None:
        if event.type == "question_answered" and event.question_id in asking:
            asking.pop(event.question_id).cancel()
        # A stored question has its call's id, and is put once the run has paused.
        elif event.type == "question_asked" and event.question_id != event.call_id:
            fields = event.question_id, event.call_id, event.name, event.question, event.schema
            asking[event.question_id] = asyncio.create_task(put(Question(*fields, event.url)))

    unsubscribe = conversation.subscribe(listen)
    try:
        yield
    finally:
        unsubscribe()


async def put_question(conversation: Conversation, question: Question) -> None:
    """An empty line declines, unless the field may be left out. Raises `EOFError`."""
    console.aside(f"{question.name} asks: {question.question}", "bold")
    while True:
        try:
            if question.url:
                await _offer_to_open(question.url)
            return await conversation.answer(question.question_id, await _fill_in(question.schema))
        except Declined:
            return await conversation.decline(question.question_id)
        except UsageError as error:
            console.warn(str(error))


async def _offer_to_open(url: str) -> None:
    console.aside(f"  {url}", "none")
    await _confirm("Open it in your browser?")
    console.open_in_browser(url)


async def _confirm(text: str) -> None:
    if not await _read_field(text, {"type": "boolean"}, is_required=True):
        raise Declined


async def _fill_in(schema: JsonObject) -> Any:
    if "properties" not in schema:
        return await _read_field("Answer", schema, is_required=True)
    if not schema["properties"]:
        await _confirm("Continue?")
    return {
        name: await _read_field(name, field, is_required=name in schema["required"])
        for name, field in schema["properties"].items()
    }


async def _read_field(name: str, field: JsonObject, *, is_required: bool) -> Any:
    one, is_list = field.get("items", field), field.get("type") == "array"
    if "description" in field:
        console.aside(f"  {field['description']}")
    for number, choice in enumerate(one.get("enum", ()), 1):
        console.aside(f"  {choice}" if _has_numbers(one) else f"  {number}. {choice}", "none")
    hints = ["y or n"] if one.get("type") == "boolean" else []
    hints += ["with commas between"] if is_list else []
    if "default" in field:
        hints.append(f"Enter for {jsonio.dumps(field['default'])}")
    else:
        hints.append("Enter to decline" if is_required else "optional")
    while True:
        line = await console.ask_during_run(f"{field.get('title', name)} [{'; '.join(hints)}]: ")
        if line is None:
            raise EOFError
        if not line.strip():
            if is_required and "default" not in field:
                raise Declined
            return field.get("default")
        texts = [line] if not is_list or line in one.get("enum", ()) else line.split(",")
        values = [_parse(text.strip(), one) for text in texts if text.strip()]
        value = values if is_list else values[0]
        if not (found := problems_with(field, value)):
            return value
        console.warn(describe(found, field))


def _parse(text: str, field: JsonObject) -> Any:
    """Text that cannot be read stays text, and the schema then says what is wrong with it."""
    if "enum" in field:
        choices = {} if _has_numbers(field) else dict(enumerate(field["enum"], 1))
        known = {str(number): choice for number, choice in choices.items()}
        known |= {str(choice).casefold(): choice for choice in field["enum"]}
        return text if text in field["enum"] else known.get(text.casefold(), text)
    if field["type"] == "boolean":
        return _YES_OR_NO.get(text.lower(), text)
    if field["type"] != "string":
        for kind in (int, float):
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := kind(text)):
                    return number
    return text


def _has_numbers(field: JsonObject) -> bool:
    """Such choices are not numbered, as "2" could then mean either of two."""
    return any(str(choice).isdecimal() for choice in field["enum"])
