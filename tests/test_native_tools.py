"""What a tool is told under CPython when it counts on something that only a browser gives."""

import asyncio
import sqlite3
from contextvars import ContextVar

import pytest

from py_agent import Agent, Conversation, ToolContext
from py_agent.providers import Call, Mock
from tests.support.runs import results

user = ContextVar("user", default="nobody")


async def result_of(function):
    agent = Agent(Mock([Call(function.__name__), "Done."]), tools=[function])
    result = await Conversation(agent).send("Go", attachments=[("notes.txt", b"hi")])
    return results(result.messages)[0].text


async def test_opening_a_conversations_file_by_name_says_what_works_everywhere():
    def read():
        with open("notes.txt") as file:
            return file.read()

    assert "ctx.files.read_bytes('notes.txt')" in await result_of(read)


@pytest.mark.parametrize("use", ["sqlite", "loop", "ask"])
async def test_a_sync_tool_that_needs_the_main_thread_is_told_to_be_async(use):
    database = sqlite3.connect(":memory:")

    def work(ctx: ToolContext):
        if use == "ask":
            asyncio.run(ctx.ask("Which?"))
        return database.execute("SELECT 1") if use == "sqlite" else asyncio.get_running_loop()

    assert "`async def`" in await result_of(work)
    database.close()


async def test_a_sync_tool_has_its_callers_context_variables():
    def who():
        return user.get()

    user.set("Ada")

    assert await result_of(who) == "Ada"
