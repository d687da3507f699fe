"""A recorded demo in the chat."""

import json

from playwright.sync_api import expect

from tests.support.chat import Chat
from tests.support.puppet import agent_file


def test_a_recorded_prompt_is_suggested_first_only_if_it_can_play_first(site, page):
    def exchange(id, prompt, **fields):
        replies = [{"parts": [{"type": "text", "text": f"Reply {id}."}]}]
        return {"id": id, "prompt": prompt, "replies": replies, **fields}

    exchanges = [
        exchange(1, "Read it", files=[{"name": "a.txt", "text": "A"}]),
        exchange(2, "And then?", follows=1),
    ]
    recording = json.dumps({"format": "py-agent-recording", "version": 2, "exchanges": exchanges})
    source = 'from py_agent.providers import Replay\nagent = Agent(Replay("r.json"))'
    site.build(agent_file(source, '[tool.py-agent]\ninclude = ["r.json"]'), {"r.json": recording})
    chat = Chat(page, site.url)

    expect(chat.part("suggestion")).to_have_text(["Read it"])
    chat.button("Read it").click()
    expect(chat.replies.last).to_have_text("Reply 1.")
    chat.button("Suggestions").click()
    chat.button("And then?").click()
    expect(chat.replies.last).to_have_text("Reply 2.")
