"""`PageTools`, with Python functions standing in for the page's."""

import pytest

from py_agent import NativeHost, UsageError, tool
from py_agent.plugins import PageTools
from tests.support.calls import Caller
from tests.support.runs import add, counted


def navigate(path: str) -> str:
    """Open a page."""
    return f"At {path}"


@pytest.mark.parametrize(
    ("plugins", "offered"),
    [([], []), ([PageTools()], ["navigate", "add"]), ([PageTools("add", "absent")], ["add"])],
)
async def test_an_agent_gets_only_the_tools_that_it_opts_in_to(plugins, offered):
    caller = Caller(*plugins, host=NativeHost(page_tools=[navigate, add]))
    assert sorted(await caller.offered()) == sorted(offered)
    assert ((await caller.call("navigate", path="/")).status == "ok") == ("navigate" in offered)


async def test_a_stand_in_runs_with_checked_arguments():
    caller = Caller(PageTools(), host=NativeHost(page_tools=[navigate]))
    assert (await caller.call("navigate", path="/a")).text == "At /a"
    refused = await caller.call("navigate")
    assert refused.status == "error" and "path" in refused.text


async def test_a_stand_in_waits_for_approval():
    pay, ran = counted(approval=True)
    caller = Caller(PageTools(), host=NativeHost(page_tools=[pay]))
    assert (await caller.start("pay", amount=3)).outcome == "paused" and ran == []
    await caller.decide(caller.pending[0].call_id, approve=True)
    await caller.resume()
    assert ran == [3]


@pytest.mark.parametrize("wrong", [["navigate"], tool(navigate)])
def test_it_takes_names(wrong):
    with pytest.raises(UsageError, match="takes names"):
        PageTools(wrong)
