"""Each of Ollama's four endpoints, from a page in Chromium. Run with `pytest -m live`."""

import pytest

from tests.providers.live_ollama import MODEL, PATHS, PROMPT, options
from tests.support.browser import ask, start

pytestmark = [pytest.mark.live, pytest.mark.timeout(600)]

AGENT = """
from py_agent import Agent
from py_agent.providers import {format}

agent = Agent({format}({model!r}, **{options!r}), instructions="Be brief.")
"""


@pytest.mark.parametrize("format", PATHS)
def test_a_reply_streams_into_a_page(ollama, site, page, format):
    agent = AGENT.format(
        format=format, model=MODEL, options=options(ollama, format) | {"max_tokens": 200}
    )
    start(page, site.build(agent))

    result = ask(page, PROMPT)

    deltas = [event["text"] for event in result["events"] if event["type"] == "part_delta"]
    assert result["outcome"] == "success"
    assert "Paris" in "".join(deltas)
    assert len(deltas) > 1
    assert result["usage"]["input"] > 0 < result["usage"]["output"]
